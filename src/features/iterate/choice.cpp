#include "features/iterate/choice.hpp"

#include <sluice/detail/iterate/loop_kernel.hpp>

#include "features/iterate/slab_plan.hpp"

namespace sluice::detail {

way_set::way_set(const loop_call& call, index_t steps)
    : call_(call),
      steps_(steps),
      items_(items_of_largest_stage(call.program)),
      tiles_(call, call.program.test_every != 0 ? std::min(steps, call.program.test_every) : steps) {}

named_way way_set::make(way_name name) {
  if (name.how == way_kind::tiles) return {name, tiles_.make(name.tiling)};
  if (name.how == way_kind::launches || name.how == way_kind::fused)
    return {name, as_launches(call_, name.how == way_kind::fused)};
  return {name, as_persistent(call_, name.how)};
}

named_way way_set::by_sizes() {
  named_way found;
  if (tiles_.look_better()) found = make({.how = way_kind::tiles});
  if (!found.way) found = persistent_by_sizes();
  if (!found.way) found = make({.how = way_kind::fused});
  if (!found.way) found = make({.how = way_kind::launches});
  return found;
}

bool way_set::fits_the_chip() const {
  const backend_traits& device = traits_of(*call_.program.owner);
  std::vector<region> counted;
  index_t bytes = 0;
  for (const use& each : call_.program.uses) {
    if (std::ranges::any_of(counted, [&](const region& known) { return overlap(known, each.data); })) continue;
    counted.push_back(each.data);
    bytes += each.data.bytes;
  }
  return bytes <= device.cache_bytes + device.processors * device.chip_bytes / 2;
}

// A barrier of many blocks takes longer than a small launch in a graph, but a meeting or an exchange of halos is
// quicker than the launches that it replaces. Large launches take longer to start and to drain than a barrier does.
named_way way_set::persistent_by_sizes() {
  const loop_program& program = call_.program;
  const bool meets =
      std::ranges::any_of(program.stages, &stage_facts::reduces) || tests_in_kernel(program, call_.moves);
  const bool has_reach = has_any_reach(program);
  if (items_ <= (has_reach ? 3 : 5) * index_t{loop_threads}) return make({.how = way_kind::block});
  if (steps_ <= 2 || !fits_the_chip()) return {};
  if (meets || items_ > 2 * traits_of(*program.owner).full_threads) return make({.how = way_kind::grid});
  if (has_reach) return {.name = {.how = way_kind::grid}, .way = as_persistent(call_, way_kind::grid, true)};
  return items_ <= 6 * index_t{loop_threads} ? make({.how = way_kind::cluster}) : named_way();
}

std::vector<named_way> way_set::rivals_of(way_name first) {
  constexpr index_t most_cells_for_a_thread = 16;
  constexpr index_t in_a_block = most_cells_for_a_thread * loop_threads;
  std::vector<named_way> found;
  found.push_back(make(first));
  const auto add = [&](way_name name) {
    named_way made = make(name);
    const bool is_possible = made.way != nullptr;
    if (is_possible && name != first) found.push_back(std::move(made));
    return is_possible;
  };
  add({.how = way_kind::launches});
  add({.how = way_kind::fused});
  if (items_ <= in_a_block) add({.how = way_kind::block});
  if (items_ > loop_threads && items_ <= largest_cluster * in_a_block) add({.how = way_kind::cluster});
  if (items_ > loop_threads && fits_the_chip()) add({.how = way_kind::grid});
  std::size_t tiling = 0;
  while (add({.how = way_kind::tiles, .tiling = tiling})) ++tiling;
  return found;
}

void report_way(core& owner, const site& at, const std::string& description, std::string_view why) {
  make_remark(owner, at, {.what = remark::kind::way_of_a_loop, .reason = description + ": " + std::string(why)});
}

void run_in(const loop_call& call, const named_way& chosen, std::string_view why, index_t steps) {
  core& owner = *call.program.owner;
  if (options_of(owner).report) report_way(owner, call.program.at, chosen.way->description(), why);
  chosen.way->run(steps, 0);
  this_threads_loop_hints().taken = chosen.name.how;
}

}  // namespace sluice::detail
