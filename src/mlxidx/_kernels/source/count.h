// Pack SIZE booleans into `bits`, a word per thread, and count each group's ones.

// KERNEL
SHARED_ARRAY uint32_t partial[ix::THREADS / 32];
const uint64_t word = uint64_t(group) * ix::THREADS + lane;
uint32_t packed = 0;
UNROLL for (int part = 0; part < 2; part++) {
  ix::Pack<uint32_t, 4> fours;
  fours.word = ix::load_pack<16>((const DEVICE uint8_t*)mask, word * 32 + part * 16, uint64_t(numbers[arg::SIZE]), uint8_t(0)).word;
  // The product gathers the low bits of four bytes into bits 24 to 27.
  UNROLL for (int k = 0; k < 4; k++) packed |= ((fours.item[k] & 0x01010101u) * 0x01020408u >> 24) << (part * 16 + k * 4);
}
bits[word] = packed;
uint32_t total;
ix::sum_before(ix::count_ones(packed), (SHARED uint32_t*)partial, lane, total);
if (lane == 0) counts[group] = total;
