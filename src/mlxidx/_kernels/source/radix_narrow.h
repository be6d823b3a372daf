// A round of selection, for one row in each group: narrow the extent to the digit of the key that is sought.
// `ranks` says how many keys of the extent come before that one.

// KERNEL
SHARED_ARRAY uint32_t partial[ix::THREADS / 32];
const ix::Pass<Key> pass = ix::read_pass<Key>(extent, group, numbers);
const uint32_t count = ends[((uint64_t(group) + 1) * uint64_t(numbers[arg::SHARES]) - 1) * ix::THREADS + lane];
uint32_t total;
const uint32_t rank = ranks[group] - ix::sum_before(count, (SHARED uint32_t*)partial, lane, total);
if (rank < count) {
  const Key skipped = Key(lane) << pass.shift;
  const Key span = ix::lesser<Key>((Key(1) << pass.shift) - 1, pass.span - skipped);
  narrowed[2 * uint64_t(group)] = Word(pass.least + skipped);
  narrowed[2 * uint64_t(group) + 1] = Word(pass.least + skipped + span);
  out_ranks[group] = rank;
}
