// Binds a task's whole argument list, and stores it.
#pragma once

#include <sluice/detail/binding.hpp>
#include <sluice/detail/recording.hpp>
#include <sluice/detail/signature.hpp>
#include <utility>

namespace sluice::detail {

template <std::size_t I, class T>
struct slot {
  T value;
};

/// A tuple that is a plain aggregate, and so can be a kernel's parameter.
template <class Indices, class... T>
struct bundle;
template <std::size_t... I, class... T>
struct bundle<std::index_sequence<I...>, T...> : slot<I, T>... {};

template <std::size_t I, class T>
SLUICE_FN constexpr const T& value_in(const slot<I, T>& kept) {
  return kept.value;
}

template <class T>
SLUICE_FN constexpr const T& as_argument(const T& value) {
  return value;
}
template <class T, int N>
SLUICE_FN constexpr view<T, N> as_argument(const view<T, N>& value) {
  return view_access::whole(value);
}
template <class T>
SLUICE_FN constexpr T& as_argument(const by_reference<T>& scalar) {
  return *scalar.target;
}

/// Where a stored argument keeps the address of its data.
template <class T>
SLUICE_FN T*& address_in(T*& argument) {
  return argument;
}
template <class T>
SLUICE_FN T*& address_in(by_reference<T>& argument) {
  return argument.target;
}
template <class T, int N>
SLUICE_FN T*& address_in(view<T, N>& argument) {
  return view_access::first(argument);
}

/// Stands for the step number, among the arguments of a stage.
struct step_marker {
  explicit step_marker() = default;
};

/// The filler of an argument list of fixed length.
struct no_argument {};

/// Arguments that the function is not passed: `also(x)`, tokens and fillers.
template <class A>
struct silent_traits {};

template <>
struct silent_traits<no_argument> {
  static constexpr int uses = 0;
  static void collect(no_argument /*filler*/, use_collector& /*pass*/) {}
};

template <class A>
struct silent_operand {
  static constexpr int uses = 1;
  static void collect(const A& argument, use_collector& pass) {
    pass(region_of(operand_of<A>::of(argument)),
         mode_of(operand_of<A>::declared, read_only_data<typename operand_of<A>::handle>));
  }
};

template <operand A>
  requires token_data<typename operand_of<A>::handle>
struct silent_traits<A> : silent_operand<A> {};

template <class A>
struct silent_traits<unpassed<A>> {
  static constexpr int uses = 1;
  static void collect(const unpassed<A>& argument, use_collector& pass) {
    silent_operand<A>::collect(argument.inner, pass);
  }
};

template <class A>
concept silent = requires { silent_traits<std::remove_cvref_t<A>>::uses; };

template <class A>
constexpr int silent_uses() {
  if constexpr (silent<A>) {
    return silent_traits<std::remove_cvref_t<A>>::uses;
  } else {
    return 0;
  }
}

/// Notes the plain values in an argument of a recorded task.
template <class A>
void note_plain(const A& argument) {
  if constexpr (pack_argument<A>) {
    std::apply([](const auto&... members) { (note_plain(members), ...); }, argument.members);
  } else if constexpr (!operand<A> && !silent<A> && !lane_argument<A> && !std::is_function_v<A>) {
    note_value(argument);
  }
}

/// The arguments `A...`, as forwarding references deduce them, for a function whose first `Leading`
/// parameters Sluice supplies itself.
template <callee To, class Parameters, std::size_t Leading, class... A>
class argument_binding {
 public:
  static constexpr bool is_open = std::same_as<Parameters, open_parameters>;
  static constexpr std::size_t passed = (std::size_t{0} + ... + (silent<A> ? 0U : 1U));

  /// Where in `A...` the argument for parameter `Leading + k` is.
  static constexpr std::size_t position(std::size_t k) {
    constexpr bool skipped[] = {silent<A>..., false};
    std::size_t at = 0;
    while (skipped[at] || k-- > 0) ++at;
    return at;
  }

  template <std::size_t K>
  using argument = std::tuple_element_t<position(K), std::tuple<A...>>;

  template <std::size_t K>
  static constexpr auto parameter() {
    if constexpr (is_open) {
      return natural_parameter<To, argument<K>>();
    } else {
      return std::type_identity<typename Parameters::template at<Leading + K>>{};
    }
  }

  template <std::size_t K>
  using binder = binding<To, typename decltype(parameter<K>())::type, argument<K>>;

  static constexpr bool count_fits() {
    if constexpr (is_open) {
      return true;
    } else {
      return Parameters::size == Leading + passed;
    }
  }

  /// How many arguments fit before one does not.
  template <std::size_t... K>
  static constexpr std::size_t fitting(std::index_sequence<K...> /*each*/) {
    constexpr misfit reasons[] = {binder<K>::fit()..., misfit::count};
    std::size_t count = 0;
    while (reasons[count] == misfit::none) ++count;
    return count;
  }

  template <std::size_t... K>
  static constexpr int passed_uses(std::index_sequence<K...> /*each*/) {
    return (0 + ... + binder<K>::uses);
  }

  using each_passed = std::make_index_sequence<count_fits() ? passed : 0>;

  static constexpr std::size_t most_uses = 1 + passed_uses(each_passed{}) + (0 + ... + silent_uses<A>());

  static constexpr bool fits = count_fits() && fitting(each_passed{}) == passed;

  /// Unless they fit, this is one compile error.
  static constexpr void check() {
    if constexpr (!count_fits()) {
      explain<count_fits() ? misfit::none : misfit::count>();
    } else if constexpr (!fits) {
      constexpr std::size_t k = fitting(each_passed{});
      explain_argument<binder<k>::fit(), position(k) + 1, argument<k>, typename decltype(parameter<k>())::type>();
    }
  }

  /// The uses of the parameters before `Leading + k`.
  static constexpr std::size_t uses_before(std::size_t k) { return uses_before(k, each_passed{}); }

  explicit argument_binding(const site& at, A&&... given) : at_(at), given_(std::forward<A>(given)...) {}

  /// Writes up to `most_uses`, those of silent arguments last, and returns how many.
  int collect(use* found) { return collect(found, each_passed{}); }
  void note_values() const {
    std::apply([](const auto&... given) { (note_plain(given), ...); }, given_);
  }
  /// The bundle to store. Takes over the arguments that were temporaries.
  auto bind(const use* placed, core* owner = nullptr) { return bind({.next = placed, .owner = owner}, each_passed{}); }

 private:
  template <std::size_t... K>
  static constexpr std::size_t uses_before([[maybe_unused]] std::size_t k, std::index_sequence<K...> /*each*/) {
    return (std::size_t{0} + ... + (K < k ? binder<K>::uses : 0));
  }

  template <std::size_t K, class Pass>
  typename binder<K>::stored bind_one(Pass& pass) {
    return binder<K>::bind(std::forward<argument<K>>(std::get<position(K)>(given_)), pass, at_);
  }

  template <std::size_t K>
  void collect_passed(use_collector& pass) {
    if constexpr (binder<K>::uses > 0) bind_one<K>(pass);
  }

  template <class Argument>
  static void collect_silent(const Argument& given, use_collector& pass) {
    if constexpr (silent<Argument>) silent_traits<Argument>::collect(given, pass);
  }

  template <std::size_t... K>
  int collect(use* found, std::index_sequence<K...> /*each*/) {
    use_collector pass{found};
    (collect_passed<K>(pass), ...);
    pass.is_passed = false;
    std::apply([&](const auto&... given) { (collect_silent(given, pass), ...); }, given_);
    return static_cast<int>(pass.next - found);
  }

  template <std::size_t... K>
  bundle<each_passed, typename binder<K>::stored...> bind([[maybe_unused]] use_resolver pass,
                                                          std::index_sequence<K...> /*each*/) {
    return {{bind_one<K>(pass)}...};
  }

  site at_;
  std::tuple<A&&...> given_;
};

/// The same with the draft of their task.
template <callee To, class Parameters, std::size_t Leading, class... A>
class argument_list {
  using arguments = argument_binding<To, Parameters, Leading, A...>;

 public:
  static constexpr bool fits = arguments::fits;
  static constexpr void check() { arguments::check(); }

  argument_list(const site& at, task_kind kind, A&&... given)
      : given_(at, std::forward<A>(given)...), draft_(at, kind, uses_, given_.collect(uses_)) {
    refuse_temporary_borrows<A...>();
    static_assert((!std::same_as<std::remove_cvref_t<A>, step_marker> && ...),
                  "sluice: current_step is an argument of a stage only");
    if (draft_.is_recorded()) given_.note_values();
  }

  auto bind() { return given_.bind(uses_, &draft_.owner()); }
  draft& task() { return draft_; }
  /// The uses of the last arguments, if those are silent.
  [[nodiscard]] const use* last_uses(std::size_t count) const { return uses_ + (arguments::most_uses - 1 - count); }

 private:
  arguments given_;
  use uses_[arguments::most_uses];
  draft draft_;
};

}  // namespace sluice::detail

// A parameter pack cannot be followed by a default argument, so the calls that have no other place
// for the caller's line take up to sixteen arguments by name.
#define SLUICE_DETAIL_EACH_ARGUMENT(X) \
  X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7), X(8), X(9), X(10), X(11), X(12), X(13), X(14), X(15)
#define SLUICE_DETAIL_TYPE(i) class A##i = ::sluice::detail::no_argument
#define SLUICE_DETAIL_PARAMETER(i) A##i&& a##i = {}
#define SLUICE_DETAIL_FORWARD(i) static_cast<A##i&&>(a##i)
#define SLUICE_DETAIL_TYPES SLUICE_DETAIL_EACH_ARGUMENT(SLUICE_DETAIL_TYPE)
#define SLUICE_DETAIL_PARAMETERS SLUICE_DETAIL_EACH_ARGUMENT(SLUICE_DETAIL_PARAMETER)
#define SLUICE_DETAIL_ARGUMENTS SLUICE_DETAIL_EACH_ARGUMENT(SLUICE_DETAIL_FORWARD)
