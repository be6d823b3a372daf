// Sums across the threads of a group, and wide access to consecutive items.
namespace ix {

FUNCTION uint64_t shuffle_up(uint64_t value, uint16_t by) {
  return uint64_t(shuffle_up(uint32_t(value >> 32), by)) << 32 | shuffle_up(uint32_t(value), by);
}

// The sum that changes nothing. For floats that is -0.0, since 0.0 would turn -0.0 into 0.0.
template <typename Sum> FUNCTION Sum no_sum() { return Sum(-0.0f); }

// The sum of `value` over the lower lanes; `total` gets the sum over all. Every thread must call this.
// `partial` has THREADS / 32 entries, and must not be in use by an earlier call.
template <typename Sum>
FUNCTION Sum sum_before(Sum value, SHARED Sum* partial, uint32_t lane, LOCAL Sum& total) {
  UNROLL for (uint16_t by = 1; by < 32; by *= 2) {
    const Sum lower = shuffle_up(value, by);
    if (lane % 32 >= by) value += lower;
  }
  Sum before = shuffle_up(value, uint16_t(1));
  if (lane % 32 == 0) before = no_sum<Sum>();
  if (lane % 32 == 31) partial[lane / 32] = value;
  barrier();
  total = no_sum<Sum>();
  UNROLL for (uint32_t simd = 0; simd < THREADS / 32; simd++) {
    if (simd == lane / 32) before += total;
    total += partial[simd];
  }
  return before;
}

template <typename T, int N> union Pack {
  typename Sized<sizeof(T) * N>::Word word;
  T item[N];
};

// x[start : start + N], with `padding` past `size`. `start` is a multiple of N.
template <int N, typename T>
FUNCTION Pack<T, N> load_pack(const DEVICE T* x, uint64_t start, uint64_t size, T padding) {
  typedef typename Sized<sizeof(T) * N>::Word Word;
  Pack<T, N> pack;
  if (start + N <= size && address(x) % sizeof(Word) == 0) {
    pack.word = *(const DEVICE Word*)(x + start);
  } else {
    UNROLL for (int k = 0; k < N; k++) pack.item[k] = start + k < size ? T(x[start + k]) : padding;
  }
  return pack;
}

}  // namespace ix
