// The first half of an assignment: owners[destination] = 1 + the last entry that names it.
// `owners` starts as zeros, and has one word for each row, or with `along` for each element.
// TEAM_SIZE groups read all indices, and each such team claims SPAN rows. Teams start roughly in
// order, so the words being claimed at any time stay in the cache.

// KERNEL
const ix::Dims<Offset> dims = ix::read_dims<Offset>(numbers);
const uint32_t team_size = uint32_t(numbers[arg::TEAM_SIZE]);
const Offset span = Offset(numbers[arg::SPAN]);
const Offset low = Offset(group / team_size) * span;
const Offset outer = dims.along ? dims.outer : 1;
const Offset columns = dims.along ? dims.inner : 1;
const Offset total = outer * dims.count * columns;
for (Offset start = Offset(group % team_size) * ix::THREADS * ix::FLIGHT + lane; start < total;
     start += Offset(team_size) * ix::THREADS * ix::FLIGHT) {
  First major[ix::FLIGHT];
  Second minor[ix::FLIGHT];
  UNROLL for (int k = 0; k < ix::FLIGHT; k++) {
    const Offset item = ix::lesser<Offset>(start + k * ix::THREADS, total - 1);
    major[k] = first[item];
    minor[k] = PAIR ? second[item] : Second(0);
  }
  UNROLL for (int k = 0; k < ix::FLIGHT; k++) {
    const Offset item = start + k * ix::THREADS;
    const Offset row = ix::locate<PAIR>(major[k], minor[k], dims);
    if (row != dims.length && item < total && row - low < span) {
      const ix::Place<Offset> place = ix::split(item, outer, dims.count, columns);
      ix::InDevice::raise_to(
          owners + ((place.block * dims.length + row) * columns + place.column), uint32_t(place.row) + 1);
    }
  }
}
