// Random boxes of an array, and the elements that they hold by a count of the tests' own.
#pragma once

#include <random>
#include <sluice/range.hpp>
#include <vector>

#include "base/byte_box.hpp"

namespace sluice::test {

/// A box of an array that has this shape, and begins at `offset` of its allocation.
struct sample_box {
  index_t offset = 0;
  std::vector<index_t> shape;
  std::vector<range> ranges;

  /// Their places in the allocation, row by row.
  [[nodiscard]] std::vector<index_t> elements() const {
    std::vector<index_t> places{0};
    for (std::size_t d = 0; d < shape.size(); ++d) {
      std::vector<index_t> finer;
      for (const index_t outer : places) {
        for (index_t i = ranges[d].first; i < ranges[d].last; ++i) finer.push_back(outer * shape[d] + i);
      }
      places = std::move(finer);
    }
    for (index_t& each : places) each += offset;
    return places;
  }

  /// For elements of one byte.
  [[nodiscard]] detail::byte_box bytes() const {
    detail::byte_box made{.begin = offset};
    index_t stride = 1;
    for (std::size_t k = 0; k < shape.size(); ++k) {
      const range& along = ranges[shape.size() - 1 - k];
      made.begin += along.first * stride;
      if (k == 0) made.layout.run = along.last - along.first;
      if (k != 0) made.layout.axes[k - 1] = {.count = along.last - along.first, .pitch = stride};
      stride *= shape[shape.size() - 1 - k];
    }
    return made;
  }
};

inline constexpr index_t sample_elements = 730;

inline index_t below(std::mt19937& random, index_t limit) { return static_cast<index_t>(random()) % limit; }

/// Of an allocation of `sample_elements`, seen in one of several shapes, of which not all divide each other.
inline sample_box random_box(std::mt19937& random, index_t shapes = 9) {
  static const std::vector<std::vector<index_t>> all{{24, 30},   {6, 4, 30}, {720},    {3, 4, 6, 10}, {30, 24},
                                                     {8, 9, 10}, {102, 7},   {720, 1}, {2, 5, 1, 72}};
  sample_box made{.offset = below(random, 4) == 0 ? below(random, 11) : 0,
                  .shape = all[static_cast<std::size_t>(below(random, shapes))],
                  .ranges = {}};
  for (const index_t extent : made.shape) {
    const index_t length = below(random, 4) == 0 ? extent : 1 + below(random, 1 + below(random, extent));
    const index_t first = below(random, extent - length + 1);
    made.ranges.emplace_back(first, first + length);
  }
  return made;
}

}  // namespace sluice::test
