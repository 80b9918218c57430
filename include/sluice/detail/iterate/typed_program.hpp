// Makes the kernels of one call of `iterate`.
#pragma once

#include <algorithm>
#include <sluice/detail/iterate/checked_stage.hpp>
#include <sluice/detail/iterate/persistent.hpp>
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
template <int N, bool HasReach, class F, class... A>
inline constexpr bool is_work<stage_of<N, HasReach, F, A...>> = true;

template <class Part>
inline constexpr bool is_condition = false;
template <int N, class F, class... A>
inline constexpr bool is_condition<condition_of<N, F, A...>> = true;

template <class Part>
concept loop_element = is_work<Part> || is_swap<Part> || is_condition<Part>;

#ifdef __CUDACC__
/// The most threads in a block of a kernel that holds a loop.
inline constexpr int loop_threads = 1024;

template <class Loop>
__global__ void __launch_bounds__(loop_threads) run_loop(const __grid_constant__ Loop loop) {
  loop.on_gpu();
}
#endif

/// A kernel that needs an exact shape, and whose one parameter is `Loop`.
template <class Loop>
class SLUICE_DETAIL_HIDDEN loop_kernel {
 public:
  static const kernel_code& code() {
    static_cast<void>(&listing);
    static const kernel_code forms = compile();
    return forms;
  }

 private:
  static kernel_code compile() {
    kernel_code forms{.list_parameters = &list, .argument_bytes = sizeof(Loop), .parameter_count = 1};

    if constexpr (kernel_body<Loop>) forms.on_cpu = &on_cpu;
#ifdef __CUDACC__
    forms.entry = reinterpret_cast<const void*>(&run_loop<Loop>);
#endif
    return forms;
  }
  static void list(void* arguments, void** addresses) { *addresses = arguments; }
  static void on_cpu(const void* arguments, index_t first, index_t last) {
    static_cast<const Loop*>(arguments)->on_cpu(first, last);
  }

  static const kernel_listing listing;
};

template <class Loop>
const kernel_listing loop_kernel<Loop>::listing{loop_kernel<Loop>::code()};

template <loop_element... Parts>
class typed_program final : public loop_program {
  static constexpr std::size_t works = (std::size_t{0} + ... + (is_work<Parts> ? 1U : 0U));
  static constexpr int swaps = (0 + ... + (is_swap<Parts> ? 1 : 0));
  static constexpr int phases = swaps < 2 ? swaps + 1 : 3;

  /// Where among the parts the `w`th work stage is.
  static constexpr std::size_t part_of(std::size_t w) {
    constexpr bool is_one[] = {is_work<Parts>..., true};
    std::size_t found = 0;
    while (!is_one[found] || w-- > 0) ++found;
    return found;
  }
  template <std::size_t W>
  using work = std::tuple_element_t<part_of(W), std::tuple<Parts...>>;

  template <std::size_t... W>
  static constexpr bool is_tileable(std::index_sequence<W...> /*each*/) {
    return works > 0 &&
           (((work<W>::has_reach && work<W>::rank == 1) && ...) || ((work<W>::has_reach && work<W>::rank == 2) && ...));
  }

 public:
  typed_program(const site& call, const Parts&... parts) : parts_(parts...) {
    at = call;
    most_phases = phases;
    (describe(parts), ...);
#ifdef SLUICE_CHECKED
    checks_reach = true;
#else
    can_tile = has_tiles();
#endif
#ifdef __CUDACC__
    can_persist = has_persistent();
#endif
  }

  void submit_stage(std::size_t index, draft& task, const use* placed, const step_source& step,
                    const reach_check* check) const override {
    std::size_t next = 0;
    std::apply(
        [&](const Parts&... each) {
          ((!is_condition<Parts> && next++ == index ? submit_one(each, task, placed, step, check) : void()), ...);
        },
        parts_);
  }

  void submit_persistent([[maybe_unused]] draft& task, [[maybe_unused]] const use* placed,
                         [[maybe_unused]] const persistent_run& run,
                         [[maybe_unused]] const launch_shape& shape) const override {
#ifdef __CUDACC__
    if constexpr (has_persistent()) {
      task.set_arguments([&] { return make_persistent(placed, run, std::make_index_sequence<phases * works>{}); });
      const kernel_code& code =
          loop_kernel<decltype(make_persistent(placed, run, std::make_index_sequence<phases * works>{}))>::code();
      task.submit_launch(code, code.entry, shape);
    }
#endif
  }

  void submit_tiles([[maybe_unused]] draft& task, [[maybe_unused]] const use* placed,
                    [[maybe_unused]] const int* offsets, [[maybe_unused]] const tile_pass& pass,
                    [[maybe_unused]] const launch_shape& shape) const override {
#ifndef SLUICE_CHECKED
    if constexpr (has_tiles()) {
      task.set_arguments([&] { return make_tiled(placed, offsets, pass, std::make_index_sequence<works>{}); });
      const kernel_code& code =
          loop_kernel<decltype(make_tiled(placed, offsets, pass, std::make_index_sequence<works>{}))>::code();
      task.is_for_gpu() && code.entry != nullptr ? task.submit_launch(code, code.entry, shape)
                                                 : task.submit_items(code, shape.grid[0]);
    }
#endif
  }

  void submit_test([[maybe_unused]] const region& done) const override {
    std::apply([&](const Parts&... each) { (test_with(each, done), ...); }, parts_);
  }

 private:
  template <class Part>
  void describe(const Part& part) {
    if constexpr (is_work<Part>) {
      first_uses_[described_++] = uses.size();
      part.describe(*this);
    } else if constexpr (is_swap<Part>) {
      stages.push_back({.rank = 0, .ranges = {}, .reach = 0, .first_use = uses.size(), .use_count = 2});
      uses.push_back(updating(region_of(part.first)));
      uses.push_back(updating(region_of(part.second)));
      arrays.resize(uses.size());
    } else {
      test_every = part.every;
      tested = part.first_data();
    }
  }

  template <class Part>
  static void test_with([[maybe_unused]] const Part& part, [[maybe_unused]] const region& done) {
    if constexpr (is_condition<Part>) part.submit(done);
  }

  template <class Part>
  static void submit_one([[maybe_unused]] const Part& stage, [[maybe_unused]] draft& task,
                         [[maybe_unused]] const use* placed, [[maybe_unused]] const step_source& step,
                         [[maybe_unused]] const reach_check* check) {
    if constexpr (is_work<Part>) {
#ifdef SLUICE_CHECKED
      if constexpr (Part::has_reach) return submit_checked(stage, task, placed, step, *check);
#endif
      submit_indices<typename Part::body>(task, stage.items(), [&] { return stage.make_body(placed, step); });
    }
  }

  template <std::size_t W>
  [[nodiscard]] const work<W>& stage() const {
    return std::get<part_of(W)>(parts_);
  }

  template <std::size_t... W>
  static constexpr std::size_t body_bytes(std::index_sequence<W...> /*each*/) {
    return (std::size_t{0} + ... + (sizeof(typename work<W>::body) + 64 + sizeof(int) * phases * work<W>::slots));
  }
  /// CUDA limits a kernel's parameters to 32 KiB.
  static constexpr bool fits(std::size_t copies) {
    return copies * body_bytes(std::make_index_sequence<works>{}) <= 30'000;
  }
  static constexpr bool has_persistent() { return works > 0 && fits(phases); }
  static constexpr bool has_tiles() { return is_tileable(std::make_index_sequence<works>{}) && fits(1); }

#ifdef __CUDACC__
  template <std::size_t... K>
  persistent_loop<works, bundle<std::index_sequence<K...>, typename work<K % works>::body...>> make_persistent(
      const use* placed, const persistent_run& run, std::index_sequence<K...> /*each*/) const {
    const auto period = static_cast<std::size_t>(run.period);
    return {{{stage<K % works>().make_body(placed + K / works % period * uses.size() + first_uses_[K % works],
                                           step_source{})}...},
            run};
  }
#endif

  template <std::size_t W>
  using tiled = tiled_stage<typename work<W>::body, work<W>::arrays, phases>;

  template <std::size_t W>
  tiled<W> make_tiled_stage(const use* placed, const int* offsets, int period) const {
    tiled<W> made{stage<W>().make_body(placed + first_uses_[W], step_source{}),
                  static_cast<int>(stage<W>().declared_reach()),
                  box{{0, 0}, {1, 1}},
                  true,
                  {}};
    for (int d = 0; d < work<W>::rank; ++d) {
      constexpr index_t largest = (index_t{1} << 31) - 1;
      made.limits.first[d + 2 - work<W>::rank] =
          static_cast<int>(greatest(0, least(largest, made.body.ranges[d].first)));
      made.limits.last[d + 2 - work<W>::rank] = static_cast<int>(greatest(0, least(largest, made.body.ranges[d].last)));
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

  std::tuple<const Parts&...> parts_;
  std::size_t first_uses_[works + 1] = {};
  std::size_t described_ = 0;
};

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
