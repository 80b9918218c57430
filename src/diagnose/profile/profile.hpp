// All that is known of a run. Reports and traces are worked out from this alone.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "base/interval_map.hpp"
#include "diagnose/profile/busy_time.hpp"
#include "diagnose/tuning.hpp"
#include "task/hooks.hpp"

namespace sluice::detail {

using line_index = std::uint32_t;
using parameter_index = std::uint32_t;
/// Counts a runtime's tasks from 1.
using task_number = std::uint64_t;

/// A kind of task that no replay can hold.
enum class obstacle : std::uint8_t { host_task, stream_call, large_copy, device_loop };

/// What came of the calls at one source line under one name. Its texts are printable.
struct source_line {
  std::string call;
  std::string name;
  std::string place;  ///< "file:line", or empty

  index_t tasks = 0;
  index_t coalesced = 0;
  index_t replayed = 0;
  index_t timed = 0;  ///< Tasks that have a share in `device_time`
  clock::duration device_time{};
  clock::duration host_time{};
  clock::duration waited{};

  /// Times that the thread gave the device more work after waiting here, and how long that found it idle.
  index_t resumptions = 0;
  clock::duration idle_after{};

  index_t pageable_bytes = 0;
  clock::duration pageable_time{};
  index_t neighbouring_transforms = 0;
  index_t late_plans = 0;
  clock::duration planning_time{};
  /// What spilling fetched for its tasks that it had fetched before, and the time of those moves.
  index_t refetched_bytes = 0;
  clock::duration refetch_time{};
  /// Tasks that fill the device, and are independent of such a task just before them.
  index_t crowded = 0;

  /// Small tasks that got a launch each, and the dispatcher's time for those.
  index_t lone_launches = 0;
  clock::duration launch_time{};
  /// Times that a thread came back here.
  index_t returns = 0;
  /// Tasks that a replay could hold, and those of them that came in an order not seen before.
  index_t replayable = 0;
  index_t irregular = 0;
  /// Times that it followed a line after which another had come the last time.
  index_t surprises = 0;
  /// Tasks in a window that was too short to replay, and the last line that ended one.
  index_t cut_short = 0;
  line_index cutter = 0;
  obstacle cuts_as = obstacle::host_task;
  /// Windows that a wait here ended, and the tasks in them.
  index_t round_trips = 0;
  index_t awaited_tasks = 0;

  index_t device_loops = 0;
  index_t new_arguments = 0;  ///< Of recordable calls that a replay wanted
  /// Times that such a call could not be captured, or a loop could not be a graph, and the last reason.
  index_t failed_captures = 0;
  index_t host_driven = 0;
  std::string refusal;
  std::string way;  ///< How an `iterate` last ran, and why

  /// `for_each "advect"`, and that with its place.
  [[nodiscard]] std::string label() const { return name.empty() ? call : call + " \"" + name + '"'; }
  [[nodiscard]] std::string title() const { return place.empty() ? label() : label() + " at " + place; }
  [[nodiscard]] clock::duration time_for_a_task() const { return device_time / std::max<index_t>(timed, 1); }
};

/// A writable parameter of a user's function, and what its sampled runs did to it.
struct parameter {
  static constexpr parameter_index plain_read = 0;
  static constexpr parameter_index plain_write = 1;

  line_index line = 0;
  int position = 0;  ///< Among the task's data, from 1
  index_t runs = 0;
  index_t samples = 0;
  bool is_filled = false;           ///< A run changed over half of it
  std::vector<byte_range> changes;  ///< Within its allocation

  [[nodiscard]] bool is_never_changed() const { return samples > 0 && changes.empty(); }
  [[nodiscard]] bool is_changed_in_part() const { return !is_filled && !changes.empty(); }
};

/// An edge that only one parameter on each side calls for.
struct sole_edge {
  line_index before_line;
  parameter_index before;
  line_index after_line;
  parameter_index after;

  friend auto operator<=>(const sole_edge&, const sole_edge&) = default;
};

/// A row of the timeline.
struct track {
  enum class kind : std::uint8_t { lane, messages, thread };

  kind of = kind::lane;
  std::uint32_t number = 0;

  [[nodiscard]] std::string name() const {
    constexpr std::array kinds{"lane ", "messages ", "thread "};
    return kinds.at(static_cast<std::size_t>(of)) + std::to_string(number);
  }
  friend auto operator<=>(const track&, const track&) = default;
};

/// The latest few tasks that something follows. Zeros stand for none.
using forerunners = std::array<task_number, 4>;

/// One step of a lane, or something that a thread did.
struct timeline_span {
  clock::time_point begin;
  clock::time_point end;
  task_number id = 0;  ///< That of its first task, if it has any
  forerunners follows{};
  track on;
  line_index line = 0;  ///< Of its heaviest task
  std::uint32_t tasks = 1;
  activity what = activity::launch;
};

/// Counts a pair of lines, or the like, while there is room.
template <std::totally_ordered Key>
void count_pair(std::map<Key, index_t>& counts, const Key& key) {
  if (counts.size() < tuning::most_line_pairs || counts.contains(key)) ++counts[key];
}

struct profile {
  /// Stands for the lines that there was no room for.
  static constexpr line_index other_lines = 0;

  backend_traits traits;
  bool replays = true;
  bool is_checked = false;
  clock::time_point began;  ///< When the device had started
  clock::duration start_up{};
  clock::time_point last_work;
  clock::duration sampling{};  ///< Spent on comparing data before and after tasks

  std::vector<source_line> lines;
  std::vector<parameter> parameters = std::vector<parameter>(2);
  std::map<std::pair<line_index, line_index>, index_t> edges;
  std::map<sole_edge, index_t> sole_edges;
  std::map<std::pair<line_index, line_index>, index_t> successions;  ///< One thread went from the first to the second

  index_t tasks = 0;
  index_t launches = 0;
  index_t shared_launches = 0;
  index_t replay_launches = 0;
  index_t link_bytes = 0;
  index_t evicted_bytes = 0;
  index_t fetched_bytes = 0;
  busy_time device_busy;
  busy_time link_busy;

  std::deque<timeline_span> spans;  ///< The latest
  index_t dropped_spans = 0;

  [[nodiscard]] std::string device_name() const {
    return traits.device.is_cuda() ? "cuda:" + std::to_string(traits.device.ordinal()) : "cpu";
  }
};

}  // namespace sluice::detail
