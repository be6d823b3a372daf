// A stable sort of ROWS short rows of LENGTH items, each padded to 2**LEVELS, which writes the first KEPT of each.
// Runs are merged in pairs: an item finds its place by a binary search in the other run. It stays in its thread's
// registers, and only its key moves. If CARRIED is set, `indices` has the index that each item stands for.
namespace ix {

// Searches probe slots that are a power of two apart, which without a gap would share a memory bank.
FUNCTION uint32_t spaced(uint32_t slot) { return slot + slot / 32; }

}  // namespace ix

// KERNEL
enum { TILE = PER_THREAD * ix::THREADS };
SHARED_ARRAY Key keys[TILE + TILE / 32];
const uint32_t length = uint32_t(numbers[arg::LENGTH]);
const uint32_t kept = uint32_t(numbers[arg::KEPT]);
const uint32_t levels = uint32_t(numbers[arg::LEVELS]);
const uint32_t columns = 1u << levels;
const uint64_t first_row = uint64_t(group) * (uint32_t(TILE) >> levels);
const uint32_t rows = uint32_t(ix::lesser<uint64_t>(uint64_t(numbers[arg::ROWS]) - first_row, TILE));
const ix::Order<Key> order = ix::read_order<Word, Key>(numbers);
const DEVICE Word* from = items + first_row * length;

Key key[PER_THREAD];
uint32_t slot[PER_THREAD];
UNROLL for (int k = 0; k < PER_THREAD; k++) {
  slot[k] = k * ix::THREADS + lane;
  const uint32_t row = slot[k] >> levels, column = slot[k] & (columns - 1);
  key[k] = row < rows && column < length ? ix::sort_key(Word(from[row * length + column]), order) : order.ones;
}
for (uint32_t width = 1; width < columns; width *= 2) {
  uint32_t probe[PER_THREAD];
  UNROLL for (int k = 0; k < PER_THREAD; k++) {
    keys[ix::spaced(slot[k])] = key[k];
    probe[k] = (slot[k] & ~(width - 1)) ^ width;
  }
  ix::barrier();
  // The strides are width / 2, ..., 2, 1, and 1 once more. An equal key of the left run comes first.
  for (uint32_t left = width; left; left /= 2) {
    const uint32_t stride = (left + 1) / 2;
    UNROLL for (int k = 0; k < PER_THREAD; k++) {
      const Key other = keys[ix::spaced(probe[k] + stride - 1)];
      if (slot[k] & width ? other <= key[k] : other < key[k]) probe[k] += stride;
    }
  }
  UNROLL for (int k = 0; k < PER_THREAD; k++) {
    slot[k] = (slot[k] & ~width) + probe[k] - ((slot[k] & ~(width - 1)) ^ width);
  }
  ix::barrier();
}

UNROLL for (int k = 0; k < PER_THREAD; k++) keys[slot[k]] = Key((k * ix::THREADS + lane) & (columns - 1));
ix::barrier();
UNROLL for (int k = 0; k < PER_THREAD; k++) {
  const uint32_t at = k * ix::THREADS + lane;
  const uint32_t row = at >> levels, place = at & (columns - 1);
  if (row >= rows || place >= kept) continue;
  const uint32_t column = uint32_t(keys[at]);
  const uint64_t target = (first_row + row) * kept + place;
  if (numbers[arg::MOVES_ITEMS]) out[target] = from[row * length + column];
  if (numbers[arg::INDEXED]) {
    out_indices[target] = numbers[arg::CARRIED] ? uint32_t(indices[(first_row + row) * length + column]) : column;
  }
}
