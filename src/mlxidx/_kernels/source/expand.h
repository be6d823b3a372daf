// The inverse of `compact`: `out` is x, with the COUNT `values` in turn at the ones in `bits`.
// `ends` is the running total of the groups' counts. Neighbouring threads take neighbouring items.

// KERNEL
SHARED_ARRAY uint32_t partial[ix::THREADS / 32];
SHARED_ARRAY uint32_t packed[ix::THREADS];
SHARED_ARRAY uint32_t earlier[ix::THREADS];
const int64_t origin = int64_t(group) * 32 * ix::THREADS;
const int64_t before = group ? ends[group - 1] : 0;
const int64_t last = numbers[arg::COUNT] - 1;
const uint32_t size = uint32_t(ix::lesser<int64_t>(32 * ix::THREADS, numbers[arg::SIZE] - origin));
const uint32_t own = bits[uint64_t(group) * ix::THREADS + lane];
uint32_t total;
packed[lane] = own;
earlier[lane] = ix::sum_before(ix::count_ones(own), (SHARED uint32_t*)partial, lane, total);
ix::barrier();

typedef typename ix::Sized<sizeof(*x)>::Word Item;
for (uint32_t start = lane; start < size; start += ix::THREADS * 2 * ix::FLIGHT) {
  Item item[2 * ix::FLIGHT];
  UNROLL for (int k = 0; k < 2 * ix::FLIGHT; k++) {
    const uint32_t at = ix::lesser<uint32_t>(start + k * ix::THREADS, size - 1);
    const uint32_t word = packed[at / 32], bit = 1u << at % 32;
    const int64_t rank = ix::lesser<int64_t>(before + earlier[at / 32] + ix::count_ones(word & (bit - 1)), last);
    item[k] = *(word & bit ? (const DEVICE Item*)values + rank : (const DEVICE Item*)x + (origin + at));
  }
  UNROLL for (int k = 0; k < 2 * ix::FLIGHT; k++) {
    if (start + k * ix::THREADS < size) ((DEVICE Item*)out)[origin + start + k * ix::THREADS] = item[k];
  }
}
