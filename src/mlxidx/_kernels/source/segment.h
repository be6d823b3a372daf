// out[segment, :] = the reduction of values[row, :] * weight over the segment's entries, without atomics.
// `order` lists the entries by segment, and `starts` says where each of the SEGMENTS begins in it. An entry's row is
// its own number, or if HAS_ROWS is set what `rows` gives. A WEIGHTED entry has HEADS weights, each for an equal part
// of the COLUMNS. A thread takes N columns of one segment, and always goes in the same order. It starts from the
// IDENTITY, or if HAS_INITIAL is set from `initial`. RAGGED says that N does not divide the columns: a thread's then
// lie far apart, and one past the end stands for the last.
//
// So that no thread is left with a long segment, earlier launches reduce each aligned run of SHORT_RUN entries that
// lies within one segment into `short_sums`, and each of LONG_RUN into `long_sums`. LEVEL says how many of those two
// are ready. A launch whose RUN is not 0 makes the next, and leaves the other runs unwritten.
namespace ix {

template <int HOW, typename Key> FUNCTION float reduced(float a, float b, Order<Key>) { return a + b; }

template <int HOW, typename Sum, typename Key> FUNCTION Sum reduced(Sum a, Sum b, Order<Key> order) {
  if (HOW == ADD_FLOAT64) return Sum(add_float64(uint64_t(a), uint64_t(b)));
  if (HOW == FIRST_IN_ORDER) {
    // Of two zeros the positive one is the greater, as on the CPU.
    if (((Key(a) | Key(b)) & ~order.float_sign) == 0) return Sum(order.flip ? a & b : a | b);
    return sort_key(b, order) < sort_key(a, order) ? b : a;
  }
  return Sum(a + b);
}

// The next multiple of `run` after `at`.
FUNCTION uint32_t next_edge(uint32_t at, uint32_t run) { return (at / run + 1) * run; }

FUNCTION bool in_one_segment(const DEVICE uint32_t* starts, uint32_t segments, uint32_t begin, uint32_t end) {
  uint32_t low = 0, high = segments + 1;
  while (low < high) {
    const uint32_t middle = low + (high - low) / 2;
    if (starts[middle] <= begin) low = middle + 1;
    else high = middle;
  }
  return low <= segments && starts[low] >= end;
}

}  // namespace ix

// KERNEL
typedef typename ix::Sized<sizeof(Item) * N>::Word Items;
typedef typename ix::Sized<sizeof(Sum) * N>::Word Sums;
const ix::Order<Key> ranking = ix::read_order<Word, Key>(numbers);
const uint32_t columns = uint32_t(numbers[arg::COLUMNS]);
const uint32_t across = (columns + N - 1) / N;
const uint32_t heads = uint32_t(numbers[arg::HEADS]);
const uint32_t level = uint32_t(numbers[arg::LEVEL]);
const uint32_t run = uint32_t(numbers[arg::RUN]);
const bool has_rows = numbers[arg::HAS_ROWS] != 0;
const bool is_aligned = N == 1 || (!RAGGED && ix::address(values) % sizeof(Items) == 0);
const uint64_t tasks = uint64_t(numbers[arg::SLOTS]) * across;

for (uint64_t task = uint64_t(group) * ix::THREADS + lane; task < tasks; task += uint64_t(groups) * ix::THREADS) {
  const uint32_t slot = task >> 32 ? uint32_t(task / across) : uint32_t(task) / across;
  const uint32_t place = uint32_t(task) - slot * across;
  uint32_t column[N];
  UNROLL for (int c = 0; c < N; c++) {
    column[c] = RAGGED ? ix::lesser<uint32_t>(place + c * across, columns - 1) : place * N + c;
  }
  const uint32_t head = WEIGHTED ? column[0] / (columns / heads) : 0;
  uint32_t begin = run ? slot * run : starts[slot];
  const uint32_t end = run ? begin + run : starts[slot + 1];
  if (run && !ix::in_one_segment(starts, uint32_t(numbers[arg::SEGMENTS]), begin, end)) continue;

  ix::Pack<Sum, N> sum;
  UNROLL for (int c = 0; c < N; c++) {
    const uint64_t at = uint64_t(slot) * columns + column[c];
    sum.item[c] = numbers[arg::HAS_INITIAL] ? Sum(initial[at]) : Sum(numbers[arg::IDENTITY]);
  }
  while (begin < end) {
    if (level && begin % ix::SHORT_RUN == 0 && end - begin >= ix::SHORT_RUN) {
      const bool is_long = level > 1 && begin % ix::LONG_RUN == 0 && end - begin >= ix::LONG_RUN;
      const uint32_t each = is_long ? uint32_t(ix::LONG_RUN) : uint32_t(ix::SHORT_RUN);
      const uint32_t stop = is_long || level < 2 ? end : ix::lesser(end, ix::next_edge(begin, ix::LONG_RUN));
      const uint32_t count = (stop - begin) / each;
      const DEVICE Sums* from = (const DEVICE Sums*)(is_long ? long_sums : short_sums) + place;
      for (uint32_t done = 0; done < count; done += BATCH) {
        ix::Pack<Sum, N> part[BATCH];
        UNROLL for (int k = 0; k < BATCH; k++) {
          part[k].word = from[uint64_t(begin / each + ix::lesser<uint32_t>(done + k, count - 1)) * across];
        }
        UNROLL for (int k = 0; k < BATCH * N; k++) {
          if (done + k / N >= count) continue;
          sum.item[k % N] = ix::reduced<HOW>(sum.item[k % N], part[k / N].item[k % N], ranking);
        }
      }
      begin += count * each;
      continue;
    }
    const uint32_t edge = ix::next_edge(begin, ix::SHORT_RUN);
    const uint32_t stop = level && edge + ix::SHORT_RUN <= end ? edge : end;
    for (; begin < stop; begin += BATCH) {
      uint32_t row[BATCH];
      Sum weight[BATCH];
      ix::Pack<Item, N> loaded[BATCH];
      UNROLL for (int k = 0; k < BATCH; k++) row[k] = order[ix::lesser<uint32_t>(begin + k, stop - 1)];
      UNROLL for (int k = 0; k < BATCH; k++) {
        weight[k] = WEIGHTED ? Sum(weights[uint64_t(row[k]) * heads + head]) : Sum(1);
      }
      if (has_rows) {
        UNROLL for (int k = 0; k < BATCH; k++) row[k] = uint32_t(rows[row[k]]);
      }
      if (is_aligned) {
        UNROLL for (int k = 0; k < BATCH; k++) {
          loaded[k].word = *(const DEVICE Items*)(values + (uint64_t(row[k]) * columns + column[0]));
        }
      } else {
        UNROLL for (int k = 0; k < BATCH * N; k++) {
          const uint64_t at = uint64_t(row[k / N]) * columns + (RAGGED ? column[k % N] : column[0]);
          loaded[k / N].item[k % N] = values[at + (RAGGED ? 0 : k % N)];
        }
      }
      UNROLL for (int k = 0; k < BATCH * N; k++) {
        const Sum value = Sum(Sum(loaded[k / N].item[k % N]) * weight[k / N]);
        if (begin + k / N < stop) sum.item[k % N] = ix::reduced<HOW>(sum.item[k % N], value, ranking);
      }
    }
    begin = stop;
  }
  if (run || !RAGGED) {
    ((DEVICE Sums*)out)[task] = sum.word;
  } else {
    UNROLL for (int c = 0; c < N; c++) {
      if (place + c * across < columns) out[uint64_t(slot) * columns + column[c]] = sum.item[c];
    }
  }
}
