// Parallel loops over indices, for either back end.
#pragma once

#include <sluice/detail/arguments.hpp>
#include <sluice/detail/kernel.hpp>
#include <sluice/range.hpp>

SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice {

namespace detail {
inline namespace SLUICE_DETAIL_COMPILER {

/// An index, with the promise that an unsigned one has 31 bits.
template <class Index>
SLUICE_FN index_t narrow(Index i) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_unsigned_v<Index>) __builtin_assume(static_cast<int>(i) >= 0);
#endif
  return static_cast<index_t>(i);
}

struct as_stored {
  template <class T>
  SLUICE_FN const T& operator()(const T& value) const {
    return value;
  }
};

template <int N, class F, class Bundle>
struct each_index;

template <int N, class F, std::size_t... I, class... T>
struct each_index<N, F, bundle<std::index_sequence<I...>, T...>> {
  F function;
  bundle<std::index_sequence<I...>, T...> arguments;
  range ranges[N];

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
#pragma GCC diagnostic pop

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

#ifdef __CUDACC__
  [[nodiscard]] __device__ index_t items() const {
    index_t count = 1;
    for (int d = 0; d < N; ++d) count *= length(d);
    return count;
  }

  __device__ void on_gpu() const {
    index_t bits = items();
    for (int d = 0; d < N; ++d) bits |= ranges[d].first | ranges[d].last;
    // Where the compiler knows that indices have 31 bits, a small stencil takes a fifth less time.
    bits >> 31 == 0 ? share_out(static_cast<unsigned>(items())) : share_out(items());
  }

  // Blocks that come in many waves each take one run of indices. If they strode, a row would leave the cache
  // before the wave that works on the next one needs it.
  template <class Index>
  __device__ void share_out(Index count) const {
    constexpr unsigned more_than_a_wave = 4096;
    Index start = blockIdx.x * block_threads;
    unsigned stride = gridDim.x * block_threads;
    if (N > 1 && gridDim.x > more_than_a_wave) {
      const Index passes = (count - 1) / stride + 1;
      start *= passes;
      stride = block_threads;
      count = start + passes * stride < count ? start + passes * stride : count;
    }
    stride_over(count, start + threadIdx.x, stride, as_stored{});
  }

  /// `adapt` gets each stored argument, and gives another of its type.
  template <class Index, class Adapt>
  __device__ void stride_over([[maybe_unused]] Index count, std::type_identity_t<Index> start, unsigned stride,
                              [[maybe_unused]] const Adapt& adapt) const {
    const auto first = static_cast<Index>(ranges[N - 1].first);
    if constexpr (N == 1) {
      // A thread steps past the end. Indices of 31 bits have room for that, and so has any count; other indices may
      // not.
      const Index base = std::is_unsigned_v<Index> ? 0 : first;
#pragma unroll 1
      for (Index i = first - base + start; i < static_cast<Index>(ranges[0].last) - base; i += stride) {
        visit(0, narrow(base + i), adapt(static_cast<const slot<I, T>&>(arguments).value)...);
      }
    } else {
      const auto width = static_cast<Index>(length(N - 1));
#pragma unroll 1
      for (Index item = start; item < count; item += stride) {
        const Index row = item / width;
        visit(row, narrow(first + (item - row * width)), adapt(static_cast<const slot<I, T>&>(arguments).value)...);
      }
    }
  }
#endif
};

/// A function may take its indices as a narrower integer, as long as they fit.
template <class Parameters, std::size_t D>
void check_index([[maybe_unused]] const site& at, [[maybe_unused]] const range& indices) {
  if constexpr (requires { requires(D < Parameters::size); }) {
    using type = std::remove_cvref_t<typename Parameters::template at<D>>;
    if constexpr (integer<type> && sizeof(type) < sizeof(index_t)) {
      if (indices.first >= indices.last) return;
      for (const index_t end : {indices.first, indices.last - 1}) {
        if (static_cast<index_t>(static_cast<type>(end)) != end) {
          reject(at, "the index {} does not fit its {}-bit parameter", {end, 8 * size_of<type>});
        }
      }
    }
  }
}

template <int N, std::size_t... D, class F, class... A>
void submit_for_each(const domain<N>& indices, std::index_sequence<D...> /*each*/, F&& f, A&&... given) {
  static_assert(std::is_class_v<std::decay_t<F>>,
                "sluice: for_each takes a lambda or functor; a function's address is of no use on a GPU");
  using list = argument_list<callee::device_function, parameters_of<F>, N, A...>;
  explain<list::fit>();
  if constexpr (list::fit == misfit::none) {
    const site at{"for_each", indices.where};
    const index_t items = checked_items(at, indices.ranges, N);
    (check_index<parameters_of<F>, D>(at, indices.ranges[D]), ...);
    list arguments(at, task_kind::portable_kernel, std::forward<A>(given)...);
    if (arguments.task().is_recorded()) note_value(indices.ranges);
    using body = each_index<N, std::decay_t<F>, decltype(arguments.bind())>;
    if constexpr (body::is_callable) {
      arguments.task().set_arguments(
          [&] { return body{std::forward<F>(f), arguments.bind(), {indices.ranges[D]...}}; });
      arguments.task().submit_items(kernel<body>::code(), items);
    } else {
      explain<body::is_callable ? misfit::none : misfit::call>();
    }
  }
}

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace detail

inline namespace SLUICE_DETAIL_COMPILER {

/// Calls `f(i, args...)` for each index of `n` or of a `range`, in parallel and in no order. Returns at once.
///
/// `f` is a `SLUICE_FN` lambda or functor that is callable when const. The types of its parameters are its accesses, as
/// `<sluice/access.hpp>` lists them; what it captures is not tracked. It may not wait. It may take its indices as a
/// narrower integer, and the call throws if they do not fit.
///
/// Compiled by nvcc, it runs on either device. Compiled by g++ or clang++, it runs on the CPU, and the call throws on a
/// GPU runtime. Small tasks of one function that are ready together share a launch.
template <detail::function_like F, class... A>
void for_each(const detail::domain<1>& indices, F&& f, A&&... args) {
  detail::submit_for_each(indices, std::make_index_sequence<1>{}, std::forward<F>(f), std::forward<A>(args)...);
}

/// Calls `f(i, j, args...)` for each index of `{rows, cols}`. Each of those is a number or a `range`.
template <detail::function_like F, class... A>
void for_each(const detail::domain<2>& indices, F&& f, A&&... args) {
  detail::submit_for_each(indices, std::make_index_sequence<2>{}, std::forward<F>(f), std::forward<A>(args)...);
}

/// Calls `f(i, j, k, args...)` for each index of `{planes, rows, cols}`.
template <detail::function_like F, class... A>
void for_each(const detail::domain<3>& indices, F&& f, A&&... args) {
  detail::submit_for_each(indices, std::make_index_sequence<3>{}, std::forward<F>(f), std::forward<A>(args)...);
}

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice

SLUICE_DETAIL_DEVICE_CALLS_END
