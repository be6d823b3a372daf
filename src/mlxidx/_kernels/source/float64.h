// The sum of two float64 numbers, correctly rounded, from their bits. An Apple GPU has no such type.
namespace ix {

FUNCTION uint64_t add_float64(uint64_t a, uint64_t b) {
  const uint64_t sign = uint64_t(1) << 63, unit = uint64_t(1) << 52, infinity = uint64_t(0x7ff) << 52;
  const bool swaps = (a & ~sign) < (b & ~sign);
  const bool subtracts = ((a ^ b) & sign) != 0;
  const uint64_t large = (swaps ? b : a) & ~sign, small = (swaps ? a : b) & ~sign;
  const uint64_t result_sign = (swaps ? b : a) & sign;
  if (large >= infinity) {
    const bool is_nan = large > infinity || (subtracts && small == infinity);
    return result_sign | large | (is_nan ? unit / 2 : 0);
  }
  if (subtracts && large == small) return 0;

  // A subnormal number has the least exponent, and no leading one. The leading one goes to bit 61, which leaves
  // room for a carry above it and nine bits below the last. The lowest of these stands for all that is shifted out.
  const uint32_t exponent = uint32_t(large >> 52) - uint32_t(large >= unit);
  const uint32_t small_exponent = uint32_t(small >> 52) - uint32_t(small >= unit);
  const uint64_t major = (large - (uint64_t(exponent) << 52)) << 9;
  const uint64_t minor = (small - (uint64_t(small_exponent) << 52)) << 9;
  const uint32_t gap = lesser<uint32_t>(exponent - small_exponent, 63);
  const uint64_t aligned = minor >> gap | uint64_t(minor >> gap << gap != minor);
  uint64_t sum = subtracts ? major - aligned : major + aligned;

  // Bring the leading one to bit 62, as far as the exponent allows. Adding it in then raises the exponent by one.
  const uint32_t high = uint32_t(sum >> 32);
  const uint32_t zeros = high ? leading_zeros(high) : 32 + leading_zeros(uint32_t(sum));
  const uint32_t shift = lesser(zeros - 1, exponent + 1);
  sum <<= shift;
  const uint64_t rounded = (sum + 511 + (sum >> 10 & 1)) >> 10;  // To the nearest, and a tie to the even.
  return result_sign | lesser((uint64_t(exponent + 1 - shift) << 52) + rounded, infinity);
}

}  // namespace ix
