#include "diagnose/output/findings.hpp"

#include "base/site.hpp"
#include "diagnose/output/figures.hpp"
#include "diagnose/output/loops.hpp"
#include "diagnose/tuning.hpp"

namespace sluice::detail {

namespace {

constexpr const char* cure_for_a_capture =
    "In a stream call, take handles from sluice::cublas or per_lane and memory from stream_scratch, and leave results "
    "on the "
    "device.";

clock::duration time_for(index_t tasks, const source_line& of) {
  return std::min(tasks, of.timed) * of.time_for_a_task();
}

void find_in_line(const profile& run, line_index index, std::vector<finding>& found) {
  const source_line& line = run.lines[index];
  if (line.resumptions >= tuning::turns_of_a_loop) {
    found.push_back({"A wait inside a loop", index, line.idle_after, false,
                     "More work followed it " + count_text(line.resumptions, "time") +
                         ", and the device stood idle until that came. A wait also ends a graph.",
                     line.call == ending_a_borrow
                         ? "Borrow once, before the loop."
                         : "Keep the value in a scalar, end the loop with repeat_until, or print from on_host."});
  }
  if (line.pageable_bytes >= tuning::much_pageable && line.call != "pipeline") {
    found.push_back({"Pageable copies", index, line.pageable_time, false,
                     "The host's cores staged " + bytes_text(line.pageable_bytes) + " on their way over the link.",
                     "Keep the data in a buffer, borrow pinned memory, or overlap copies and work with pipeline."});
  }
  if (line.refetched_bytes != 0 && line.refetched_bytes >= run.fetched_bytes / tuning::thrashing_divisor) {
    found.push_back(
        {"Thrashing", index, std::min(line.refetch_time, run.last_work - run.began), true,
         "Its tasks fetched " + bytes_text(line.refetched_bytes) +
             " that had been fetched before, and had spilled again.",
         "Finish with each part of the data before the next, do not wait in between, and discard what is overwritten. "
         "Or raise memory_limit."});
  }
  if (line.neighbouring_transforms >= tuning::many_transforms) {
    found.push_back({"Many small FFTs", index, line.device_time, true,
                     count_text(line.neighbouring_transforms, "call") + " each took the slice after the last one's.",
                     "Transform the whole buffer in one call, with {.batch = count}."});
  }
  if (line.late_plans > 0) {
    found.push_back(
        {"Planning", index, line.planning_time, false,
         "Transforms waited for " + count_text(line.late_plans, "plan") + " to be made.",
         "Call fft::plan_forward or fft::plan_inverse ahead. If plans are being evicted, raise fft_plans."});
  }
  if (line.crowded >= tuning::needless_edges) {
    found.push_back({"Kernels that fill the device", index, time_for(line.crowded, line), true,
                     count_text(line.crowded, "task") + " did not depend on the kernel before, but each has enough " +
                         "threads for the whole device, so they cannot overlap.",
                     "No ordering helps. Make the kernel faster, or join kernels that read the same data."});
  }
  if (line.host_driven > 0) {
    found.push_back({"A loop driven from the host", index, line.device_time, true,
                     "It could not be a graph " + count_text(line.host_driven, "time") + ": " + line.refusal + ".",
                     std::string("Leave replay on. ") + cure_for_a_capture});
  }
  const bool is_mostly_plain = 2 * line.replayed < line.replayable;
  if (line.failed_captures > 0 && is_mostly_plain) {
    found.push_back({"A recordable call that ran plainly", index, line.device_time, true,
                     "It could not be captured, as " + line.refusal + ".", cure_for_a_capture});
  } else if (line.new_arguments >= tuning::many_new_arguments && is_mostly_plain) {
    found.push_back({"A recordable call that ran plainly", index, line.device_time, true,
                     "Its values or addresses were new " + count_text(line.new_arguments, "time") + ".",
                     "Keep changing values in scalars or pass them to a launch, and make buffers before the loop."});
  }
}

void find_no_replays(const profile& run, std::vector<finding>& found) {
  for (const plain_loop& loop : loops_in(run)) {
    if (!loop.culprit || loop.lone_launches < tuning::many_launches) continue;
    found.push_back({"A loop that could not replay", *loop.culprit, loop.launch_time, true, loop.reason, loop.cure});
  }
}

/// Whether some change of one lies apart from some change of the other. Their end blocks may be shared.
bool change_apart(const parameter& a, const parameter& b) {
  return a.is_changed_in_part() && b.is_changed_in_part() && std::ranges::any_of(a.changes, [&](byte_range mine) {
           return std::ranges::any_of(b.changes, [&](byte_range theirs) {
             const index_t common = std::min(mine.end, theirs.end) - std::max(mine.begin, theirs.begin);
             return common <= 0 || (common <= tuning::digest_bytes && mine != theirs);
           });
         });
}

void find_needless_edges(const profile& run, std::vector<finding>& found) {
  struct blame {
    index_t edges = 0;
    clock::duration cost{};
  };
  std::map<parameter_index, blame> blamed;
  const auto only_reads = [&](parameter_index which) {
    return which == parameter::plain_read || run.parameters[which].is_never_changed();
  };
  for (const auto& [edge, count] : run.sole_edges) {
    if (!(only_reads(edge.before) && only_reads(edge.after)) &&
        !change_apart(run.parameters[edge.before], run.parameters[edge.after])) {
      continue;
    }
    const clock::duration cost =
        count * std::min(run.lines[edge.before_line].time_for_a_task(), run.lines[edge.after_line].time_for_a_task());
    const auto add = [&, edges = count](parameter_index which) {
      blamed[which].edges += edges;
      blamed[which].cost += cost;
    };
    if (edge.before != parameter::plain_read) add(edge.before);
    if (edge.after != parameter::plain_read && edge.after != edge.before) add(edge.after);
  }
  for (const auto& [which, total] : blamed) {
    if (total.edges < tuning::needless_edges) continue;
    const parameter& known = run.parameters[which];
    const std::string start = "Data argument " + std::to_string(known.position) + " alone ordered " +
                              count_text(total.edges, "pair") + " of tasks, and in " +
                              count_text(known.samples, "sampled run");
    if (known.is_never_changed()) {
      found.push_back({"A parameter that lacks const", known.line, total.cost, true, start + " it never changed.",
                       "If the function only reads it, make the parameter const, or pass reads(x)."});
    } else {
      found.push_back({"A whole buffer where slices would overlap", known.line, total.cost, true,
                       start + " only a part of it changed, and another part for the other task.",
                       "If neither task reads what the other writes, pass x.slice(offset, count) for the part that is "
                       "written, and what else is read as const."});
    }
  }
}

}  // namespace

std::vector<finding> findings_in(const profile& run) {
  std::vector<finding> found;
  for (line_index index = 1; index < run.lines.size(); ++index) find_in_line(run, index, found);
  find_no_replays(run, found);
  find_needless_edges(run, found);
  if (run.start_up >= tuning::slow_start && run.lines.size() > 1) {
    found.push_back({"Start-up", 1, run.start_up, false, "The device had to start before this first call.",
                     "Make one runtime, early, while other threads read the input, and give each process more work."});
  }
  std::ranges::sort(found, std::greater<>(), &finding::cost);
  return found;
}

}  // namespace sluice::detail
