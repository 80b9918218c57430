#include "features/iterate/ways.hpp"
#include "submit/feature.hpp"

namespace sluice::detail {

namespace {

using way = loop_hints::way;

constexpr index_t threads_in_a_block = 1024;

// A light stage on an H100 takes 0.7 us in a block at 2^12 items and 1.25 at 2^13, 1.0 to 1.1 in a cluster, and 1.0 in
// a graph. The grid is ahead of graphs from 2^20 items until the data outgrows the cache.
way way_for(index_t items) {
  if (items <= 5120) return way::block;
  if (items <= 6144) return way::cluster;
  return items > index_t{1} << 19 && items <= index_t{1} << 23 ? way::grid : way::launches;
}

bool has_narrow_indices(const stage_facts& stage) {
  index_t bits = items_of_stage(stage);
  for (const range& each : stage.ranges) bits |= each.first | each.last;
  return bits >> 31 == 0;
}

launch_shape shape_for(way how, index_t items) {
  constexpr index_t warp = 32;
  constexpr index_t more_than_fit = 1024;
  const index_t blocks = how == way::block
                             ? 1
                             : (how == way::cluster ? largest_cluster
                                                    : std::clamp<index_t>(divide_up(items, threads_in_a_block),
                                                                          largest_cluster + 1, more_than_fit));
  launch_shape shape;
  shape.grid[0] = shape.group_blocks = static_cast<unsigned>(blocks);
  shape.block[0] = static_cast<unsigned>(std::min(divide_up(items, blocks * warp) * warp, threads_in_a_block));
  return shape;
}

std::vector<use> uses_of_all_phases(const swaps& moves) {
  std::vector<use> uses;
  for (index_t phase = 0; phase < moves.period(); ++phase) {
    for (use each : moves.uses_at(phase)) {
      if (each.mode == access_mode::overwrite) each.mode = access_mode::update;
      if (each.data.bytes != 0 && !moves.needs_contents(each.data)) each.mode = access_mode::overwrite;
      uses.push_back(each);
    }
  }
  return uses;
}

}  // namespace

bool try_persistent(const loop_run& run) {
  const loop_program& program = run.program;
  if (!program.can_persist || !is_gpu(*program.owner) || run.moves.period() > program.most_phases ||
      !std::ranges::all_of(program.stages, has_narrow_indices)) {
    return false;
  }
  index_t items = 0;
  for (const stage_facts& each : program.stages) items = std::max(items, items_of_stage(each));
  loop_hints& hints = this_threads_loop_hints();
  const way how = hints.wanted == way::best || hints.wanted == way::tiles ? way_for(items) : hints.wanted;
  if (how == way::launches || items == 0) return false;

  // So few stages cannot take much longer than a plain launch might.
  constexpr index_t most_unsliced_stages = 32;
  const bool is_sliced = run.steps > most_unsliced_stages / launches_in_a_step(program);
  const launch_shape shape = shape_for(how, items);
  const workspace state = is_sliced || shape.group_blocks > 1
                              ? workspace(program.at, *program.owner, 1, size_of<persistent_state>)
                              : workspace();
  const workspace done = is_sliced ? workspace(program.at, *program.owner, 1, size_of<bool>) : workspace();
  const char zero = 0;
  fill_bytes(program.at, state.all(), &zero, 1);

  const auto submit_slice = [&] {
    std::vector<use> uses = uses_of_all_phases(run.moves);
    const std::size_t own = uses.size();
    uses.push_back(updating(state.all()));
    uses.push_back(overwriting(done.all()));
    run.first.add_uses(uses);
    draft task(program.at, task_kind::cuda_kernel, uses.data(), static_cast<int>(uses.size()));
    program.submit_persistent(task, uses.data(),
                              {.steps = run.steps,
                               .first = run.first.source(),
                               .period = static_cast<int>(run.moves.period()),
                               .state = pointer_in<persistent_state>(uses[own]),
                               .done = pointer_in<bool>(uses[own + 1])},
                              shape);
  };
  is_sliced ? device_loop(program).run(done.all(), run.steps, submit_slice) : submit_slice();
  run.moves.restore(run.steps);
  hints.taken = how;
  return true;
}

}  // namespace sluice::detail
