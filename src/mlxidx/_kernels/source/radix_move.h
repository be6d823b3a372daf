// The last step of a pass: move each item of a tile to its place, if that is among the first KEPT of its row.
// The tile is first ordered in threadgroup memory, so that neighbouring threads write neighbouring words.
// With INDEXED the items' indices move too; the first pass makes them, and they have 32 bits until the last.
// The items themselves move only if MOVES_ITEMS is set.
// Each SIMD group ranks a run of the tile, 32 items at a time and without atomics, which keeps the sort stable.

// KERNEL
enum { TILE = PER_THREAD * ix::THREADS, SIMDS = ix::THREADS / 32, BITS = PIVOT ? 2 : 8, LAST = (1 << BITS) - 1 };
SHARED_ARRAY Key staged[TILE];
SHARED_ARRAY uint16_t counts[SIMDS * ix::THREADS];
SHARED_ARRAY uint32_t shifts[ix::THREADS];  // From a slot of `staged` to a place in the row, for each digit.
SHARED_ARRAY uint64_t partial[SIMDS];
const uint32_t length = uint32_t(numbers[arg::LENGTH]);
const uint32_t kept = uint32_t(numbers[arg::KEPT]);
const uint32_t per_share = uint32_t(numbers[arg::PER_SHARE]);
const uint32_t tiles = (length + TILE - 1) / TILE;
const uint32_t shares = (tiles + per_share - 1) / per_share;
const uint32_t row = group / tiles;
const uint32_t share = group % tiles / per_share;
const uint32_t origin = group % tiles * TILE;
const uint32_t size = ix::lesser<uint32_t>(length - origin, TILE);
const ix::Order<Key> order = ix::read_order<Word, Key>(numbers);
const ix::Pass<Key> pass = ix::read_pass<Key>(extent, row, numbers);
if (pass.shift < 0) return;
const uint32_t start = lane / 32 * 32 * PER_THREAD + lane % 32;
const int32_t room = int32_t(size - start);
const uint64_t offset = uint64_t(row) * length + origin + start;
const DEVICE Word* from = (pass.shift ? items : original) + offset;

Word item[PER_THREAD];
UNROLL for (int k = 0; k < PER_THREAD; k++) item[k] = k * 32 < room ? Word(from[k * 32]) : Word(0);
const DEVICE uint32_t* running = ends + uint64_t(row) * shares * ix::THREADS + lane;
const uint32_t in_row = running[(shares - 1) * ix::THREADS];
const uint32_t earlier =
    (share ? running[(share - 1) * ix::THREADS] : 0u) + before[uint64_t(group) * ix::THREADS + lane];

SHARED uint16_t* own = counts + lane / 32 * ix::THREADS;
UNROLL for (int k = 0; k < SIMDS; k++) own[k * 32 + lane % 32] = 0;
uint32_t slot[PER_THREAD];  // At first the digit, and above it the rank among the run's items with that digit.
UNROLL for (int k = 0; k < PER_THREAD; k++) {
  // Places past the end of the row take the last digit, and so stay behind all items.
  const uint32_t digit = ix::digit_of<PIVOT>(ix::sort_key(item[k], order), pass) | (k * 32 < room ? 0 : LAST);
  uint32_t peers = ~0u;
  UNROLL for (int bit = 0; bit < BITS; bit++) peers &= ix::lanes_agreeing(digit, 1u << bit);
  const uint32_t lower = ix::count_ones(peers & ((1u << lane % 32) - 1));
  ix::simd_barrier();
  const uint32_t rank = own[digit] + lower;
  ix::simd_barrier();
  if (peers >> lane % 32 == 1) own[digit] = uint16_t(rank + 1);
  slot[k] = rank << 8 | digit;
}
ix::barrier();

uint32_t in_run[SIMDS];
uint32_t in_tile = 0;
UNROLL for (int k = 0; k < SIMDS; k++) in_tile += in_run[k] = counts[k * ix::THREADS + lane];
uint64_t total;
const uint64_t starts = ix::sum_before(uint64_t(in_row) << 32 | in_tile, (SHARED uint64_t*)partial, lane, total);
uint32_t next = uint32_t(starts);
shifts[lane] = uint32_t(starts >> 32) + earlier - next;
UNROLL for (int k = 0; k < SIMDS; k++) {
  counts[k * ix::THREADS + lane] = uint16_t(next);
  next += in_run[k];
}
ix::barrier();

UNROLL for (int k = 0; k < PER_THREAD; k++) {
  slot[k] = own[slot[k] & 255u] + (slot[k] >> 8);
  staged[slot[k]] = Key(item[k]);
}
uint32_t index[PER_THREAD];
if (INDEXED) {
  const DEVICE uint32_t* earlier_indices = (const DEVICE uint32_t*)indices;
  UNROLL for (int k = 0; k < PER_THREAD; k++) {
    index[k] = pass.shift && k * 32 < room ? earlier_indices[offset + k * 32] : origin + start + k * 32;
  }
}
ix::barrier();

const bool moves_items = numbers[arg::MOVES_ITEMS] != 0;
DEVICE Word* to = out + (moves_items ? uint64_t(row) * kept : 0);
uint32_t place[PER_THREAD];
UNROLL for (int k = 0; k < PER_THREAD; k++) {
  const uint32_t at = k * ix::THREADS + lane;
  const Word word = Word(staged[at]);
  place[k] = (shifts[ix::digit_of<PIVOT>(ix::sort_key(word, order), pass)] + at) | (at < size ? 0 : ~0u);
  if (moves_items && place[k] < kept) to[place[k]] = word;
}
if (INDEXED) {
  const bool is_last = numbers[arg::LATER] == 0;
  SHARED uint32_t* staged_indices = (SHARED uint32_t*)staged;
  ix::barrier();
  UNROLL for (int k = 0; k < PER_THREAD; k++) staged_indices[slot[k]] = index[k];
  ix::barrier();
  UNROLL for (int k = 0; k < PER_THREAD; k++) {
    const uint32_t moved = staged_indices[k * ix::THREADS + lane];
    if (place[k] < kept && is_last) (out_indices + uint64_t(row) * kept)[place[k]] = moved;
    if (place[k] < kept && !is_last) ((DEVICE uint32_t*)out_indices + uint64_t(row) * kept)[place[k]] = moved;
  }
}
