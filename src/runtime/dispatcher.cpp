#include "runtime/dispatcher.hpp"

#include "diagnose/checker.hpp"
#include "diagnose/supervisor.hpp"
#include "diagnose/timing.hpp"
#include "runtime/deferred.hpp"
#include "runtime/site.hpp"
#include "runtime/this_thread.hpp"
#include "runtime/traits.hpp"

namespace sluice::detail {

namespace {

using schedule::command;
using schedule::lane_index;

schedule::hazard hazard_of(const access& each) {
  if (each.only_observes) return schedule::hazard::observe;
  return each.writes() ? schedule::hazard::write : schedule::hazard::read;
}

// Records come from other cores' caches, or have left this core's while they were pending.
void fetch_task(const void* record) { prefetch_to_write(record, sizeof(task)); }

void fetch_storage(const void* record) {
  for (const access& each : static_cast<const task*>(record)->accesses()) {
    prefetch_to_write(&each.memory->accesses, sizeof(storage) - cache_line);
  }
}

void fetch_subject(letter next) {
  next.what() == letter::kind::submitted ? fetch_task(next.subject()) : prefetch_to_write(next.subject());
}

void fetch_named(letter next) {
  if (next.what() != letter::kind::submitted) return;
  fetch_storage(next.subject());
  if (const task* second = static_cast<task*>(next.subject())->next) fetch_task(second);
}

}  // namespace

dispatcher::dispatcher(core& shared)
    : core_(shared),
      scheduler_(shared.options.lanes, shared.options.shuffle, shared.options.replay),
      is_diagnosed_(shared.watcher || shared.checks || shared.options.shuffle),
      recycler_(shared),
      workers_([this](task& next) { work(next); }) {
  if (shared.options.shuffle) shuffler_.emplace(*shared.options.shuffle);
  core_.device->start(*this);
}

dispatcher::~dispatcher() { core_.device->stop(); }

waiter* dispatcher::run() {
  for (clock::time_point last_news = now_;;) {
    const bool had_letters = read_letters();
    if (shuffler_ && shuffler_->dawdle()) read_letters();
    const bool had_progress = poll_lanes();
    const bool had_plan = carry_out_plan();
    const bool had_news = had_letters || had_progress || had_plan;
    const bool may_spin = spinning_pays(now_);
    wrap_up(!had_news && (!may_spin || now_ - last_news >= tuning::idle_spin));

    if (is_closed_ && recycler_.is_empty() && core_.storages == 0 && try_begin_teardown(core_)) {
      return closer_;
    }
    if (closer_ != nullptr) wakeups_.add(*std::exchange(closer_, nullptr));
    wakeups_.wake_all();

    if (had_news) {
      last_news = now_;
    } else {
      rest(now_ - last_news, may_spin);
    }
  }
}

bool dispatcher::read_letters() {
  letters_.clear();
  const bool is_replaying = now_ - last_replay_ < schedule::tuning::longest_replay;
  const bool had_news =
      core_.letters.collect(letters_, is_replaying ? tuning::letters_between_replays : tuning::letters_per_round);
  now_ = clock::now();
  visit_fetching_ahead(letters_, fetch_subject, fetch_named, [this](letter next) { read(next); });
  return had_news;
}

void dispatcher::read(letter news) {
  void* subject = news.subject();
  switch (news.what()) {
    case letter::kind::submitted:
      for (auto* next = static_cast<task*>(subject); next != nullptr; next = next->next) accept(*next);
      break;
    case letter::kind::finished:
      take_back(*static_cast<task*>(subject));
      break;
    case letter::kind::dropped:
      recycler_.drop(*static_cast<storage*>(subject));
      break;
    case letter::kind::request:
      answer(*static_cast<request*>(subject));
      break;
  }
}

void dispatcher::accept(task& next) {
  ++totals_.tasks;
  recycler_.open(next);
  if (is_diagnosed_) {
    begin_diagnosed(next);
  } else {
    next.id = scheduler_.begin(traits_of(next), &next);
  }
  for (const access& each : next.accesses()) {
    scheduler_.access(next.id, each.memory->accesses, each.bytes, hazard_of(each));
  }
  if (next.is_nested) check_nested_wait(next);
  scheduler_.end(next.id);
}

void dispatcher::begin_diagnosed(task& next) {
  task_study::facts known = core_.watcher ? core_.watcher->study(next) : task_study::facts();
  next.runs_alone = core_.checks || !known.sampled.empty();
  next.id = scheduler_.begin(scheduled_traits(next), &next);
  if (core_.watcher) core_.watcher->accept(next, std::move(known));
  if (core_.checks) core_.checks->unwritten.follow(next);
  if (shuffler_) shuffler_->note_task(next.wakes != nullptr);
}

void dispatcher::check_nested_wait(task& next) {
  waiter& body = *next.wakes;
  for (const lane_index lane : body.lanes) scheduler_.suspend_loan(lane);
  if (scheduler_.try_block(body.inside->id, next.id)) return;
  body.failure = "the wait could never end: its data depends on the task that waits, " + describe(*body.inside);
  body.was_refused = true;
  next.is_cancelled = true;
  body.throws ? wake(next) : abandon_borrow(next);
}

// A borrow is ending, and its memory may be freed. Tasks that have not started on it never will,
// and the destructor waits for the others.
void dispatcher::abandon_borrow(task& refused) {
  storage& memory = *refused.accesses().front().memory;
  waiter& body = *std::exchange(refused.wakes, nullptr);
  core_.failures.abandon(memory, "a borrow ended with tasks pending, as " + body.failure);
  task& last = *make_task(refused.at, operation::signal);
  last.wakes = &body;
  last.is_nested = true;
  recycler_.open(last);
  last.id = scheduler_.begin(traits_of(last), &last);
  for (void* each : scheduler_.under_way_before(refused.id, body.inside->id)) {
    const task& started = *static_cast<task*>(each);
    const auto uses_it = [&](const access& used) { return used.memory == &memory; };
    if (std::ranges::any_of(started.accesses(), uses_it)) scheduler_.follow(last.id, started.id);
  }
  static_cast<void>(scheduler_.try_block(body.inside->id, last.id));
  scheduler_.end(last.id);
}

void dispatcher::take_back(task& done) {
  if (done.op == operation::chore) {
    recycler_.end_chore(done);
  } else if (done.holds_lane()) {
    scheduler_.lane_returned(done.id, done.lane, elapsed());
  } else {
    scheduler_.finish(done.id);
    retire(done);
  }
}

void dispatcher::answer(request& question) {
  switch (question.what) {
    case request::kind::count:
      counts_.push_back(&question);
      break;
    case request::kind::drain:
      recycler_.await_all(question.answer);
      break;
    case request::kind::park:
      lose_device("the process is ending, and CUDA can no longer be called");
      wakeups_.add(question.answer);
      break;
    case request::kind::close:
      is_closed_ = true;
      closer_ = &question.answer;
      break;
  }
}

template <std::invocable Call>
void dispatcher::call_device(lane_index lane, const Call& call) {
  if (is_lost_) return;
  try {
    call();
  } catch (const std::exception& cause) {
    std::string text = std::string("the device failed: ") + cause.what();
    if (core_.checks && scheduler_.lanes().is_lent(lane)) {
      text = "the device failed in " + being_checked_ + ": " + cause.what();
    } else if (scheduler_.lanes().is_busy(lane)) {
      text += "; among the tasks in flight was " + describe(*static_cast<task*>(scheduler_.oldest_on(lane)));
    }
    lose_device(std::move(text));
  }
}

// Planning goes on as before, over lanes that finish at once, and every task fails in its turn.
void dispatcher::lose_device(std::string cause) {
  if (std::exchange(is_lost_, true)) return;
  core_.lose_device(std::move(cause));
  core_.device->settle();
}

bool dispatcher::has_busy_lane() const {
  for (lane_index lane = 0; lane < scheduler_.lanes().size(); ++lane) {
    if (scheduler_.lanes().is_busy(lane)) return true;
  }
  return false;
}

bool dispatcher::poll_lanes() {
  const schedule::lane_set& lanes = scheduler_.lanes();
  ended_.clear();
  for (lane_index lane = 0; lane < lanes.size(); ++lane) {
    if (!lanes.is_busy(lane)) continue;
    schedule::position reached = 0;
    call_device(lane, [&] { reached = core_.device->reached(lane); });
    scheduler_.lane_reached(lane, is_lost_ ? lanes.marked(lane) : reached, elapsed(), ended_);
  }
  visit_fetching_ahead(ended_, fetch_task, fetch_storage, [this](void* each) {
    task& done = *static_cast<task*>(each);
    if (is_lost_) admit(done);
    retire(done);
  });
  // The plan may take a while to issue, and these threads may have more to add to the next one.
  if (!ended_.empty()) wrap_up(false);
  return !ended_.empty();
}

bool dispatcher::carry_out_plan() {
  plan_.clear();
  scheduler_.make_plan(elapsed(), plan_);
  if (shuffler_) shuffler_->shuffle(plan_.host_tasks);
  for (void* each : plan_.host_tasks) start_elsewhere(*static_cast<task*>(each));
  for (const command& step : plan_.commands) carry_out(step);
  return !plan_.empty();
}

void dispatcher::carry_out(const command& step) {
  backend& device = *core_.device;
  switch (step.what) {
    case command::kind::run:
      step_.clear();
      for (void* each : plan_.tasks_of(step)) step_.push_back(static_cast<task*>(each));
      // The next step's task arrives during this launch.
      if (const std::size_t after = step.first_task + step.task_count; after < plan_.lane_tasks.size()) {
        if (const void* next = plan_.lane_tasks[after]) prefetch_to_read(next, sizeof(task));
      }
      ++totals_.launches;
      if (step_.size() > 1) totals_.coalesced_tasks += std::ssize(step_);
      call_device(step.lane, [&] {
        const timed_step timing(core_, step.lane, step_);
        device.run(step.lane, step_);
      });
      break;
    case command::kind::replay:
      replay(step);
      break;
    case command::kind::lend: {
      task& call = *static_cast<task*>(plan_.tasks_of(step).front());
      call.lane = step.lane;
      if (core_.checks) being_checked_ = describe(call);
      if (call.op < operation::stream_call) ++totals_.launches;
      start_elsewhere(call);
      break;
    }
    case command::kind::mark:
      call_device(step.lane, [&] { device.mark(step.lane, step.at); });
      break;
    case command::kind::wait:
      ++totals_.lane_waits;
      call_device(step.other, [&] { device.wait(step.lane, step.other, step.at); });
      break;
  }
}

void dispatcher::replay(const command& step) {
  step_.clear();
  for (void* each : plan_.tasks_of(step)) step_.push_back(static_cast<task*>(each));
  const index_t count = std::ssize(step_) - std::ranges::count(step_, nullptr);
  bool was_replayed = false;
  call_device(step.lane, [&] {
    timed_step timing(core_, step.lane, step_);
    was_replayed = core_.device->replay(step.lane, *step.shape, step_);
    timing.what = was_replayed ? activity::replay : activity::launch;
  });
  totals_.launches += was_replayed ? 1 : count;
  totals_.replays += was_replayed ? 1 : 0;
  totals_.replayed_tasks += was_replayed ? count : 0;
  last_replay_ = now_;
}

void dispatcher::start_elsewhere(task& next) {
  if (next.op == operation::host_call || (next.holds_lane() && next.op != operation::caller_stream_call)) {
    for_workers_.push_back(&next);
    return;
  }
  if (next.op == operation::deferred_call) return static_cast<deferred_work*>(next.arguments)->make_ready(next);
  admit(next);
  if (next.op != operation::signal && !next.is_cancelled) {
    wake(next);  // The caller reports back
  } else {
    take_back(next);
  }
}

void dispatcher::work(task& next) {
  {
    const body_scope scope(&core_, next.op == operation::chore ? nullptr : &next);
    try {
      next.op == operation::chore ? next.body(next.arguments, nullptr) : run_supervised(core_, next);
    } catch (...) {
      fail(next, current_cause());
    }
  }
  core_.letters.post({letter::kind::finished, &next});
}

void dispatcher::wake(task& of) {
  if (of.wakes == nullptr) return;
  if (of.is_nested) {
    for (const lane_index lane : of.wakes->lanes) scheduler_.resume_loan(lane);
  }
  wakeups_.add(*std::exchange(of.wakes, nullptr));
}

void dispatcher::retire(task& done) {
  if (core_.watcher) core_.watcher->retire(done, is_lost_);
  wake(done);
  recycler_.close(done, now_);
}

void dispatcher::wrap_up(bool is_idle) {
  recycler_.flush(now_, is_idle, for_workers_, wakeups_);
  core_.pending.set_pending(recycler_.open_tasks() + core_.letters.backlog());
  core_.pending.rouse(now_, is_idle);
  if (!for_workers_.empty()) workers_.push(for_workers_);
  for_workers_.clear();
  if (workers_.has_queue()) workers_.relieve(now_);
  for (request* question : counts_) {
    question->stats = totals_;
    question->stats.pending_tasks = static_cast<index_t>(scheduler_.pending());
    question->stats.host_threads = static_cast<index_t>(workers_.size());
    core_.device->count(question->stats);
    wakeups_.add(question->answer);
  }
  counts_.clear();
  wakeups_.wake_all();
}

void dispatcher::rest(clock::duration idle_for, bool may_spin) {
  const bool must_poll = core_.traits.is_polled && has_busy_lane();
  if (may_spin && idle_for < (must_poll ? tuning::polling_spin : tuning::idle_spin)) {
    // Where tasks run on the CPU, they have the better claim to this core.
    if (!core_.traits.is_polled || idle_for >= tuning::idle_spin / 2) give_way();
    for (int i = 0; i < 8; ++i) cpu_relax();
    return;
  }
  std::optional<clock::duration> limit;
  if (workers_.has_queue()) limit = tuning::worker_patience;
  if (must_poll) limit = std::clamp<clock::duration>(idle_for / 128, tuning::shortest_poll, tuning::longest_poll);
  core_.letters.sleep(limit);
}

}  // namespace sluice::detail
