// Copies and fills as kernels whose items are bytes. Each back end has its own code for them.
#pragma once

#include <sluice/detail/draft.hpp>

namespace sluice::detail {

/// What a thread of a GPU handles at a time.
inline constexpr index_t bytes_per_thread = 16;

/// A few bytes, and a flag that is written by the same store. Whoever sees the flag has the bytes, with no fence.
struct alignas(8) flagged_word {
  static constexpr index_t data_bytes = 4;
  unsigned char data[data_bytes];
  std::uint32_t is_written;
};

// NOLINTNEXTLINE(performance-enum-size): as wide as its neighbours, so that there is no padding to compare
enum class copy_form : std::uint64_t {
  plain,
  flagged,  ///< `to` is an array of `flagged_word`
};

struct copy_arguments {
  void* to;
  const void* from;
  index_t bytes;
  copy_form form = copy_form::plain;
};

struct fill_arguments {
  static constexpr index_t word_bytes = 16;
  void* to;
  index_t bytes;
  /// If set, the pattern, in device memory. If not, address `a` gets `word[a % word_bytes]`.
  const void* pattern;
  index_t pattern_bytes;
  alignas(8) unsigned char word[word_bytes];
};

/// A copy or a fill where either side has gaps. The bytes of the two sides are paired in order.
struct box_arguments {
  void* to;
  const void* from;  ///< If null, address `a` gets `word[a % word_bytes]`
  index_t bytes;
  box_layout to_layout;
  box_layout from_layout;  ///< A pitch of 0 repeats a pattern
  alignas(8) unsigned char word[fill_arguments::word_bytes];
};

/// Rows of equal length, for a copy that a thread waits for.
struct row_copy {
  copy_arguments first;
  index_t rows;
  index_t to_pitch;
  index_t from_pitch;

  [[nodiscard]] copy_arguments row(index_t i) const {
    return {.to = static_cast<char*>(first.to) + i * to_pitch,
            .from = static_cast<const char*>(first.from) + i * from_pitch,
            .bytes = first.bytes};
  }
};

/// Calls `each` for the planes of a merged layout. The target has that layout too, unless it `is_packed`.
template <std::invocable<row_copy> Each>
void visit_planes(void* to, const void* from, const box_layout& layout, bool is_packed, const Each& each) {
  const auto [rows, planes, cubes] = layout.axes;
  index_t packed = 0;
  for (index_t i = 0; i < greatest(cubes.count, 1); ++i) {
    for (index_t j = 0; j < greatest(planes.count, 1); ++j, packed += rows.count * layout.run) {
      const index_t offset = i * cubes.pitch + j * planes.pitch;
      each(row_copy{.first = {.to = static_cast<char*>(to) + (is_packed ? packed : offset),
                              .from = static_cast<const char*>(from) + offset,
                              .bytes = layout.run},
                    .rows = greatest(rows.count, 1),
                    .to_pitch = is_packed ? layout.run : rows.pitch,
                    .from_pitch = rows.pitch});
    }
  }
}

}  // namespace sluice::detail
