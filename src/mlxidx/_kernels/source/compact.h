// Write the positions of the ones in `bits`, or with VALUES the items of x there, up to SIZE of them.
// Positions are split into a row of coordinates for each of NDIM axes, if the mask has fewer than 2**32 entries.
// `ends` is the running total of the groups' counts. A group first lists its ones in threadgroup memory,
// so that neighbouring threads write neighbouring words however sparse the ones are.

// KERNEL
typedef typename ix::Sized<sizeof(*x)>::Word Item;
SHARED_ARRAY uint32_t partial[ix::THREADS / 32];
SHARED_ARRAY uint16_t found[32 * ix::THREADS];
const int64_t origin = int64_t(group) * 32 * ix::THREADS;
const int64_t before = group ? ends[group - 1] : 0;
uint32_t packed = bits[uint64_t(group) * ix::THREADS + lane];
uint32_t total;
uint32_t next = ix::sum_before(ix::count_ones(packed), (SHARED uint32_t*)partial, lane, total);
for (; packed; packed &= packed - 1) found[next++] = uint16_t(lane * 32 + ix::lowest_one(packed));
ix::barrier();

const uint32_t wanted = before >= numbers[arg::SIZE] ? 0 : uint32_t(ix::lesser<int64_t>(total, numbers[arg::SIZE] - before));
if (VALUES) {
  const DEVICE Item* from = (const DEVICE Item*)x + origin;
  DEVICE Item* to = (DEVICE Item*)out + before;
  for (uint32_t start = lane; start < wanted; start += ix::THREADS * 2 * ix::FLIGHT) {
    Item item[2 * ix::FLIGHT];
    UNROLL for (int k = 0; k < 2 * ix::FLIGHT; k++) {
      item[k] = from[found[ix::lesser<uint32_t>(start + k * ix::THREADS, wanted - 1)]];
    }
    UNROLL for (int k = 0; k < 2 * ix::FLIGHT; k++) {
      if (start + k * ix::THREADS < wanted) to[start + k * ix::THREADS] = item[k];
    }
  }
} else {
  for (uint32_t k = lane; k < wanted; k += ix::THREADS) {
    DEVICE int64_t* to = (DEVICE int64_t*)out + (before + k);
    int64_t rest = origin + found[k];
    NO_UNROLL for (int axis = int(numbers[arg::NDIM]) - 1; axis > 0; axis--) {
      const uint32_t extent = uint32_t(numbers[arg::EXTENT0 + axis]);
      to[axis * numbers[arg::SIZE]] = uint32_t(rest) % extent;
      rest = uint32_t(rest) / extent;
    }
    *to = rest;
  }
}
