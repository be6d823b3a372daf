// What the kernels need from CUDA, held to what Metal offers.
#define FUNCTION __device__ __forceinline__
#define RARE_FUNCTION __device__ __noinline__
#define DEVICE
#define SHARED
#define SHARED_ARRAY __shared__
#define LOCAL
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")

namespace ix {

FUNCTION void barrier() { __syncthreads(); }
FUNCTION uint32_t count_ones(uint32_t bits) { return __popc(bits); }
FUNCTION uint32_t lowest_one(uint32_t bits) { return __ffs(bits) - 1; }
FUNCTION uint32_t leading_zeros(uint32_t bits) { return __clz(bits); }

FUNCTION void simd_barrier() { __syncwarp(); }

// A bit for each lane of the SIMD group whose `value` has `bit` as this lane's has. Every lane must call this.
// From C++ the compiler tests the bit twice, and a sort takes half as many instructions again.
FUNCTION uint32_t lanes_agreeing(uint32_t value, uint32_t bit) {
  uint32_t lanes;
  asm volatile(
      "{ .reg .pred set; and.b32 %0, %1, %2; setp.ne.u32 set, %0, 0;"
      "  vote.sync.ballot.b32 %0, set, 0xffffffff; @!set not.b32 %0, %0; }"
      : "=r"(lanes) : "r"(value), "r"(bit));
  return lanes;
}

FUNCTION uint32_t shuffle_up(uint32_t value, uint16_t by) { return __shfl_up_sync(0xffffffffu, value, by); }
FUNCTION float shuffle_up(float value, uint16_t by) { return __shfl_up_sync(0xffffffffu, value, by); }

struct InDevice {
  static FUNCTION uint32_t add(uint32_t* at, uint32_t value) { return atomicAdd(at, value); }
  static FUNCTION void add(float* at, float value) { atomicAdd(at, value); }
  static FUNCTION void raise_to(uint32_t* at, uint32_t value) { atomicMax(at, value); }
  static FUNCTION uint32_t* halves(uint64_t* at) { return (uint32_t*)at; }
};

struct InShared : InDevice {
  // Store `tag` if the word is zero, and say whether the word now holds it.
  static FUNCTION bool reserve(uint32_t* at, uint32_t tag) {
    const uint32_t seen = atomicCAS(at, 0u, tag);
    return seen == 0 || seen == tag;
  }
};

}  // namespace ix

// KERNEL
const uint32_t lane = threadIdx.x;
const uint32_t group = blockIdx.x;
const uint32_t groups = gridDim.x;
