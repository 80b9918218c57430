#pragma once

#include <gtest/gtest.h>

#include <bitset>
#include <deque>
#include <functional>
#include <map>
#include <set>

#include "schedule/scheduler.hpp"

namespace sluice::detail::schedule::test {

struct touch {
  int memory;
  byte_range bytes;
  hazard kind;
};

/// Plays the runtime and the device for a scheduler, and checks each plan by its own reckoning:
/// every conflicting pair is ordered, and no wait is needless.
class plan_checker {
 public:
  struct job {
    std::size_t number = 0;
    task_id id;
    task_traits traits;
    std::vector<touch> touches;
    lane_index lane = no_lane;
    bool has_started = false;
    bool has_ended = false;
  };

  explicit plan_checker(int lanes, std::optional<std::uint32_t> seed = {}, std::int64_t memory_bytes = 100)
      : memory_bytes_(memory_bytes), scheduler_(lanes, seed), lanes_(static_cast<std::size_t>(lanes)) {}

  job& submit(std::vector<touch> touches, task_traits traits = {.code = 1}) {
    job& made = jobs_.emplace_back();
    made.number = jobs_.size() - 1;
    made.traits = traits;
    made.touches = std::move(touches);
    scheduler_.set_time(now);
    made.id = scheduler_.begin(traits, &made);
    for (const touch& each : made.touches) scheduler_.access(made.id, memory(each.memory), each.bytes, each.kind);
    scheduler_.end(made.id);
    return made;
  }

  void note_wait(std::uint32_t source) { scheduler_.note_wait(source); }
  [[nodiscard]] std::optional<duration> deadline() const { return scheduler_.deadline(); }

  /// Plans until there is nothing more to do now.
  void plan_all() {
    scheduler_.set_time(now);
    for (plan next; next.clear(), scheduler_.make_plan(next), !next.empty();) {
      for (void* each : next.host_tasks) start(*calls.emplace_back(static_cast<job*>(each)), ended_);
      for (const command& step : next.commands) carry_out(step, next);
    }
  }

  /// Lets a lane pass its oldest event. Says whether it had one.
  bool advance(lane_index index) {
    auto& events = lane_at(index).events;
    if (events.empty()) return false;
    std::vector<void*> ended;
    scheduler_.set_time(now);
    scheduler_.lane_reached(index, events.begin()->first, ended);
    ended_ |= events.begin()->second;
    events.erase(events.begin());
    for (void* each : ended) {
      EXPECT_TRUE(ended_[static_cast<job*>(each)->number]) << "a task was ended early";
      EXPECT_FALSE(std::exchange(static_cast<job*>(each)->has_ended, true));
    }
    return true;
  }

  /// Lets `time` pass on lanes where each task takes its `cost`.
  void pass(duration time, const std::function<duration(const task_traits&)>& cost) {
    now += time;
    for (lane_index index = 0; index < std::ssize(lanes_); ++index) {
      lane_state& lane = lane_at(index);
      for (lane.time_in_hand += time; !lane.events.empty(); advance(index)) {
        const job_set due = lane.events.begin()->second & ~ended_;
        duration needed{};
        for (const job& each : jobs_) needed += due[each.number] ? cost(each.traits) : duration{};
        if (needed > lane.time_in_hand) break;
        lane.time_in_hand -= needed;
      }
      if (lane.events.empty()) lane.time_in_hand = {};
    }
  }

  /// Ends a started host task, or returns the lane that a task leads the loan of. A batch may have been closed early.
  void end_call(job& call) {
    std::erase(calls, &call);
    if (call.traits.where == executor::host) {
      scheduler_.finish(call.id);
      call.has_ended = ended_[call.number] = true;
      return;
    }
    lane_state& lane = lane_at(call.lane);
    const std::vector<job*> loan = std::exchange(lane.loan, {});
    const std::size_t queued = members_queued_of(loan.size());
    scheduler_.set_time(now);
    for (const job* each : std::span(loan).subspan(queued)) scheduler_.withdraw(each->id);
    for (job* each : std::span(loan).first(queued)) {
      if (each != &call) start(*each, lane.follows | ended_);
      lane.follows.set(each->number);
      scheduler_.queued_on_loan(each->id, call.lane);
    }
    scheduler_.end_loan(call.lane);
  }

  /// Runs all that can run while no call ends.
  void run_lanes() {
    for (bool moved = true; moved;) {
      plan_all();
      now += std::chrono::microseconds(5);
      moved = false;
      for (lane_index index = 0; index < std::ssize(lanes_); ++index) moved = advance(index) || moved;
    }
  }

  /// Runs everything to its end, with `each` passing between a plan and its completion.
  void drain(duration each = std::chrono::microseconds(5)) {
    for (bool moved = true; moved;) {
      plan_all();
      now += each;
      moved = !calls.empty() || deadline().has_value();
      while (!calls.empty()) end_call(*calls.back());
      for (lane_index index = 0; index < std::ssize(lanes_); ++index) {
        while (advance(index)) moved = true;
      }
    }
    EXPECT_EQ(scheduler_.pending(), 0);
  }

  [[nodiscard]] history& memory(int which) { return memories_.try_emplace(which, memory_bytes_).first->second; }

  static bool conflict(const job& first, const job& second) {
    for (const touch& a : first.touches) {
      for (const touch& b : second.touches) {
        const bool meet =
            a.memory == b.memory && std::max(a.bytes.begin, b.bytes.begin) < std::min(a.bytes.end, b.bytes.end);
        if (meet && a.kind != hazard::observe && (a.kind == hazard::write || b.kind != hazard::read)) return true;
      }
    }
    return false;
  }

  duration now{};
  std::function<std::size_t(std::size_t)> members_queued_of = std::identity();
  std::function<bool()> takes_offer = [] { return true; };
  std::vector<job*> calls;
  int loans = 0;
  int launches = 0;
  int waits = 0;
  int replayed = 0;
  std::set<std::uint64_t> shapes;

 private:
  using job_set = std::bitset<4096>;

  struct lane_state {
    job_set follows;
    std::map<position, job_set> events;
    std::vector<job*> loan;
    duration time_in_hand{};
  };

  lane_state& lane_at(lane_index index) { return lanes_.at(static_cast<std::size_t>(index)); }

  void start(job& next, const job_set& after) {
    EXPECT_FALSE(std::exchange(next.has_started, true));
    for (std::size_t earlier = 0; earlier < next.number; ++earlier) {
      if (!after[earlier] && conflict(jobs_[earlier], next))
        ADD_FAILURE() << next.number << " may overtake " << earlier;
    }
  }

  // Only the pattern's edges order its members.
  void replay(const command& step, std::span<void* const> tasks) {
    lane_state& lane = lane_at(step.lane);
    const job_set outside = lane.follows | ended_;
    std::vector<job_set> through;
    for (const pattern::node& launch : step.shape->nodes()) {
      job_set before = outside;
      for (const std::size_t earlier : launch.follows) before |= through.at(earlier);
      through.push_back(before);
      for (const std::size_t member : launch.members) {
        if (tasks[member] == nullptr) continue;
        job& next = *static_cast<job*>(tasks[member]);
        EXPECT_EQ(next.traits.code, step.shape->members()[member].code);
        next.lane = step.lane;
        start(next, before);
        through.back().set(next.number);
        lane.follows.set(next.number);
        ++replayed;
      }
    }
    ++launches;
    shapes.insert(step.shape->serial());
  }

  void carry_out(const command& step, const plan& whole) {
    lane_state& lane = lane_at(step.lane);
    ASSERT_TRUE(lane.loan.empty());
    if (step.what == command::kind::record) {
      lane.events[step.at] = lane.follows;
    } else if (step.what == command::kind::wait) {
      const job_set& at_event = lane_at(step.other).events.at(step.at);
      EXPECT_TRUE((at_event & ~lane.follows & ~ended_).any()) << "a wait was implied already";
      lane.follows |= at_event;
      ++waits;
    } else if (step.what == command::kind::replay) {
      replay(step, whole.tasks_of(step));
    } else if (step.what == command::kind::offer && takes_offer()) {
      replay(step, whole.tasks_of(step));
      scheduler_.offer_taken(step.lane);
    } else if (step.what == command::kind::run) {
      const job_set before = lane.follows | ended_;
      for (void* each : whole.tasks_of(step)) {
        job& next = *static_cast<job*>(each);
        next.lane = step.lane;
        start(next, before);
        lane.follows.set(next.number);
      }
      ++launches;
    } else {
      lend(step, whole.tasks_of(step));
    }
  }

  void lend(const command& step, std::span<void* const> tasks) {
    if (step.what == command::kind::offer) scheduler_.offer_declined(step.lane);
    lane_state& lane = lane_at(step.lane);
    for (void* each : tasks) {
      if (each != nullptr) lane.loan.emplace_back(static_cast<job*>(each))->lane = step.lane;
    }
    start(*calls.emplace_back(lane.loan.front()), lane.follows | ended_);
    ++launches;
    ++loans;
  }

  std::int64_t memory_bytes_;
  scheduler scheduler_;
  std::deque<job> jobs_;
  std::map<int, history> memories_;
  std::vector<lane_state> lanes_;
  job_set ended_;
};

}  // namespace sluice::detail::schedule::test
