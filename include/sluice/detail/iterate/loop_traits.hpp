// What the types of a loop's parts say about the ways that it can run.
#pragma once

#include <algorithm>
#include <sluice/detail/iterate/condition.hpp>
#include <sluice/detail/iterate/fused.hpp>
#include <sluice/detail/iterate/persistent_plan.hpp>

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

/// Stages that are no swaps are its *works*, and are numbered by `W`.
template <loop_element... Parts>
struct loop_traits {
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
};

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
