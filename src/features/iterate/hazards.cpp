#include "features/iterate/hazards.hpp"

namespace sluice::detail {

namespace {

double volume_of(const range (&ranges)[3], int rank) {
  double cells = 1;
  for (int d = 0; d < rank; ++d) cells *= static_cast<double>(ranges[d].last) - static_cast<double>(ranges[d].first);
  return cells;
}

bool may_share_a_launch(const stage_visit& earlier, const stage_visit& later) {
  return std::ranges::none_of(earlier.accesses, [&](const stage_access& a) {
    return std::ranges::any_of(later.accesses, [&](const stage_access& b) { return conflict_across_cells(a, b); });
  });
}

/// Does so if few threads would idle.
bool try_widening(launch_group& group, const stage_visit& next) {
  const stage_facts& stage = *next.stage;
  const stage_facts& before = *group.stages.back();
  if (next.work != group.last || !stage.has_reach() || !before.has_reach() || before.reduces() ||
      stage.rank != before.rank || stage.items() == 0) {
    return false;
  }
  launch_group wider = group;
  index_t most_items = stage.items();
  for (const stage_facts* each : group.stages) most_items = std::max(most_items, each->items());
  for (int d = 0; d < stage.rank; ++d) {
    wider.hull[d] = {std::min(group.hull[d].first, stage.ranges[d].first),
                     std::max(group.hull[d].last, stage.ranges[d].last)};
    if (stage.reduces() && (wider.hull[d].first != stage.ranges[d].first || wider.hull[d].last != stage.ranges[d].last))
      return false;
  }
  if (volume_of(wider.hull, stage.rank) > 2 * static_cast<double>(most_items)) return false;
  group = std::move(wider);
  return true;
}

// On a GPU, pieces stay short until the device is full.
index_t pieces_for(index_t items, bool on_gpu) {
  constexpr index_t usual_piece = 8192;
  constexpr index_t most_pieces = 4096;
  constexpr index_t many_pieces = 1024;
  const index_t fewest = on_gpu ? std::clamp<index_t>(items / block_threads, 1, many_pieces) : 1;
  return std::clamp(items / usual_piece, fewest, most_pieces);
}

}  // namespace

std::vector<stage_visit> visits_in(const loop_program& program, const swaps& moves, index_t phase) {
  std::vector<stage_visit> visits;
  std::size_t work = 0;
  for (const stage_facts& stage : program.stages) {
    if (stage.rank == 0) continue;
    stage_visit next{.stage = &stage, .work = work++, .accesses = {}};
    if (!stage.does_work()) continue;
    next.accesses.reserve(stage.use_count);
    for (std::size_t k = stage.first_use; k < stage.first_use + stage.use_count; ++k) {
      const use& each = moves.uses_at(phase)[k];
      if (each.data.bytes == 0 && each.data.memory == nullptr) continue;
      next.accesses.push_back({.data = each.data,
                               .array = program.arrays[k],
                               .use = static_cast<std::size_t>(phase) * program.uses.size() + k,
                               .writes = each.mode != access_mode::read,
                               .is_indexed = stage.has_reach() && program.arrays[k].element_bytes != 0,
                               .is_far = stage.reach.distance != 0 && each.mode != access_mode::overwrite,
                               .is_result = stage.reduces() && k + 1 == stage.first_use + stage.use_count});
    }
    visits.push_back(std::move(next));
  }
  return visits;
}

bool conflict_across_cells(const stage_access& a, const stage_access& b) {
  return conflict(a, b) && (!a.is_indexed || !b.is_indexed || !is_same(a.data, b.data) || a.array != b.array ||
                            (a.writes && b.is_far) || (b.writes && a.is_far));
}

bool is_changed(const loop_program& program, const region& data) {
  return std::ranges::any_of(
      program.uses, [&](const use& each) { return each.mode != access_mode::read && overlap(each.data, data); });
}

std::vector<launch_group> groups_of(const loop_program& program, const swaps& moves, bool fuses) {
  // Swaps exchange whole buffers, so what conflicts in one phase does in all.
  const std::vector<stage_visit> visits = visits_in(program, moves, 0);
  std::vector<launch_group> groups;
  for (auto next = visits.begin(); next != visits.end(); ++next) {
    const bool joins = fuses && !groups.empty() &&
                       std::all_of(next - std::ssize(groups.back().stages), next,
                                   [&](const stage_visit& earlier) { return may_share_a_launch(earlier, *next); }) &&
                       try_widening(groups.back(), *next);
    if (!joins) {
      groups.emplace_back().first = next->work;
      std::ranges::copy(next->stage->ranges, groups.back().hull);
    }
    launch_group& group = groups.back();
    group.last = next->work + 1;
    group.stages.push_back(next->stage);
    if (next->stage->reduces()) group.pieces = pieces_for(next->stage->items(), is_gpu(*program.owner));
  }
  return groups;
}

}  // namespace sluice::detail
