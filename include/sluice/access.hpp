// How a task's arguments bind, and those that say more than a parameter's type can.
//
// | Argument | Parameters that read | Parameters that read and write |
// | --- | --- | --- |
// | Buffer, borrow or block | `view<const T, N>`, `const T*`, `const void*` | `view<T, N>`, `T*`, `void*` |
// | The same | `cuda::std::mdspan` of `const T` | `cuda::std::mdspan` of `T` |
// | Buffer or borrow, in `on_host` only | `std::span<const T>` | `std::span<T>` |
// | Scalar | `const T*`, `const void*` | `T*`, `void*` |
// | The same, except in `launch` | `const T&`, `T` | `T&` |
//
// An mdspan has the data's rank. The call throws unless its static extents, index type and layout fit the data, so a
// block needs `layout_stride`. `iterate` keeps only views and pointers on the chip.
//
// Any other argument is copied at submission, and cannot bind to `T&`. For `for_each` and `launch` it must be trivially
// destructible, and under nvcc a function with its captures and such arguments may take about 32,700 bytes. An argument
// that does not fit is a compile error, which gives its position and what would fit; an integer too large for its
// narrower parameter throws.
//
// The parameters of a generic or overloaded function cannot be read. It is given a view of each block and buffer (for a
// buffer, a span in `on_host`) and a reference to each scalar. These count as writes, unless the data is read-only or
// inside `reads`.
#pragma once

#include <sluice/detail/data_traits.hpp>
#include <tuple>

namespace sluice {

namespace detail {

enum class intent : std::uint8_t { inferred, reads, discards };

template <data Handle, intent Intent>
struct with_intent {
  Handle handle;
};

/// Data with or without a declared intent.
template <class A>
struct operand_traits {};

template <data A>
struct operand_traits<A> {
  using handle = handle_of<A>;
  static constexpr intent declared = intent::inferred;
  static const handle& of(const A& argument) { return argument; }
};

template <class Handle, intent Intent>
struct operand_traits<with_intent<Handle, Intent>> {
  using handle = Handle;
  static constexpr intent declared = Intent;
  static const handle& of(const with_intent<Handle, Intent>& argument) { return argument.handle; }
};

template <class A>
using operand_of = operand_traits<std::remove_cvref_t<A>>;

template <class A>
concept operand = requires { typename operand_of<A>::handle; };

/// What a wrapper keeps of an argument: a handle for data, and otherwise a copy.
template <class A>
struct kept_type : std::decay<A> {};
template <data A>
struct kept_type<A> : std::type_identity<handle_of<A>> {};
template <class A>
using kept = typename kept_type<A>::type;

template <class Operand>
struct unpassed {
  Operand inner;
};

template <class Params, class... Members>
struct packed {
  std::tuple<Members...> members;
};

}  // namespace detail

/// The task overwrites all of `x` and does not need what it held: nothing is uploaded for it, and
/// spoiled data is sound again. Elements that the task leaves alone are undefined afterwards.
template <detail::data A>
[[nodiscard]] detail::with_intent<detail::handle_of<A>, detail::intent::discards> discard(A&& x) {
  detail::refuse_temporary_borrows<A>();
  static_assert(!detail::read_only_data<A>, "sluice: read-only data cannot be discarded");
  return {x};
}

/// The task only reads `x`, although the parameter lacks `const`.
template <detail::data A>
[[nodiscard]] detail::with_intent<detail::handle_of<A>, detail::intent::reads> reads(A&& x) {
  detail::refuse_temporary_borrows<A>();
  return {x};
}

/// An access that is not passed to the function: a read and a write, or what a `reads` or `discard` inside it says. It
/// declares tokens, and data that a kernel reaches through a table of pointers.
template <detail::operand A>
[[nodiscard]] detail::unpassed<detail::kept<A>> also(A&& x) {
  detail::refuse_temporary_borrows<A>();
  return {x};
}

/// The aggregate `Params{members...}`, with data bound to its pointers and views. As with parameters, a member that
/// points to `const` is a read. An array member takes one argument for each element.
template <class Params, class... Members>
  requires std::is_aggregate_v<Params>
[[nodiscard]] detail::packed<Params, detail::kept<Members>...> pack(Members&&... members) {
  detail::refuse_temporary_borrows<Members...>();
  return {{members...}};
}

}  // namespace sluice
