// Makes the one kernel that runs a whole loop.
#pragma once

#include <sluice/detail/iterate/loop_kernel.hpp>
#include <sluice/detail/iterate/loop_parts.hpp>
#include <sluice/detail/iterate/persistent.hpp>

#ifdef __CUDACC__
SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {
inline namespace SLUICE_DETAIL_COMPILER {

template <loop_element... Parts>
struct persistent_launch {
  using known = loop_traits<Parts...>;
  template <std::size_t W>
  using work = typename known::template work<W>;

  const loop_parts<Parts...>& parts;
  const use* placed;
  const persistent_plan& plan;
  const persistent_run& run;

  void submit(draft& task) const {
    auto& made = task.set_arguments([&] { return make_loop(typename known::each_work{}); });
    std::ranges::copy(plan.passes, made.passes);
    const kernel_code& code = loop_kernel<std::remove_reference_t<decltype(made)>>::code();
    task.submit_launch(code, code.entry, plan.shape);
  }

 private:
  template <class Stage, int Phases>
  static typename persistent_stage<Stage, Phases>::in_a_phase in_a_phase(const Stage& own, const use* uses,
                                                                         const int* places) {
    typename persistent_stage<Stage, Phases>::in_a_phase made{own.make_body(uses, {}), nullptr, {}};
    for (std::size_t k = 0; k != Stage::slots; ++k) {
      made.places[k] = has_bit(Stage::arrays | Stage::scalars, k) ? places[Stage::use_of(k)] : -1;
    }
    return made;
  }

  template <std::size_t W, std::size_t... P>
  [[nodiscard]] persistent_stage<work<W>, known::phases> make_stage(std::index_sequence<P...> /*each*/) const {
    const auto in_phase = [&](std::size_t phase) {
      const std::size_t start = phase % static_cast<std::size_t>(run.period) * parts.use_count();
      const int* places = plan.places.data() + start;
      auto made = in_a_phase<work<W>, known::phases>(parts.template stage<W>(), placed + start + parts.first_use(W),
                                                     places + parts.first_use(W));
      made.result = parts.template result_of<W>(placed + start);
      made.places[work<W>::slots] = known::traits[W].reduces ? places[parts.last_use(W)] : -1;
      return made;
    };
    return {{in_phase(P)...}, parts.template stage<W>().rule(), plan.stages[W]};
  }

  template <class Part>
  static auto test_in(const Part& condition, const use* uses, const int* places) {
    using type = typename Part::stage_type;
    return persistent_stage<type, 1>{{in_a_phase<type, 1>(condition.as_stage(), uses, places)}, {}, {}};
  }

  template <class... All>
  struct test_among : std::type_identity<no_test> {};
  template <class First, class... Rest>
  struct test_among<First, Rest...> : test_among<Rest...> {};
  template <serial_condition First, class... Rest>
  struct test_among<First, Rest...> : std::type_identity<persistent_stage<typename First::stage_type, 1>> {};
  using test_type = typename test_among<Parts...>::type;

  [[nodiscard]] test_type make_test() const {
    if constexpr (std::same_as<test_type, no_test>) {
      return {};
    } else {
      const std::size_t of_stages = static_cast<std::size_t>(run.period) * parts.use_count();
      return test_in(parts.condition(), placed + of_stages, plan.places.data() + of_stages);
    }
  }

  template <std::size_t... W>
  [[nodiscard]] persistent_loop<bundle<std::index_sequence<W...>, persistent_stage<work<W>, known::phases>...>,
                                test_type, known::phases, known::may_meet>
  make_loop(std::index_sequence<W...> /*each*/) const {
    return {{{make_stage<W>(std::make_index_sequence<known::phases>{})}...}, make_test(), run, plan.kept};
  }
};

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
#endif
