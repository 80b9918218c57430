// Binds one argument to one parameter: whether they fit, what access that is, and what is stored.
#pragma once

#include <sluice/access.hpp>
#include <sluice/detail/draft.hpp>
#include <sluice/detail/mdspan.hpp>
#include <sluice/detail/misfit.hpp>
#include <span>

namespace sluice::detail {

/// Who receives the arguments.
enum class callee : std::uint8_t { device_function, cuda_kernel, stream_function, host_function };

/// A scalar on its way to a reference or value parameter.
template <class T>
struct by_reference {
  T* target;
};

enum class form : std::uint8_t { value, reference, pointer, view, flat_view, span, mdspan };

/// How a parameter reaches elements, and as what type.
template <class P>
struct reach {
  using element = void;
  static constexpr form how = form::value;
  static constexpr int rank = 0;
};
template <class U>
struct reach<U*> : reach<void> {
  using element = U;
  static constexpr form how = form::pointer;
};
template <class U>
struct reach<std::span<U>> : reach<void> {
  using element = U;
  static constexpr form how = form::span;
};
template <class U, int N>
struct reach<view<U, N>> {
  using element = U;
  static constexpr form how = form::view;
  static constexpr int rank = N;
};
template <mdspan_like M>
struct reach<M> {
  using element = typename M::element_type;
  static constexpr form how = form::mdspan;
  static constexpr int rank = static_cast<int>(M::rank());
};
template <class U>
struct whole_value : reach<void> {
  using element = U;
  static constexpr form how = form::reference;
};

template <class P>
concept mutable_reference = std::is_lvalue_reference_v<P> && !std::is_const_v<std::remove_reference_t<P>>;

template <class P, class A>
struct reach_for : reach<std::remove_cvref_t<P>> {};
template <class P, scalar_data A>
  requires std::same_as<std::remove_cvref_t<P>, value_of<A>>
struct reach_for<P, A> : whole_value<std::conditional_t<mutable_reference<P>, value_of<A>, const value_of<A>>> {};

/// The first pass over the arguments, which lists their uses.
struct use_collector {
  use* next;
  bool is_passed = true;
  void* operator()(const region& data, access_mode mode) {
    *next++ = {.data = data, .mode = mode, .is_passed = is_passed, .address = nullptr};
    return nullptr;
  }
};

/// The second pass, which hands out the addresses that the draft found.
struct use_resolver {
  const use* next;
  core* owner = nullptr;
  void* operator()(const region& /*data*/, access_mode /*mode*/) { return next++->address; }
};

constexpr access_mode mode_of(intent declared, bool is_const) {
  if (declared == intent::discards) return access_mode::overwrite;
  return declared == intent::reads || is_const ? access_mode::read : access_mode::update;
}

/// A plain value: copied when the task is submitted.
template <callee To, class P, class A>
struct binding {
  using value = std::decay_t<A>;
  using target = std::remove_cvref_t<P>;
  static constexpr bool to_device = To == callee::device_function || To == callee::cuda_kernel;
  static constexpr bool is_number = std::is_arithmetic_v<value> && std::is_arithmetic_v<target>;
  // A host function gets the argument itself, so that a string outlives a string_view of it.
  using stored = std::conditional_t<to_device || is_number, target, value>;
  static constexpr int uses = 0;

  static constexpr misfit fit() {
    if (mutable_reference<P> || (To == callee::cuda_kernel && std::is_reference_v<P>)) {
      return misfit::value_to_reference;
    }
    if (integer<value> && std::is_pointer_v<target>) return misfit::integer_to_pointer;
    if (!std::is_constructible_v<value, A> || !std::is_convertible_v<value, P>) return misfit::value_type;
    if (to_device && !(std::is_trivially_destructible_v<value> && std::is_trivially_destructible_v<target>)) {
      return misfit::value_owns_memory;
    }
    return misfit::none;
  }

  template <class Pass>
  static stored bind(A&& argument, Pass& /*pass*/, const site& at) {
    if constexpr (integer<value> && integer<target> && sizeof(target) < sizeof(value)) {
      if (static_cast<value>(static_cast<target>(argument)) != argument) {
        reject(at, "the argument {} does not fit its {}-bit parameter",
               {static_cast<index_t>(argument), 8 * size_of<target>});
      }
    }
    return static_cast<stored>(std::forward<A>(argument));
  }
};

/// What a parameter is given for `x`, whose first element the task will find at `first`.
template <class Stored, class Item, typed_data Handle>
Stored placed_as(Item* first, [[maybe_unused]] const Handle& x, [[maybe_unused]] const site& at) {
  if constexpr (reach<Stored>::how == form::span) {
    return first == nullptr ? Stored() : Stored(first, static_cast<std::size_t>(x.size()));
  } else if constexpr (reach<Stored>::how == form::flat_view) {
    return Stored(first, x);
  } else if constexpr (reach<Stored>::how == form::mdspan) {
    return mdspan_over<Stored>(first, x, at);
  } else if constexpr (reach<Stored>::how == form::view) {
    const Stored made = view_access::shaped_as<Item, reach<Stored>::rank>(first, x);
#ifdef SLUICE_CHECKED
    return view_access::blaming(made, {.sink = bounds_sink(region_of(x)), .at = at});
#else
    return made;
#endif
  } else {
    return Stored{first};
  }
}

/// A buffer, a block or a scalar.
template <callee To, class P, operand A>
struct binding<To, P, A> {
  using handle = typename operand_of<A>::handle;
  using to = reach_for<P, handle>;
  using item = typename to::element;
  using stored = std::conditional_t<to::how == form::reference, by_reference<item>, std::remove_cvref_t<P>>;
  static constexpr intent declared = operand_of<A>::declared;
  static constexpr int uses = 1;

  static constexpr misfit fit_of_form() {
    constexpr misfit other = array_data<handle> ? misfit::array_form : misfit::scalar_form;
    if (to::how == form::reference) return To != callee::cuda_kernel || std::is_reference_v<P> ? misfit::none : other;
    if (mutable_reference<P> || (To == callee::cuda_kernel && std::is_reference_v<P>)) return other;
    if constexpr (array_data<handle>) {
      if (to::rank != 0) return to::rank == handle::rank ? misfit::none : misfit::rank;
      if (to::how == form::span && To != callee::host_function) return misfit::span_on_device;
      if (to::how == form::span) return block_data<handle> ? misfit::block_to_span : misfit::none;
    }
    return to::how == form::pointer ? misfit::none : other;
  }

  static constexpr misfit fit() {
    if constexpr (typed_data<handle>) {
      if (fit_of_form() != misfit::none) return fit_of_form();
      const bool untyped = to::how == form::pointer && std::is_void_v<item>;
      if (!untyped && !std::same_as<std::remove_cv_t<item>, value_of<handle>>) return misfit::element_type;
      if (std::is_const_v<item>) return declared == intent::discards ? misfit::discards_const : misfit::none;
      return read_only_data<handle> && declared != intent::reads ? misfit::writes_read_only : misfit::none;
    } else {
      return misfit::members;  // Only there is a token passed
    }
  }

  template <class Pass>
  static stored bind(const std::remove_cvref_t<A>& argument, Pass& pass, const site& at) {
    const handle& x = operand_of<A>::of(argument);
    return placed_as<stored>(static_cast<item*>(pass(region_of(x), mode_of(declared, std::is_const_v<item>))), x, at);
  }
};

/// Becomes whichever member of a struct it initialises, and so learns that member's type.
template <class A, class Pass>
struct member_source {
  const A& argument;
  Pass& pass;
  const site& at;

  template <class Member>
    requires(!std::is_array_v<Member>) && (binding<callee::cuda_kernel, Member, const A&>::fit() == misfit::none)
  operator Member() const {
    return binding<callee::cuda_kernel, Member, const A&>::bind(argument, pass, at);
  }
};

template <class A>
struct pack_traits {};

template <class Params, class... Members>
struct pack_traits<packed<Params, Members...>> {
  using type = Params;
  static constexpr int uses = (0 + ... + binding<callee::cuda_kernel, void*, const Members&>::uses);
  static constexpr bool fits = requires(member_source<Members, use_resolver>... sources) { Params{sources...}; };

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"  // The elements of an array member are given one by one
  template <class Pass>
  static Params bind(const packed<Params, Members...>& argument, Pass& pass, const site& at) {
    return std::apply([&](const Members&... each) { return Params{member_source<Members, Pass>{each, pass, at}...}; },
                      argument.members);
  }
#pragma GCC diagnostic pop
};

template <class A>
concept pack_argument = requires { typename pack_traits<std::remove_cvref_t<A>>::type; };

/// A struct of data and values.
template <callee To, class P, pack_argument A>
struct binding<To, P, A> : pack_traits<std::remove_cvref_t<A>> {
  using stored = typename pack_traits<std::remove_cvref_t<A>>::type;

  static constexpr misfit fit() {
    if (!pack_traits<std::remove_cvref_t<A>>::fits) return misfit::members;
    if (!std::same_as<std::remove_cvref_t<P>, stored>) return misfit::value_type;
    return binding<To, P, stored>::fit();
  }
};

/// Stands for an object of the lane that a stream call runs on. Its header says how it binds.
template <class A>
concept lane_argument = requires { typename std::remove_cvref_t<A>::lane_parameter; };

/// The parameter that an argument is given where the function's own cannot be read.
template <callee To, class A>
constexpr auto natural_parameter() {
  if constexpr (pack_argument<A>) {
    return std::type_identity<typename pack_traits<std::remove_cvref_t<A>>::type>{};
  } else if constexpr (lane_argument<A>) {
    return std::type_identity<typename std::remove_cvref_t<A>::lane_parameter>{};
  } else if constexpr (operand<A>) {
    using handle = typename operand_of<A>::handle;
    using item = std::conditional_t<operand_of<A>::declared == intent::reads, const value_of<handle>,
                                    typename handle::element_type>;
    if constexpr (scalar_data<handle>) {
      return std::type_identity<item&>{};
    } else if constexpr (To == callee::host_function && buffer_data<handle>) {
      return std::type_identity<std::span<item>>{};
    } else {
      return std::type_identity<view<item, handle::rank>>{};
    }
  } else {
    return std::type_identity<std::decay_t<A>>{};
  }
}

}  // namespace sluice::detail
