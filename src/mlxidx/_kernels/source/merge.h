// The second half of an assignment: each row of `out` comes from its owner's values, or else from x.
// If SINGLE is set, `values` is a single row that serves every entry.
namespace ix {

template <typename Word, typename Offset>
FUNCTION void merge_words(
    const DEVICE Word* x, const DEVICE uint32_t* owners, const DEVICE Word* values, DEVICE Word* out,
    Dims<Offset> dims, bool single, Offset columns, Offset start, Offset stride) {
  const Offset total = dims.outer * dims.length * columns;
  for (; start < total; start += stride) {
    Place<Offset> place[FLIGHT];
    uint32_t owner[FLIGHT];
    Word word[FLIGHT];
    UNROLL for (int k = 0; k < FLIGHT; k++) {
      const Offset item = lesser<Offset>(start + k * THREADS, total - 1);
      place[k] = split(item, dims.outer, dims.length, columns);
      owner[k] = owners[dims.along ? item : place[k].row];
    }
    UNROLL for (int k = 0; k < FLIGHT; k++) {
      const Offset row = single ? 0 : place[k].block * dims.count + (owner[k] - 1);
      word[k] = *(owner[k] ? values + (row * columns + place[k].column)
                           : x + lesser<Offset>(start + k * THREADS, total - 1));
    }
    UNROLL for (int k = 0; k < FLIGHT; k++) {
      if (start + k * THREADS < total) out[start + k * THREADS] = word[k];
    }
  }
}

}  // namespace ix

// KERNEL
const ix::Dims<Offset> dims = ix::read_dims<Offset>(numbers);
const Offset bytes = dims.inner * Offset(sizeof(*x));
const uint32_t width = dims.along ? uint32_t(sizeof(*x))
                                  : ix::common_width(16 | bytes | ix::address(x) | ix::address(values));
WITH_WORD(width, sizeof(*x), ix::merge_words(
    (const DEVICE Word*)x, owners, (const DEVICE Word*)values, (DEVICE Word*)out, dims, numbers[arg::SINGLE] != 0,
    Offset(bytes / sizeof(Word)), Offset(Offset(group) * ix::THREADS * ix::FLIGHT + lane),
    Offset(Offset(groups) * ix::THREADS * ix::FLIGHT)))
