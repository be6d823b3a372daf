// The digit by which one pass of a radix sort or selection goes. A group has a thread for each digit.
// `extent` holds the least and the greatest key that matter, for all rows or with PER_ROW for each.
// Digits are the bytes of key - least, so only as many passes work as the difference has bytes. The host may not
// know how many that is: it launches more, each told how many are LATER, and the first ones do nothing.
// With PIVOT the extent is a single key, and the digit is 0, 1 or 2 for a key below, at or above it.
namespace ix {

template <typename Key> struct Pass {
  Key least, span;
  int32_t shift;  // Negative if this pass has nothing to do.
};

template <typename Key, typename Word>
FUNCTION Pass<Key> read_pass(const DEVICE Word* extent, uint32_t row, const DEVICE int64_t* numbers) {
  const uint64_t at = numbers[arg::PER_ROW] ? 2 * uint64_t(row) : 0;
  Pass<Key> pass;
  pass.least = Key(extent[at]);
  pass.span = Key(extent[at + 1]) - pass.least;
  pass.shift = -8 * int32_t(numbers[arg::LATER]);
  for (Key rest = pass.span >> 8; rest; rest >>= 8) pass.shift += 8;
  return pass;
}

template <bool PIVOT, typename Key> FUNCTION uint32_t digit_of(Key key, Pass<Key> pass) {
  if (PIVOT) return uint32_t(key >= pass.least) + uint32_t(key > pass.least);
  return uint32_t((key - pass.least) >> pass.shift) & 255u;
}

}  // namespace ix
