// The least and greatest element, by `<`.
//
// As in NumPy, NaN wins, and so does the first of equals, except that `min` and `max` take -0 as less than +0. With no
// elements the value is the type's opposite limit, at index -1: an infinity if it has one, and `T{}` if it has no
// limits. The rules of `<sluice/algorithm.hpp>` apply.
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

/// The same, for items that carry their index only so that the first of equals wins.
template <class T, class Op>
struct first_or_else {
  using state = located<T>;
  Op op;
  T if_empty;

  [[nodiscard]] SLUICE_FN T finish(const partial<state>& total) const {
    return total.has ? total.value.value : if_empty;
  }
};

template <class T, class Op>
constexpr T worst_for() {
  return limit_of<T>(std::same_as<Op, minimum>);
}

template <class T, class Input>
struct with_index {
  SLUICE_FN located<T> operator()(index_t i, Input items) const { return {items[i], i}; }
};

inline namespace SLUICE_DETAIL_COMPILER {

template <class Op, class X, class T = item_of<X>>
scalar<T> best_value(const site& at, X&& x, const result<scalar<T>>& out) {
  // Equal numbers are alike, and `located` elements, which have no `<`, settle their ties themselves.
  if constexpr (number<T> || !has_less<T>) {
    return reduce_items(at, std::forward<X>(x), or_else<T, Op>{Op{}, worst_for<T, Op>()},
                        at_index<unchanged, input_of<X>>{}, out);
  } else {
    return reduce_items(at, std::forward<X>(x), first_or_else<T, Op>{Op{}, worst_for<T, Op>()},
                        with_index<T, input_of<X>>{}, out);
  }
}

template <class Op, class X, class T = item_of<X>>
scalar<located<T>> best_place(const site& at, X&& x, const result<scalar<located<T>>>& out) {
  const located<T> nowhere{worst_for<T, Op>(), -1};
  return reduce_items(at, std::forward<X>(x), or_else<located<T>, Op>{Op{}, nowhere}, with_index<T, input_of<X>>{},
                      out);
}

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace detail

inline namespace SLUICE_DETAIL_COMPILER {

/// The least element.
template <detail::traversable X, class T = detail::item_of<X>>
scalar<T> min(X&& x, detail::result_for<scalar<T>> out = {}, detail::origin where = detail::origin::here()) {
  return detail::best_value<minimum>(detail::site("min", where), std::forward<X>(x), out);
}

/// The greatest element.
template <detail::traversable X, class T = detail::item_of<X>>
scalar<T> max(X&& x, detail::result_for<scalar<T>> out = {}, detail::origin where = detail::origin::here()) {
  return detail::best_value<maximum>(detail::site("max", where), std::forward<X>(x), out);
}

/// The least element and its index, counted through all rows, as a `located`.
template <detail::traversable X, class T = located<detail::item_of<X>>>
scalar<T> argmin(X&& x, detail::result_for<scalar<T>> out = {}, detail::origin where = detail::origin::here()) {
  return detail::best_place<minimum>(detail::site("argmin", where), std::forward<X>(x), out);
}

/// The greatest element and its index, as a `located`.
template <detail::traversable X, class T = located<detail::item_of<X>>>
scalar<T> argmax(X&& x, detail::result_for<scalar<T>> out = {}, detail::origin where = detail::origin::here()) {
  return detail::best_place<maximum>(detail::site("argmax", where), std::forward<X>(x), out);
}

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice
