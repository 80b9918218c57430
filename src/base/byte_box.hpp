#pragma once

#include <concepts>
#include <sluice/detail/box_layout.hpp>

#include "base/byte_range.hpp"

namespace sluice::detail {

/// Runs of bytes at regular distances, in rising order. With no axis, it is one range.
struct byte_box {
  index_t begin = 0;
  box_layout layout{};

  static byte_box of(byte_range bytes) { return {.begin = bytes.begin, .layout = {.run = bytes.end - bytes.begin}}; }

  [[nodiscard]] int axis_count() const {
    int count = 0;
    while (count < box_layout::most_axes && layout.axes[count].count != 0) ++count;
    return count;
  }
  [[nodiscard]] bool is_range() const { return layout.axes[0].count == 0; }
  /// From its first byte to its last.
  [[nodiscard]] byte_range hull() const {
    index_t end = begin + layout.run;
    for (const box_axis& each : layout.axes) end += (each.count - 1) * each.pitch;
    return {.begin = begin, .end = end};
  }
  [[nodiscard]] index_t bytes() const {
    index_t total = layout.run;
    for (const box_axis& each : layout.axes) total *= std::max<index_t>(each.count, 1);
    return total;
  }

  /// The same bytes with the fewest axes.
  [[nodiscard]] byte_box merged() const;
  /// The most bytes between one run and the next.
  [[nodiscard]] index_t widest_gap() const;

  /// These are exact. They take constant time if of any two pitches one divides the other, as for boxes of one shape.
  [[nodiscard]] bool overlaps(const byte_box& other) const;
  [[nodiscard]] bool contains(const byte_box& other) const;
  [[nodiscard]] index_t bytes_shared_with(const byte_box& other) const;

  template <std::invocable<byte_range> Each>
  void visit_runs(const Each& each) const {
    const box_layout fewest = merged().layout;
    const auto [rows, planes, cubes] = fewest.axes;
    for (index_t i = 0; i < std::max<index_t>(cubes.count, 1); ++i) {
      for (index_t j = 0; j < std::max<index_t>(planes.count, 1); ++j) {
        for (index_t k = 0; k < std::max<index_t>(rows.count, 1); ++k) {
          const index_t first = begin + i * cubes.pitch + j * planes.pitch + k * rows.pitch;
          each(byte_range{.begin = first, .end = first + fewest.run});
        }
      }
    }
  }

  friend bool operator==(const byte_box&, const byte_box&) = default;
};

struct byte_box_hash {
  std::size_t operator()(const byte_box& box) const;
};

/// A place among the bytes of a box.
class box_cursor {
 public:
  /// At the byte that has so many before it.
  box_cursor(const byte_box& box, index_t skipped);

  [[nodiscard]] index_t offset() const { return run_begin_ + in_run_; }
  [[nodiscard]] index_t left_in_run() const { return layout_.run - in_run_; }

  /// By no more than is left in the run.
  void advance(index_t bytes) {
    in_run_ += bytes;
    if (in_run_ < layout_.run) return;
    in_run_ = 0;
    for (int k = 0; k < box_layout::most_axes; ++k) {
      run_begin_ += layout_.axes[k].pitch;
      if (++places_[k] < layout_.axes[k].count) return;
      run_begin_ -= places_[k] * layout_.axes[k].pitch;
      places_[k] = 0;
    }
  }

 private:
  box_layout layout_;
  index_t run_begin_;
  index_t in_run_;
  index_t places_[box_layout::most_axes] = {};
};

/// Pairs the bytes of two boxes in order, and calls `each(range in from, where it begins in to)` for those of `part`.
template <std::invocable<byte_range, index_t> Each>
void visit_pairs(const byte_box& from, const byte_box& to, byte_range part, const Each& each) {
  box_cursor source(from, part.begin);
  box_cursor target(to, part.begin);
  for (index_t left = part.end - part.begin; left > 0;) {
    const index_t bytes = std::min({left, source.left_in_run(), target.left_in_run()});
    each(byte_range{.begin = source.offset(), .end = source.offset() + bytes}, target.offset());
    source.advance(bytes);
    target.advance(bytes);
    left -= bytes;
  }
}

}  // namespace sluice::detail
