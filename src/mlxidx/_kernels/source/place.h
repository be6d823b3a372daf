// The last step of a counting sort: list the entries by destination, as 1 + entry.
// `ends` is the running total of the entries per destination. `order` and `filled` start as zeros.

// KERNEL
const ix::Dims<Offset> dims = ix::read_dims<Offset>(numbers);
for (Offset entry = Offset(group) * ix::THREADS + lane; entry < dims.count; entry += Offset(groups) * ix::THREADS) {
  const Offset row = ix::locate<PAIR>(first[entry], second[entry], dims);
  if (row != dims.length) order[ends[row] - 1 - ix::InDevice::add(filled + row, 1u)] = uint32_t(entry) + 1;
}
