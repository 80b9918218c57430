// The least and greatest element, by `<`. As in NumPy, NaN wins, and so does the first of equals.
// With no elements the value is the type's opposite limit (an infinity, if it has one), at index -1.
#pragma once

#include <sluice/algorithm/reduce.hpp>

namespace sluice {

namespace detail {

/// Has no initial value that could win against an item.
template <class T, class Op>
struct or_else {
  using state = T;
  Op op;
  T if_empty;

  [[nodiscard]] SLUICE_FN T finish(const partial<T>& total) const { return total.has ? total.value : if_empty; }
};

template <class T, class Op>
constexpr T worst_for() {
  using limits = std::numeric_limits<T>;
  if constexpr (!limits::is_specialized) {
    return T{};
  } else if constexpr (limits::has_infinity) {
    return std::same_as<Op, minimum> ? limits::infinity() : -limits::infinity();
  } else {
    return std::same_as<Op, minimum> ? limits::max() : limits::lowest();
  }
}

template <class T>
struct with_index {
  SLUICE_FN located<T> operator()(index_t i, const T* items) const { return {items[i], i}; }
};

inline namespace SLUICE_DETAIL_COMPILER {

template <class Op, class X, class T = item_of<X>>
scalar<T> best_value(const site& at, X&& x, const result<scalar<T>>& out) {
  return reduce_items(at, std::forward<X>(x), or_else<T, Op>{Op{}, worst_for<T, Op>()}, at_index<unchanged, T>{}, out);
}

template <class Op, class X, class T = item_of<X>>
scalar<located<T>> best_place(const site& at, X&& x, const result<scalar<located<T>>>& out) {
  const located<T> nowhere{worst_for<T, Op>(), -1};
  return reduce_items(at, std::forward<X>(x), or_else<located<T>, Op>{Op{}, nowhere}, with_index<T>{}, out);
}

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace detail

inline namespace SLUICE_DETAIL_COMPILER {

template <detail::sequence X, class T = detail::item_of<X>>
scalar<T> min(X&& x, detail::result_for<scalar<T>> out = {}, detail::origin where = detail::origin::here()) {
  return detail::best_value<minimum>(detail::site("min", where), std::forward<X>(x), out);
}

template <detail::sequence X, class T = detail::item_of<X>>
scalar<T> max(X&& x, detail::result_for<scalar<T>> out = {}, detail::origin where = detail::origin::here()) {
  return detail::best_value<maximum>(detail::site("max", where), std::forward<X>(x), out);
}

/// The value and its index, counted through all rows.
template <detail::sequence X, class T = located<detail::item_of<X>>>
scalar<T> argmin(X&& x, detail::result_for<scalar<T>> out = {}, detail::origin where = detail::origin::here()) {
  return detail::best_place<minimum>(detail::site("argmin", where), std::forward<X>(x), out);
}

template <detail::sequence X, class T = located<detail::item_of<X>>>
scalar<T> argmax(X&& x, detail::result_for<scalar<T>> out = {}, detail::origin where = detail::origin::here()) {
  return detail::best_place<maximum>(detail::site("argmax", where), std::forward<X>(x), out);
}

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice
