// Reads parameter types from functions, lambdas and functors.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>

namespace sluice::detail {

template <class... P>
struct parameters {
  static constexpr std::size_t size = sizeof...(P);
  template <std::size_t I>
  using at = std::tuple_element_t<I, std::tuple<P...>>;
};

/// The parameters of a generic or overloaded function object, which cannot be read.
struct open_parameters {};

template <class R, class... P>
parameters<P...> parameters_in(R (*)(P...));
template <class R, class C, class... P>
parameters<P...> parameters_in(R (C::*)(P...));
template <class R, class C, class... P>
parameters<P...> parameters_in(R (C::*)(P...) const);
template <class R, class C, class... P>
parameters<P...> parameters_in(R (C::*)(P...) const&);

template <class F>
struct signature : std::type_identity<open_parameters> {};

template <class F>
  requires requires { detail::parameters_in(&F::operator()); }
struct signature<F> : std::type_identity<decltype(detail::parameters_in(&F::operator()))> {};

template <class F>
  requires std::is_function_v<F>
struct signature<F*> : std::type_identity<decltype(detail::parameters_in(std::declval<F*>()))> {};

template <class F>
using parameters_of = typename signature<std::decay_t<F>>::type;

/// Anything that might be called: which arguments fit is checked later, for a clearer message.
template <class F>
concept function_like = std::is_class_v<std::decay_t<F>> || std::is_function_v<std::remove_pointer_t<std::decay_t<F>>>;

}  // namespace sluice::detail
