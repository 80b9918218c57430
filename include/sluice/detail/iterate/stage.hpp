// The parts of a loop, as `iterate` is given them.
#pragma once

#include <sluice/detail/bound.hpp>
#include <sluice/detail/iterate/program.hpp>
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

template <std::size_t Dimension>
struct index_for : std::type_identity<index_t> {};

template <class T, int N>
struct swap_of {
  buffer<T, N> first;
  buffer<T, N> second;
};

inline namespace SLUICE_DETAIL_COMPILER {

template <int N, bool HasReach, class F, class... A>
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
    return (std::uint64_t{0} | ... | (is_array<K>() && K < 64 ? std::uint64_t{1} << (K % 64) : 0));
  }

 public:
  static constexpr int rank = N;
  static constexpr bool has_reach = HasReach;
  static constexpr std::size_t slots = each_slot::size();
  /// A bit for each parameter that could be given a tile.
  static constexpr std::uint64_t arrays = array_mask(each_slot{});
  using body = each_index<N, F, decltype(std::declval<arguments&>().bind(nullptr))>;

  stage_of(const domain<N>& indices, F function, std::tuple<A...> given, index_t reach)
      : indices_(indices), function_(std::move(function)), given_(std::move(given)), reach_(reach) {
    explain<body::is_callable ? misfit::none : misfit::call>();
  }

  /// Declares that the function writes only at its own index, and reads no further than `distance`
  /// from it in any dimension. That holds for the data that the loop changes; the rest may be read anywhere.
  [[nodiscard]] stage_of<N, true, F, A...> reach(count distance) const {
    if (distance.value < 0) reject(site("reach", indices_.where), "{} is negative", {distance.value});
    return {indices_, function_, given_, distance.value};
  }

  // The rest is for `iterate`.

  void describe(loop_program& program) const {
    stage_facts facts{.rank = N, .ranges = {}, .reach = reach_, .first_use = program.uses.size()};
    for (int d = 0; d < N; ++d) facts.ranges[d] = indices_.ranges[d];
    use found[arguments::most_uses];
    facts.use_count = static_cast<std::size_t>(binding().collect(found));
    program.uses.insert(program.uses.end(), found, found + facts.use_count);
    program.arrays.resize(program.uses.size());
    describe_arrays(program.arrays.data() + facts.first_use, each_slot{});
    program.stages.push_back(facts);
    binding().note_values();
    note_value(indices_.ranges);
  }

  [[nodiscard]] body make_body(const use* placed, const step_source& step) const {
    return make_body(placed, step, std::make_index_sequence<N>{}, each_slot{});
  }

  [[nodiscard]] index_t declared_reach() const { return reach_; }
  [[nodiscard]] index_t items() const { return checked_items(at(), indices_.ranges, N); }

  /// Where among the stage's uses that of a parameter is.
  static constexpr std::size_t use_of(std::size_t slot) { return arguments::uses_before(slot); }

 private:
  [[nodiscard]] site at() const { return site("stage", indices_.where); }
  [[nodiscard]] arguments binding() const {
    return std::apply([this](const A&... each) { return arguments(at(), each...); }, given_);
  }

  template <std::size_t... K>
  void describe_arrays([[maybe_unused]] array_facts* facts, std::index_sequence<K...> /*each*/) const {
    (describe_array<K>(facts), ...);
  }

  template <std::size_t K>
  void describe_array([[maybe_unused]] array_facts* facts) const {
    if constexpr (K < 64 && is_array<K>()) {
      const auto& x =
          operand_of<typename arguments::template argument<K>>::of(std::get<arguments::position(K)>(given_));
      using element = value_of<decltype(x)>;
      array_facts& made = facts[use_of(K)];
      made.element_bytes = alignof(element) <= 16 ? size_of<element> : 0;
      for (int d = 0; d < N; ++d) made.extents[d] = N == 1 ? x.size() : x.extent(d);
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
  index_t reach_;
};

template <int N, std::size_t... D, class F, class... A>
stage_of<N, false, std::decay_t<F>, kept<A>...> make_stage(const domain<N>& indices, std::index_sequence<D...> /*each*/,
                                                           F&& f, A&&... given) {
  static_assert(std::is_class_v<std::decay_t<F>>,
                "sluice: stage takes a lambda or functor; a function's address is of no use on a GPU");
  argument_binding<callee::device_function, parameters_of<F>, N, A...>::check();
  refuse_temporary_borrows<A...>();
  const site at("stage", indices.where);
  checked_items(at, indices.ranges, N);
  (check_index<parameters_of<F>, D>(at, indices.ranges[D]), ...);
  return {indices, std::forward<F>(f), std::tuple<kept<A>...>(given...), no_reach};
}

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
