// The loops that every variant runs, and how they are timed and checked.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "bench.hpp"
#include "cuda_handles.cuh"

namespace bench {

inline constexpr std::array loop_shifts{10, 14, 18, 20, 22, 24};
inline constexpr std::array branch_shifts{14, 18, 20};
inline constexpr std::array launch_shifts{14, 18};
inline constexpr std::array iterate_shifts{10, 14, 18, 22};
inline constexpr std::array stencil_shifts{14, 18, 20, 24};
inline constexpr std::array stencil_sides{128, 1024, 4096};
inline constexpr int branches = 3;
inline constexpr int kernels_in_a_branch = 6;
inline constexpr int short_loop_steps = 20;

inline std::string case_of(const char* group, int shift) {
  return std::string(group) + "/2^" + std::to_string(shift) + "/";
}

/// Steps in one timed run of the two-kernel loop, and of the forked one.
constexpr int loop_steps(int items) { return items <= 1 << 20 ? 8192 : (items <= 1 << 22 ? 2048 : 512); }
inline constexpr int fork_steps = 2048;

/// Repeats every 16 steps, so that a captured graph of 16 or 32 gives the same bits.
constexpr float source_at(int step) { return 1e-4f * static_cast<float>(step % 16 - 8); }

template <class Index>
SLUICE_FN float smoothed(const float* in, Index i, Index count, float source) {
  return 0.5f * in[i] + 0.25f * (in[i > 0 ? i - 1 : count - 1] + in[i + 1 < count ? i + 1 : 0]) + source;
}

SLUICE_FN inline float three_points(float west, float middle, float east) {
  return 0.5f * middle + 0.25f * (west + east);
}

template <std::floating_point T>
SLUICE_FN T five_points(T middle, T north, T south, T west, T east) {
  return T{0.5} * middle + T{0.125} * ((north + south) + (west + east));
}

/// The kernel of the hand-written variants. With `early` it is for programmatic edges.
using smooth_kernel = void (*)(const float* in, float* out, int count, float source);
smooth_kernel smoothing(bool early);
unsigned blocks_for(int items);

enum class loop_kind : std::uint8_t { two_kernels, two_kernels_no_source, forked, fixed_ends, five_points };

struct loop_case {
  loop_kind kind;
  int items;  ///< In all branches
  int steps;
  int side = 0;  ///< Of a square
  /// Whether all variants work on the same memory. If it nearly fills the cache, where it lies moves a time by a fifth.
  bool shares_arrays = false;
};

constexpr loop_case iterate_case(int shift) {
  return {.kind = loop_kind::two_kernels_no_source,
          .items = 1 << shift,
          .steps = loop_steps(1 << shift),
          .shares_arrays = true};
}

/// Enough for some tens of milliseconds.
constexpr int iterations_for(const loop_case& work) { return work.steps < 100 ? 500 * work.steps : 2 * work.steps; }

std::vector<float> loop_input(int items);

using loop_arrays = std::array<device_array<float>, 2>;
/// Both hold the input.
std::shared_ptr<const loop_arrays> arrays_for(const loop_case& work);

/// An iteration is one step. `run` takes all the steps and waits. After its first call, which warms
/// up, `fetch` must give the bits that one stream gives.
void time_loop(benchmark::State& state, const loop_case& work, const std::function<void()>& run,
               const std::function<std::vector<float>()>& fetch);

}  // namespace bench
