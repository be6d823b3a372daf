// An array is (outer, length, inner) and its selection is (outer, count, inner), both row-major.
// A pair of index arrays splits `length` into two axes. There is one index for each of the `count`
// entries, or with `along` one for each element of the selection.
namespace ix {

template <typename Offset> struct Dims {
  Offset outer, length, count, inner;
  uint32_t first_length, second_length, mode;
  bool along;
};

template <typename Offset> FUNCTION Dims<Offset> read_dims(const DEVICE int64_t* numbers) {
  Dims<Offset> dims;
  dims.outer = Offset(numbers[arg::OUTER]);
  dims.first_length = uint32_t(numbers[arg::FIRST_LENGTH]);
  dims.second_length = uint32_t(numbers[arg::SECOND_LENGTH]);
  dims.length = Offset(dims.first_length) * dims.second_length;
  dims.count = Offset(numbers[arg::COUNT]);
  dims.inner = Offset(numbers[arg::INNER]);
  dims.mode = uint32_t(numbers[arg::MODE]);
  dims.along = numbers[arg::ALONG] != 0;
  return dims;
}

RARE_FUNCTION int32_t resolve_stray(uint64_t index, bool negative, uint32_t length, uint32_t mode) {
  const uint64_t distance = negative ? ~index : index;  // -1 is 0 from the end.
  if (negative && mode != CLIP && distance < length) return int32_t(length - 1 - distance);
  if (mode == WRAP) return int32_t(negative ? length - 1 - distance % length : distance % length);
  if (mode == FILL) return -1;
  return negative ? 0 : int32_t(length - 1);
}

// The index in [0, length), or -1 if `mode` leaves it out of range.
template <typename I> FUNCTION int32_t resolve(I index, uint32_t length, uint32_t mode) {
  if (uint64_t(index) < length) return int32_t(index);
  return resolve_stray(uint64_t(index), I(-1) < I(1) && int64_t(index) < 0, length, mode);
}

// The place in [0, length) of an index or a pair of them, or `length` if it is out of range.
template <bool PAIR, typename Offset, typename I, typename J>
FUNCTION Offset locate(I first, J second, Dims<Offset> dims) {
  const int32_t major = resolve(first, dims.first_length, dims.mode);
  const int32_t minor = PAIR ? resolve(second, dims.second_length, dims.mode) : 0;
  if (major < 0 || minor < 0) return dims.length;
  return PAIR ? Offset(major) * dims.second_length + Offset(minor) : Offset(major);
}

// The coordinates of an item in (outer, rows, columns). Division is slow, so trivial ones are skipped.
template <typename Offset> struct Place { Offset block, row, column; };

template <typename Offset> FUNCTION Place<Offset> split(Offset item, Offset outer, Offset rows, Offset columns) {
  Place<Offset> place;
  Offset line = item;
  if (columns != 1) line = item / columns;
  place.block = 0;
  if (outer != 1) place.block = line / rows;
  place.row = line - place.block * rows;
  place.column = item - line * columns;
  return place;
}

}  // namespace ix
