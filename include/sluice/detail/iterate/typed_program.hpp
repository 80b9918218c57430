// One call of `iterate`, as the code that chooses its way sees it.
#pragma once

#include <sluice/detail/iterate/group_launch.hpp>
#include <sluice/detail/iterate/persistent_launch.hpp>
#include <sluice/detail/iterate/tile_launch.hpp>

SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {
inline namespace SLUICE_DETAIL_COMPILER {

template <loop_element... Parts>
class typed_program final : public loop_program {
  using known = loop_traits<Parts...>;

 public:
  typed_program(const site& call, const Parts&... parts) : parts_(*this, parts...) {
    at = call;
    most_phases = known::phases;
    checks_reach = known::is_checked;
    can_fuse = known::has_fusion;
    can_tile = known::has_tiles;
#ifdef __CUDACC__
    can_persist = known::has_persistent;
#endif
  }

  void submit_group(const stage_group& group, draft& task, const use* placed, const step_source& step, void* totals,
                    const reach_check& check) const override {
    const group_launch<Parts...> launch{parts_, group, task, placed, step, totals};
    loop_parts<Parts...>::with_work(group.last - 1, [&]<std::size_t W>(std::index_sequence<W> /*last*/) {
      launch.template submit_ending_in<W>(check);
    });
  }

  void submit_persistent([[maybe_unused]] draft& task, [[maybe_unused]] const use* placed,
                         [[maybe_unused]] const persistent_plan& plan,
                         [[maybe_unused]] const persistent_run& run) const override {
#ifdef __CUDACC__
    if constexpr (known::has_persistent) persistent_launch<Parts...>{parts_, placed, plan, run}.submit(task);
#endif
  }

  void submit_tiles([[maybe_unused]] draft& task, [[maybe_unused]] const use* placed,
                    [[maybe_unused]] const int* offsets, [[maybe_unused]] const tile_pass& pass,
                    [[maybe_unused]] const launch_shape& shape) const override {
    if constexpr (known::has_tiles) tile_launch<Parts...>{parts_, placed, offsets, pass}.submit(task, shape);
  }

  void submit_frame([[maybe_unused]] std::size_t number, [[maybe_unused]] draft& task,
                    [[maybe_unused]] const use* placed, [[maybe_unused]] const step_source& step,
                    [[maybe_unused]] const frame& cells) const override {
    if constexpr (known::has_frames) {
      loop_parts<Parts...>::with_work(number, [&]<std::size_t W>(std::index_sequence<W> /*own*/) {
        using body = each_index<1, on_frame<typename known::template work<W>::body>, bundle<std::index_sequence<>>>;
        submit_indices<body>(task, cells.cells(), [&] {
          return body{{parts_.template body_of<W>(placed, step), cells}, {}, {range(0, cells.cells())}};
        });
      });
    }
  }

  void submit_test([[maybe_unused]] const region& done) const override {
    if constexpr ((is_condition<Parts> || ...)) parts_.condition().submit(done);
  }

 private:
  loop_parts<Parts...> parts_;
};

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
