// Of each SHARE items of rows of LENGTH, keep the first that has the least key, and its index.
// If CARRIED is set, `indices` has the index that each item stands for.
namespace ix {

template <typename Key> FUNCTION void keep_first(LOCAL Key& key, LOCAL uint32_t& at, Key other, uint32_t other_at) {
  if (other < key || (other == key && other_at < at)) {
    key = other;
    at = other_at;
  }
}

}  // namespace ix

// KERNEL
enum { SIMDS = ix::THREADS / 32, N = 16 / sizeof(Key), STRIDE = N * ix::THREADS };
SHARED_ARRAY Key keys[SIMDS];
SHARED_ARRAY uint32_t places[SIMDS];
const uint32_t length = uint32_t(numbers[arg::LENGTH]);
const uint32_t share = uint32_t(numbers[arg::SHARE]);
const uint32_t shares = (length + share - 1) / share;
const uint32_t begin = group % shares * share;
const uint32_t end = ix::lesser(begin + share, length);
const uint64_t offset = uint64_t(group / shares) * length;
const ix::Order<Key> order = ix::read_order<Word, Key>(numbers);
const DEVICE Word* from = items + offset;

// Past the end the last item stands in, which cannot win a second time. The loop notes only the winner's pack.
const Word last = from[end - 1];
Key best = order.ones;
uint32_t pack_at = begin;
for (uint32_t start = begin + lane * N; start < end; start += ix::FLIGHT * STRIDE) {
  ix::Pack<Word, N> pack[ix::FLIGHT];
  UNROLL for (int k = 0; k < ix::FLIGHT; k++) pack[k] = ix::load_pack<N>(from, start + k * STRIDE, end, last);
  UNROLL for (int k = 0; k < ix::FLIGHT; k++) {
    Key least = order.ones;
    UNROLL for (int c = 0; c < N; c++) least = ix::lesser<Key>(least, ix::sort_key(pack[k].item[c], order));
    if (least < best) {
      best = least;
      pack_at = start + k * STRIDE;
    }
  }
}
uint32_t at = end - 1;
UNROLL for (int c = N - 1; c >= 0; c--) {
  const uint32_t place = ix::lesser<uint32_t>(pack_at + c, end - 1);
  if (ix::sort_key(Word(from[place]), order) == best) at = place;
}
UNROLL for (uint16_t by = 1; by < 32; by *= 2) {
  const Key other = ix::shuffle_up(best, by);
  ix::keep_first(best, at, other, ix::shuffle_up(at, by));
}
if (lane % 32 == 31) {
  keys[lane / 32] = best;
  places[lane / 32] = at;
}
ix::barrier();
if (lane == 0) {
  for (int simd = 0; simd < SIMDS; simd++) ix::keep_first(best, at, Key(keys[simd]), uint32_t(places[simd]));
  out[group] = from[at];
  out_indices[group] = numbers[arg::CARRIED] ? int64_t(indices[offset + at]) : int64_t(at);
}
