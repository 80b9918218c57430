// Task arguments that say more than a parameter's type can.
#pragma once

#include <sluice/detail/data_traits.hpp>
#include <tuple>

namespace sluice {

namespace detail {

enum class intent : std::uint8_t { inferred, reads, discards };

template <data Handle, intent Intent>
struct marked {
  Handle handle;
};

/// Data with or without a mark.
template <class A>
struct operand_traits {};

template <data A>
struct operand_traits<A> {
  using handle = handle_of<A>;
  static constexpr intent mark = intent::inferred;
  static const handle& of(const A& argument) { return argument; }
};

template <class Handle, intent Intent>
struct operand_traits<marked<Handle, Intent>> {
  using handle = Handle;
  static constexpr intent mark = Intent;
  static const handle& of(const marked<Handle, Intent>& argument) { return argument.handle; }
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
[[nodiscard]] detail::marked<detail::handle_of<A>, detail::intent::discards> discard(A&& x) {
  detail::refuse_temporary_borrows<A>();
  static_assert(!detail::read_only_data<A>, "sluice: read-only data cannot be discarded");
  return {x};
}

/// The task only reads `x`, although the parameter lacks `const`.
template <detail::data A>
[[nodiscard]] detail::marked<detail::handle_of<A>, detail::intent::reads> reads(A&& x) {
  detail::refuse_temporary_borrows<A>();
  return {x};
}

/// The task reads and writes `x`, or does what its mark says, but the function is not passed it.
template <detail::operand A>
[[nodiscard]] detail::unpassed<detail::kept<A>> also(A&& x) {
  detail::refuse_temporary_borrows<A>();
  return {x};
}

/// The aggregate `Params{members...}`, with data bound to its pointers and views. As with
/// parameters, a member that points to `const` is a read.
template <class Params, class... Members>
  requires std::is_aggregate_v<Params>
[[nodiscard]] detail::packed<Params, detail::kept<Members>...> pack(Members&&... members) {
  detail::refuse_temporary_borrows<Members...>();
  return {{members...}};
}

}  // namespace sluice
