// Reductions to one value.
//
// Each returns at once, with the result in a new scalar or in the one passed last. Operators must be associative and
// commutative. They see only real elements and `init`, never padding, so `init` need not be an identity. No elements
// give `init`. The bits are the same at every run. The rules of `<sluice/algorithm.hpp>` apply.
#pragma once

#include <sluice/algorithm/into.hpp>
#include <sluice/detail/algorithm/reduction.hpp>
#include <sluice/for_each.hpp>
#include <sluice/operators.hpp>

SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice {

namespace detail {

/// Small integers add up in 64 bits, as in NumPy.
template <class T>
using sum_of = std::conditional_t<std::is_integral_v<T> && sizeof(T) < sizeof(int), std::int64_t, T>;

template <class Predicate>
struct one_if {
  Predicate holds;

  template <class T>
  SLUICE_FN index_t operator()(const T& item) const {
    return holds(item) ? 1 : 0;
  }
};

inline namespace SLUICE_DETAIL_COMPILER {

/// Reduces `f(i, items of x, items of others...)`.
template <traversable X, reduction_rule Rule, class F, class... Others>
scalar<result_of<Rule>> reduce_items(const site& at, X&& x, const Rule& rule, const F& f,
                                     const result<scalar<result_of<Rule>>>& out, Others&&... others) {
  refuse_temporary_borrows<X, Others...>();
  (check_same_size(at, items_of(x).size(), others.size()), ...);
  const auto target = out.given() ? *out.given() : out.take(at, core_among(items_of(x)));
  check_types<item_of<X>, item_of<Others>..., result_of<Rule>>(at, core_of(region_of(target)));
  reduce_runs<index_t>(at, 1, length_of(x), rule, region_of(target), starting_at{0}, f, items_of(x), others...);
  return target;
}

/// Reduces `f(Index..., args...)`, into the scalar that an `into` among the arguments names, or a new one.
template <class... Index, class T, class Op, class Adapt, class F, class... A>
scalar<T> reduce_calls(const site& at, core* owner, const length& width, const from_initial<T, Op>& rule,
                       const Adapt& adapt, F&& f, A&&... args) {
  result<scalar<T>> out;
  [[maybe_unused]] const auto note = [&]<class Argument>([[maybe_unused]] const Argument& argument) {
    if constexpr (into_argument<Argument>) out = argument.target;
  };
  (note(args), ...);
  if (owner == nullptr && !out.given())
    owner = width.count.memory != nullptr ? &core_of(width.count) : &core_among(args...);
  const scalar<T> target = out.given() ? *out.given() : out.take(at, *owner);
  check_types<T>(at, core_of(region_of(target)));
  reduce_runs<Index...>(at, 1, width, rule, region_of(target), adapt, std::forward<F>(f), std::forward<A>(args)...);
  return target;
}

template <class T, class Op, class F, class... A>
scalar<T> reduce_indices(core* owner, const index_span& indices, T init, Op op, F&& f, A&&... args) {
  const site at("transform_reduce", indices.where);
  const length width = indices.checked(at);
  if (width.count.memory == nullptr) check_index<parameters_of<F>, 0>(at, indices.indices);
  return reduce_calls<index_t>(at, owner, width, from_initial<T, Op>{std::move(op), init},
                               starting_at{indices.indices.first}, std::forward<F>(f), std::forward<A>(args)...);
}

/// It names its parameter, or nvcc would find no pack to expand.
template <std::size_t Dimension>
using index_in = decltype(index_t{Dimension});

template <int N, std::size_t... D, class T, class Op, class F, class... A>
scalar<T> reduce_box(core* owner, const domain<N>& indices, std::index_sequence<D...> /*each*/, T init, Op op, F&& f,
                     A&&... args) {
  const site at("transform_reduce", indices.where);
  const index_t items = checked_items(at, indices.ranges, N);
  (check_index<parameters_of<F>, D>(at, indices.ranges[D]), ...);
  note_value(indices.ranges);
  return reduce_calls<index_in<D>...>(at, owner, {.bound = items, .count = {}},
                                      from_initial<T, Op>{std::move(op), init}, box_order<N>(indices.ranges, items),
                                      std::forward<F>(f), std::forward<A>(args)...);
}

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace detail

inline namespace SLUICE_DETAIL_COMPILER {

/// `init` and the elements, each converted to `T`, combined by `op`.
template <detail::traversable X, detail::accumulator T, detail::function_like Op>
scalar<T> reduce(X&& x, T init, Op op, detail::result_for<scalar<T>> out = {},
                 detail::origin where = detail::origin::here()) {
  return detail::reduce_items(detail::site("reduce", where), std::forward<X>(x), detail::from_initial<T, Op>{op, init},
                              detail::at_index<detail::unchanged, detail::input_of<X>>{}, out);
}

/// The sum in the type of the elements, or 0 of none. Integers smaller than `int` add up as `std::int64_t`.
template <detail::traversable X, class T = detail::sum_of<detail::item_of<X>>>
scalar<T> sum(X&& x, detail::result_for<scalar<T>> out = {}, detail::origin where = detail::origin::here()) {
  return detail::reduce_items(detail::site("sum", where), std::forward<X>(x),
                              detail::from_initial<T, plus>{plus{}, T{}},
                              detail::at_index<detail::unchanged, detail::input_of<X>>{}, out);
}

/// For how many elements `holds` is true.
template <detail::traversable X, detail::function_like Predicate>
scalar<index_t> count_if(X&& x, Predicate holds, detail::result_for<scalar<index_t>> out = {},
                         detail::origin where = detail::origin::here()) {
  using counter = detail::one_if<Predicate>;
  return detail::reduce_items(detail::site("count_if", where), std::forward<X>(x),
                              detail::from_initial<index_t, plus>{plus{}, 0},
                              detail::at_index<counter, detail::input_of<X>>{counter{holds}}, out);
}

/// Reduces `f(element)`.
template <detail::traversable X, detail::accumulator T, detail::function_like Op, detail::function_like F>
  requires(!detail::data<F>)
scalar<T> transform_reduce(X&& x, T init, Op op, F f, detail::result_for<scalar<T>> out = {},
                           detail::origin where = detail::origin::here()) {
  return detail::reduce_items(detail::site("transform_reduce", where), std::forward<X>(x),
                              detail::from_initial<T, Op>{op, init}, detail::at_index<F, detail::input_of<X>>{f}, out);
}

/// Reduces `f(element of x, element of y)`.
template <detail::traversable X, detail::array_data Y, detail::accumulator T, detail::function_like Op,
          detail::function_like F>
scalar<T> transform_reduce(X&& x, Y&& y, T init, Op op, F f, detail::result_for<scalar<T>> out = {},
                           detail::origin where = detail::origin::here()) {
  return detail::reduce_items(
      detail::site("transform_reduce", where), std::forward<X>(x), detail::from_initial<T, Op>{op, init},
      detail::at_index<F, detail::input_of<X>, detail::input_of<Y>>{f}, out, std::forward<Y>(y));
}

/// Reduces `f(i, args...)` over `n`, a `range`, or a `scalar<index_t>` that holds the count.
///
/// Arguments bind as in `for_each`; the last may be `into(s)`. `f` runs once for each index, and may write.
template <detail::accumulator T, detail::function_like Op, detail::function_like F, class... A>
scalar<T> transform_reduce(const detail::index_span& indices, T init, Op op, F&& f, A&&... args) {
  return detail::reduce_indices(nullptr, indices, init, op, std::forward<F>(f), std::forward<A>(args)...);
}

/// The same, for when no data says which runtime is meant.
template <std::same_as<runtime> Runtime, detail::accumulator T, detail::function_like Op, detail::function_like F,
          class... A>
scalar<T> transform_reduce(const Runtime& rt, const detail::index_span& indices, T init, Op op, F&& f, A&&... args) {
  return detail::reduce_indices(&detail::peer::core_of(rt), indices, init, op, std::forward<F>(f),
                                std::forward<A>(args)...);
}

/// Reduces `f(i, j, args...)` over `{rows, cols}`, as the form with one index does.
template <detail::accumulator T, detail::function_like Op, detail::function_like F, class... A>
scalar<T> transform_reduce(const detail::domain<2>& indices, T init, Op op, F&& f, A&&... args) {
  return detail::reduce_box(nullptr, indices, std::make_index_sequence<2>{}, init, op, std::forward<F>(f),
                            std::forward<A>(args)...);
}

/// The same, for when no data says which runtime is meant.
template <std::same_as<runtime> Runtime, detail::accumulator T, detail::function_like Op, detail::function_like F,
          class... A>
scalar<T> transform_reduce(const Runtime& rt, const detail::domain<2>& indices, T init, Op op, F&& f, A&&... args) {
  return detail::reduce_box(&detail::peer::core_of(rt), indices, std::make_index_sequence<2>{}, init, op,
                            std::forward<F>(f), std::forward<A>(args)...);
}

/// Reduces `f(i, j, k, args...)` over `{planes, rows, cols}`, as the form with one index does.
template <detail::accumulator T, detail::function_like Op, detail::function_like F, class... A>
scalar<T> transform_reduce(const detail::domain<3>& indices, T init, Op op, F&& f, A&&... args) {
  return detail::reduce_box(nullptr, indices, std::make_index_sequence<3>{}, init, op, std::forward<F>(f),
                            std::forward<A>(args)...);
}

/// The same, for when no data says which runtime is meant.
template <std::same_as<runtime> Runtime, detail::accumulator T, detail::function_like Op, detail::function_like F,
          class... A>
scalar<T> transform_reduce(const Runtime& rt, const detail::domain<3>& indices, T init, Op op, F&& f, A&&... args) {
  return detail::reduce_box(&detail::peer::core_of(rt), indices, std::make_index_sequence<3>{}, init, op,
                            std::forward<F>(f), std::forward<A>(args)...);
}

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice

SLUICE_DETAIL_DEVICE_CALLS_END
