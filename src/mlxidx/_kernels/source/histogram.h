// table[i] = how many of the SIZE indices equal i, for a table of BINS words that starts as zeros.
// Threadgroup memory takes atomics several times faster than the device, so the table is cut into SECTIONS
// sections that fit there, two 16-bit counts to a word. Neighbouring groups read the same share of the
// indices, each for its own section, so all but the first read the cache. No share can overflow a count.

// KERNEL
enum { WORDS = ix::SECTION / 2, N = 16 / sizeof(Index) };
SHARED_ARRAY uint32_t counts[WORDS];
const uint32_t size = uint32_t(numbers[arg::SIZE]);
const uint32_t sections = uint32_t(numbers[arg::SECTIONS]);
const uint32_t low = group % sections * 2 * WORDS;
const uint32_t span = ix::lesser<uint32_t>(uint32_t(numbers[arg::BINS]) - low, 2 * WORDS);
const uint32_t begin = group / sections * ix::SHARE;
const uint32_t end = ix::lesser<uint32_t>(begin + ix::SHARE, size);

for (uint32_t word = lane; word < WORDS; word += ix::THREADS) counts[word] = 0;
ix::barrier();
for (uint32_t start = begin + lane * N; start < end; start += ix::THREADS * ix::FLIGHT * N) {
  ix::Pack<Index, N> loaded[ix::FLIGHT];
  UNROLL for (int k = 0; k < ix::FLIGHT; k++) {
    loaded[k] = ix::load_pack<N>(indices, start + k * ix::THREADS * N, end, Index(-1));
  }
  UNROLL for (int k = 0; k < ix::FLIGHT * N; k++) {
    const uint32_t bin = uint32_t(loaded[k / N].item[k % N]) - low;
    if (bin < span) ix::InShared::add(counts + bin % WORDS, bin < WORDS ? 1u : 0x10000u);
  }
}
ix::barrier();
for (uint32_t bin = lane; bin < span; bin += ix::THREADS) {
  const uint32_t count = counts[bin % WORDS] >> (bin < WORDS ? 0 : 16) & 0xffffu;
  if (count) ix::InDevice::add(table + low + bin, count);
}
