// A function, its arguments, and the indices that it is called for.
#pragma once

#include <sluice/detail/arguments.hpp>
#include <sluice/detail/kernel.hpp>
#include <sluice/range.hpp>

SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {
inline namespace SLUICE_DETAIL_COMPILER {

/// An index, with the promise that an unsigned one has 31 bits.
template <class Index>
SLUICE_FN index_t narrow(Index i) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_unsigned_v<Index>) __builtin_assume(static_cast<int>(i) >= 0);
#endif
  return static_cast<index_t>(i);
}

template <int N, class F, class Bundle>
struct each_index;

template <int N, class F, std::size_t... I, class... T>
struct each_index<N, F, bundle<std::index_sequence<I...>, T...>> {
  F function;
  bundle<std::index_sequence<I...>, T...> arguments;
  range ranges[N];

  static constexpr int rank = N;
  static constexpr bool has_brief_items = true;

  template <class... Index>
  static constexpr bool takes =
      std::is_invocable_v<const F&, Index..., decltype(as_argument(std::declval<const T&>()))...>;
  static constexpr bool is_callable =
      N == 1 ? takes<index_t> : (N == 2 ? takes<index_t, index_t> : takes<index_t, index_t, index_t>);

  [[nodiscard]] SLUICE_FN index_t length(int d) const { return ranges[d].last - ranges[d].first; }

  // A function may take a narrower index: `check_index` has seen to it that the values fit.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wsign-conversion"
  /// Calls the function for column `last` of the `row`th run along the last dimension.
  template <class Index>
  SLUICE_FN void visit([[maybe_unused]] Index row, index_t last, const T&... values) const {
    if constexpr (N == 1) {
      function(last, as_argument(values)...);
    } else if constexpr (N == 2) {
      function(narrow(static_cast<Index>(ranges[0].first) + row), last, as_argument(values)...);
    } else {
      const auto rows = static_cast<Index>(length(1));
      function(narrow(static_cast<Index>(ranges[0].first) + row / rows),
               narrow(static_cast<Index>(ranges[1].first) + row % rows), last, as_argument(values)...);
    }
  }

  SLUICE_FN void visit_cell(index_t slowest, [[maybe_unused]] index_t row, index_t last, const T&... values) const
    requires(N > 1)
  {
    if constexpr (N == 2) {
      function(slowest, last, as_argument(values)...);
    } else {
      function(slowest, row, last, as_argument(values)...);
    }
  }

  // NOLINTNEXTLINE(modernize-use-nodiscard): only a reduction wants the result
  SLUICE_FN decltype(auto) call_with(const index_t (&at)[N], const T&... values) const {
    if constexpr (N == 1) {
      return function(index_t{at[0]}, as_argument(values)...);
    } else if constexpr (N == 2) {
      return function(index_t{at[0]}, index_t{at[1]}, as_argument(values)...);
    } else {
      return function(index_t{at[0]}, index_t{at[1]}, index_t{at[2]}, as_argument(values)...);
    }
  }
#pragma GCC diagnostic pop

  // NOLINTNEXTLINE(modernize-use-nodiscard)
  SLUICE_FN decltype(auto) call(const index_t (&at)[N]) const {
    return call_with(at, static_cast<const slot<I, T>&>(arguments).value...);
  }

  /// Whether the first `dimensions` of these indices are in range.
  [[nodiscard]] SLUICE_FN bool covers(const index_t (&at)[N], int dimensions = N) const {
    bool is_inside = true;
    for (int d = 0; d < dimensions; ++d) is_inside = is_inside && at[d] >= ranges[d].first && at[d] < ranges[d].last;
    return is_inside;
  }

  void on_cpu(index_t first, index_t last) const {
    if constexpr (std::is_trivially_copyable_v<F>) {
      // No store in the loop can change a local copy, so its members stay in registers.
      const each_index local = *this;
      local.sweep(first, last);
    } else {
      sweep(first, last);
    }
  }

  [[gnu::always_inline]] void sweep(index_t first, index_t last) const {
    const index_t width = length(N - 1);
    for (index_t row = first / width; row * width < last; ++row) {
      const index_t start = row * width;
      const index_t from = ranges[N - 1].first + (first > start ? first - start : 0);
      const index_t to = ranges[N - 1].first + (last - start < width ? last - start : width);
      for (index_t i = from; i < to; ++i) visit(row, i, static_cast<const slot<I, T>&>(arguments).value...);
    }
  }

  /// Where the compiler knows that indices have 31 bits, a small stencil takes a fifth less time.
  [[nodiscard]] SLUICE_FN bool is_narrow(index_t threads) const {
    for (int d = 0; d < N; ++d) threads |= ranges[d].first | ranges[d].last;
    return threads >> 31 == 0;
  }

#ifdef __CUDACC__
  __device__ void on_gpu() const
    requires(N == 1)
  {
    is_narrow(length(0)) ? stride_over<unsigned>() : stride_over<index_t>();
  }

  template <class Index>
  __device__ void stride_over() const {
    const unsigned start = blockIdx.x * block_threads + threadIdx.x;
    const unsigned stride = gridDim.x * block_threads;
    const auto first = static_cast<Index>(ranges[0].first);
    // A thread steps past the end. Indices of 31 bits have room for that, and so has any count; other indices may not.
    const Index base = std::is_unsigned_v<Index> ? 0 : first;
#pragma unroll 1
    for (Index i = first - base + start; i < static_cast<Index>(ranges[0].last) - base; i += stride) {
      visit(0, narrow(base + i), static_cast<const slot<I, T>&>(arguments).value...);
    }
  }
#endif
};

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
