// Kernels of Sluice's own that call a user's function with the user's arguments.
#pragma once

#include <array>
#include <sluice/detail/arguments.hpp>
#include <sluice/detail/kernel.hpp>

SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {

/// What a kernel uses besides the user's arguments.
template <std::size_t Count>
using own_uses = std::array<use, Count>;

template <std::size_t Count>
struct own_argument {
  const own_uses<Count>& uses;
};

template <std::size_t Count>
struct silent_traits<own_argument<Count>> {
  static constexpr int uses = Count;
  static void collect(const own_argument<Count>& own, use_collector& pass) {
    for (const use& each : own.uses) pass(each.data, each.mode);
  }
};

inline use reading(const region& data) { return {.data = data, .mode = access_mode::read}; }
inline use updating(const region& data) { return {.data = data, .mode = access_mode::update}; }
inline use overwriting(const region& data) { return {.data = data, .mode = access_mode::overwrite}; }

template <class T>
T* pointer_in(const use& placed) {
  return static_cast<T*>(placed.address);
}

/// Whether a function can write through a stored argument.
template <class T>
inline constexpr bool is_output = !std::is_const_v<typename reach<T>::element> && reach<T>::how != form::value;
template <class T>
inline constexpr bool is_output<by_reference<T>> = !std::is_const_v<T>;

/// A function with its last arguments supplied.
template <class F, class Bundle>
struct bound;

template <class F, std::size_t... I, class... T>
struct bound<F, bundle<std::index_sequence<I...>, T...>> {
  F function;
  bundle<std::index_sequence<I...>, T...> arguments;

  static constexpr bool may_write = (is_output<T> || ...);

  template <class... Leading>
  static constexpr bool takes =
      std::is_invocable_v<const F&, Leading..., decltype(as_argument(std::declval<const T&>()))...>;

  template <class... Leading>
  SLUICE_FN decltype(auto) operator()(Leading&&... leading) const {
    return function(static_cast<Leading&&>(leading)...,
                    as_argument(static_cast<const slot<I, T>&>(arguments).value)...);
  }
};

/// Drafts a kernel, and calls `finish(draft, bound function, own uses with their addresses)`.
/// Sluice itself passes the function its `Leading` arguments.
template <class... Leading, std::size_t Count, class Finish, class F, class... A>
void draft_bound(const site& at, const own_uses<Count>& own, const Finish& finish, F&& function, A&&... given) {
  using list = argument_list<callee::device_function, parameters_of<F>, sizeof...(Leading), A..., own_argument<Count>&>;
  list::check();
  if constexpr (list::fits) {
    own_argument<Count> last{own};
    list arguments(at, task_kind::portable_kernel, std::forward<A>(given)..., last);
    using callable = bound<std::decay_t<F>, decltype(arguments.bind())>;
    if constexpr (callable::template takes<Leading...>) {
      finish(arguments.task(), callable{std::forward<F>(function), arguments.bind()}, arguments.last_uses(Count));
    } else {
      explain<callable::template takes<Leading...> ? misfit::none : misfit::call>();
    }
  }
}

/// Calls `each(region)` for the data in an argument.
template <class A, std::invocable<region> Each>
void visit_data(const A& argument, const Each& each) {
  if constexpr (operand<A>) {
    each(region_of(operand_of<A>::of(argument)));
  } else if constexpr (pack_argument<A>) {
    std::apply([&](const auto&... members) { (visit_data(members, each), ...); }, argument.members);
  } else if constexpr (silent<A> && requires { argument.inner; }) {
    visit_data(argument.inner, each);
  }
}

template <class... A>
region first_data_among(const A&... arguments) {
  region found;
  [[maybe_unused]] const auto keep_first = [&found](const region& data) {
    if (found.memory == nullptr) found = data;
  };
  (visit_data(arguments, keep_first), ...);
  return found;
}

/// The runtime that a task with these arguments runs on.
template <class... A>
core& core_among(const A&... arguments) {
  return core_of(first_data_among(arguments...));
}

/// Memory for the tasks of one algorithm. It is freed when they have ended.
class workspace {
 public:
  workspace() = default;
  workspace(const site& at, core& owner, index_t count, index_t item_bytes)
      : bytes_(checked_product(at, &count, 1, item_bytes)), memory_(allocate(at, owner, bytes_)) {}

  [[nodiscard]] region all() const { return {.memory = memory_.get(), .offset = 0, .bytes = bytes_}; }

 private:
  index_t bytes_ = 0;
  storage_ref memory_;
};

}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
