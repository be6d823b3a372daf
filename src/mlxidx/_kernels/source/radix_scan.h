// The second step of a pass: the running totals of each digit over a row's SHARES shares.
// A group takes 32 digits of one row, and each of its SIMD groups a part of the shares.

// KERNEL
enum { PARTS = ix::THREADS / 32, BATCH = 4 * ix::FLIGHT };
SHARED_ARRAY uint32_t partial[ix::THREADS];
const uint32_t shares = uint32_t(numbers[arg::SHARES]);
const uint32_t per_part = (shares + PARTS - 1) / PARTS;
const uint32_t begin = lane / 32 * per_part;
const uint32_t end = ix::lesser(begin + per_part, shares);
const uint64_t column = uint64_t(group / PARTS) * shares * ix::THREADS + group % PARTS * 32 + lane % 32;

uint32_t sum = 0;
NO_UNROLL for (int writes = 0; writes < 2; writes++) {
  for (uint32_t start = begin; start < end; start += BATCH) {
    uint32_t count[BATCH];
    UNROLL for (int k = 0; k < BATCH; k++) count[k] = start + k < end ? totals[column + (start + k) * ix::THREADS] : 0u;
    UNROLL for (int k = 0; k < BATCH; k++) {
      sum += count[k];
      if (writes && start + k < end) ends[column + (start + k) * ix::THREADS] = sum;
    }
  }
  if (writes) break;
  partial[lane] = sum;
  ix::barrier();
  sum = 0;
  for (uint32_t part = 0; part < lane / 32; part++) sum += partial[part * 32 + lane % 32];
}
