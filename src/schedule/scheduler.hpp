#pragma once

#include <optional>
#include <random>

#include "schedule/fair_queue.hpp"
#include "schedule/history.hpp"
#include "schedule/lane_set.hpp"
#include "schedule/repeat_finder.hpp"

namespace sluice::detail::schedule {

/// Has the last word on whether a task starts.
class admission {
 public:
  /// If it says no to a task that `is_ready`, that is left out until `plan_again`.
  virtual bool try_start(void* payload, bool is_ready) = 0;
  /// A task that it let through has not started after all.
  virtual void withdraw(void* payload) = 0;

 protected:
  ~admission() = default;
};

/// Takes tasks in the order submitted and news of progress, and gives plans. A task is known to the
/// caller by its payload. Times are whatever the caller's clock says.
class scheduler {
 public:
  /// With a seed, each choice that is free is made at random, and whatever can be replayed is.
  explicit scheduler(int lanes, std::optional<std::uint32_t> shuffle_seed = {}, bool replays = true);

  void set_admission(admission* gate) { admission_ = gate; }

  /// The time for the calls that follow.
  void set_time(duration now) {
    // A trip ended at the old time, however long ago that was: the next round may have to wait for a thread to wake.
    if (repeats_) repeats_->trips().time_ended(graph_, now_);
    now_ = now;
  }

  /// Asks for what a task of this source will need, ahead of its use.
  void fetch_source(std::uint32_t source) const {
    if (repeats_) repeats_->fetch(source);
  }

  /// A task is added by `begin`, an `access` for each range or box, and `end`.
  task_id begin(const task_traits& traits, void* payload);
  void access(task_id id, history& memory, byte_range bytes, hazard kind) { memory.access(graph_, id, bytes, kind); }
  void access(task_id id, history& memory, const byte_box& box, hazard kind) { memory.access(graph_, id, box, kind); }
  void follow(task_id id, task_id before) { graph_.add_edge(before, id); }
  void end(task_id id) {
    if (repeats_) repeats_->add(graph_, id, now_);
    graph_.seal(id);
  }

  /// A source waits for all that it has submitted, through no task.
  void note_wait(std::uint32_t source) {
    if (repeats_) repeats_->note_wait(graph_, source);
  }

  /// Appends the next commands to `out`.
  void make_plan(plan& out);
  /// While tasks are held: when to plan again, even if there is no news.
  [[nodiscard]] std::optional<duration> deadline() const;

  /// Of each task that was lent a lane, one of these is said. Those that are queued come first, and are named last.
  void queued_on_loan(task_id id, lane_index lane);
  void withdraw(task_id id) {
    if (admission_ != nullptr) admission_->withdraw(graph_[id].payload);
    graph_.withdraw(id);
  }
  /// For a task that was not admitted.
  void plan_again(task_id id) {
    if (graph_.is_unstarted(id)) graph_.withdraw(id);
  }
  /// A task has queued its work on the lane that it alone was lent.
  void lane_returned(task_id id, lane_index lane) {
    queued_on_loan(id, lane);
    end_loan(lane);
  }
  void end_loan(lane_index lane);
  /// One of these answers each offer, before the next plan.
  void offer_taken(lane_index lane);
  void offer_declined(lane_index lane);
  /// A host task has ended.
  void finish(task_id id);
  /// A lane has passed its event at `at`. Appends the tasks that have therefore ended.
  void lane_reached(lane_index lane, position at, std::vector<void*>& ended);

  /// A body that waits queues nothing, so others may use its lane meanwhile: its wait may need one.
  void suspend_lending(lane_index lane) {
    ++tasks_on(lane).waiting_borrowers;
    end_loan(lane);
  }
  void resume_lending(lane_index lane) {
    --tasks_on(lane).waiting_borrowers;
    lanes_.count_borrowers(lane, 1);
  }

  [[nodiscard]] const task_graph& graph() const { return graph_; }
  [[nodiscard]] const lane_set& lanes() const { return lanes_; }
  [[nodiscard]] std::size_t pending() const { return graph_.size(); }
  /// The oldest unfinished task on a busy lane.
  [[nodiscard]] void* oldest_on(lane_index lane) const;

 private:
  /// Of a task's unfinished predecessors, the one that will end last.
  struct anchor {
    placement place;
    bool is_far = false;  // So far off that no other lane should be made to wait for it
  };

  /// Independent tasks that will share a launch.
  struct group {
    std::uintptr_t code = 0;
    anchor after;
    std::int64_t work = 0;
    std::vector<task_id> tasks;
  };

  struct offer {
    std::shared_ptr<repeat> of;
    std::vector<task_id> members;
    cost_model::key key{};
    duration estimate{};
  };

  struct lane_tasks {
    offer offered;
    int waiting_borrowers = 0;
    std::deque<task_id> queued;
    std::vector<task_id> parked;  // Ready, but not before this lane moves
  };

  /// What the members in `selected_` must follow.
  struct selection {
    frontier needs{};
    bool is_whole = false;      // No member is left to start later
    lane_index loan = no_lane;  // Where a task that they need is being queued, by a function that does not block
    int edges_left = tuning::join_edges_for_a_replay;
  };

  [[nodiscard]] bool is_admitted(task_id id, bool is_ready) const {
    return admission_ == nullptr || admission_->try_start(graph_[id].payload, is_ready);
  }
  /// For tasks that were admitted before they were ready, and do not start now.
  void readmit_later(std::span<const task_id> tasks, task_id but) const;
  void sort_released(plan& out);
  bool plan_wave(plan& out);
  void plan_task(task_id id, const anchor& after, plan& out);
  void join_group(task_id id, const anchor& after, plan& out);
  void place_groups(plan& out);
  void place(std::span<const task_id> tasks, std::int64_t work, const anchor& after, plan& out);
  void start(task_id id, lane_index lane);
  void enqueue(std::span<const task_id> tasks, lane_index lane, cost_model::key key, duration estimate);
  void unpark(lane_index lane);

  /// A call, and the chain of short tasks after it that one worker should queue with it.
  std::span<const task_id> batch_from(task_id first, lane_index lane);
  [[nodiscard]] std::optional<task_id> only_successor(task_id last) const;
  [[nodiscard]] bool may_join_batch(task_id next, task_id first, lane_index lane) const;
  [[nodiscard]] duration estimate_of(task_id id) const {
    return costs_.estimate(cost_model::key_of(graph_[id].traits.code, graph_[id].traits.work, false));
  }

  /// For a ready task with a tag. Says whether it has been dealt with.
  bool try_replay(task_id id, const anchor& after, plan& out);
  [[nodiscard]] bool replay_pays(const repeat_finder::window& tagged, bool is_shareable) const;
  [[nodiscard]] bool calls_gain_in_line(const repeat_finder::window& tagged) const;
  [[nodiscard]] duration replay_estimate(const repeat_finder::window& tagged) const;
  bool is_met(task_id before, const anchor& after, selection& found);
  selection select_members(const repeat_finder::window& tagged, const anchor& after);
  void issue_replay(const repeat_finder::window& tagged, const frontier& needs, lane_index lane, duration estimate,
                    plan& out);

  [[nodiscard]] anchor anchor_of(task_id id) const;
  [[nodiscard]] frontier needs_of(std::span<const task_id> tasks) const;
  [[nodiscard]] lane_index choose_lane(const anchor& after, std::optional<duration> time);
  [[nodiscard]] bool has_room() const;
  lane_tasks& tasks_on(lane_index lane) { return on_lane_[static_cast<std::size_t>(lane)]; }

  task_graph graph_;
  lane_set lanes_;
  std::vector<lane_tasks> on_lane_;
  cost_model costs_;
  fair_queue<task_id> ready_;  // A replay leaves its members here, and among the parked
  std::unique_ptr<repeat_finder> repeats_;
  admission* admission_ = nullptr;
  std::vector<task_id> selected_;
  std::vector<task_id> selected_joins_;
  std::array<group, tuning::open_groups> groups_;
  std::size_t group_count_ = 0;
  int steps_planned_ = 0;
  duration now_{};
  std::optional<duration> end_of_patience_;  // For the tasks that are parked until a loan returns
  std::optional<std::minstd_rand> shuffle_;
};

}  // namespace sluice::detail::schedule
