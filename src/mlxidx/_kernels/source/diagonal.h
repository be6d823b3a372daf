// Spread numbers[0] entries over `out`, which starts as zeros: the first at numbers[1], numbers[2] apart.

// KERNEL
typedef typename ix::Sized<sizeof(*x)>::Word Item;
for (int64_t entry = int64_t(group) * ix::THREADS + lane; entry < numbers[0]; entry += int64_t(groups) * ix::THREADS) {
  ((DEVICE Item*)out)[numbers[1] + entry * numbers[2]] = ((const DEVICE Item*)x)[entry];
}
