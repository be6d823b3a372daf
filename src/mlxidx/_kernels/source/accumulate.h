// table[block, index, :] += values[block, entry, :], or with LARGEST the maximum of their keys, by the
// `KeyRule` among the numbers. `table` starts as zeros.
// A thread takes a run of RUN consecutive entries, in COLUMNS columns, and joins neighbours that have the
// same destination. It takes PASSES such runs. If SINGLE is set, one value serves every element.
//   ORDERED: entries are taken in the order of `order` (1 + entry, 0 for none), so most neighbours join.
//   CACHED:  sums gather in threadgroup memory, and reach the device once per group. A table that fits
//            there has COPIES copies, a power of two, so that lanes seldom collide. Otherwise
//            COPIES is 0 and a slot goes to the first destination that wants it: crowded ones come early.
namespace ix {

template <typename Space, bool LARGEST, typename Pointer> FUNCTION void apply(Pointer at, uint32_t value) {
  if (LARGEST) Space::raise_to(at, value);
  else Space::add(at, value);
}

template <typename Space, bool LARGEST, typename Pointer> FUNCTION void apply(Pointer at, float value) {
  Space::add(at, value);
}

// Metal has no 64-bit add, so each add to the low half sees whether it wrapped, and passes on the carry.
// The low half counts as signed, so that small sums of either sign never touch the high half.
FUNCTION uint64_t from_halves(uint64_t halves) { return halves - ((halves & 0x80000000u) << 1); }
FUNCTION uint32_t from_halves(uint32_t sum) { return sum; }
FUNCTION float from_halves(float sum) { return sum; }

template <typename Space, bool LARGEST, typename Pointer> FUNCTION void apply(Pointer at, uint64_t value) {
  const uint32_t before = Space::add(Space::halves(at), uint32_t(value));
  const uint32_t high = uint32_t((from_halves(uint64_t(before)) + value + 0x80000000u) >> 32);
  if (high) Space::add(Space::halves(at) + 1, high);
}

struct KeyRule { uint32_t clear, set, nan_above; };

FUNCTION uint32_t key_of(uint32_t bits, KeyRule rule) {
  return (bits & 0x7fffffffu) > rule.nan_above ? ~0u : bits ^ (bits >> 31 ? rule.set : rule.clear);
}

template <bool LARGEST, typename Sum> FUNCTION Sum joined(Sum a, Sum b) {
  return LARGEST ? (a < b ? b : a) : a + b;
}

template <bool LARGEST, int SLOTS, typename Sum, typename Offset>
FUNCTION void deposit(
    Sum sum, Offset at, DEVICE Sum* table, SHARED Sum* sums, SHARED uint32_t* tags, uint32_t copies, uint32_t lane) {
  const uint32_t slot = copies ? uint32_t(at) * copies + (lane & (copies - 1)) : uint32_t(at) % SLOTS;
  if (SLOTS > 1 && (copies || InShared::reserve(tags + slot, uint32_t(at) + 1))) {
    apply<InShared, LARGEST>(sums + slot, sum);
  } else {
    apply<InDevice, LARGEST>(table + at, sum);
  }
}

}  // namespace ix

// KERNEL
enum { SLOTS = CACHED ? ix::CACHE_BYTES / sizeof(Sum) : 1 };
SHARED_ARRAY uint32_t tags[SLOTS];  // 1 + destination, or 0 while the slot is free.
SHARED_ARRAY Sum sums[SLOTS];
const ix::Dims<Offset> dims = ix::read_dims<Offset>(numbers);
const bool single = numbers[arg::SINGLE] != 0;
const uint32_t passes = uint32_t(numbers[arg::PASSES]);
const uint32_t copies = uint32_t(numbers[arg::COPIES]);
const ix::KeyRule rule = {
    uint32_t(numbers[arg::CLEAR]), uint32_t(numbers[arg::SET]), uint32_t(numbers[arg::NAN_ABOVE])};
const Offset runs = (dims.count + RUN - 1) / RUN;
const Offset across = (dims.inner + COLUMNS - 1) / COLUMNS;  // A thread's columns are this far apart.

if (CACHED) {
  for (uint32_t slot = lane; slot < SLOTS; slot += ix::THREADS) {
    tags[slot] = 0;
    sums[slot] = 0;
  }
  ix::barrier();
}

for (uint32_t pass = 0; pass < passes; pass++) {
  const Offset item = (Offset(group) * passes + pass) * ix::THREADS + lane;
  if (item >= dims.outer * runs * across) break;
  const ix::Place<Offset> place = ix::split(item, dims.outer, runs, across);
  Offset held = dims.length;  // The row that `sum` is meant for; `length` is none.
  Sum sum[COLUMNS] = {};
#define RELEASE                                                                                   \
  UNROLL for (int c = 0; c < COLUMNS; c++) {                                                      \
    const Offset column = place.column + c * across;                                              \
    if (held == dims.length || column >= dims.inner) continue;                                    \
    ix::deposit<LARGEST, SLOTS>(                                                                  \
        sum[c], Offset((place.block * dims.length + held) * dims.inner + column), table,          \
        (SHARED Sum*)sums, (SHARED uint32_t*)tags, copies, lane);                                 \
  }
  NO_UNROLL for (uint32_t step = 0; step < RUN; step += ix::FLIGHT) {
    Offset taken[ix::FLIGHT];  // 1 + entry, or 0 for none.
    First major[ix::FLIGHT];
    Second minor[ix::FLIGHT];
    Sum value[ix::FLIGHT][COLUMNS];
    UNROLL for (int k = 0; k < ix::FLIGHT; k++) {
      const Offset turn = place.row * RUN + step + k;
      taken[k] = turn >= dims.count ? 0 : ORDERED ? Offset(order[turn]) : turn + 1;
    }
    UNROLL for (int k = 0; k < ix::FLIGHT; k++) {
      const Offset entry = taken[k] ? taken[k] - 1 : 0;
      const Offset line = (place.block * dims.count + entry) * dims.inner;
      major[k] = first[dims.along ? line + place.column : entry];
      minor[k] = PAIR ? second[entry] : Second(0);
      UNROLL for (int c = 0; c < COLUMNS; c++) {
        value[k][c] = Sum(values[single ? 0 : line + ix::lesser<Offset>(place.column + c * across, dims.inner - 1)]);
      }
    }
    UNROLL for (int k = 0; k < ix::FLIGHT; k++) {
      if (!taken[k]) continue;
      const Offset row = ix::locate<PAIR>(major[k], minor[k], dims);
      if (row != held) {
        RELEASE
      }
      UNROLL for (int c = 0; c < COLUMNS; c++) {
        if (LARGEST) value[k][c] = Sum(ix::key_of(uint32_t(value[k][c]), rule));
        sum[c] = row == held ? ix::joined<LARGEST>(sum[c], value[k][c]) : value[k][c];
      }
      held = row;
    }
  }
  RELEASE
}

if (CACHED) {
  ix::barrier();
  const uint32_t span = copies ? copies : 1;
  for (uint32_t base = lane * span; base < SLOTS; base += ix::THREADS * span) {
    Sum sum = 0;
    for (uint32_t copy = 0; copy < span; copy++) {
      // Lanes start at different copies, which lie in different memory banks.
      sum = ix::joined<LARGEST>(sum, ix::from_halves(Sum(sums[base + ((copy + lane) & (span - 1))])));
    }
    if (sum != 0) ix::apply<ix::InDevice, LARGEST>(table + (copies ? base / copies : tags[base] - 1), sum);
  }
}
