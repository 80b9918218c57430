// What a view does with an index outside it, in builds with SLUICE_CHECKED.
#pragma once

#include <sluice/detail/box_layout.hpp>
#include <sluice/detail/site.hpp>

namespace sluice::detail {

struct region;

/// A kernel cannot throw. It leaves this in the host's memory, and stops the device.
struct bounds_fault {
  static constexpr int none = 0;
  static constexpr int claimed = 1;
  static constexpr int written = 2;

  int state = none;
  int rank = 0;
  index_t indices[most_dimensions] = {};
  index_t extents[most_dimensions] = {};
  site at;
};

/// The task that a view was made for.
struct bounds_blame {
  bounds_fault* sink = nullptr;
  site at;
};

/// Null unless the data is on a GPU's runtime.
bounds_fault* bounds_sink(const region& data);

[[noreturn]] void reject_indices(int rank, const index_t* indices, const index_t* extents);

#ifdef __CUDA_ARCH__
__device__ __noinline__ inline void stop_at_indices(const bounds_blame& blame, int rank, const index_t* indices,
                                                    const index_t* extents) {
  if (bounds_fault* sink = blame.sink) {
    volatile int& state = sink->state;
    if (atomicCAS(&sink->state, bounds_fault::none, bounds_fault::claimed) == bounds_fault::none) {
      sink->rank = rank;
      sink->at = blame.at;
      for (int d = 0; d < rank; ++d) {
        sink->indices[d] = indices[d];
        sink->extents[d] = extents[d];
      }
      __threadfence_system();
      state = bounds_fault::written;
      __threadfence_system();
    }
    constexpr int most_naps = 10'000;
    for (int naps = 0; naps < most_naps && state != bounds_fault::written; ++naps) __nanosleep(1000);
  }
  __trap();
}
#endif

template <int N>
SLUICE_FN constexpr void check_bounds([[maybe_unused]] const bounds_blame& blame, const index_t (&indices)[N],
                                      const index_t* extents) {
  for (int d = 0; d < N; ++d) {
    if (indices[d] >= 0 && indices[d] < extents[d]) continue;
#ifdef __CUDA_ARCH__
    stop_at_indices(blame, N, indices, extents);
#else
    reject_indices(N, indices, extents);
#endif
  }
}

}  // namespace sluice::detail
