#include "engine/waiting/nested_wait.hpp"

#include <system_error>

#include "base/host_reserve.hpp"
#include "base/threads.hpp"
#include "engine/core.hpp"
#include "engine/request.hpp"
#include "engine/tuning.hpp"
#include "task/this_thread.hpp"

namespace sluice::detail {

namespace {

constinit std::atomic<std::size_t> stand_ins = 0;

}  // namespace

void note_bodies_waiting(bool are_waiting) {
  for (const running_body* body = this_thread().running; body != nullptr; body = body->outer) {
    if (body->of == nullptr) continue;
    if (pager* paging = body->owner->paging.get()) paging->set_blocked(*body->of, are_waiting);
    if (body->of->lane == schedule::no_lane || !(are_waiting || body->has_lent_lane)) continue;
    request told(are_waiting ? request::kind::suspend_lane : request::kind::resume_lane);
    told.lane = body->of->lane;
    told.ask(body->owner->queue);
    body->has_lent_lane = told.has_lent_lane;
  }
}

std::unique_ptr<nested_wait> nested_wait::of_this_thread(core& runtime) {
  std::unique_ptr<nested_wait> made;
  for (const running_body* body = this_thread().running; body != nullptr; body = body->outer) {
    if (body->of == nullptr) continue;
    if (!made) {
      made = std::make_unique<nested_wait>();
      made->on = made->runtime = &runtime;
      made->inside = body->of;
    }
    made->blocked.push_back({.of = {.owner = body->owner, .id = body->of->id}, .epoch = body->of->epoch});
  }
  if (made) made->can_help = made->inside->op->is_host_call();
  return made;
}

void nested_wait::wait(waiter& sleeper) {
  const must_allocate throughout;
  note_bodies_waiting(true);
  for (sleeper.sleep(); given != nullptr; sleeper.sleep()) {
    sleeper.rearm();
    run_given();
  }
  leave_wait(*this);
  note_bodies_waiting(false);
}

// The body may keep state in thread-local variables, so the task gets a thread for as long as there are any to give.
void nested_wait::run_given() const {
  const bool has_room_here = has_spare_stack() && std::uncaught_exceptions() == 0;
  if (stand_ins >= tuning::most_workers && has_room_here) return run_given_here();
  std::thread stand_in;
  try {
    stand_in = start_thread("sluice-worker", [this] { runtime->runner.run_on_worker(*given); });
  } catch (const std::system_error&) {
    return run_given_here();
  }
  ++stand_ins;
  stand_in.join();
  --stand_ins;
}

// To the task, the thread looks like a worker that has just come free.
void nested_wait::run_given_here() const {
  thread_state& self = this_thread();
  const running_body* running = std::exchange(self.running, nullptr);
  const name_index name = std::exchange(self.name, no_name);
  allowance* extra_tasks = std::exchange(self.extra_tasks, nullptr);
  runtime->runner.run_on_worker(*given);
  if (allowance* its_own = std::exchange(self.extra_tasks, extra_tasks)) its_own->release();
  self.name = name;
  self.running = running;
}

}  // namespace sluice::detail
