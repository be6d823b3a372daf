// An array is (outer, length, inner) and its selection is (outer, count, inner), both row-major.
// A pair of index arrays splits `length` into two axes. There is one index for each of the `count`
// entries, or with `along` one for each element of the selection.
namespace ix {

enum { FILL, WRAP, CLIP, CLAMP };

template <typename Offset> struct Site {
  Offset outer, length, count, inner;
  uint32_t first_length, second_length, mode;
  bool along;
};

template <typename Offset> FUNCTION Site<Offset> read_site(const DEVICE int64_t* numbers) {
  Site<Offset> site;
  site.outer = Offset(numbers[0]);
  site.first_length = uint32_t(numbers[1]);
  site.second_length = uint32_t(numbers[2]);
  site.length = Offset(site.first_length) * site.second_length;
  site.count = Offset(numbers[3]);
  site.inner = Offset(numbers[4]);
  site.mode = uint32_t(numbers[5]);
  site.along = numbers[6] != 0;
  return site;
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
FUNCTION Offset locate(I first, J second, Site<Offset> site) {
  const int32_t major = resolve(first, site.first_length, site.mode);
  const int32_t minor = PAIR ? resolve(second, site.second_length, site.mode) : 0;
  if (major < 0 || minor < 0) return site.length;
  return PAIR ? Offset(major) * site.second_length + Offset(minor) : Offset(major);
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

// Tell the host that an index was out of range. `alarm` may start as anything: see `launch.ALARM`.
FUNCTION void sound(DEVICE uint32_t* alarm) { alarm[0] = 0x5bd1e995u; }

}  // namespace ix
