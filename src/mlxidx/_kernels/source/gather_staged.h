// A gather along the last axis. Each group copies a row of x, at most 32 KB, into threadgroup memory
// with full-width loads, so that the scattered reads never reach the device's memory.
namespace ix {

template <typename Word>
FUNCTION void stage_words(const DEVICE Word* from, SHARED Word* to, uint32_t words, uint32_t lane) {
  for (uint32_t start = lane; start < words; start += THREADS * FLIGHT) {
    Word word[FLIGHT];
    UNROLL for (int k = 0; k < FLIGHT; k++) word[k] = from[lesser<uint32_t>(start + k * THREADS, words - 1)];
    UNROLL for (int k = 0; k < FLIGHT; k++) {
      if (start + k * THREADS < words) to[start + k * THREADS] = word[k];
    }
  }
}

template <typename Item, typename I>
FUNCTION void pick_staged(
    const SHARED Item* row, const DEVICE I* indices, const DEVICE Item* fill, DEVICE Item* out,
    Dims<uint32_t> dims, uint32_t lane) {
  for (uint32_t start = lane; start < dims.count; start += THREADS * 2 * FLIGHT) {
    I index[2 * FLIGHT];
    UNROLL for (int k = 0; k < 2 * FLIGHT; k++) {
      index[k] = indices[lesser<uint32_t>(start + k * THREADS, dims.count - 1)];
    }
    UNROLL for (int k = 0; k < 2 * FLIGHT; k++) {
      const uint32_t entry = start + k * THREADS;
      const int32_t place = resolve(index[k], dims.length, dims.mode);
      if (entry >= dims.count) continue;
      if (place >= 0) out[entry] = row[place];
      else out[entry] = fill[0];
    }
  }
}

}  // namespace ix

// KERNEL
typedef typename ix::Sized<sizeof(*x)>::Word Item;
SHARED_ARRAY uint4 staged[ix::STAGED_BYTES / 16];
const ix::Dims<uint32_t> dims = ix::read_dims<uint32_t>(numbers);
const uint32_t bytes = dims.length * uint32_t(sizeof(Item));
const uint32_t width = ix::common_width(16 | bytes | ix::address(x));
for (uint64_t block = group; block < dims.outer; block += groups) {
  WITH_WORD(width, sizeof(Item), ix::stage_words(
      (const DEVICE Word*)(x + block * dims.length), (SHARED Word*)staged, uint32_t(bytes / sizeof(Word)), lane))
  ix::barrier();
  ix::pick_staged(
      (const SHARED Item*)staged, first + (dims.along ? block * dims.count : 0), (const DEVICE Item*)fill,
      (DEVICE Item*)out + block * dims.count, dims, lane);
  ix::barrier();
}
