// The same part of Metal's library, runnable. Each GPU thread is a fiber that runs until it must wait.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

typedef unsigned int uint;
struct alignas(8) uint2 { uint32_t x, y; };
struct uint3 { uint32_t x, y, z; };
struct alignas(16) uint4 { uint32_t x, y, z, w; };

template <typename To, typename From> To as_type(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

struct bfloat16_t {
  uint16_t bits;
  operator float() const { return as_type<float>(uint32_t(bits) << 16); }
};

struct float16_t {
  uint16_t bits;
  operator float() const {
    const uint32_t sign = uint32_t(bits & 0x8000) << 16, rest = uint32_t(bits & 0x7fff) << 13;
    return (bits & 0x7c00) == 0x7c00 ? as_type<float>(sign | 0x7f800000 | rest) : as_type<float>(sign | rest) * 0x1p112f;
  }
};

namespace host {

enum Wait { NOTHING, SHUFFLE, BARRIER, FINISHED };
enum { MOST_THREADS = 1024, STACK_BYTES = 1 << 15, SHARED_BYTES = 32768 };

struct Thread {
  ucontext_t context;
  Wait waits_for;
  uint32_t offered, distance, received;
};

static Thread threads[MOST_THREADS];
static uint32_t votes;  // A bit for each lane of the running SIMD group that last offered anything but zero.
static ucontext_t scheduler;
static uint32_t lane, group, groups, group_size;
static void (*kernel_call)();
static void* shared_arrays[16];
static size_t shared_count, shared_bytes;
static const char* failure;

// The first thread of a group to declare an array fills it with rubbish, as a GPU might leave it.
static void declare_shared(void* array, size_t bytes) {
  for (size_t k = 0; k < shared_count; k++) {
    if (shared_arrays[k] == array) return;
  }
  shared_arrays[shared_count++] = array;
  memset(array, 0xa5, bytes);
  shared_bytes += bytes;
  if (shared_bytes > SHARED_BYTES) failure = "more than 32 KB of threadgroup memory";
}

static void wait(Wait what) {
  threads[lane].waits_for = what;
  swapcontext(&threads[lane].context, &scheduler);
}

static void run_thread() {
  kernel_call();
  threads[lane].waits_for = FINISHED;
}

static uint32_t count(Wait what, uint32_t from, uint32_t to) {
  uint32_t found = 0;
  for (uint32_t t = from; t < to; t++) found += threads[t].waits_for == what;
  return found;
}

// One SIMD group runs as far as it can before the next starts, so a missing barrier shows.
static void run_simd_group(uint32_t from, uint32_t to) {
  while (true) {
    for (lane = to; lane-- > from;) {
      if (threads[lane].waits_for == NOTHING) swapcontext(&scheduler, &threads[lane].context);
    }
    const uint32_t shuffling = count(SHUFFLE, from, to);
    if (shuffling == 0) return;
    if (shuffling != 32) {
      failure = "only part of a SIMD group reached a shuffle";
      return;
    }
    votes = 0;
    for (uint32_t t = from; t < to; t++) {
      votes |= uint32_t(threads[t].offered != 0) << (t - from);
      threads[t].received = threads[t - from >= threads[t].distance ? t - threads[t].distance : t].offered;
      threads[t].waits_for = NOTHING;
    }
  }
}

static void run_group(uint32_t size) {
  static char* stacks = (char*)malloc(size_t(MOST_THREADS) * STACK_BYTES);
  shared_count = shared_bytes = 0;
  for (uint32_t t = 0; t < size; t++) {
    getcontext(&threads[t].context);
    threads[t].context.uc_stack = {stacks + size_t(t) * STACK_BYTES, 0, STACK_BYTES};
    threads[t].context.uc_link = &scheduler;
    threads[t].waits_for = NOTHING;
    makecontext(&threads[t].context, run_thread, 0);
  }
  while (!failure) {
    for (uint32_t simd = (size + 31) / 32; simd-- > 0;) run_simd_group(simd * 32, simd * 32 + 32 < size ? simd * 32 + 32 : size);
    const uint32_t finished = count(FINISHED, 0, size);
    if (finished == size) return;
    if (finished && !failure) failure = "a thread returned while others wait at a barrier";
    for (uint32_t t = 0; t < size; t++) threads[t].waits_for = NOTHING;
  }
}

// Metal starts exactly `grid` threads. Groups go last to first, so that nothing can lean on their order.
static const char* dispatch(void (*call)(), uint32_t grid, uint32_t size) {
  failure = size > MOST_THREADS ? "more than 1024 threads in a group" : nullptr;
  kernel_call = call;
  group_size = size;
  groups = (grid + size - 1) / size;
  for (group = groups; group-- > 0 && !failure;) run_group(grid - group * size < size ? grid - group * size : size);
  return failure;
}

static void* buffers[31];

}  // namespace host

// Each buffer is copied to the end of an allocation of its own, `offsets[k]` past a 16-byte boundary.
static const char* run(void (*call)(), int count, int inputs, char** data, size_t* sizes, size_t* offsets,
                       uint32_t grid, uint32_t size) {
  for (int k = 0; k < count; k++) {
    host::buffers[k] = memcpy((char*)malloc(offsets[k] + sizes[k]) + offsets[k], data[k], sizes[k]);
  }
  const char* failure = host::dispatch(call, grid, size);
  for (int k = 0; k < count; k++) {
    if (k >= inputs) memcpy(data[k], host::buffers[k], sizes[k]);
    else if (memcmp(data[k], host::buffers[k], sizes[k])) failure = "an input was written to";
    free((char*)host::buffers[k] - offsets[k]);
  }
  return failure;
}

enum memory_order { memory_order_relaxed };
enum class mem_flags { mem_threadgroup };
template <typename T> struct atomic { T value; };

inline uint32_t popcount(uint32_t bits) { return __builtin_popcount(bits); }
inline uint32_t ctz(uint32_t bits) { return bits ? __builtin_ctz(bits) : 32; }
inline uint32_t clz(uint32_t bits) { return bits ? __builtin_clz(bits) : 32; }
static void threadgroup_barrier(mem_flags) { host::wait(host::BARRIER); }

template <typename T> static T simd_shuffle_up(T value, uint16_t distance) {
  host::Thread& self = host::threads[host::lane];
  self.offered = as_type<uint32_t>(value);
  self.distance = distance;
  host::wait(host::SHUFFLE);
  return as_type<T>(self.received);
}

struct simd_vote {
  typedef uint64_t vote_t;
  vote_t bits;
  explicit operator vote_t() const { return bits; }
};

static simd_vote simd_ballot(bool vote) {
  simd_shuffle_up(uint32_t(vote), 0);
  return {host::votes};
}

static void simdgroup_barrier(mem_flags) { simd_ballot(false); }

template <typename T> T atomic_load_explicit(atomic<T>* at, memory_order) { return at->value; }

template <typename T> T atomic_fetch_add_explicit(atomic<T>* at, T value, memory_order) {
  const T before = at->value;
  at->value = before + value;
  return before;
}

template <typename T> T atomic_fetch_max_explicit(atomic<T>* at, T value, memory_order) {
  const T before = at->value;
  at->value = before < value ? value : before;
  return before;
}

// The weak form may fail for no reason, and here every seventh call does.
template <typename T>
bool atomic_compare_exchange_weak_explicit(atomic<T>* at, T* expected, T desired, memory_order, memory_order) {
  static uint32_t calls;
  if (++calls % 7 && at->value == *expected) {
    at->value = desired;
    return true;
  }
  *expected = at->value;
  return false;
}

#define device
#define constant
#define threadgroup
#define thread
#define DECLARE_SHARED(type, name, length) static type name[length]; host::declare_shared(name, sizeof name)
