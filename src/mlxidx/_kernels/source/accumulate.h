// table[block, index, :] += values[block, entry, :], or with LARGEST the maximum. `table` starts as zeros.
// A thread takes RUN consecutive entries of one column and joins neighbours with the same destination.
//   ORDERED: entries are taken in the order of `order` (1 + entry, 0 for none), so most neighbours join.
//   CACHED:  the group keeps the first destinations it meets in threadgroup memory. Crowded destinations
//            come early, so they reach the device once per group. Each has numbers[9] slots, a power of
//            two that is 1 unless the whole table fits, so that lanes seldom collide.
// If numbers[7] is set, one value serves every element. A thread takes numbers[8] runs.
namespace ix {

template <typename Space, bool LARGEST, typename Pointer> FUNCTION void apply(Pointer at, uint32_t value) {
  if (LARGEST) Space::raise_to(at, value);
  else Space::add(at, value);
}

template <typename Space, bool LARGEST, typename Pointer> FUNCTION void apply(Pointer at, float value) {
  Space::add(at, value);
}

// Metal has no 64-bit add. Each add to the low half sees whether it wrapped, and passes that carry on.
template <typename Space, bool LARGEST, typename Pointer> FUNCTION void apply(Pointer at, uint64_t value) {
  const uint32_t low = uint32_t(value);
  const uint32_t sum = Space::add(Space::halves(at), low) + low;
  const uint32_t high = uint32_t(value >> 32) + uint32_t(sum < low);
  if (high) Space::add(Space::halves(at) + 1, high);
}

template <bool LARGEST, typename Sum> FUNCTION Sum joined(Sum a, Sum b) {
  return LARGEST ? (a < b ? b : a) : a + b;
}

}  // namespace ix

// KERNEL
enum { SLOTS = CACHED ? 16384 / sizeof(Sum) : 1 };
SHARED_ARRAY uint32_t tags[SLOTS];  // 1 + (destination * copies + copy), or 0 while the slot is free.
SHARED_ARRAY Sum sums[SLOTS];
const ix::Site<Offset> site = ix::read_site<Offset>(numbers);
const bool single = numbers[7] != 0;
const uint32_t passes = uint32_t(numbers[8]);
const uint32_t copies = uint32_t(numbers[9]);
const Offset runs = (site.count + RUN - 1) / RUN;
const Offset total = site.outer * runs * site.inner;
const Offset nowhere = ~Offset(0);

if (CACHED) {
  for (uint32_t slot = lane; slot < SLOTS; slot += ix::THREADS) {
    tags[slot] = 0;
    sums[slot] = 0;
  }
  ix::barrier();
}

for (uint32_t pass = 0; pass < passes; pass++) {
  const Offset item = (Offset(group) * passes + pass) * ix::THREADS + lane;
  if (item >= total) break;
  const ix::Place<Offset> place = ix::split(item, site.outer, runs, site.inner);
  Offset taken[RUN];  // 1 + entry, or 0 for none.
  First major[RUN];
  Second minor[RUN];
  Sum value[RUN];
  UNROLL for (int k = 0; k < RUN; k++) {
    const Offset turn = place.row * RUN + k;
    taken[k] = turn >= site.count ? 0 : ORDERED ? Offset(order[turn]) : turn + 1;
  }
  UNROLL for (int k = 0; k < RUN; k++) {
    const Offset entry = taken[k] ? taken[k] - 1 : 0;
    const Offset element = (place.block * site.count + entry) * site.inner + place.column;
    major[k] = first[site.along ? element : entry];
    minor[k] = PAIR ? second[site.along ? element : entry] : Second(0);
    value[k] = Sum(values[single ? 0 : element]);
  }
  Offset held = nowhere;
  Sum sum = 0;
  UNROLL for (int k = 0; k <= RUN; k++) {
    Offset destination = nowhere;
    if (k < RUN && taken[k % RUN]) {
      const Offset row = ix::locate<PAIR>(major[k % RUN], minor[k % RUN], site);
      if (row == site.length) ix::sound(alarm);
      else destination = (place.block * site.length + row) * site.inner + place.column;
    }
    if (destination == held) {
      sum = ix::joined<LARGEST>(sum, value[k % RUN]);
      continue;
    }
    if (held != nowhere) {
      const uint32_t key = uint32_t(held) * copies + (lane & (copies - 1));
      if (CACHED && ix::InShared::reserve(tags + key % SLOTS, key + 1)) {
        ix::apply<ix::InShared, LARGEST>(sums + key % SLOTS, sum);
      } else {
        ix::apply<ix::InDevice, LARGEST>(table + held, sum);
      }
    }
    held = destination;
    sum = value[k % RUN];
  }
}

if (CACHED) {
  ix::barrier();
  for (uint32_t base = lane * copies; base < SLOTS; base += ix::THREADS * copies) {
    uint32_t tag = 0;
    Sum sum = 0;
    for (uint32_t copy = 0; copy < copies; copy++) {
      const uint32_t slot = base + ((copy + lane) & (copies - 1));  // Staggered over the memory banks.
      if (tags[slot]) tag = tags[slot];
      sum = ix::joined<LARGEST>(sum, Sum(sums[slot]));
    }
    if (tag) ix::apply<ix::InDevice, LARGEST>(table + (tag - 1) / copies, sum);
  }
}
