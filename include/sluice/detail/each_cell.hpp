// Makes a kernel of an `each_index`.
#pragma once

#include <sluice/detail/box_tiling.hpp>
#include <sluice/detail/each_index.hpp>
#include <sluice/detail/restricted_kernel.hpp>

SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {
inline namespace SLUICE_DETAIL_COMPILER {

/// A kernel body for 2 or 3 dimensions.
template <class Indices>
struct each_cell;

template <int N, class F, std::size_t... I, class... T>
struct each_cell<each_index<N, F, bundle<std::index_sequence<I...>, T...>>> {
  using stored = bundle<std::index_sequence<I...>, T...>;

  each_index<N, F, stored> all;
  box_tiling<N> tiling{};

  static constexpr bool has_brief_items = true;

  stored& arguments() { return all.arguments; }

  /// For when this has become the arguments of `task`.
  void submit(draft& task, index_t items) {
    if (!task.is_for_gpu() || items == 0) return task.submit_items(kernel<each_cell>::code(), items);
    tiling = box_tiling<N>(all.ranges, items);
#ifdef __CUDACC__
    // With restricted inputs, the compiler loads for several cells at once, and keeps in registers what they share.
    if constexpr ((input_argument<T> || ...) && sizeof(each_cell) <= largest_restricted_body) {
      if (tiling.has_pencils() && all.is_narrow(tiling.threads()) && writes_no_input(task, all.arguments)) {
        return task.submit_items(restricted_kernel<each_cell, stored>::code(), tiling.threads());
      }
    }
#endif
    task.submit_items(kernel<each_cell>::code(), tiling.threads());
  }

  void on_cpu(index_t first, index_t last) const { all.on_cpu(first, last); }

#ifdef __CUDACC__
  __device__ void on_gpu() const {
    all.is_narrow(tiling.threads()) ? sweep<unsigned, 1>(static_cast<const slot<I, T>&>(all.arguments).value...)
                                    : sweep<index_t, 1>(static_cast<const slot<I, T>&>(all.arguments).value...);
  }

  template <class... Input>
  __device__ void on_inputs(Input... inputs) const {
    sweep<unsigned, 4>(made_from(static_cast<const slot<I, T>&>(all.arguments).value, inputs)...);
  }

  template <class Index, int CellsAtOnce>
  __device__ void sweep(const T&... values) const {
    const auto at = [this](int d, Index offset) { return narrow(static_cast<Index>(all.ranges[d].first) + offset); };
#pragma unroll 1
    for (Index thread = blockIdx.x * block_threads + threadIdx.x; thread < static_cast<Index>(tiling.threads());
         thread += gridDim.x * block_threads) {
      const auto own = tiling.pencil_of(thread, all.ranges);
      if (own.length == 0) continue;
      const index_t first = at(0, own.first);
      const index_t row = at(N - 2, own.row);
      const index_t column = at(N - 1, own.column);
      // Loads are shared only among cells that are unrolled before the compiler looks for them.
      int k = 0;
#pragma unroll 1
      for (; CellsAtOnce > 1 && k + CellsAtOnce <= own.length; k += CellsAtOnce) {
#pragma unroll
        for (int next = 0; next < CellsAtOnce; ++next) all.visit_cell(first + k + next, row, column, values...);
      }
#pragma unroll 1
      for (; k < own.length; ++k) all.visit_cell(first + k, row, column, values...);
    }
  }
#endif
};

/// Submits the `each_index` that `make` returns, which has `items` indices. nvcc cannot name a kernel by a type that is
/// deduced from a lambda.
template <class Indices, std::invocable Make>
void submit_indices(draft& task, index_t items, const Make& make) {
  if constexpr (Indices::rank == 1) {
    task.set_arguments(make);
    task.submit_items(kernel<Indices>::code(), items);
  } else {
    task.set_arguments([&] { return each_cell<Indices>{make()}; }).submit(task, items);
  }
}

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
