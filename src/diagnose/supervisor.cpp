#include "diagnose/supervisor.hpp"

#include "diagnose/checker.hpp"
#include "diagnose/timing.hpp"
#include "runtime/annotation.hpp"
#include "runtime/recorder.hpp"
#include "runtime/site.hpp"

namespace sluice::detail {

namespace {

class supervisor {
 public:
  supervisor(core& owner, task& whole, stream_handle theirs) : owner_(owner), whole_(whole), theirs_(theirs) {}

  void run() {
    // The CPU's lanes admit a task only when its turn comes, so those before this one may yet fail.
    if (whole_.runs_alone && whole_.holds_lane() && !owner_.failures.is_device_lost()) await_lane("before ", whole_);
    // A caller's own task was admitted before that thread was woken.
    if (whole_.op != operation::caller_stream_call && !owner_.failures.admit(whole_)) return;
    if (!whole_.runs_alone) return timed([&] { start(whole_); });
    if (whole_.is_loop()) return timed([&] { drive(recorded_loop::of(whole_)); });
    const std::optional<sample> contents = owner_.watcher ? owner_.watcher->sample_of(whole_) : std::nullopt;
    checked(whole_, [&] { timed([&] { start(whole_); }); });
    if (contents) owner_.watcher->learn(whole_, *contents);
  }

 private:
  template <std::invocable Work>
  void timed(const Work& work) {
    task* const only = &whole_;
    if (whole_.holds_lane()) {
      const timed_step step(owner_, whole_.lane, {&only, 1});
      work();
    } else {
      const timed_activity activity(owner_, whole_);
      work();
    }
  }

  void start(task& next) {
    const annotation range(next);
    if (next.op == operation::caller_stream_call) return owner_.device->call_beside_lane(next, theirs_);
    whole_.holds_lane() ? owner_.device->call_on_lane(next) : next.body(next.arguments, nullptr);
  }

  template <std::invocable Start>
  void checked(const task& next, const Start& begin) {
    std::optional<task_check> check;
    if (owner_.checks) check.emplace(*owner_.checks, next);
    try {
      begin();
    } catch (...) {
      await_end(next);  // A fault is the more useful news, and what was queued must not be blamed on the next task
      throw;
    }
    await_end(next);
    if (check) check->check_reads();
  }

  // Without the checks, other lanes were at work too.
  void await_end(const task& next) {
    if (whole_.holds_lane()) await_lane(owner_.checks ? "in " : "in or beside ", next);
  }

  void await_lane(const char* when, const task& next) {
    try {
      owner_.device->await_lane(whole_.lane);
    } catch (const std::exception& cause) {
      owner_.lose_device(std::string("the device failed ") + when + describe(next) + ": " + cause.what());
      throw;
    }
  }

  // NOLINTNEXTLINE(misc-no-recursion): loops nest
  void drive(const recorded_loop& loop) {
    const auto store = [&](const region& to, const auto& value) {
      owner_.device->copy_now({.to = address_of(to), .from = &value, .bytes = to.bytes}, to.memory->kind,
                              memory_kind::pageable);
    };
    const auto is_done = [&] {
      bool done = false;
      owner_.device->copy_now({.to = &done, .from = address_of(loop.done), .bytes = size_of<bool>},
                              memory_kind::pageable, loop.done.memory->kind);
      return done;
    };
    if (!loop.keeps_done) store(loop.done, false);
    for (index_t step = 0;; ++step) {
      store(loop.step, step);
      if (step == loop.limit || is_done()) return;
      for (task* member : loop.members.all())
        member->is_loop() ? drive(recorded_loop::of(*member)) : run_member(*member);
    }
  }

  void run_member(task& member) {
    member.lane = whole_.lane;
    try {
      checked(member, [&] { start(member); });
    } catch (...) {
      throw error(describe(member) + " failed: " + current_cause());
    }
  }

  core& owner_;
  task& whole_;
  stream_handle theirs_;
};

}  // namespace

void run_supervised(core& owner, task& next, stream_handle theirs) { supervisor(owner, next, theirs).run(); }

}  // namespace sluice::detail
