// The order of a dtype, as unsigned keys made from its bits. Both zeros have one key, and so has every NaN.
// Kernels move the bits and make the keys anew, so no value is ever changed.
namespace ix {

template <typename Key> struct Order { Key ones, sign, float_sign, nan_above, flip, nan; };

template <typename Word, typename Key> FUNCTION Order<Key> read_order(const DEVICE int64_t* numbers) {
  const bool is_float = numbers[arg::NAN_ABOVE] != 0;
  Order<Key> order;
  order.ones = Key(Word(~Word(0)));
  order.sign = numbers[arg::IS_SIGNED] ? order.ones / 2 + 1 : Key(0);
  order.float_sign = is_float ? order.sign : Key(0);
  order.nan_above = is_float ? Key(numbers[arg::NAN_ABOVE]) : order.ones;
  order.flip = numbers[arg::DESCENDING] ? order.ones : Key(0);
  order.nan = numbers[arg::NAN_FIRST] ? Key(0) : order.ones;
  return order;
}

template <typename Key> FUNCTION bool is_nan(Key bits, Order<Key> order) {
  return (bits & ~order.float_sign) > order.nan_above;
}

template <typename Word, typename Key> FUNCTION Key sort_key(Word word, Order<Key> order) {
  const Key bits = Key(word);
  const Key key = Key(Word((bits & order.float_sign ? Key(0) - bits : bits ^ order.sign) ^ order.flip));
  return is_nan(bits, order) ? order.nan : key;
}

template <typename Word, typename Key> FUNCTION bool are_equal(Word a, Word b, Order<Key> order) {
  return sort_key(a, order) == sort_key(b, order) && !is_nan(Key(a), order);
}

}  // namespace ix
