#include "diagnose/profile/loop_study.hpp"

#include "schedule/tuning.hpp"

namespace sluice::detail {

namespace {

obstacle obstacle_in(const task& next) {
  if (next.op->is_loop) return obstacle::device_loop;
  if (next.op->is_transfer) return obstacle::large_copy;
  return next.op->uses_lane ? obstacle::stream_call : obstacle::host_task;
}

}  // namespace

loop_study::path& loop_study::visit(std::uint32_t thread, line_index line) {
  path& taken = paths_[thread % paths_.size()];
  if (taken.thread != thread) taken = {.thread = thread, .window = {}, .order = {}};
  const line_index before = std::exchange(taken.last, line);
  count_pair(profile_.successions, {before, line});
  source_line& totals = profile_.lines[line];
  if (visited_.store(schedule::member_shape::mix(std::uint64_t{thread} << 32U | line), true)) ++totals.returns;
  successors_.resize(profile_.lines.size());
  if (std::exchange(successors_[before], line) != line) ++totals.surprises;
  return taken;
}

// The search for repeats cuts a thread's tasks in the same places.
void loop_study::follow(const task& next, line_index line, task_number distance) {
  const schedule::task_traits traits = next.traits();
  if (traits.weight == 0 && traits.is_awaited) return;  // Its wait is noted
  path& taken = visit(next.source, line);
  source_line& totals = profile_.lines[line];
  if (traits.weight != 0) {
    if (taken.window.size() < schedule::tuning::fewest_nodes) taken.window.push_back(line);
    ++taken.length;
    ++totals.replayable;
    orders_.add(taken.order, traits.code + (distance < schedule::back_edges::reach ? distance : 0));
    if (taken.order.streak == 0) ++totals.irregular;
    return;
  }
  totals.cuts_as = obstacle_in(next);
  if (next.op->is_loop) ++totals.device_loops;
  if (taken.window.size() < schedule::tuning::fewest_nodes) {
    for (const line_index member : taken.window) {
      ++profile_.lines[member].cut_short;
      profile_.lines[member].cutter = line;
    }
  }
  taken.window.clear();
  taken.length = 0;
}

void loop_study::note_wait(std::uint32_t thread, line_index line) {
  path& taken = visit(thread, line);
  if (taken.length == 0) return;
  ++profile_.lines[line].round_trips;
  profile_.lines[line].awaited_tasks += std::exchange(taken.length, 0);
  taken.window.clear();
}

}  // namespace sluice::detail
