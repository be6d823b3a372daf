// Spread numbers[0] entries over `out`, which starts as zeros: the first at numbers[1], numbers[2] apart.

// KERNEL
const int64_t stride = int64_t(groups) * ix::THREADS;
for (int64_t entry = int64_t(group) * ix::THREADS + lane; entry < numbers[0]; entry += stride) {
  out[numbers[1] + entry * numbers[2]] = x[entry];
}
