// Data moves as unsigned words. Every group has THREADS threads, in SIMD groups of 32.
namespace ix {

template <int BYTES> struct Sized;
template <> struct Sized<1> { typedef uint8_t Word; };
template <> struct Sized<2> { typedef uint16_t Word; };
template <> struct Sized<4> { typedef uint32_t Word; };
template <> struct Sized<8> { typedef uint2 Word; };
template <> struct Sized<16> { typedef uint4 Word; };

// A slice is bound at its own offset, so only its address proves more alignment than its element has.
template <typename T> FUNCTION uint64_t address(const DEVICE T* pointer) {
  return reinterpret_cast<uint64_t>(pointer);
}

// The largest power of two that divides all the numbers or-ed into `multiples`.
FUNCTION uint32_t common_width(uint64_t multiples) { return 1u << lowest_one(uint32_t(multiples)); }

template <typename T> FUNCTION T lesser(T a, T b) { return a < b ? a : b; }

}  // namespace ix

// Run a statement with `Word` defined as the type of `width` bytes. No word is narrower than `item`.
#define WITH_WORD(width, item, ...)                                                        \
  if (width == 16) { typedef ix::Sized<16>::Word Word; __VA_ARGS__; }                      \
  else if (item == 8 || width == 8) { typedef ix::Sized<8>::Word Word; __VA_ARGS__; }      \
  else if (item == 4 || width == 4) { typedef ix::Sized<4>::Word Word; __VA_ARGS__; }      \
  else if (item == 2 || width == 2) { typedef ix::Sized<2>::Word Word; __VA_ARGS__; }      \
  else { typedef ix::Sized<1>::Word Word; __VA_ARGS__; }
