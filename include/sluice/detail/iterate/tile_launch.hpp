// Makes the kernel that takes several steps on each tile.
#pragma once

#include <sluice/detail/iterate/loop_parts.hpp>
#include <sluice/detail/iterate/streams.hpp>
#include <sluice/detail/iterate/tiles.hpp>

SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {
inline namespace SLUICE_DETAIL_COMPILER {

template <loop_element... Parts>
struct tile_launch {
  using known = loop_traits<Parts...>;
  template <std::size_t W>
  using work = typename known::template work<W>;

  const loop_parts<Parts...>& parts;
  const use* placed;
  const int* offsets;
  const tile_pass& pass;

  void submit(draft& task, const launch_shape& shape) const {
    constexpr typename known::each_work each;
    if constexpr (known::traits.front().rank > 1) {
      if (pass.layers.batch != 0) return submit_loop(task, make_streamed(each), shape);
    }
    if constexpr (known::traits.front().rank < 3) submit_loop(task, make_tiled(each), shape);
  }

 private:
  static int tile_index(index_t index) { return static_cast<int>(std::clamp<index_t>(index, 0, index_t{1} << 30)); }

  template <std::size_t W>
  using tiled = tiled_stage<typename work<W>::body, work<W>::arrays, known::phases>;

  template <std::size_t W>
  [[nodiscard]] tiled<W> make_tiled_stage() const {
    constexpr int rank = work<W>::rank;
    const auto reach = static_cast<int>(parts.template stage<W>().declared_reach().distance);
    const auto reach_before =
        static_cast<int>(parts.template stage<(W + known::works - 1) % known::works>().declared_reach().distance);
    tiled<W> made{
        parts.template body_of<W>(placed), reach, std::max(reach, reach_before), box{{0, 0}, {1, 1}}, true, {}};
    for (int d = std::max(rank - 2, 0); d < rank; ++d) {
      made.limits.first[d + 2 - rank] = tile_index(made.body.ranges[d].first);
      made.limits.last[d + 2 - rank] = tile_index(made.body.ranges[d].last);
    }
    for (int phase = 0; phase < pass.period; ++phase) {
      [[maybe_unused]] const int* of_uses =
          offsets + static_cast<std::size_t>(phase) * parts.use_count() + parts.first_use(W);
      int* row = made.offsets[phase];
      for (std::size_t k = 0; k != work<W>::slots; ++k) {
        row[k] = tiled<W>::is_array(k) ? of_uses[work<W>::use_of(k)] : -1;
        if (tiled<W>::is_array(k) && (row[k] < 0 || std::find(row, row + k, row[k]) != row + k))
          made.are_tiles_apart = false;
      }
    }
    return made;
  }

  template <std::size_t... W>
  [[nodiscard]] tiled_loop<bundle<std::index_sequence<W...>, tiled<W>...>> make_tiled(
      std::index_sequence<W...> /*each*/) const {
    return {{{make_tiled_stage<W>()}...}, pass};
  }

  template <std::size_t W>
  using streamed =
      streamed_stage<typename work<W>::body, work<W>::arrays, known::phases, work<W>::promised == promise::torus>;

  template <std::size_t W>
  [[nodiscard]] streamed<W> make_streamed_stage() const {
    streamed<W> made{make_tiled_stage<W>(), 0, 0, 0};
    made.pencil_bits = made.tiled.are_tiles_apart && made.tiled.reach > 0 ? -1 : 0;
    made.first_layer = tile_index(made.tiled.body.ranges[0].first);
    made.last_layer = tile_index(made.tiled.body.ranges[0].last);
    return made;
  }

  template <std::size_t... W>
  [[nodiscard]] streamed_loop<std::max({0, work<W>::rank...}), bundle<std::index_sequence<W...>, streamed<W>...>>
      make_streamed(std::index_sequence<W...> /*each*/) const {
    return {{{make_streamed_stage<W>()}...}, pass};
  }

  template <class Loop>
  static void submit_loop(draft& task, const Loop& loop, const launch_shape& shape) {
    task.set_arguments([&] { return loop; });
    const kernel_code& code = loop_kernel<Loop>::code();
    task.is_for_gpu() && code.entry != nullptr ? task.submit_launch(code, code.entry, shape)
                                               : task.submit_items(code, shape.grid[0]);
  }
};

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
