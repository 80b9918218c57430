#include "diagnose/output/loops.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "diagnose/output/figures.hpp"
#include "schedule/tuning.hpp"
#include "task/tuning.hpp"

namespace sluice::detail {

namespace {

/// Sums and extremes over the lines of one loop.
class line_group {
 public:
  line_group(const profile& run, std::vector<line_index> members) : run_(&run), members_(std::move(members)) {}

  template <std::regular Value>
  [[nodiscard]] Value sum(Value source_line::* field) const {
    Value total{};
    for (const line_index each : members_) total += run_->lines[each].*field;
    return total;
  }

  template <std::invocable<const source_line&> Measure>
  [[nodiscard]] line_index with_most(const Measure& measure) const {
    return std::ranges::max(members_, {}, [&](line_index each) { return std::invoke(measure, run_->lines[each]); });
  }

 private:
  const profile* run_;
  std::vector<line_index> members_;
};

/// By the first line of each.
std::map<line_index, std::vector<line_index>> lines_of_loops(const profile& run) {
  const auto is_in_a_loop = [&](line_index line) {
    return line != profile::other_lines && run.lines[line].returns >= tuning::turns_of_a_loop;
  };
  std::vector<line_index> earlier(run.lines.size());
  std::iota(earlier.begin(), earlier.end(), 0);
  const auto first_of = [&](line_index line) {
    while (earlier[line] != line) line = earlier[line] = earlier[earlier[line]];
    return line;
  };
  for (const auto& [pair, times] : run.successions) {
    if (times < tuning::turns_of_a_loop || !is_in_a_loop(pair.first) || !is_in_a_loop(pair.second)) continue;
    const auto [low, high] = std::minmax({first_of(pair.first), first_of(pair.second)});
    earlier[high] = low;
  }
  std::map<line_index, std::vector<line_index>> loops;
  for (line_index line = 0; line < run.lines.size(); ++line) {
    if (is_in_a_loop(line)) loops[first_of(line)].push_back(line);
  }
  return loops;
}

struct obstacle_text {
  std::string name;
  std::string cure;
};

obstacle_text text_of(obstacle kind) {
  switch (kind) {
    case obstacle::host_task:
      return {"host task", "Submit the host task only every so many steps, or do its work in a for_each."};
    case obstacle::stream_call:
      return {"stream call",
              "Make it recordable, or use launch for a kernel of your own. For Sluice's scans, selections, sorts and "
              "FFTs, set runtime_options::capture."};
    case obstacle::large_copy:
      return {"large copy", "Keep the data on the device, or use pinned memory and move at most " +
                                bytes_text(tuning::shareable_bytes) + " at a time."};
    case obstacle::device_loop:
      break;
  }
  return {"loop", "Make the outer loop a repeat_until too."};
}

void explain(const profile& run, const line_group& group, plain_loop& loop) {
  const auto is_most = [&](index_t source_line::* field) { return 2 * group.sum(field) >= loop.launches; };
  const line_index wait = group.with_most(&source_line::round_trips);
  const index_t trips = run.lines[wait].round_trips;
  const bool waits_often =
      is_most(&source_line::awaited_tasks) && loop.launches < trips * index_t{schedule::tuning::longest_window};
  const index_t windows = waits_often ? trips : loop.launches / index_t{schedule::tuning::longest_window};
  const clock::duration each =
      group.sum(&source_line::device_time) / std::max<index_t>(group.sum(&source_line::timed), 1);

  if (!run.replays) {
    loop.culprit = loop.first;
    loop.reason = "The option replay is off.";
    loop.cure = "Turn it on.";
  } else if (is_most(&source_line::cut_short)) {
    loop.culprit = run.lines[group.with_most(&source_line::cut_short)].cutter;
    const obstacle_text cutter = text_of(run.lines[*loop.culprit].cuts_as);
    loop.reason = "A replay cannot hold the " + cutter.name + " of " + run.lines[*loop.culprit].title() +
                  ", and fewer than " + std::to_string(schedule::tuning::fewest_nodes) +
                  " launches come between one and the next.";
    loop.cure = cutter.cure;
  } else if (group.sum(&source_line::failed_captures) > 0 ||
             group.sum(&source_line::new_arguments) >= tuning::many_new_arguments) {
    const auto missed =
        group.sum(&source_line::failed_captures) > 0 ? &source_line::failed_captures : &source_line::new_arguments;
    loop.reason = "It had no recording of " + run.lines[group.with_most(missed)].title() + ".";
  } else if (is_most(&source_line::coalesced)) {
    loop.reason = "Its tasks shared launches, which costs less.";
  } else if (windows <= (waits_often ? tuning::trips_to_expect_replay : tuning::windows_to_expect_replay)) {
    loop.reason = "It is too short to pay for a graph.";
  } else if (is_most(&source_line::irregular)) {
    loop.culprit = group.with_most([](const source_line& line) {
      return static_cast<double>(line.surprises) / static_cast<double>(line.returns);
    });
    loop.reason = "The order of its kernels, or which data they share, keeps changing, most of all at " +
                  run.lines[*loop.culprit].title() + ".";
    loop.cure = "Submit the same kernels in each step, and pass a flag or a size that makes one do nothing.";
  } else if (each > std::chrono::microseconds(tuning::small_launch_weight)) {
    loop.reason = "Its kernels take " + time_text(each) + " each, so launches do not hold it back.";
  } else if (waits_often) {
    loop.reason = "With " + run.lines[wait].title() + " in each step, a graph gained nothing over plain launches.";
    loop.cure = "Wait only every so many steps, or end the loop with repeat_until.";
  } else {
    loop.reason = "The device kept up with the thread, so too few tasks were pending at once.";
    loop.cure = "Take the host's own work out of the loop, or submit several steps at a time.";
  }
}

}  // namespace

std::vector<plain_loop> loops_in(const profile& run) {
  std::vector<plain_loop> loops;
  for (const auto& [first, members] : lines_of_loops(run)) {
    const line_group group(run, members);
    plain_loop made{.first = first,
                    .lines = std::ssize(members),
                    .launches = group.sum(&source_line::replayable),
                    .replayed = group.sum(&source_line::replayed),
                    .lone_launches = group.sum(&source_line::lone_launches),
                    .launch_time = group.sum(&source_line::launch_time),
                    .reason = {},
                    .cure = {},
                    .culprit = {}};
    if (made.launches == 0) continue;
    if (2 * made.replayed < made.launches) explain(run, group, made);
    loops.push_back(std::move(made));
  }
  std::ranges::sort(loops, std::greater<>(), &plain_loop::launches);
  return loops;
}

}  // namespace sluice::detail
