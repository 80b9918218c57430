// The stages of a loop, as `iterate` is given them.
#pragma once

#include <sluice/algorithm/into.hpp>
#include <sluice/detail/bound.hpp>
#include <sluice/detail/iterate/program.hpp>
#include <sluice/detail/iterate/total.hpp>
#include <sluice/for_each.hpp>

SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {

/// For a function whose parameters cannot be read, `P` is the marker itself.
template <callee To, class P, class A>
  requires std::same_as<std::remove_cvref_t<A>, step_marker>
struct binding<To, P, A> {
  using stored = step_source;
  static constexpr int uses = 0;

  static constexpr misfit fit() {
    if (mutable_reference<P>) return misfit::value_to_reference;
    return std::is_convertible_v<index_t, P> || std::same_as<P, step_marker> ? misfit::none : misfit::value_type;
  }
  template <class Pass>
  static stored bind(const step_marker& /*marker*/, Pass& /*pass*/, const site& /*at*/) {
    return {};
  }
};

template <class T>
SLUICE_FN const T& at_step(const T& value, index_t /*step*/) {
  return value;
}
SLUICE_FN inline step_source at_step(const step_source& /*value*/, index_t step) { return {.offset = step}; }

template <class Stored, int N>
inline constexpr bool is_array_of_rank =
    N == 1 && std::is_pointer_v<Stored> && !std::is_void_v<std::remove_pointer_t<Stored>>;
template <class T, int M, int N>
inline constexpr bool is_array_of_rank<view<T, M>, N> = M == N;

template <class A>
concept scalar_operand = operand<A> && scalar_data<typename operand_of<A>::handle>;

/// Parameters past the 64th have no bit.
SLUICE_FN constexpr std::uint64_t bit_if(bool is_set, std::size_t k) {
  return is_set && k < 64 ? std::uint64_t{1} << (k % 64) : 0;
}
SLUICE_FN constexpr bool has_bit(std::uint64_t bits, std::size_t k) { return (bits & bit_if(true, k)) != 0; }

/// Each includes those before it, and makes `iterate` compile more ways. A torus is periodic in all dimensions.
enum class promise : std::uint8_t { none, reach, local, periodic, torus };

template <class T, int N>
struct swap_of {
  buffer<T, N> first;
  buffer<T, N> second;
};

inline namespace SLUICE_DETAIL_COMPILER {

/// `Rule` is `no_rule`, or says how the results are reduced.
template <int N, promise Promise, class Rule, class F, class... A>
class stage_of {
  using arguments = argument_binding<callee::device_function, parameters_of<F>, N, const A&...>;
  using each_slot = typename arguments::each_passed;

  template <std::size_t K>
  static constexpr bool is_array() {
    if constexpr (operand<typename arguments::template argument<K>>) {
      using handle = typename operand_of<typename arguments::template argument<K>>::handle;
      return buffer_data<handle> && is_array_of_rank<typename arguments::template binder<K>::stored, N>;
    }
    return false;
  }

  template <std::size_t... K>
  static constexpr std::uint64_t array_mask(std::index_sequence<K...> /*each*/) {
    return (std::uint64_t{0} | ... | bit_if(is_array<K>(), K));
  }
  template <std::size_t... K>
  static constexpr std::uint64_t scalar_mask(std::index_sequence<K...> /*each*/) {
    return (std::uint64_t{0} | ... | bit_if(scalar_operand<typename arguments::template argument<K>>, K));
  }

  template <promise Least>
  using promising = stage_of<N, (Promise > Least ? Promise : Least), Rule, F, A...>;

 public:
  static constexpr int rank = N;
  static constexpr promise promised = Promise;
  static constexpr bool has_reach = Promise != promise::none;
  static constexpr std::size_t slots = each_slot::size();
  /// A bit for each parameter that could be given a tile, and for each that is given a scalar.
  static constexpr std::uint64_t arrays = array_mask(each_slot{});
  static constexpr std::uint64_t scalars = scalar_mask(each_slot{});
  static constexpr bool may_be_serial = N == 1 && scalars != 0 && !reducing<Rule>;
  using body = each_index<N, F, decltype(std::declval<arguments&>().bind(nullptr))>;
  using rule_type = Rule;

  stage_of(const domain<N>& indices, F function, std::tuple<A...> given, Rule rule, const reach_facts& reach)
      : indices_(indices),
        function_(std::move(function)),
        given_(std::move(given)),
        rule_(std::move(rule)),
        reach_(reach) {
    explain<body::is_callable ? misfit::none : misfit::call>();
  }

  // `stage` documents these promises.

  [[nodiscard]] promising<promise::reach> reach(count distance) const {
    if (distance.value < 0) reject(site("reach", indices_.where), "{} is negative", {distance.value});
    reach_facts made = reach_;
    made.distance = distance.value;
    return {indices_, function_, given_, rule_, made};
  }

  [[nodiscard]] promising<promise::local> local() const { return {indices_, function_, given_, rule_, local_reach()}; }

  [[nodiscard]] stage_of<N, promise::periodic, Rule, F, A...> periodic(const std::array<bool, N>& dimensions) const {
    reach_facts made = local_reach();
    for (std::size_t d = 0; d < N; ++d) made.wraps[d] = dimensions[d];
    return {indices_, function_, given_, rule_, made};
  }

  [[nodiscard]] promising<promise::torus> periodic() const {
    reach_facts made = local_reach();
    for (int d = 0; d < N; ++d) made.wraps[d] = true;
    return {indices_, function_, given_, rule_, made};
  }

  // The rest is for `iterate`.

  void list_uses(std::vector<use>& uses) const {
    use found[arguments::most_uses];
    const int count = binding().collect(found);
    uses.insert(uses.end(), found, found + count);
  }

  void describe(loop_program& program) const {
    stage_facts facts{
        .rank = N, .ranges = {}, .reach = reach_, .first_use = program.uses.size(), .may_be_serial = may_be_serial};
    for (int d = 0; d < N; ++d) facts.ranges[d] = indices_.ranges[d];
    list_uses(program.uses);
    program.arrays.resize(program.uses.size());
    describe_arrays(program.arrays.data() + facts.first_use, each_slot{});
    if constexpr (reducing<Rule>) {
      facts.total_bytes = size_of<total_words<typename Rule::state>>;
      program.uses.push_back(overwriting(region_of(std::get<sizeof...(A) - 1>(given_).target)));
      program.arrays.push_back({.is_scalar = alignof(typename Rule::state) <= 16});
      note_value(rule_.initial);
    }
    facts.use_count = program.uses.size() - facts.first_use;
    program.stages.push_back(facts);
    binding().note_values();
    note_value(indices_.ranges);
  }

  [[nodiscard]] body make_body(const use* placed, const step_source& step) const {
    return make_body(placed, step, std::make_index_sequence<N>{}, each_slot{});
  }

  [[nodiscard]] const Rule& rule() const { return rule_; }
  [[nodiscard]] const reach_facts& declared_reach() const { return reach_; }
  [[nodiscard]] index_t items() const { return checked_items(at(), indices_.ranges, N); }

  /// Where among the stage's uses that of a parameter is.
  static constexpr std::size_t use_of(std::size_t slot) { return arguments::uses_before(slot); }

 private:
  [[nodiscard]] site at() const { return site("stage", indices_.where); }
  [[nodiscard]] arguments binding() const {
    return std::apply([this](const A&... each) { return arguments(at(), each...); }, given_);
  }

  [[nodiscard]] reach_facts local_reach() const {
    static_assert(has_reach, "sluice: local and periodic follow a reach, as in stage(...).reach(1).local()");
    reach_facts made = reach_;
    made.is_local = true;
    return made;
  }

  template <std::size_t... K>
  void describe_arrays([[maybe_unused]] array_facts* facts, std::index_sequence<K...> /*each*/) const {
    (describe_array<K>(facts), ...);
  }

  template <std::size_t K>
  void describe_array([[maybe_unused]] array_facts* facts) const {
    if constexpr (has_bit(arrays | scalars, K)) {
      const auto& x =
          operand_of<typename arguments::template argument<K>>::of(std::get<arguments::position(K)>(given_));
      using element = value_of<decltype(x)>;
      array_facts& made = facts[use_of(K)];
      if constexpr (has_bit(scalars, K)) {
        made.is_scalar = alignof(element) <= 16;
      } else {
        made.element_bytes = alignof(element) <= 16 ? size_of<element> : 0;
        for (int d = 0; d < N; ++d) made.extents[d] = N == 1 ? x.size() : x.extent(d);
      }
    }
  }

  template <std::size_t... D, std::size_t... K>
  body make_body(const use* placed, [[maybe_unused]] const step_source& step, std::index_sequence<D...> /*each*/,
                 std::index_sequence<K...> /*slots*/) const {
    body made{function_, binding().bind(placed), {indices_.ranges[D]...}};
    (set_step<K>(made.arguments, step), ...);
    return made;
  }

  template <std::size_t K, class T>
  static void set_step([[maybe_unused]] slot<K, T>& stored, [[maybe_unused]] const step_source& step) {
    if constexpr (std::same_as<T, step_source>) stored.value = step;
  }

  domain<N> indices_;
  F function_;
  std::tuple<A...> given_;
  Rule rule_;
  reach_facts reach_;
};

template <int N, std::size_t... D, class Rule, class F, class... A>
stage_of<N, promise::none, Rule, std::decay_t<F>, kept<A>...> make_stage(const domain<N>& indices,
                                                                         std::index_sequence<D...> /*each*/, Rule rule,
                                                                         F&& f, A&&... given) {
  static_assert(std::is_class_v<std::decay_t<F>>,
                "sluice: stage takes a lambda or functor; a function's address is of no use on a GPU");
  argument_binding<callee::device_function, parameters_of<F>, N, A...>::check();
  refuse_temporary_borrows<A...>();
  const site at("stage", indices.where);
  checked_items(at, indices.ranges, N);
  (check_index<parameters_of<F>, D>(at, indices.ranges[D]), ...);
  return {indices, std::forward<F>(f), std::tuple<kept<A>...>(given...), std::move(rule), {}};
}

template <int N, accumulator T, class Op, class F, class... A>
auto make_reduce_stage(const domain<N>& indices, T init, Op op, F&& f, A&&... given) {
  using last = std::tuple_element_t<sizeof...(A), std::tuple<void, std::remove_cvref_t<A>...>>;
  static_assert(std::same_as<last, into_scalar<T>>,
                "sluice: the last argument of reduce_stage is into(s), where s is a scalar of the type of init");
  if constexpr (std::same_as<last, into_scalar<T>>) {
    return make_stage(indices, std::make_index_sequence<N>{}, from_initial<T, Op>{std::move(op), init},
                      std::forward<F>(f), std::forward<A>(given)...);
  } else {
    return swap_of<char, 1>{};  // So that there is no second error
  }
}

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
