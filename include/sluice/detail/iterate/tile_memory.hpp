// Moves a tile between the arrays and the memory that holds it on the chip.
#pragma once

#include <cstring>
#include <sluice/detail/iterate/program.hpp>

namespace sluice::detail {

/// Rows and columns, each from `first` up to `last`.
struct box {
  int first[2];
  int last[2];

  [[nodiscard]] SLUICE_FN int length(int d) const { return last[d] - first[d]; }
  [[nodiscard]] SLUICE_FN bool empty() const { return length(0) <= 0 || length(1) <= 0; }

  SLUICE_FN void clip(int d, int from, int to) {
    first[d] = first[d] < from ? from : first[d];
    last[d] = last[d] > to ? to : last[d];
  }
};

#ifdef __CUDA_ARCH__
__device__ inline float inverse_of(int divisor) { return __fdividef(1.0F, static_cast<float>(divisor)); }

/// Divides a number below 2^20 in four instructions.
__device__ inline int divide_small(int dividend, float inverse) {
  return static_cast<int>((static_cast<float>(dividend) + 0.5F) * inverse);
}
#endif

class tile {
 public:
  SLUICE_FN tile(const tile_pass& pass, int number, char* memory)
      : pass_(pass),
        corner_{number / pass.across * pass.core[0], number % pass.across * pass.core[1]},
        memory_(memory) {}

  /// The core, and so many cells round it.
  [[nodiscard]] SLUICE_FN box grown(int rows, int columns) const {
    return {{corner_[0] - rows, corner_[1] - columns},
            {corner_[0] + pass_.core[0] + rows, corner_[1] + pass_.core[1] + columns}};
  }
  [[nodiscard]] SLUICE_FN int pitch() const { return pass_.core[1] + 2 * pass_.margin[1]; }
  /// The row, or the column, of the first cell.
  [[nodiscard]] SLUICE_FN int origin(int d) const { return corner_[d] - pass_.margin[d]; }
  [[nodiscard]] SLUICE_FN char* memory() const { return memory_; }

  /// On a GPU the whole block calls these, and `load` ends with a barrier.
  SLUICE_FN void load(int round) const {
    for (int f = 0; f < pass_.field_count; ++f) {
      const tile_field& field = pass_.fields[f];

      move<true>(field, round % 2 == 0 ? field.from : field.to, grown(pass_.margin[0], pass_.margin[1]),
                 round > 0 ? grown(0, 0) : box{});
    }
#ifdef __CUDA_ARCH__
    asm volatile("cp.async.wait_all;" ::: "memory");
    __syncthreads();
#endif
  }
  SLUICE_FN void store(int round) const {
    const box unseen = round + 1 < pass_.rounds ? grown(-pass_.margin[0], -pass_.margin[1]) : box{};
    for (int f = 0; f < pass_.field_count; ++f) {
      const tile_field& field = pass_.fields[f];
      move<false>(field, round % 2 == 0 ? field.to : field.from, grown(0, 0), unseen);
    }
  }

 private:
  /// The cells in `hole` need not move.
  template <bool Loads>
  SLUICE_FN void move(const tile_field& field, char* array, box cells, [[maybe_unused]] const box& hole) const {
    for (int d = 0; d < 2; ++d) cells.clip(d, 0, field.extents[d]);
    if (cells.empty()) return;
    const index_t far_pitch = index_t{field.extents[1]} * field.element_bytes;
    const int near_pitch = pitch() * field.element_bytes;
    char* far = array + cells.first[0] * far_pitch + index_t{cells.first[1]} * field.element_bytes;
    const int cell = (cells.first[0] - origin(0)) * pitch() + (cells.first[1] - origin(1));
    char* near = memory_ + field.offset + field.element_bytes * index_t{cell};
    const int row_bytes = cells.length(1) * field.element_bytes;
#ifdef __CUDA_ARCH__
    const int words = row_bytes / field.word_bytes;
    const float inverse = inverse_of(words);
    const int hole_first = hole.empty() ? 0 : (hole.first[1] - cells.first[1]) * field.element_bytes;
    const int hole_last = hole.empty() ? 0 : (hole.last[1] - cells.first[1]) * field.element_bytes;
    for (auto k = static_cast<int>(threadIdx.x); k < cells.length(0) * words; k += static_cast<int>(blockDim.x)) {
      const int row = divide_small(k, inverse);
      const int byte = (k - row * words) * field.word_bytes;
      const int place = row * near_pitch + byte;
      if (row >= hole.first[0] - cells.first[0] && row < hole.last[0] - cells.first[0] && byte >= hole_first &&
          byte < hole_last)
        continue;
      if constexpr (Loads) {
        load_word(near + place, far + row * far_pitch + byte, field.word_bytes);
      } else {
        store_word(far + row * far_pitch + byte, near + place, field.word_bytes);
      }
    }
#else
    for (index_t row = 0; row < cells.length(0); ++row) {
      std::memcpy(Loads ? near + row * near_pitch : far + row * far_pitch,
                  Loads ? far + row * far_pitch : near + row * near_pitch, static_cast<std::size_t>(row_bytes));
    }
#endif
  }

#ifdef __CUDA_ARCH__
  __device__ static void load_word(char* to, const char* from, int bytes) {
    const auto shared = static_cast<unsigned>(__cvta_generic_to_shared(to));
    if (bytes == 16) {  // NOLINT(bugprone-branch-clone): the instructions differ
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared), "l"(from) : "memory");
    } else if (bytes == 4) {
      asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(shared), "l"(from) : "memory");
    } else {
      *to = *from;
    }
  }

  __device__ static void store_word(char* to, const char* from, int bytes) {
    if (bytes == 16) {
      *reinterpret_cast<uint4*>(to) = *reinterpret_cast<const uint4*>(from);
    } else if (bytes == 4) {
      *reinterpret_cast<unsigned*>(to) = *reinterpret_cast<const unsigned*>(from);
    } else {
      *to = *from;
    }
  }
#endif

  const tile_pass& pass_;
  int corner_[2];  // NOLINT(modernize-use-default-member-init): it depends on the number
  char* memory_;
};

}  // namespace sluice::detail
