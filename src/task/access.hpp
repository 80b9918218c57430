// The bytes that a region or a task's access names.
#pragma once

#include <sluice/detail/draft.hpp>

#include "base/byte_box.hpp"

namespace sluice::detail {

inline byte_box box_of(const region& data) {
  return {.begin = data.offset, .layout = data.is_box() ? data.layout : box_layout{.run = data.bytes}};
}

/// For a box, its hull.
inline byte_range range_of(const region& data) {
  return data.is_box() ? box_of(data).hull() : byte_range{.begin = data.offset, .end = data.offset + data.bytes};
}

inline region part_of(storage* memory, byte_range bytes) {
  return {.memory = memory, .offset = bytes.begin, .bytes = bytes.end - bytes.begin};
}
inline region part_of(storage* memory, const byte_box& box) {
  return {.memory = memory,
          .offset = box.begin,
          .bytes = box.bytes(),
          .layout = box.is_range() ? box_layout{} : box.layout};
}

/// The bytes that lie in other memory as `data` does in its own.
inline region same_part_of(storage* memory, region data) {
  data.memory = memory;
  return data;
}

inline bool has_box(std::span<const use> uses) {
  return std::ranges::any_of(uses, [](const use& each) { return each.data.is_box(); });
}
inline bool has_gaps(const region& data) { return data.is_box() && !box_of(data).merged().is_range(); }

inline bool overlap(const region& a, const region& b) {
  return a.memory == b.memory && a.bytes != 0 && b.bytes != 0 && box_of(a).overlaps(box_of(b));
}
inline bool contains(const region& whole, const region& part) {
  return whole.memory == part.memory && box_of(whole).contains(box_of(part));
}
inline bool is_same(const region& a, const region& b) { return a.bytes == b.bytes && contains(a, b); }

/// How many bytes before an access its layout lies, if it has one. That keeps the usual access small, and in its place.
struct layout_distance {
  layout_distance() = default;
  layout_distance(const layout_distance&) = delete;
  layout_distance& operator=(const layout_distance&) = delete;
  ~layout_distance() = default;

  std::uint32_t bytes = 0;
};

struct access {
  storage* memory = nullptr;
  byte_range bytes;  ///< For a box, its hull
  access_mode mode = access_mode::read;
  bool only_observes = false;  ///< Comes after earlier readers too, and holds up nothing
  bool ignores_spoil = false;
  bool prefetches = false;  ///< Managed memory that the device should fetch first
  layout_distance to_layout{};

  [[nodiscard]] bool writes() const { return mode != access_mode::read; }
  [[nodiscard]] bool is_box() const { return to_layout.bytes != 0; }
  [[nodiscard]] byte_box box() const {
    if (!is_box()) return byte_box::of(bytes);
    const std::byte* layout = reinterpret_cast<const std::byte*>(this) - to_layout.bytes;
    return {.begin = bytes.begin, .layout = *std::launder(reinterpret_cast<const box_layout*>(layout))};
  }
  [[nodiscard]] region data() const { return part_of(memory, box()); }
  [[nodiscard]] bool overlaps(const access& other) const {
    return memory == other.memory && bytes.overlaps(other.bytes) &&
           (!(is_box() || other.is_box()) || box().overlaps(other.box()));
  }
};

}  // namespace sluice::detail
