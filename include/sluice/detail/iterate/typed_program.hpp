// Makes the kernels of one call of `iterate`.
#pragma once

#include <algorithm>
#include <sluice/detail/iterate/checked_stage.hpp>
#include <sluice/detail/iterate/condition.hpp>
#include <sluice/detail/iterate/fused.hpp>
#include <sluice/detail/iterate/loop_kernel.hpp>
#include <sluice/detail/iterate/persistent.hpp>
#include <sluice/detail/iterate/streams.hpp>
#include <sluice/detail/iterate/tiles.hpp>

SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {

template <class Part>
inline constexpr bool is_swap = false;
template <class T, int N>
inline constexpr bool is_swap<swap_of<T, N>> = true;

inline namespace SLUICE_DETAIL_COMPILER {

template <class Part>
inline constexpr bool is_work = false;
template <int N, promise Promise, class Rule, class F, class... A>
inline constexpr bool is_work<stage_of<N, Promise, Rule, F, A...>> = true;

template <class Part>
inline constexpr bool is_condition = false;
template <int N, class F, class... A>
inline constexpr bool is_condition<condition_of<N, F, A...>> = true;

template <class Part>
concept loop_element = is_work<Part> || is_swap<Part> || is_condition<Part>;

template <class Part>
concept serial_condition = is_condition<Part> && Part::may_be_serial;

template <loop_element... Parts>
class typed_program final : public loop_program {
  static constexpr std::size_t works = (std::size_t{0} + ... + (is_work<Parts> ? 1U : 0U));
  static constexpr int swaps = (0 + ... + (is_swap<Parts> ? 1 : 0));
  static constexpr int phases = swaps < 2 ? swaps + 1 : 3;
  using each_work = std::make_index_sequence<works>;
#ifdef SLUICE_CHECKED
  static constexpr bool is_checked = true;
#else
  static constexpr bool is_checked = false;
#endif

  /// Where among the parts the `n`th of some kind is.
  static constexpr std::size_t position_of(std::size_t n, std::array<bool, sizeof...(Parts)> is_one) {
    std::size_t found = 0;
    while (!is_one.at(found) || n-- > 0) ++found;
    return found;
  }
  template <std::size_t W>
  static constexpr std::size_t part_of = position_of(W, {is_work<Parts>...});
  template <std::size_t W>
  using work = std::tuple_element_t<part_of<W>, std::tuple<Parts...>>;
  template <std::size_t W>
  using state_of = typename work<W>::rule_type::state;

  struct work_traits {
    int rank;
    promise promised;
    bool reduces;
    bool is_bulky;
    bool may_be_serial;
    std::size_t bytes;  ///< At least what it takes of a kernel's parameters, for each phase
  };

  template <std::size_t... W>
  static constexpr std::array<work_traits, works> traits_of(std::index_sequence<W...> /*each*/) {
    return {work_traits{work<W>::rank, work<W>::promised, reducing<typename work<W>::rule_type>, bulky<state_of<W>>,
                        work<W>::may_be_serial,
                        sizeof(typename work<W>::body) + sizeof(typename work<W>::rule_type) + 176 +
                            sizeof(int) * phases * work<W>::slots}...};
  }
  static constexpr std::array<work_traits, works> traits = traits_of(each_work{});

  /// CUDA limits a kernel's parameters to 32 KiB.
  static constexpr bool fits(std::size_t copies) {
    std::size_t bytes = (std::size_t{0} + ... + (serial_condition<Parts> ? sizeof(Parts) : 0));
    for (const work_traits& each : traits) bytes += copies * each.bytes;
    return works > 0 && bytes <= 30'000;
  }
  static constexpr bool has_persistent =
      fits(phases) && works <= most_persistent_stages && std::ranges::none_of(traits, &work_traits::is_bulky);
  static constexpr bool has_fusion = !is_checked && fits(1);
  static constexpr bool has_tiles = has_fusion && std::ranges::all_of(traits, [](const work_traits& each) {
                                      return each.rank == traits.front().rank && !each.reduces &&
                                             each.promised >= (each.rank == 3 ? promise::local : promise::reach);
                                    });
  static constexpr bool has_frames = has_tiles && std::ranges::any_of(traits, [](const work_traits& each) {
                                       return each.promised >= promise::periodic;
                                     });
  static constexpr bool may_meet =
      (serial_condition<Parts> || ...) ||
      std::ranges::any_of(traits, [](const work_traits& each) { return each.reduces || each.may_be_serial; });

  // One kernel serves all groups within a chain of stages that could be fused, and another those that end in its
  // reduction.
  static constexpr bool is_chained(std::size_t w) {
    return has_fusion && w > 0 && w < works && traits.at(w).promised != promise::none &&
           traits.at(w - 1).promised != promise::none && traits.at(w).rank == traits.at(w - 1).rank &&
           !traits.at(w - 1).reduces;
  }
  static constexpr std::size_t chain_start(std::size_t w) {
    while (is_chained(w)) --w;
    return w;
  }
  static constexpr std::size_t chain_end(std::size_t w) {
    while (is_chained(w + 1) && !traits.at(w + 1).reduces) ++w;
    return w + 1;
  }

 public:
  typed_program(const site& call, const Parts&... parts) : parts_(parts...) {
    at = call;
    most_phases = phases;
    checks_reach = is_checked;
    can_fuse = has_fusion;
    can_tile = has_tiles;
#ifdef __CUDACC__
    can_persist = has_persistent;
#endif
    (describe(parts), ...);
  }

  void submit_group(const stage_group& group, draft& task, const use* placed, const step_source& step, void* totals,
                    const reach_check& check) const override {
    with_work(group.last - 1, each_work{}, [&]<std::size_t W>(std::index_sequence<W> /*last*/) {
      submit_ending_in<W>({group, task, placed, step, totals}, check);
    });
  }

  void submit_persistent([[maybe_unused]] draft& task, [[maybe_unused]] const use* placed,
                         [[maybe_unused]] const persistent_plan& plan,
                         [[maybe_unused]] const persistent_run& run) const override {
#ifdef __CUDACC__
    if constexpr (has_persistent) {
      auto& made = task.set_arguments([&] { return make_persistent(placed, plan, run, each_work{}); });
      std::ranges::copy(plan.passes, made.passes);
      const kernel_code& code = loop_kernel<decltype(make_persistent(placed, plan, run, each_work{}))>::code();
      task.submit_launch(code, code.entry, plan.shape);
    }
#endif
  }

  void submit_tiles([[maybe_unused]] draft& task, [[maybe_unused]] const use* placed,
                    [[maybe_unused]] const int* offsets, [[maybe_unused]] const tile_pass& pass,
                    [[maybe_unused]] const launch_shape& shape) const override {
    if constexpr (has_tiles) {
      if constexpr (traits.front().rank > 1) {
        if (pass.layers.batch != 0) return submit_tiled(task, make_streamed(placed, offsets, pass, each_work{}), shape);
      }
      if constexpr (traits.front().rank < 3) submit_tiled(task, make_tiled(placed, offsets, pass, each_work{}), shape);
    }
  }

  void submit_frame([[maybe_unused]] std::size_t number, [[maybe_unused]] draft& task,
                    [[maybe_unused]] const use* placed, [[maybe_unused]] const step_source& step,
                    [[maybe_unused]] const frame& cells) const override {
    if constexpr (has_frames) {
      with_work(number, each_work{}, [&]<std::size_t W>(std::index_sequence<W> /*own*/) {
        using body = each_index<1, on_frame<typename work<W>::body>, bundle<std::index_sequence<>>>;
        submit_indices<body>(task, cells.cells(),
                             [&] { return body{{body_of<W>(placed, step), cells}, {}, {range(0, cells.cells())}}; });
      });
    }
  }

  void submit_test([[maybe_unused]] const region& done) const override {
    std::apply([&](const Parts&... each) { (test_with(each, done), ...); }, parts_);
  }

 private:
  template <class Part>
  void describe(const Part& part) {
    if constexpr (is_work<Part>) {
      first_uses_[described_] = uses.size();
      part.describe(*this);
      last_uses_[described_++] = uses.size() - 1;
    } else if constexpr (is_swap<Part>) {
      stages.push_back({.rank = 0, .ranges = {}, .reach = {.distance = 0}, .first_use = uses.size(), .use_count = 2});
      uses.push_back(updating(region_of(part.first)));
      uses.push_back(updating(region_of(part.second)));
      arrays.resize(uses.size());
    } else {
      test_every = part.every;
      tested = part.first_data();
      if constexpr (serial_condition<Part>) {
        has_serial_test = part.as_stage().items() == 1;
        part.as_stage().list_uses(test_uses);
      }
    }
  }

  template <class Part>
  static void test_with([[maybe_unused]] const Part& part, [[maybe_unused]] const region& done) {
    if constexpr (is_condition<Part>) part.submit(done);
  }

  template <std::size_t... W, class Use>
  static void with_work([[maybe_unused]] std::size_t number, std::index_sequence<W...> /*each*/,
                        [[maybe_unused]] const Use& use_it) {
    ((number == W ? use_it(std::index_sequence<W>{}) : void()), ...);
  }

  template <std::size_t W>
  [[nodiscard]] const work<W>& stage() const {
    return std::get<part_of<W>>(parts_);
  }
  template <std::size_t W>
  [[nodiscard]] typename work<W>::body body_of(const use* placed, const step_source& step = {}) const {
    return stage<W>().make_body(placed + first_uses_[W], step);
  }
  template <std::size_t W>
  [[nodiscard]] state_of<W>* result_of([[maybe_unused]] const use* placed) const {
    return traits[W].reduces ? pointer_in<state_of<W>>(placed[last_uses_[W]]) : nullptr;
  }

  // Launches.

  struct group_launch {
    const stage_group& group;
    draft& task;
    const use* placed;
    const step_source& step;
    void* totals;
  };

  template <std::size_t W>
  void submit_ending_in(const group_launch& launch, [[maybe_unused]] const reach_check& check) const {
    constexpr std::size_t first = chain_start(W);
    if constexpr (is_checked && work<W>::has_reach) {
#ifdef SLUICE_CHECKED
      submit_alone<W, checked_body<work<W>>>(launch,
                                             make_checked(stage<W>(), body_of<W>(launch.placed, launch.step), check));
#endif
    } else if constexpr (first == W) {
      submit_alone<W, typename work<W>::body>(launch, body_of<W>(launch.placed, launch.step));
    } else if constexpr (traits[W].reduces) {
      submit_chain<first>(launch, std::make_index_sequence<W + 1 - first>{});
    } else if (launch.group.first != W) {
      submit_chain<first>(launch, std::make_index_sequence<chain_end(W) - first>{});
    } else {
      submit_alone<W, typename work<W>::body>(launch, body_of<W>(launch.placed, launch.step));
    }
  }

  template <std::size_t W, class Body>
  void submit_alone(const group_launch& launch, const Body& body) const {
    if constexpr (traits[W].reduces) {
      submit_fused<W>(launch, bundle<std::index_sequence<0>, Body>{{body}});
    } else {
      submit_indices<Body>(launch.task, stage<W>().items(), [&] { return body; });
    }
  }

  template <std::size_t First, std::size_t... K>
  void submit_chain(const group_launch& launch, std::index_sequence<K...> /*each*/) const {
    bundle<std::index_sequence<K...>, typename work<First + K>::body...> bodies{
        {body_of<First + K>(launch.placed, launch.step)}...};
    const auto idle_unless_in_group = [&]<std::size_t I, class Body>(slot<I, Body>& each, std::index_sequence<I>) {
      if (First + I < launch.group.first || First + I >= launch.group.last) each.value.ranges[0] = {};
    };
    (idle_unless_in_group(static_cast<slot<K, typename work<First + K>::body>&>(bodies), std::index_sequence<K>{}),
     ...);
    submit_fused<First + sizeof...(K) - 1>(launch, bodies);
  }

  template <std::size_t Last, class Bodies>
  void submit_fused(const group_launch& launch, const Bodies& bodies) const {
    using pass = fused_pass<work<Last>::rank, typename work<Last>::rule_type, Bodies>;
    const auto make = [&] {
      return pass{bodies, stage<Last>().rule(), result_of<Last>(launch.placed),
                  static_cast<total_words<state_of<Last>>*>(launch.totals), launch.group.pieces};
    };
    launch.task.set_arguments(make).submit(launch.task, launch.group);
  }

  // One persistent kernel.

#ifdef __CUDACC__
  template <class Stage, int Phases>
  static typename persistent_stage<Stage, Phases>::in_a_phase in_a_phase(const Stage& own, const use* placed,
                                                                         const int* places) {
    typename persistent_stage<Stage, Phases>::in_a_phase made{own.make_body(placed, {}), nullptr, {}};
    for (std::size_t k = 0; k != Stage::slots; ++k) {
      made.places[k] = has_bit(Stage::arrays | Stage::scalars, k) ? places[Stage::use_of(k)] : -1;
    }
    return made;
  }

  template <std::size_t W, std::size_t... P>
  persistent_stage<work<W>, phases> make_persistent_stage(const use* placed, const persistent_plan& plan, int period,
                                                          std::index_sequence<P...> /*each*/) const {
    const auto in_phase = [&](std::size_t phase) {
      const std::size_t start = phase % static_cast<std::size_t>(period) * uses.size();
      const int* places = plan.places.data() + start;
      auto made = in_a_phase<work<W>, phases>(stage<W>(), placed + start + first_uses_[W], places + first_uses_[W]);
      made.result = result_of<W>(placed + start);
      made.places[work<W>::slots] = traits[W].reduces ? places[last_uses_[W]] : -1;
      return made;
    };
    return {{in_phase(P)...}, stage<W>().rule(), plan.stages[W]};
  }

  template <class Part>
  static auto test_in(const Part& condition, const use* placed, const int* places) {
    using type = typename Part::stage_type;
    return persistent_stage<type, 1>{{in_a_phase<type, 1>(condition.as_stage(), placed, places)}, {}, {}};
  }

  template <class... All>
  struct test_among : std::type_identity<no_test> {};
  template <class First, class... Rest>
  struct test_among<First, Rest...> : test_among<Rest...> {};
  template <serial_condition First, class... Rest>
  struct test_among<First, Rest...> : std::type_identity<persistent_stage<typename First::stage_type, 1>> {};
  using test_type = typename test_among<Parts...>::type;

  test_type make_test([[maybe_unused]] const use* placed, [[maybe_unused]] const int* places) const {
    if constexpr (std::same_as<test_type, no_test>) {
      return {};
    } else {
      return test_in(std::get<position_of(0, {is_condition<Parts>...})>(parts_), placed, places);
    }
  }

  template <std::size_t... W>
  persistent_loop<bundle<std::index_sequence<W...>, persistent_stage<work<W>, phases>...>, test_type, phases, may_meet>
  make_persistent(const use* placed, const persistent_plan& plan, const persistent_run& run,
                  std::index_sequence<W...> /*each*/) const {
    const std::size_t of_stages = static_cast<std::size_t>(run.period) * uses.size();
    return {{{make_persistent_stage<W>(placed, plan, run.period, std::make_index_sequence<phases>{})}...},
            make_test(placed + of_stages, plan.places.data() + of_stages),
            run,
            plan.kept};
  }
#endif

  // Tiles.

  static int tile_index(index_t index) { return static_cast<int>(std::clamp<index_t>(index, 0, index_t{1} << 30)); }

  template <std::size_t W>
  using tiled = tiled_stage<typename work<W>::body, work<W>::arrays, phases>;

  template <std::size_t W>
  tiled<W> make_tiled_stage(const use* placed, const int* offsets, int period) const {
    constexpr int rank = work<W>::rank;
    const auto reach = static_cast<int>(stage<W>().declared_reach().distance);
    const auto reach_before = static_cast<int>(stage<(W + works - 1) % works>().declared_reach().distance);
    tiled<W> made{body_of<W>(placed), reach, std::max(reach, reach_before), box{{0, 0}, {1, 1}}, true, {}};
    for (int d = std::max(rank - 2, 0); d < rank; ++d) {
      made.limits.first[d + 2 - rank] = tile_index(made.body.ranges[d].first);
      made.limits.last[d + 2 - rank] = tile_index(made.body.ranges[d].last);
    }
    for (int phase = 0; phase < period; ++phase, offsets += uses.size()) {
      int* row = made.offsets[phase];
      for (std::size_t k = 0; k != work<W>::slots; ++k) {
        row[k] = tiled<W>::is_array(k) ? offsets[first_uses_[W] + work<W>::use_of(k)] : -1;
        if (tiled<W>::is_array(k) && (row[k] < 0 || std::find(row, row + k, row[k]) != row + k))
          made.are_tiles_apart = false;
      }
    }
    return made;
  }

  template <std::size_t... W>
  tiled_loop<bundle<std::index_sequence<W...>, tiled<W>...>> make_tiled(const use* placed, const int* offsets,
                                                                        const tile_pass& pass,
                                                                        std::index_sequence<W...> /*each*/) const {
    return {{{make_tiled_stage<W>(placed, offsets, pass.period)}...}, pass};
  }

  template <std::size_t W>
  using streamed = streamed_stage<typename work<W>::body, work<W>::arrays, phases, work<W>::promised == promise::torus>;

  template <std::size_t W>
  streamed<W> make_streamed_stage(const use* placed, const int* offsets, int period) const {
    streamed<W> made{make_tiled_stage<W>(placed, offsets, period), 0, 0, 0};
    made.pencil_bits = made.tiled.are_tiles_apart && made.tiled.reach > 0 ? -1 : 0;
    made.first_layer = tile_index(made.tiled.body.ranges[0].first);
    made.last_layer = tile_index(made.tiled.body.ranges[0].last);
    return made;
  }

  template <std::size_t... W>
  streamed_loop<std::max({0, work<W>::rank...}), bundle<std::index_sequence<W...>, streamed<W>...>> make_streamed(
      const use* placed, const int* offsets, const tile_pass& pass, std::index_sequence<W...> /*each*/) const {
    return {{{make_streamed_stage<W>(placed, offsets, pass.period)}...}, pass};
  }

  template <class Loop>
  static void submit_tiled(draft& task, const Loop& loop, const launch_shape& shape) {
    task.set_arguments([&] { return loop; });
    const kernel_code& code = loop_kernel<Loop>::code();
    task.is_for_gpu() && code.entry != nullptr ? task.submit_launch(code, code.entry, shape)
                                               : task.submit_items(code, shape.grid[0]);
  }

  std::tuple<const Parts&...> parts_;
  std::size_t first_uses_[works + 1] = {};
  std::size_t last_uses_[works + 1] = {};
  std::size_t described_ = 0;
};

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
