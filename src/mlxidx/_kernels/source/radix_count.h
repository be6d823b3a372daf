// The first step of a pass: count the digits of rows of LENGTH items. Keys outside the extent are left out.
// A group takes a share of PER_SHARE tiles. `before` gets the counts of the share's earlier tiles for each tile,
// and `totals` those of the whole share. The first pass that works reads `original`, and later ones `items`.

// KERNEL
enum { TILE = PER_THREAD * ix::THREADS };
SHARED_ARRAY uint32_t counts[ix::THREADS];
const uint32_t length = uint32_t(numbers[arg::LENGTH]);
const uint32_t per_share = uint32_t(numbers[arg::PER_SHARE]);
const uint32_t tiles = (length + TILE - 1) / TILE;
const uint32_t shares = (tiles + per_share - 1) / per_share;
const uint32_t row = group / shares;
const ix::Order<Key> order = ix::read_order<Word, Key>(numbers);
const ix::Pass<Key> pass = ix::read_pass<Key>(extent, row, numbers);
if (pass.shift < 0) return;
const DEVICE Word* from = (pass.shift ? items : original) + uint64_t(row) * length;

counts[lane] = 0;
const uint32_t first = group % shares * per_share;
for (uint32_t tile = first; tile < ix::lesser(first + per_share, tiles); tile++) {
  const uint32_t start = tile * TILE + lane;
  const int32_t room = int32_t(length - start);
  Word item[PER_THREAD];
  UNROLL for (int k = 0; k < PER_THREAD; k++) {
    item[k] = k * ix::THREADS < room ? Word((from + start)[k * ix::THREADS]) : Word(0);
  }
  before[(uint64_t(row) * tiles + tile) * ix::THREADS + lane] = counts[lane];
  ix::barrier();
  UNROLL for (int k = 0; k < PER_THREAD; k++) {
    const Key key = ix::sort_key(item[k], order);
    if (k * ix::THREADS < room && (PIVOT || key - pass.least <= pass.span)) {
      ix::InShared::add(counts + ix::digit_of<PIVOT>(key, pass), 1u);
    }
  }
  ix::barrier();
}
totals[uint64_t(group) * ix::THREADS + lane] = counts[lane];
