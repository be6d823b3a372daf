// Spread SIZE entries over `out`, which starts as zeros: the first at START, STEP apart.

// KERNEL
const int64_t stride = int64_t(groups) * ix::THREADS;
for (int64_t entry = int64_t(group) * ix::THREADS + lane; entry < numbers[arg::SIZE]; entry += stride) {
  out[numbers[arg::START] + entry * numbers[arg::STEP]] = x[entry];
}
