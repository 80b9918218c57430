#pragma once

#include "diagnose/contents.hpp"
#include "diagnose/output/trace_files.hpp"
#include "diagnose/profile/task_study.hpp"
#include "task/this_thread.hpp"

namespace sluice::detail {

/// What a task's writable parameters held before it ran.
using sample = std::vector<std::optional<fingerprint>>;

/// The two ends of a step on its lane. Either is null if the device would not give it.
struct step_stamps {
  std::shared_ptr<lane_stamp> begin;
  std::shared_ptr<lane_stamp> end;
  clock::duration issuing{};  ///< The host's time between them
  clock::time_point issued;   ///< When that ended
};

/// Keeps the profile of a runtime that has a report or a trace. Any thread may call.
class observer {
 public:
  observer(const backend_traits& traits, const runtime_options& options);
  void note_start(clock::time_point asked);

  // From the dispatcher.

  /// A task is studied before the scheduler sees it, since one that is to be sampled must run alone on its lane.
  task_study::facts study(const task& next);
  void accept(const task& next, task_study::facts known);
  void retire(const task& done, bool is_device_lost);
  void forget(const storage& memory);
  /// Other source lines may come to have the addresses of those so far.
  void forget_addresses();

  // From whichever thread does the work.

  /// Null tasks are left out.
  void note_step(schedule::lane_index lane, std::span<task* const> tasks, activity what, step_stamps stamps);
  void note_activity(const host_activity& done);
  std::optional<sample> sample_of(const task& next, const memory_reader& reader);
  void learn(const task& done, const sample& before);
  void note_remark(const site& at, const remark& made);

  std::string report();
  void write_traces();
  /// At the end of the runtime or of the process: prints and writes what is new. Returns what went wrong.
  std::vector<std::string> finish();

 private:
  struct share {
    line_index line;
    std::uint32_t weight;
  };

  struct issued_step {
    step_stamps stamps;
    timeline_span span;
    std::vector<share> shares;
    std::optional<line_index> idle_after;
    bool is_one_launch = false;
  };

  struct live_task {
    schedule::task_id id;
    task_study::facts known;
    std::unique_ptr<issued_step> step;  // Kept with the step's first task
  };

  static name_index current_name();
  live_task* find(const task& of);
  void join_span(timeline_span& span, const task_study::facts& member);
  void count_launch(const task& member, line_index line, const issued_step& step);
  void account(issued_step& step);
  void place_message(timeline_span& span);
  void keep(const timeline_span& span);

  const bool reports_;
  trace_files traces_;
  std::mutex mutex_;
  profile profile_;
  task_study study_{profile_, reports_};
  std::vector<live_task> live_;  // By slot
  /// For recent tasks, by number: that number, and the span that holds the task.
  std::vector<std::pair<task_number, task_number>> span_of_;
  std::array<clock::time_point, 8> message_rows_{};  // When the last span of each ended
  index_t steps_in_flight_ = 0;
  clock::time_point reported_until_;
  clock::time_point traced_until_;
};

}  // namespace sluice::detail
