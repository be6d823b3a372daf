// The part of Metal's library that the kernels may use, declared for clang's type check.
// What Metal lacks is left out: a kernel that needs it does not compile.
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t, uint;
typedef unsigned long uint64_t;
typedef uint32_t uint2 __attribute__((ext_vector_type(2)));
typedef uint32_t uint3 __attribute__((ext_vector_type(3)));
typedef uint32_t uint4 __attribute__((ext_vector_type(4)));
// Only their size and their conversion to float matter here.
enum float16_t : uint16_t {};
enum bfloat16_t : uint16_t {};

#ifdef __OPENCL_CPP_VERSION__
// OpenCL refuses even C-style casts between address spaces, and has `constant` itself. It accepts a
// pointer that names no space, which the other pass refuses.
#define kernel entry_point
#define device __global
#define threadgroup __local
#define thread __private
#else
#define device __attribute__((address_space(1)))
#define constant __attribute__((address_space(2)))
#define threadgroup __attribute__((address_space(3)))
#define thread
#endif
#define DECLARE_SHARED(type, name, length) threadgroup type* const name = nullptr

enum memory_order { memory_order_relaxed };
enum class mem_flags { mem_threadgroup };
template <typename T> struct atomic;

template <typename To, typename From> To as_type(From) {
  static_assert(sizeof(To) == sizeof(From), "as_type needs equal sizes");
  return To();
}
uint32_t popcount(uint32_t);
uint32_t ctz(uint32_t);
uint32_t clz(uint32_t);
void threadgroup_barrier(mem_flags);
void simdgroup_barrier(mem_flags);
struct simd_vote {
  typedef uint64_t vote_t;
  explicit operator vote_t() const;
};
simd_vote simd_ballot(bool);
uint32_t simd_shuffle_up(uint32_t, uint16_t);
float simd_shuffle_up(float, uint16_t);

#define INTEGER_ATOMICS(space)                                                           \
  uint32_t atomic_load_explicit(space atomic<uint32_t>*, memory_order);                  \
  uint32_t atomic_fetch_add_explicit(space atomic<uint32_t>*, uint32_t, memory_order);   \
  uint32_t atomic_fetch_max_explicit(space atomic<uint32_t>*, uint32_t, memory_order);   \
  bool atomic_compare_exchange_weak_explicit(                                            \
      space atomic<uint32_t>*, thread uint32_t*, uint32_t, memory_order, memory_order);
INTEGER_ATOMICS(device)
INTEGER_ATOMICS(threadgroup)
float atomic_fetch_add_explicit(device atomic<float>*, float, memory_order);
