// How a GPU's threads share the indices of a box.
#pragma once

#include <cstdint>
#include <sluice/detail/divisor.hpp>
#include <sluice/detail/kernel.hpp>
#include <sluice/range.hpp>

namespace sluice::detail {

/// Each thread takes a pencil: a few cells along the slowest dimension, which share a stencil's loads. A warp takes
/// aligned neighbours in a row, and in 3 dimensions a block takes neighbouring rows. Where that would leave many
/// threads outside the box, they take the pencils in order instead.
template <int N>
  requires(N == 2 || N == 3)
class box_tiling {
 public:
  /// Its place counts from the box's first cell. A thread outside the box has no length.
  template <class Index>
  struct pencil {
    Index first;
    Index row;  ///< Only in 3 dimensions
    Index column;
    int length;
  };

  box_tiling() = default;

  /// There is at least one item.
  box_tiling(const range (&ranges)[N], index_t items) {
    const index_t depth = ranges[0].last - ranges[0].first;
    const index_t rows = N == 3 ? ranges[1].last - ranges[1].first : 1;
    const index_t columns = ranges[N - 1].last - ranges[N - 1].first;
    length_ = static_cast<std::uint16_t>(least(pencil_for(items), depth));

    const index_t misalignment = ranges[N - 1].first & ((1 << warp_bits) - 1);
    if (is_mostly_filled(columns, misalignment, warp_bits)) lead_ = static_cast<std::uint16_t>(misalignment);
    if (is_mostly_filled(columns, lead_, warp_bits)) {
      column_bits_ = warp_bits;
      while (N == 3 && column_bits_ < widest_tile_bits && is_mostly_filled(columns, lead_, column_bits_ + 1))
        ++column_bits_;
      while (1 << (column_bits_ + row_bits_) < block_threads && is_mostly_filled(rows, 0, row_bits_ + 1)) ++row_bits_;
    }
    const index_t across = divide_up(lead_ + columns, 1 << column_bits_);
    const index_t down = divide_up(rows, 1 << row_bits_);
    threads_ = (divide_up(depth, length_) * down * across) << (column_bits_ + row_bits_);
    across_ = divisor(across, threads_);
    down_ = divisor(down, threads_);
  }

  [[nodiscard]] SLUICE_FN index_t threads() const { return threads_; }

  /// Whether a thread takes more than one cell.
  [[nodiscard]] bool has_pencils() const { return length_ > 1; }

  /// `Index` is `unsigned` only if `threads()` has 31 bits.
  template <std::integral Index>
  [[nodiscard]] SLUICE_FN pencil<Index> pencil_of(Index thread, const range (&ranges)[N]) const {
    const auto extent = [&](int d) { return static_cast<Index>(ranges[d].last - ranges[d].first); };
    const auto low_bits = [](Index number, int count) { return number & ((Index{1} << count) - 1); };
    const auto [line, tile_column] = across_.divide(thread >> (column_bits_ + row_bits_));
    const Index padded_column = (tile_column << column_bits_) + low_bits(thread, column_bits_);
    pencil<Index> own{.first = line * length_, .row = 0, .column = padded_column - lead_, .length = 0};
    if constexpr (N == 3) {
      const auto [slab, tile_row] = down_.divide(line);
      own.first = slab * length_;
      own.row = (tile_row << row_bits_) + low_bits(thread >> column_bits_, row_bits_);
    }
    if (padded_column < lead_ || own.column >= extent(N - 1) || own.row >= extent(N - 2)) return own;
    const Index left = extent(0) - own.first;
    own.length = left < length_ ? static_cast<int>(left) : length_;
    return own;
  }

 private:
  static constexpr int warp_bits = 5;
  static constexpr int widest_tile_bits = 7;

  /// A small box needs all the threads that it can get. A larger one is quickest as a single wave, if its pencils then
  /// stay short.
  static index_t pencil_for(index_t items) {
    constexpr index_t threads_in_a_wave = 1 << 17;
    if (items <= 8 * threads_in_a_wave) return 1;
    return items <= 16 * threads_in_a_wave ? round_up(divide_up(items, threads_in_a_wave), 4) : 8;
  }

  /// Whether `count` items after `lead` idle places fill at least 7 in 8 places of whole groups of 2^`bits`.
  static bool is_mostly_filled(index_t count, index_t lead, int bits) {
    return round_up(lead + count, 1 << bits) - count <= count / 7;
  }

  // With no padding, the same box gives the same bytes, and a graph's node need not be patched.
  index_t threads_ = 0;
  divisor across_;  // Tiles in a row
  divisor down_;    // Rows of tiles in a plane
  std::uint16_t length_ = 1;
  std::uint16_t lead_ = 0;  // Idle threads before a row's first cell
  std::uint16_t column_bits_ = 0;
  std::uint16_t row_bits_ = 0;
};

}  // namespace sluice::detail
