// Moves a tile between the arrays and the memory that holds it on the chip.
#pragma once

#include <cstring>
#include <sluice/detail/iterate/tile_pass.hpp>

namespace sluice::detail {

#ifdef __CUDA_ARCH__
__device__ inline float inverse_of(int divisor) { return __fdividef(1.0F, static_cast<float>(divisor)); }

/// Divides a number below 2^20 in four instructions. Dividing by 0 gives the largest `int`.
__device__ inline int divide_small(int dividend, float inverse) {
  return __float2int_rz((static_cast<float>(dividend) + 0.5F) * inverse);
}

__device__ inline void copy_word(char* to, const char* from, int bytes) {
  if (bytes == 16) {
    *reinterpret_cast<uint4*>(to) = *reinterpret_cast<const uint4*>(from);
  } else if (bytes == 4) {
    *reinterpret_cast<unsigned*>(to) = *reinterpret_cast<const unsigned*>(from);
  } else {
    *to = *from;
  }
}

__device__ inline void store_word(const char* near, char* far, int bytes) { copy_word(far, near, bytes); }

#if __CUDA_ARCH__ >= 800
/// Only starts the load.
__device__ inline void load_word(char* near, const char* far, int bytes) {
  const auto shared = static_cast<unsigned>(__cvta_generic_to_shared(near));
  if (bytes == 16) {  // NOLINT(bugprone-branch-clone): the instructions differ
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared), "l"(far) : "memory");
  } else if (bytes == 4) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(shared), "l"(far) : "memory");
  } else {
    *near = *far;
  }
}

__device__ inline void end_batch_of_loads() { asm volatile("cp.async.commit_group;" ::: "memory"); }
__device__ inline void await_loads() { asm volatile("cp.async.wait_all;" ::: "memory"); }
template <int Batches>
__device__ void await_loads_but_the_last() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Batches) : "memory");
}
#else
// A load passes through a register, and has ended when the call returns.
__device__ inline void load_word(char* near, const char* far, int bytes) { copy_word(near, far, bytes); }
__device__ inline void end_batch_of_loads() {}
__device__ inline void await_loads() {}
template <int Batches>
__device__ void await_loads_but_the_last() {}
#endif
#endif

class tile {
 public:
  SLUICE_FN tile(const tile_pass& pass, int number, char* memory) : pass_(pass), core_(pass.cores), memory_(memory) {
    const int place[2] = {number / pass.across % pass.down, number % pass.across};
    for (int d = 0; d < 2; ++d) {
      const int first = core_.first[d] + place[d] * pass.core[d];
      core_.clip(d, first, first + pass.core[d]);
    }
  }

  /// The core, and so many cells round it.
  [[nodiscard]] SLUICE_FN box grown(int rows, int columns) const {
    return {{core_.first[0] - rows, core_.first[1] - columns}, {core_.last[0] + rows, core_.last[1] + columns}};
  }
  /// With all its margin.
  [[nodiscard]] SLUICE_FN box whole() const { return grown(pass_.margin[0], pass_.margin[1]); }
  [[nodiscard]] SLUICE_FN int pitch() const { return pass_.pitch; }
  /// In one layer, if the core were not cut short.
  [[nodiscard]] SLUICE_FN int cells() const { return (pass_.core[0] + 2 * pass_.margin[0]) * pitch(); }
  [[nodiscard]] SLUICE_FN int ring() const { return pass_.layers.ring; }
  /// The row, or the column, of the first cell.
  [[nodiscard]] SLUICE_FN int origin(int d) const { return core_.first[d] - pass_.margin[d]; }
  [[nodiscard]] SLUICE_FN char* memory() const { return memory_; }

  /// How far a cell lies outside the core.
  [[nodiscard]] SLUICE_FN int distance(int row, int column) const {
    const auto larger = [](int a, int b) { return a > b ? a : b; };
    return larger(larger(core_.first[0] - row, row + 1 - core_.last[0]),
                  larger(core_.first[1] - column, column + 1 - core_.last[1]));
  }

  void load_on_cpu(int layer = 0) const {
    for_each_row(layer, whole(), [](const tile_field& field, char* near, index_t far, std::size_t bytes) {
      std::memcpy(near, field.from + far, bytes);
    });
  }
  void store_on_cpu(int layer = 0) const {
    for_each_row(layer, grown(0, 0), [](const tile_field& field, const char* near, index_t far, std::size_t bytes) {
      if (field.to != nullptr) std::memcpy(field.to + far, near, bytes);
    });
  }

#ifdef __CUDA_ARCH__
  // The whole block calls these. `load` ends with a barrier, and needs one after `plan_moves`.

  __device__ void plan_moves(tile_move* moves) const {
    const auto k = static_cast<int>(threadIdx.x);
    if (k >= moves_for_a_field * pass_.field_count) return;
    const int kind = k % moves_for_a_field;
    const box unseen = grown(-pass_.margin[0], -pass_.margin[1]);
    const tile_field& field = pass_.fields[k / moves_for_a_field];
    const bool is_needed = kind == first_load || field.to != nullptr;
    moves[k] = plan_move(field, !is_needed ? box{} : (kind < last_store ? whole() : grown(0, 0)),
                         kind == later_load ? grown(0, 0) : (kind == earlier_store ? unseen : box{}));
  }

  __device__ void load(const tile_move* moves, int round) const {
    move(moves + (round == 0 ? first_load : later_load), round % 2 == 1, load_word);
    await_loads();
    __syncthreads();
  }

  __device__ void store(const tile_move* moves, int round) const {
    move(moves + (round + 1 == pass_.rounds ? last_store : earlier_store), round % 2 == 0, store_word);
  }

  // Some threads share these, each with its number. In 3 dimensions they take one layer at most. A load is only
  // started.

  template <int N>
  __device__ void load_layers(const tile_move* moves, int first, int last, int thread, int threads) const {
    move_layers<N, true>(moves + first_load, first, last, thread, threads);
  }
  template <int N>
  __device__ void store_layers(const tile_move* moves, int first, int last, int thread, int threads) const {
    move_layers<N, false>(moves + last_store, first, last, thread, threads);
  }
#endif

 private:
  [[nodiscard]] SLUICE_FN static box within(const tile_field& field, box cells) {
    for (int d = 0; d < 2; ++d) cells.clip(d, 0, field.extents[d]);
    return cells;
  }
  /// A cell's bytes from the start of the tile's memory, and of the array.
  [[nodiscard]] SLUICE_FN int near_offset(const tile_field& field, int row, int column) const {
    return field.offset + field.element_bytes * ((row - origin(0)) * pitch() + (column - origin(1)));
  }
  [[nodiscard]] SLUICE_FN static index_t far_offset(const tile_field& field, int row, int column) {
    return (index_t{row} * field.extents[1] + column) * field.element_bytes;
  }
  /// The same of a layer.
  [[nodiscard]] SLUICE_FN int near_offset(const tile_field& field, int layer) const {
    return (layer & (ring() - 1)) * cells() * field.element_bytes;
  }
  [[nodiscard]] SLUICE_FN static index_t far_offset(const tile_field& field, int layer) {
    return layer * far_offset(field, field.extents[0], 0);
  }

  template <std::invocable<const tile_field&, char*, index_t, std::size_t> Copy>
  void for_each_row(int layer, const box& wanted, const Copy& copy) const {
    for (int f = 0; f < pass_.field_count; ++f) {
      const tile_field& field = pass_.fields[f];
      const box cells = within(field, wanted);
      for (int row = cells.first[0]; row < cells.last[0] && !cells.empty() && layer < field.layers; ++row) {
        copy(field, memory_ + near_offset(field, layer) + near_offset(field, row, cells.first[1]),
             far_offset(field, layer) + far_offset(field, row, cells.first[1]),
             static_cast<std::size_t>(index_t{cells.length(1)} * field.element_bytes));
      }
    }
  }

#ifdef __CUDA_ARCH__
  // Between rounds only the margin is loaded, and only what the neighbours see is stored.
  static constexpr int first_load = 0;
  static constexpr int later_load = 1;
  static constexpr int last_store = 2;
  static constexpr int earlier_store = 3;

  [[nodiscard]] __device__ tile_move plan_move(const tile_field& field, const box& wanted, box hole) const {
    const box cells = within(field, wanted);
    if (cells.empty()) return {};
    for (int d = 0; d < 2; ++d) hole.clip(d, cells.first[d], cells.last[d]);
    if (hole.empty()) hole = {{cells.first[0], cells.first[1]}, {cells.first[0], cells.first[1]}};
    const auto words_in = [&](int columns) { return columns * field.element_bytes / field.word_bytes; };
    const int words = words_in(cells.length(1));
    const int hole_words = words_in(hole.length(1));
    return {.far = far_offset(field, cells.first[0], cells.first[1]),
            .far_pitch = far_offset(field, 1, 0),
            .near = near_offset(field, cells.first[0], cells.first[1]),
            .near_pitch = pitch() * field.element_bytes,
            .count = cells.length(0) * words - hole.length(0) * hole_words,
            .words = words,
            .before_hole = (hole.first[0] - cells.first[0]) * words + words_in(hole.first[1] - cells.first[1]),
            .hole_rows = hole.length(0),
            .hole_words = hole_words,
            .word_bytes = field.word_bytes,
            .inverse_words = inverse_of(words),
            .inverse_gap = inverse_of(words - hole_words)};
  }

  template <std::invocable<char*, char*, int> Copy>
  __device__ void move(const tile_move* moves, bool is_second_array, const Copy& copy) const {
#pragma unroll 1
    for (int f = 0; f < pass_.field_count; ++f, moves += moves_for_a_field) {
      const tile_move plan = *moves;
      char* array = (is_second_array ? pass_.fields[f].to : pass_.fields[f].from) + plan.far;
      char* near = memory_ + plan.near;
#pragma unroll 1
      for (auto n = static_cast<int>(threadIdx.x); n < plan.count; n += static_cast<int>(blockDim.x)) {
        const int gaps = divide_small(n - plan.before_hole, plan.inverse_gap);
        const int word = n + (n < plan.before_hole ? 0 : ::min(gaps, plan.hole_rows - 1) + 1) * plan.hole_words;
        const int row = divide_small(word, plan.inverse_words);
        const int byte = (word - row * plan.words) * plan.word_bytes;
        copy(near + (row * plan.near_pitch + byte), array + row * plan.far_pitch + byte, plan.word_bytes);
      }
    }
  }

  template <int N, bool IsLoad>
  __device__ void move_layers(const tile_move* moves, int first, int last, int thread, int threads) const {
#pragma unroll 1
    for (int f = 0; f < pass_.field_count; ++f, moves += moves_for_a_field) {
      const tile_field& field = pass_.fields[f];
      const tile_move plan = *moves;
      const int count = plan.count * ::max(::min(last, field.layers) - first, 0);
      char* array = (IsLoad ? field.from : field.to) + far_offset(field, first) + plan.far;
      char* near = memory_ + (plan.near + (N == 3 ? near_offset(field, first) : 0));
      const auto move_words = [&](int word_bytes) {
#pragma unroll 2
        for (int n = thread; n < count; n += threads) {
          const int row = divide_small(n, plan.inverse_words);
          const int byte = (n - row * plan.words) * word_bytes;
          char* in_tile = near + ((N == 3 ? row : (first + row) & (ring() - 1)) * plan.near_pitch + byte);
          char* in_array = array + (row * plan.far_pitch + byte);
          IsLoad ? load_word(in_tile, in_array, word_bytes) : store_word(in_tile, in_array, word_bytes);
        }
      };
      plan.word_bytes == 16 ? move_words(16) : move_words(plan.word_bytes);
    }
  }
#endif

  const tile_pass& pass_;
  box core_;
  char* memory_;
};

}  // namespace sluice::detail
