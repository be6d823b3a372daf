// The least and the greatest of SIZE integers, as int32 that saturate: a pair for each group.
// A second launch, of one group, reads those pairs. Its result is small enough for the host to read at once.
namespace ix {

template <typename I> FUNCTION int32_t saturated(I value) {
  if (I(-1) < I(1) && int64_t(value) < 0) return int64_t(value) < -0x7fffffff ? -0x7fffffff : int32_t(value);
  return uint64_t(value) > 0x7fffffffu ? 0x7fffffff : int32_t(value);
}

}  // namespace ix

// KERNEL
SHARED_ARRAY int32_t lows[ix::THREADS];
SHARED_ARRAY int32_t highs[ix::THREADS];
const uint64_t size = uint64_t(numbers[arg::SIZE]);
const uint64_t stride = uint64_t(groups) * ix::THREADS * 2 * ix::FLIGHT;
int32_t low = 0x7fffffff, high = -0x7fffffff;
for (uint64_t start = uint64_t(group) * ix::THREADS * 2 * ix::FLIGHT + lane; start < size; start += stride) {
  Index item[2 * ix::FLIGHT];
  UNROLL for (int k = 0; k < 2 * ix::FLIGHT; k++) item[k] = x[ix::lesser<uint64_t>(start + k * ix::THREADS, size - 1)];
  UNROLL for (int k = 0; k < 2 * ix::FLIGHT; k++) {
    const int32_t value = ix::saturated(item[k]);
    low = ix::lesser(low, value);
    high = high < value ? value : high;
  }
}
lows[lane] = low;
highs[lane] = high;
for (uint32_t apart = ix::THREADS / 2; apart; apart /= 2) {
  ix::barrier();
  if (lane < apart) {
    if (lows[lane + apart] < lows[lane]) lows[lane] = lows[lane + apart];
    if (highs[lane + apart] > highs[lane]) highs[lane] = highs[lane + apart];
  }
}
if (lane == 0) {
  out[2 * group] = lows[0];
  out[2 * group + 1] = highs[0];
}
