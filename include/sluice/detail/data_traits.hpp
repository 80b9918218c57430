// Tells Sluice's data from other values.
#pragma once

#include <sluice/borrow.hpp>
#include <sluice/buffer.hpp>
#include <sluice/scalar.hpp>
#include <sluice/token.hpp>

namespace sluice::detail {

// Overloads rather than specialisations, so that a class derived from a handle is data too.
template <class T, int N>
buffer<T, N> handle_type(const buffer<T, N>*);
template <class T, int N>
block_handle<T, N> handle_type(const block_handle<T, N>*);
template <class T>
scalar<T> handle_type(const scalar<T>*);
token handle_type(const token*);

// Where an alias stands for a `decltype`, nvcc 12.4 may hand the host compiler another such alias in its place.
template <class A>
struct handle_traits {};
template <class A>
  requires requires(A* argument) { detail::handle_type(argument); }
struct handle_traits<A> {
  using type = decltype(detail::handle_type(static_cast<A*>(nullptr)));
};

/// The shared handle that `A` is: a borrow's is a buffer.
template <class A>
using handle_of = typename handle_traits<std::remove_cvref_t<A>>::type;

template <class A>
concept data = requires { typename handle_of<A>; };

/// A buffer or a block.
template <class A>
concept array_data = data<A> && requires { handle_of<A>::rank; };

template <class A>
concept buffer_data =
    array_data<A> && std::same_as<handle_of<A>, buffer<typename handle_of<A>::element_type, handle_of<A>::rank>>;

template <class A>
concept block_data = array_data<A> && !buffer_data<A>;

template <class A>
concept token_data = data<A> && std::same_as<handle_of<A>, token>;

template <class A>
concept scalar_data = data<A> && !array_data<A> && !token_data<A>;

/// A buffer, a block or a scalar.
template <class A>
concept typed_data = data<A> && !token_data<A>;

template <class A>
concept read_only_data = typed_data<A> && std::is_const_v<typename handle_of<A>::element_type>;

template <typed_data A>
using value_of = typename handle_of<A>::value_type;

template <data A>
region region_of(const A& handle) {
  return peer::region_of<handle_of<A>>(handle);
}

// `A` is deduced from a forwarding reference, so it is no reference for a temporary.
template <class A>
inline constexpr bool is_temporary_borrow = false;
template <class T>
inline constexpr bool is_temporary_borrow<borrowed<T>> = true;

template <class... A>
constexpr void refuse_temporary_borrows() {
  static_assert(!(is_temporary_borrow<std::remove_const_t<A>> || ...),
                "sluice: a temporary borrow is no task argument; name it: auto x = borrow(...)");
}

}  // namespace sluice::detail
