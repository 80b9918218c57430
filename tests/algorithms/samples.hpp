// Inputs for the algorithms' tests.
#pragma once

#include <array>
#include <random>

#include "support/gate.hpp"

namespace sluice::test {

/// Sizes on both sides of a warp, a block, a tile and a piece.
inline constexpr std::array<index_t, 12> awkward_sizes{0, 1, 2, 31, 33, 255, 257, 4096, 4097, 8193, 100'003, 1'100'009};

inline std::vector<int> random_ints(index_t count, int below) {
  std::minstd_rand random(static_cast<unsigned>(count + below));
  std::vector<int> values(static_cast<std::size_t>(count));
  for (int& each : values) each = static_cast<int>(random() % static_cast<unsigned>(below)) + 1;
  return values;
}

/// The values as a slice that starts at an odd offset, between elements that no result may show.
template <class T>
buffer<T> misaligned(const runtime& rt, const std::vector<T>& values) {
  const buffer<T> room(rt, values.size() + 5, no_init);
  fill(room.template as<unsigned char>(), 0x7B);
  const buffer<T> part = room.slice(3, values.size());
  copy(buffer<T>(rt, values), part);
  return part;
}

/// The map x -> scale * x + shift. Composing is associative and not commutative. A value that is no
/// item, such as padding, has no odd scale, and poisons every result that it touches.
struct affine {
  unsigned scale = 0;
  unsigned shift = 0;
  unsigned poison = 0;

  friend bool operator==(const affine&, const affine&) = default;
};

struct compose {
  SLUICE_FN affine operator()(const affine& a, const affine& b) const {
    return {a.scale * b.scale, a.shift * b.scale + b.shift, a.poison | b.poison | (~(a.scale & b.scale) & 1U)};
  }
};

inline std::vector<affine> random_maps(index_t count) {
  std::vector<affine> maps;
  for (const int each : random_ints(count, 1 << 20))
    maps.push_back({static_cast<unsigned>(each) | 1U, static_cast<unsigned>(each) / 7, 0});
  return maps;
}

/// A key, and a payload that only its position determines. Its operators look at the key alone.
template <int Words, int Alignment>
struct alignas(Alignment) record {
  int key;
  int payload[static_cast<std::size_t>(Words)];

  SLUICE_FN static record of(int key, int origin) {
    record made{key, {}};
    for (int k = 0; k < Words; ++k) made.payload[k] = origin + k;
    return made;
  }
  /// The key and the origin, or -1 for a payload that was torn.
  [[nodiscard]] std::pair<int, int> summary() const {
    for (int k = 0; k < Words; ++k) {
      if (payload[k] != payload[0] + k) return {key, -1};
    }
    return {key, payload[0]};
  }

  SLUICE_FN friend bool operator<(const record& a, const record& b) { return a.key < b.key; }
  SLUICE_FN friend bool operator==(const record& a, const record& b) { return a.key == b.key; }
};

/// A key and an origin for each record.
using summaries = std::vector<std::pair<int, int>>;

template <class Record>
summaries summaries_of(const std::vector<Record>& records) {
  summaries all;
  all.reserve(records.size());
  for (const Record& each : records) all.push_back(each.summary());
  return all;
}

template <class Record>
std::vector<Record> random_records(index_t count, int below) {
  std::vector<Record> records;
  for (const int key : random_ints(count, below)) records.push_back(Record::of(key, static_cast<int>(records.size())));
  return records;
}

/// Adds, and counts in `strangers` each time it is given a number that is not positive.
struct checked_plus {
  std::int64_t* strangers;

  SLUICE_FN std::int64_t operator()(std::int64_t a, std::int64_t b) const {
    if (a <= 0 || b <= 0) atomic_add(strangers, 1);
    return a + b;
  }
};

/// A counter whose address an operator can hold.
class stranger_count {
 public:
  explicit stranger_count(const runtime& rt) : count_(rt, 1) {
    const buffer<std::uintptr_t> address(rt, 1);
    note_address(count_.as<int>(), address);
    op = {std::bit_cast<std::int64_t*>(address.to_vector()[0])};
  }
  /// Call it when the tasks have ended.
  [[nodiscard]] std::int64_t get() const { return count_.to_vector()[0]; }

  checked_plus op{};

 private:
  buffer<std::int64_t> count_;
};

}  // namespace sluice::test
