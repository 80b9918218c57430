// Parallel loops over indices, for either back end.
#pragma once

#include <sluice/detail/each_cell.hpp>

SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice {

namespace detail {
inline namespace SLUICE_DETAIL_COMPILER {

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
  list::check();
  if constexpr (list::fits) {
    const site at{"for_each", indices.where};
    const index_t items = checked_items(at, indices.ranges, N);
    (check_index<parameters_of<F>, D>(at, indices.ranges[D]), ...);
    list arguments(at, task_kind::portable_kernel, std::forward<A>(given)...);
    if (arguments.task().is_recorded()) note_value(indices.ranges);
    using body = each_index<N, std::decay_t<F>, decltype(arguments.bind())>;
    if constexpr (body::is_callable) {
      submit_indices<body>(arguments.task(), items,
                           [&] { return body{std::forward<F>(f), arguments.bind(), {indices.ranges[D]...}}; });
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
