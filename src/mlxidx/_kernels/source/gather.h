// out[block, entry, :] = x[block, index, :], in the widest words that the rows and addresses allow.
// `fill` holds at least 16 bytes of the fill value.
namespace ix {

template <bool PAIR, typename Word, typename Offset, typename I, typename J>
FUNCTION void gather_words(
    const DEVICE Word* x, const DEVICE I* first, const DEVICE J* second, const DEVICE Word* fill,
    DEVICE Word* out, DEVICE uint32_t* out_of_bounds, Dims<Offset> dims, Offset columns, Offset start, Offset stride) {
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
    bool strayed = false;
    UNROLL for (int k = 0; k < FLIGHT; k++) {
      const Offset row = locate<PAIR>(major[k], minor[k], dims);
      strayed |= row == dims.length;
      word[k] = *(row == dims.length ? fill : x + ((place[k].block * dims.length + row) * columns + place[k].column));
    }
    UNROLL for (int k = 0; k < FLIGHT; k++) {
      if (start + k * THREADS < total) out[start + k * THREADS] = word[k];
    }
    if (strayed) flag_out_of_bounds(out_of_bounds);
  }
}

}  // namespace ix

// KERNEL
const ix::Dims<Offset> dims = ix::read_dims<Offset>(numbers);
const Offset bytes = dims.inner * Offset(sizeof(*x));
const uint32_t width = dims.along ? uint32_t(sizeof(*x))
                                  : ix::common_width(16 | bytes | ix::address(x) | ix::address(fill));
WITH_WORD(width, sizeof(*x), ix::gather_words<PAIR>(
    (const DEVICE Word*)x, first, second, (const DEVICE Word*)fill, (DEVICE Word*)out, out_of_bounds, dims,
    Offset(bytes / sizeof(Word)), Offset(Offset(group) * ix::THREADS * ix::FLIGHT + lane),
    Offset(Offset(groups) * ix::THREADS * ix::FLIGHT)))
