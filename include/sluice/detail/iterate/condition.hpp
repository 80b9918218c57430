// The condition that ends a loop, as `iterate` is given it.
#pragma once

#include <sluice/detail/iterate/stage.hpp>

SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {

template <std::size_t Dimension>
struct index_for : std::type_identity<index_t> {};

template <class A>
concept scalar_or_value = scalar_operand<A> || !(operand<A> || silent<A> || pack_argument<A>);

inline namespace SLUICE_DETAIL_COMPILER {

template <class Predicate>
struct clear_unless {
  Predicate holds;
  bool* done;

  template <class... Index>
  SLUICE_FN void operator()(Index... indices) const {
    if (holds(indices...)) return;
#ifdef __CUDA_ARCH__
    *done = false;
#else
    __atomic_store_n(done, false, __ATOMIC_RELAXED);
#endif
  }
};

template <int N, class F, class... A>
struct condition_of {
  index_t every;
  domain<N> indices;
  F predicate;
  std::tuple<A...> given;

  /// Whether a persistent kernel can test it, if it has one index.
  static constexpr bool may_be_serial =
      N == 1 && (scalar_or_value<A> && ...) &&
      argument_binding<callee::device_function, parameters_of<F>, N, const A&...>::fits;
  using stage_type = stage_of<N, promise::none, no_rule, F, A...>;

  [[nodiscard]] stage_type as_stage() const { return {indices, predicate, given, {}, {}}; }

  void submit(const region& done) const { submit(done, std::make_index_sequence<N>{}); }

  [[nodiscard]] region first_data() const {
    return std::apply([](const A&... each) { return first_data_among(each...); }, given);
  }

 private:
  template <std::size_t... D>
  void submit(const region& done, std::index_sequence<D...> /*each*/) const {
    const site at("until", indices.where);
    const index_t items = checked_items(at, indices.ranges, N);
    (check_index<parameters_of<F>, D>(at, indices.ranges[D]), ...);
    const auto finish = [&]<class Bound>(draft& task, Bound function, const use* own) {
      using body = each_index<N, clear_unless<Bound>, bundle<std::index_sequence<>>>;
      submit_indices<body>(task, items, [&] {
        return body{clear_unless<Bound>{std::move(function), pointer_in<bool>(own[0])}, {}, {indices.ranges[D]...}};
      });
    };
    std::apply(
        [&](const A&... each) {
          draft_bound<typename index_for<D>::type...>(at, own_uses<1>{updating(done)}, finish, predicate, each...);
        },
        given);
  }
};

template <int N, class F, class... A>
condition_of<N, std::decay_t<F>, kept<A>...> make_condition(count every, const domain<N>& indices, F&& predicate,
                                                            A&&... given) {
  refuse_temporary_borrows<A...>();
  const site at("until", indices.where);
  checked_items(at, indices.ranges, N);
  if (every.value < 1) reject(at, "the condition is tested every {} steps, and that must be 1 or more", {every.value});
  return {every.value, indices, std::forward<F>(predicate), std::tuple<kept<A>...>(given...)};
}

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
