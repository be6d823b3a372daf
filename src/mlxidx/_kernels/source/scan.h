// A running sum of SIZE items in tiles, one per group. Groups cannot wait for each other, so the
// kernel runs twice: with TOTALS it writes each tile's sum, and then, given the running sums of those
// in `ends`, it writes the result. The first run goes backwards, to leave the start of x in the cache.

// KERNEL
enum { N = 16 / (sizeof(Sum) > sizeof(Item) ? sizeof(Sum) : sizeof(Item)), PARTS = ix::PER_THREAD / N };
SHARED_ARRAY Sum partial[PARTS * ix::THREADS / 32];
const uint64_t size = uint64_t(numbers[arg::SIZE]);
const uint32_t tile = TOTALS ? groups - 1 - group : group;
const uint64_t start = uint64_t(tile) * ix::PER_THREAD * ix::THREADS + lane * N;
ix::Pack<Item, N> loaded[PARTS];
UNROLL for (int part = 0; part < PARTS; part++) {
  loaded[part] = ix::load_pack<N>(x, start + part * N * ix::THREADS, size, ix::no_sum<Item>());
}

Sum total;
if (TOTALS) {
  Sum sum = ix::no_sum<Sum>();
  UNROLL for (int k = 0; k < ix::PER_THREAD; k++) sum += Sum(loaded[k / N].item[k % N]);
  ix::sum_before(sum, (SHARED Sum*)partial, lane, total);
  if (lane == 0) ((DEVICE Sum*)out)[tile] = total;
} else {
  Sum carry = tile ? ((const DEVICE Sum*)ends)[tile - 1] : ix::no_sum<Sum>();
  UNROLL for (int part = 0; part < PARTS; part++) {
    typedef typename ix::Sized<sizeof(Sum) * N>::Word Word;
    ix::Pack<Sum, N> sums;
    Sum sum = ix::no_sum<Sum>();
    UNROLL for (int k = 0; k < N; k++) sums.item[k] = sum += Sum(loaded[part].item[k]);
    const Sum before = carry + ix::sum_before(sum, partial + part * ix::THREADS / 32, lane, total);
    carry += total;
    UNROLL for (int k = 0; k < N; k++) sums.item[k] += before;
    const uint64_t at = start + part * N * ix::THREADS;
    if (at + N <= size) {
      *(DEVICE Word*)(out + at) = sums.word;
    } else {
      UNROLL for (int k = 0; k < N; k++) {
        if (at + k < size) ((DEVICE Sum*)out)[at + k] = sums.item[k];
      }
    }
  }
}
