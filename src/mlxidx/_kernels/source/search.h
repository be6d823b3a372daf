// For each of SIZE values, how many of the LENGTH sorted items come before it, or if WANTED is RIGHT not after it.
// If WANTED is MEMBER, whether an item equals it.

// KERNEL
const ix::Order<Key> order = ix::read_order<Word, Key>(numbers);
const uint32_t length = uint32_t(numbers[arg::LENGTH]);
const bool right = numbers[arg::WANTED] == ix::RIGHT;
const uint64_t stride = uint64_t(groups) * ix::THREADS;
for (uint64_t at = uint64_t(group) * ix::THREADS + lane; at < uint64_t(numbers[arg::SIZE]); at += stride) {
  const Word value = values[at];
  const Key key = ix::sort_key(value, order);
  uint32_t low = 0, high = length;
  while (low < high) {
    const uint32_t middle = (low + high) / 2;
    const Key other = ix::sort_key(Word(items[middle]), order);
    if (right ? other <= key : other < key) low = middle + 1;
    else high = middle;
  }
  if (numbers[arg::WANTED] == ix::MEMBER) out[at] = low < length && ix::are_equal(Word(items[low]), value, order);
  else out[at] = low;
}
