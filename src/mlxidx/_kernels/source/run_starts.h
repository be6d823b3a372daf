// Whether each of SIZE items differs from the one before it, as the first of each row of LENGTH does.

// KERNEL
const ix::Order<Key> order = ix::read_order<Word, Key>(numbers);
const uint32_t size = uint32_t(numbers[arg::SIZE]);
const uint32_t length = uint32_t(numbers[arg::LENGTH]);
const uint32_t start = group * ix::THREADS * ix::FLIGHT + lane;
bool differs[ix::FLIGHT];
UNROLL for (int k = 0; k < ix::FLIGHT; k++) {
  const uint32_t at = ix::lesser<uint32_t>(start + k * ix::THREADS, size - 1);
  differs[k] = !ix::are_equal(Word(items[at]), Word(items[at ? at - 1 : 0]), order) || (length == size ? at : at % length) == 0;
}
UNROLL for (int k = 0; k < ix::FLIGHT; k++) {
  if (start + k * ix::THREADS < size) out[start + k * ix::THREADS] = differs[k];
}
