// What the kernels need from Metal. Atomics are 32-bit and relaxed.
#define FUNCTION inline
#define RARE_FUNCTION inline
#define DEVICE device
#define SHARED threadgroup
#define SHARED_ARRAY threadgroup
#define LOCAL thread
#define UNROLL _Pragma("clang loop unroll(full)")
#define NO_UNROLL _Pragma("clang loop unroll(disable)")

namespace ix {

FUNCTION void barrier() { threadgroup_barrier(mem_flags::mem_threadgroup); }
FUNCTION uint32_t count_ones(uint32_t bits) { return popcount(bits); }
FUNCTION uint32_t lowest_one(uint32_t bits) { return ctz(bits); }
FUNCTION uint32_t leading_zeros(uint32_t bits) { return clz(bits); }

FUNCTION void simd_barrier() { simdgroup_barrier(mem_flags::mem_threadgroup); }

FUNCTION uint32_t lanes_agreeing(uint32_t value, uint32_t bit) {
  const uint32_t lanes = uint32_t(static_cast<simd_vote::vote_t>(simd_ballot((value & bit) != 0)));
  return value & bit ? lanes : ~lanes;
}

FUNCTION uint32_t shuffle_up(uint32_t value, uint16_t by) { return simd_shuffle_up(value, by); }
FUNCTION float shuffle_up(float value, uint16_t by) { return simd_shuffle_up(value, by); }

struct InDevice {
  static FUNCTION uint32_t add(device uint32_t* at, uint32_t value) {
    return atomic_fetch_add_explicit((device atomic<uint32_t>*)at, value, memory_order_relaxed);
  }
  static FUNCTION void add(device float* at, float value) {
    atomic_fetch_add_explicit((device atomic<float>*)at, value, memory_order_relaxed);
  }
  static FUNCTION void raise_to(device uint32_t* at, uint32_t value) {
    atomic_fetch_max_explicit((device atomic<uint32_t>*)at, value, memory_order_relaxed);
  }
  static FUNCTION device uint32_t* halves(device uint64_t* at) { return (device uint32_t*)at; }
};

struct InShared {
  static FUNCTION uint32_t add(threadgroup uint32_t* at, uint32_t value) {
    return atomic_fetch_add_explicit((threadgroup atomic<uint32_t>*)at, value, memory_order_relaxed);
  }
  // Threadgroup memory has no float atomics. The loop compares bits, so a NaN cannot stall it.
  static FUNCTION void add(threadgroup float* at, float value) {
    threadgroup atomic<uint32_t>* word = (threadgroup atomic<uint32_t>*)at;
    uint32_t seen = atomic_load_explicit(word, memory_order_relaxed);
    while (!atomic_compare_exchange_weak_explicit(
        word, &seen, as_type<uint32_t>(as_type<float>(seen) + value), memory_order_relaxed,
        memory_order_relaxed)) {
    }
  }
  static FUNCTION void raise_to(threadgroup uint32_t* at, uint32_t value) {
    atomic_fetch_max_explicit((threadgroup atomic<uint32_t>*)at, value, memory_order_relaxed);
  }
  static FUNCTION threadgroup uint32_t* halves(threadgroup uint64_t* at) { return (threadgroup uint32_t*)at; }
  // Store `tag` if the word is zero, and say whether the word now holds it. May say no spuriously.
  static FUNCTION bool reserve(threadgroup uint32_t* at, uint32_t tag) {
    uint32_t seen = 0;
    return atomic_compare_exchange_weak_explicit(
               (threadgroup atomic<uint32_t>*)at, &seen, tag, memory_order_relaxed, memory_order_relaxed) ||
        seen == tag;
  }
};

}  // namespace ix

// KERNEL
const uint32_t lane = thread_position_in_threadgroup.x;
const uint32_t group = threadgroup_position_in_grid.x;
const uint32_t groups = threadgroups_per_grid.x;
