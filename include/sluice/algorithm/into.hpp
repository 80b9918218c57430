// Names the scalar that a reduction over indices writes.
#pragma once

#include <sluice/detail/arguments.hpp>
#include <sluice/scalar.hpp>

namespace sluice {

namespace detail {

template <class T>
struct into_scalar {
  scalar<T> target;
};

template <class T>
struct silent_traits<into_scalar<T>> {
  static constexpr int uses = 0;
  static void collect(const into_scalar<T>& /*result*/, use_collector& /*pass*/) {}
};

template <class A>
concept into_argument = silent<A> && requires(const A& argument) { argument.target; };

}  // namespace detail

/// As the last argument of a `transform_reduce` over indices, or of a `reduce_stage`: where the result goes.
template <class T>
[[nodiscard]] detail::into_scalar<T> into(const scalar<T>& target) {
  return {target};
}

}  // namespace sluice
