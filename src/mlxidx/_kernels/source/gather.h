// out[block, entry, :] = x[block, index, :], in the widest words that the rows and addresses allow.
// x may have any strides. Its NDIM extents are among the numbers, and the indexed axes start at AXIS.
// `fill` holds at least 16 bytes of the fill value.
namespace ix {

// The steps in x, in items, for one block, one index on each axis, and one column.
struct Steps { int64_t block, first, second, column; };

template <bool PAIR, typename Item, typename Word, typename Offset, typename I, typename J>
FUNCTION void gather_words(
    const DEVICE Item* x, const DEVICE I* first, const DEVICE J* second, const DEVICE Word* fill,
    DEVICE Word* out, Dims<Offset> dims, Steps steps, Offset start, Offset stride) {
  const Offset columns = dims.inner * Offset(sizeof(Item)) / Offset(sizeof(Word));
  const Offset total = dims.outer * dims.count * columns;
  for (; start < total; start += stride) {
    Place<Offset> place[FLIGHT];
    I major[FLIGHT];
    J minor[FLIGHT];
    Word word[FLIGHT];
    UNROLL for (int k = 0; k < FLIGHT; k++) {
      const Offset item = lesser<Offset>(start + k * THREADS, total - 1);
      place[k] = split(item, dims.outer, dims.count, columns);
      const Offset slot = dims.along ? item : place[k].row;
      major[k] = first[slot];
      minor[k] = PAIR ? second[slot] : J(0);
    }
    UNROLL for (int k = 0; k < FLIGHT; k++) {
      const int32_t row = resolve(major[k], dims.first_length, dims.mode);
      const int32_t part = PAIR ? resolve(minor[k], dims.second_length, dims.mode) : 0;
      const int64_t line = int64_t(place[k].block) * steps.block + row * steps.first + part * steps.second;
      word[k] = *((row | part) < 0 ? fill : (const DEVICE Word*)(x + line) + int64_t(place[k].column) * steps.column);
    }
    UNROLL for (int k = 0; k < FLIGHT; k++) {
      if (start + k * THREADS < total) out[start + k * THREADS] = word[k];
    }
  }
}

}  // namespace ix

// KERNEL
const ix::Dims<Offset> dims = ix::read_dims<Offset>(numbers);
const int axis = int(numbers[arg::AXIS]), behind = axis + (PAIR ? 2 : 1), ndim = int(numbers[arg::NDIM]);
ix::Steps steps = {0, x_strides[axis], PAIR ? x_strides[behind - 1] : 0, 1};
bool even = true;  // Whether one step serves all axes in front, and one all axes behind.
int64_t run = 1;
NO_UNROLL for (int a = ndim - 1; a >= 0; a--) {
  const int64_t extent = numbers[arg::EXTENT0 + a];
  if (a == axis) run = 1;
  if (extent == 1 || (a >= axis && a < behind)) continue;
  if (run == 1 && a < axis) steps.block = x_strides[a];
  if (run == 1 && a > axis) steps.column = x_strides[a];
  even = even && x_strides[a] == run * (a < axis ? steps.block : steps.column);
  run *= extent;
}

if (even) {
  const uint64_t apart = (uint64_t(dims.inner) | uint64_t(steps.block | steps.first | steps.second)) * sizeof(*x);
  const uint32_t width = dims.along || steps.column != 1
      ? uint32_t(sizeof(*x)) : ix::common_width(16 | apart | ix::address(x) | ix::address(fill));
  WITH_WORD(width, sizeof(*x), ix::gather_words<PAIR>(
      x, first, second, (const DEVICE Word*)fill, (DEVICE Word*)out, dims, steps,
      Offset(Offset(group) * ix::THREADS * ix::FLIGHT + lane), Offset(Offset(groups) * ix::THREADS * ix::FLIGHT)))
} else {
  const Offset total = dims.outer * dims.count * dims.inner;
  for (Offset item = Offset(group) * ix::THREADS + lane; item < total; item += Offset(groups) * ix::THREADS) {
    const ix::Place<Offset> place = ix::split(item, dims.outer, dims.count, dims.inner);
    const Offset slot = dims.along ? item : place.row;
    const int32_t row = ix::resolve(first[slot], dims.first_length, dims.mode);
    const int32_t part = PAIR ? ix::resolve(second[slot], dims.second_length, dims.mode) : 0;
    int64_t at = row * steps.first + part * steps.second;
    Offset rest = place.block * dims.inner + place.column;
    NO_UNROLL for (int a = ndim - 1; a >= 0; a--) {
      if (a >= axis && a < behind) continue;
      const Offset extent = Offset(numbers[arg::EXTENT0 + a]);
      at += int64_t(rest % extent) * x_strides[a];
      rest /= extent;
    }
    out[item] = (row | part) < 0 ? fill[0] : x[at];
  }
}
