// Of each tile of rows of LENGTH items, keep the KEPT that a stable sort would put first, in their old order.
// A row of the results has OUT_LENGTH items. If CARRIED is set, `indices` has the index that each item stands for.
// The tile stays in registers, while the last key to keep is found a byte at a time.

// KERNEL
enum { TILE = PER_THREAD * ix::THREADS, N = 16 / sizeof(Key) };
SHARED_ARRAY uint32_t counts[ix::THREADS];
SHARED_ARRAY uint32_t partial[ix::THREADS / 32];
SHARED_ARRAY uint32_t found[2];
const uint32_t length = uint32_t(numbers[arg::LENGTH]);
const uint32_t tiles = (length + TILE - 1) / TILE;
const uint32_t origin = group % tiles * TILE;
const uint32_t size = ix::lesser<uint32_t>(length - origin, TILE);
const uint64_t offset = uint64_t(group / tiles) * length + origin;
const ix::Order<Key> order = ix::read_order<Word, Key>(numbers);

Key key[PER_THREAD];
UNROLL for (int part = 0; part < PER_THREAD / N; part++) {
  const uint32_t start = lane * PER_THREAD + part * N;
  const ix::Pack<Word, N> pack = ix::load_pack<N>(items + offset, start, size, Word(0));
  // Places past the end of the row lose every tie, so they are never kept.
  UNROLL for (int k = 0; k < N; k++) {
    key[part * N + k] = start + k < size ? ix::sort_key(pack.item[k], order) : order.ones;
  }
}

// Every key below `least` is kept, and the first `wanted` of those from there to `least + span`.
Key least = 0, span = order.ones;
uint32_t wanted = ix::lesser<uint32_t>(uint32_t(numbers[arg::KEPT]), size);
uint32_t total;
NO_UNROLL for (int shift = 8 * int(sizeof(Word)) - 8; shift >= 0; shift -= 8) {
  counts[lane] = 0;
  ix::barrier();
  UNROLL for (int k = 0; k < PER_THREAD; k++) {
    if (key[k] - least <= span) ix::InShared::add(counts + (uint32_t(key[k] >> shift) & 255u), 1u);
  }
  ix::barrier();
  const uint32_t count = counts[lane];
  const uint32_t rest = wanted - ix::sum_before(count, (SHARED uint32_t*)partial, lane, total);
  if (rest - 1 < count) {
    found[0] = rest << 8 | lane;
    found[1] = count;
  }
  ix::barrier();
  least |= Key(found[0] & 255u) << shift;
  span >>= 8;
  wanted = found[0] >> 8;
  if (wanted == found[1]) break;
}

uint32_t below = 0, level = 0;  // A bit for each of this thread's items.
UNROLL for (int k = 0; k < PER_THREAD; k++) {
  below |= uint32_t(key[k] < least) << k;
  level |= uint32_t(key[k] - least <= span) << k;
}
const uint32_t earlier =
    ix::sum_before(ix::count_ones(below) << 16 | ix::count_ones(level), (SHARED uint32_t*)partial, lane, total);
uint32_t ties = ix::lesser(earlier & 0xffffu, wanted);
uint64_t target = uint64_t(group / tiles) * uint64_t(numbers[arg::OUT_LENGTH]) +
    group % tiles * uint32_t(numbers[arg::KEPT]) + (earlier >> 16) + ties;
for (; level && ties < wanted; level &= level - 1, ties++) below |= 1u << ix::lowest_one(level);
for (; below; below &= below - 1, target++) {
  const uint32_t at = lane * PER_THREAD + ix::lowest_one(below);
  out[target] = items[offset + at];
  out_indices[target] = numbers[arg::CARRIED] ? uint32_t(indices[offset + at]) : origin + at;
}
