#include "engine/dispatcher.hpp"

#include "base/threads.hpp"
#include "engine/lifetime/unloading.hpp"
#include "engine/tuning.hpp"

namespace sluice::detail {

namespace {

using schedule::command;
using schedule::lane_index;

schedule::hazard hazard_of(const access& each) {
  if (each.only_observes) return schedule::hazard::observe;
  return each.writes() ? schedule::hazard::write : schedule::hazard::read;
}

/// A task that runs alone is lent its lane, as a stream call is.
schedule::task_traits scheduled_traits(const task& next) {
  const schedule::task_traits usual = next.traits();
  if (!next.runs_alone || !next.op->uses_lane || usual.where == schedule::executor::stream) return usual;
  return {.code = usual.code, .work = usual.work, .source = usual.source, .where = schedule::executor::stream};
}

// Records come from other cores' caches, or have left this core's while they were pending.
void fetch_task(const void* record) { prefetch_to_write(record, sizeof(task)); }

void fetch_storage(const void* record) {
  for (const access& each : static_cast<const task*>(record)->accesses()) {
    prefetch_to_write(&each.memory->accesses, sizeof(storage) - cache_line);
  }
}

void fetch_subject(queue_entry next) {
  next.what() == queue_entry::kind::submitted ? fetch_task(next.subject()) : prefetch_to_write(next.subject());
}

}  // namespace

dispatcher::dispatcher(submission_queue& queue, throttle& pending, failure_tracker& failures,
                       schedule::scheduler& scheduler, plan_executor& executor, recycler& recycling,
                       worker_pool& workers, pager* paging, hooks* diagnostics)
    : queue_(queue),
      pending_(pending),
      failures_(failures),
      scheduler_(scheduler),
      executor_(executor),
      recycler_(recycling),
      workers_(workers),
      pager_(paging),
      hooks_(diagnostics) {
  scheduler_.set_admission(pager_);
  if (pager_ != nullptr) pager_->start([&queue] { queue.nudge(); }, hooks_);
}

dispatcher::~dispatcher() {
  if (pager_ != nullptr) pager_->stop("the runtime has ended");
}

waiter* dispatcher::run(const std::function<bool()>& try_end) {
  std::unique_lock turn(turn_);
  priority_ = thread_priority();
  for (;;) {
    const bool had_news = take_round();
    const bool may_spin = spinning_pays(now_) && !is_in_the_way();
    wrap_up(!had_news && (!may_spin || now_ - last_news_ >= tuning::idle_spin));

    if (is_closed_ && recycler_.is_empty() && try_end()) return closer_;
    if (closer_ != nullptr) wakeups_.add(*std::exchange(closer_, nullptr));
    wakeups_.wake_all();
    if (!had_news) rest(may_spin, turn);
  }
}

// Nothing is dispatched while this thread has lost its core, so it must be no likelier to than the dispatcher's own.
void dispatcher::dispatch_for(const waiter& own) {
  if (turn_.seems_held() || !spinning_pays(clock::now()) || stack_left() < tuning::stack_to_dispatch) return;
  const blocked_signals until_the_turn_is_over;  // A handler that exits would wait for rounds that nobody can take
  const std::unique_lock turn(turn_, std::try_to_lock);
  if (!turn || own.is_woken() || thread_priority() < priority_) return;
  executor_.dispatch_here([&] { take_rounds_for(own); });
  // The thread chose how long to sleep before these rounds. A doze is short, so what is not urgent can outlast it.
  if (!queue_.is_dozing() || !is_idle()) queue_.nudge();
}

void dispatcher::take_rounds_for(const waiter& own) noexcept {
  dispatching_waiter_ = &own;
  for (const clock::time_point began = clock::now();; cpu_relax()) {
    const bool had_news = take_round();
    wrap_up(false);
    // Where tasks run on the CPU, they have the better claim to this core.
    const bool may_go_on =
        executor_.is_polled() ? now_ - began < tuning::polling_spin : had_news && now_ - began < tuning::waiter_spin;
    if (own.is_woken() || must_hand_back() || !may_go_on) break;
  }
  dispatching_waiter_ = nullptr;
  // With nothing left, the dispatcher's thread need not spin: the program's is likely to do the same next time.
  if (executor_.is_polled() && is_idle()) last_news_ = now_ - tuning::idle_spin;
}

bool dispatcher::is_idle() const {
  return recycler_.open_tasks() == 0 && for_workers_.empty() && !workers_.has_queue() && counts_.empty() &&
         !is_closed_ && !executor_.is_lost();
}

// A worker that the waiter's thread started would take after it, in its cores and priority. And an exit must not go on
// while that thread has calls of the device left to make.
bool dispatcher::must_hand_back() const {
  return dispatching_waiter_ != nullptr && (!for_workers_.empty() || executor_.is_lost());
}

bool dispatcher::take_round() {
  const bool had_entries = read_queue();
  if (hooks_ != nullptr && hooks_->pause()) read_queue();
  const bool had_overdue = batches_.attend_to_overdue(now_);
  bool had_progress = poll_lanes() || had_overdue;
  if (pager_ != nullptr) had_progress = attend_to_pager() || had_progress;
  const bool had_plan = (dispatching_waiter_ == nullptr || !dispatching_waiter_->is_woken()) && carry_out_plan();
  if (!entries_.empty() || had_progress || had_plan) last_news_ = now_;
  return had_entries || had_progress || had_plan;
}

// More tasks at once only help to share launches. Where none are shared, the device would idle while they are read.
std::size_t dispatcher::entries_to_read() const {
  const bool is_replaying = now_ - last_replay_ < schedule::tuning::longest_replay;
  const std::size_t most = is_replaying ? tuning::entries_between_replays : tuning::entries_per_round;
  const auto to_catch_up = static_cast<std::size_t>(queue_.backlog()) / tuning::rounds_to_catch_up;
  return shares_launches_ ? most : std::clamp(to_catch_up, tuning::fewest_entries_per_round, most);
}

bool dispatcher::read_queue() {
  entries_.clear();
  const bool had_news = queue_.collect(entries_, entries_to_read());
  now_ = clock::now();
  scheduler_.set_time(now_.time_since_epoch());
  std::uint32_t last = 0;
  const auto fetch_needed = [&](queue_entry next) {
    if (next.what() != queue_entry::kind::submitted) return;
    const task& first = *static_cast<task*>(next.subject());
    first.fetch_overflow();
    fetch_storage(&first);
    if (first.next != nullptr) fetch_task(first.next);
    if (std::exchange(last, first.source) != first.source) scheduler_.fetch_source(first.source);
  };
  visit_fetching_ahead(entries_, fetch_subject, fetch_needed, [this](queue_entry next) { read(next); });
  return had_news;
}

void dispatcher::read(queue_entry news) {
  void* subject = news.subject();
  switch (news.what()) {
    case queue_entry::kind::submitted:
      for (auto* next = static_cast<task*>(subject); next != nullptr; next = next->next) accept(*next);
      break;
    case queue_entry::kind::finished:
      take_back(*static_cast<task*>(subject));
      break;
    case queue_entry::kind::dropped:
      recycler_.drop(*static_cast<storage*>(subject));
      break;
    case queue_entry::kind::request:
      answer(*static_cast<request*>(subject));
      break;
  }
}

void dispatcher::accept(task& next) {
  ++tasks_;
  const bool has_parent = next.epoch != 0;
  recycler_.open(next);
  if (hooks_ == nullptr) {
    next.id = scheduler_.begin(next.traits(), &next);
  } else {
    next.runs_alone = hooks_->on_arrival(next);
    next.id = scheduler_.begin(scheduled_traits(next), &next);
    hooks_->on_accepted(next);
  }
  for (const access& each : next.accesses()) {
    each.is_box() ? scheduler_.access(next.id, each.memory->accesses, each.box(), hazard_of(each))
                  : scheduler_.access(next.id, each.memory->accesses, each.bytes, hazard_of(each));
  }
  if (pager_ != nullptr) pager_->accept(next, has_parent);
  if (has_parent && next.op->note_needed != nullptr) nested_.note_late_need(next);
  if (!next.is_nested) return scheduler_.end(next.id);
  batches_.close_all(now_);  // What a body waits for must not count as started behind it
  nested_.accept(next);
}

void dispatcher::take_back(task& done) {
  if (done.op->is_housekeeping) return recycler_.end_cleanup(done);
  const bool was_helped = done.helper != nullptr && nested_.note_end(done);
  if (!was_helped && done.op->started_by == starter::worker) workers_.note_end(now_);
  if (done.op->is_batch) {
    batches_.take_back(done);
  } else if (done.holds_lane()) {
    scheduler_.lane_returned(done.id, done.lane);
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
      if (question.source != 0) scheduler_.note_wait(question.source);
      if (question.drained_epoch != nullptr) *question.drained_epoch = recycler_.epoch();
      if (question.answer.nested && !nested_.try_begin_drain(question.answer, recycler_.epoch())) {
        wakeups_.add(question.answer);
      } else {
        recycler_.await_all(question.answer);
      }
      break;
    case request::kind::park:
      executor_.lose_device("the process is ending, and CUDA can no longer be called");
      wakeups_.add(question.answer);
      break;
    case request::kind::close:
      is_closed_ = true;
      closer_ = &question.answer;
      break;
    case request::kind::suspend_lane:
      question.has_lent_lane = !executor_.is_being_captured(question.lane);
      batches_.close_all(now_, question.lane);
      if (question.has_lent_lane) scheduler_.suspend_lending(question.lane);
      wakeups_.add(question.answer);
      break;
    case request::kind::resume_lane:
      scheduler_.resume_lending(question.lane);
      wakeups_.add(question.answer);
      break;
    case request::kind::look:
      question.look(scheduler_.graph());
      delete &question;
      break;
    case request::kind::forget_code:
      forget_code(question);
      break;
  }
}

void dispatcher::forget_code(request& question) {
  index_t& users = question.stats.pending_tasks;
  for (const task* each : recycler_.ended_with_closures()) users += needs_code(*each, true, question.code) ? 1 : 0;
  for (void* each : scheduler_.graph().payloads())
    users += needs_code(*static_cast<task*>(each), false, question.code) ? 1 : 0;
  if (users == 0) {
    executor_.forget_kernels();
    if (hooks_ != nullptr) hooks_->on_unload();
  }
  wakeups_.add(question.answer);
}

bool dispatcher::has_busy_lane() const {
  for (lane_index lane = 0; lane < scheduler_.lanes().size(); ++lane) {
    if (scheduler_.lanes().is_busy(lane)) return true;
  }
  return false;
}

bool dispatcher::is_in_the_way() const {
  return !executor_.is_polled() && scheduler_.pending() > tuning::tasks_worth_a_sleep && has_busy_lane();
}

bool dispatcher::poll_lanes() {
  const schedule::lane_set& lanes = scheduler_.lanes();
  ended_.clear();
  for (lane_index lane = 0; lane < lanes.size(); ++lane) {
    if (lanes.is_busy(lane)) scheduler_.lane_reached(lane, executor_.reached(lane), ended_);
  }
  visit_fetching_ahead(ended_, fetch_task, fetch_storage, [this](void* each) {
    task& done = *static_cast<task*>(each);
    if (executor_.is_lost()) failures_.admit(done);
    retire(done);
  });
  // The plan may take a while to issue, and these threads may have more to add to the next one.
  if (!ended_.empty()) wrap_up(false);
  return !ended_.empty();
}

bool dispatcher::attend_to_pager() {
  const bool had_news = pager_->has_news();
  if (had_news) {
    if (std::string fault = pager_->take_news(offers_); !fault.empty()) executor_.lose_device(std::move(fault));
  }
  if (executor_.is_lost()) std::ranges::move(pager_->stop("the device is lost"), std::back_inserter(offers_));
  for (const auto& [id, refusal] : offers_) {
    if (!refusal.empty() && scheduler_.graph().is_unstarted(id))
      cancel(*static_cast<task*>(scheduler_.graph()[id].payload), refusal);
    scheduler_.plan_again(id);
  }
  offers_.clear();
  return had_news;
}

// A submitter that would have carried the task out hears that it has been dealt with.
void dispatcher::cancel(task& next, std::string_view cause) {
  failures_.fail(next, cause);
  next.is_cancelled = true;
  if (next.wakes != nullptr && next.started_by() == starter::submitter) next.wakes->was_refused = true;
}

bool dispatcher::carry_out_plan() {
  plan_.clear();
  scheduler_.make_plan(plan_);
  if (hooks_ != nullptr) hooks_->reorder(plan_.host_tasks);
  for (void* each : plan_.host_tasks) start_elsewhere(*static_cast<task*>(each));
  if (!plan_.lane_tasks.empty()) shares_launches_ = false;
  for (const command& step : plan_.commands) {
    shares_launches_ = shares_launches_ || (step.what == command::kind::run && step.task_count > 1);
    executor_.carry_out(plan_, step);
    if (step.what == command::kind::replay) last_replay_ = now_;
    if (step.what == command::kind::lend || step.what == command::kind::offer) lend(step);
  }
  return !plan_.empty();
}

void dispatcher::lend(const command& step) {
  const bool is_offer = step.what == command::kind::offer;
  if (is_offer && executor_.try_replay(plan_, step)) {
    last_replay_ = now_;
    return scheduler_.offer_taken(step.lane);
  }
  if (is_offer) scheduler_.offer_declined(step.lane);
  if (step.task_count > 1)
    return for_workers_.push_back(&batches_.open(step.lane, plan_.tasks_of(step), is_offer, now_));
  task& call = *static_cast<task*>(plan_.tasks_of(step).front());
  call.lane = step.lane;
  start_elsewhere(call);
}

void dispatcher::start_elsewhere(task& next) {
  const starter by = next.started_by();
  if (by == starter::worker && next.op->is_loop && hooks_ == nullptr && executor_.try_queue_known_loop(next)) {
    return scheduler_.lane_returned(next.id, next.lane);
  }
  if (by == starter::worker) {
    for_workers_.push_back(&next);
    if (next.helper != nullptr) nested_.note_ready(next);
    return;
  }
  if (by == starter::feature && next.op->hand_over != nullptr) return next.op->hand_over(next);
  if (by == starter::feature) return next.op->wants_worker(next) ? for_workers_.push_back(&next) : void();
  failures_.admit(next);
  by == starter::submitter && !next.is_cancelled ? wake(next) : take_back(next);
}

void dispatcher::wake(task& of) {
  if (of.wakes != nullptr) wakeups_.add(*std::exchange(of.wakes, nullptr));
}

void dispatcher::retire(task& done) {
  if (scheduler_.pending() == 0) executor_.fall_silent();
  if (hooks_ != nullptr) hooks_->on_end(done, executor_.is_lost());
  if (pager_ != nullptr) pager_->end(done);
  wake(done);
  recycler_.close(done, now_);
}

void dispatcher::wrap_up(bool is_resting) {
  recycler_.flush(now_, is_resting, for_workers_, wakeups_);
  if (must_hand_back()) return;
  pending_.set_pending(recycler_.open_tasks() + queue_.backlog());
  pending_.wake_stragglers(now_, is_resting);
  if (!for_workers_.empty()) workers_.push(for_workers_, now_);
  for_workers_.clear();
  nested_.hand_out(now_);
  if (workers_.has_queue() && dispatching_waiter_ == nullptr) workers_.relieve(now_);
  for (request* question : counts_) {
    question->stats = executor_.totals();
    question->stats.tasks = tasks_;
    question->stats.pending_tasks = static_cast<index_t>(scheduler_.pending());
    question->stats.host_threads = static_cast<index_t>(workers_.size());
    wakeups_.add(question->answer);
  }
  counts_.clear();
  wakeups_.wake_all();
}

void dispatcher::rest(bool may_spin, std::unique_lock<adaptive_mutex>& turn) {
  const clock::duration idle_for = now_ - last_news_;
  const bool must_poll = executor_.is_polled() && (has_busy_lane() || batches_.expects_return());
  if (may_spin && idle_for < (must_poll ? tuning::polling_spin : tuning::idle_spin)) {
    // Where tasks run on the CPU, they have the better claim to this core.
    if (!executor_.is_polled() || idle_for >= tuning::idle_spin / 2) yield_core();
    for (int i = 0; i < 8; ++i) cpu_relax();
    return;
  }
  std::optional<clock::duration> limit;
  if (workers_.has_queue()) limit = tuning::worker_start_delay;
  if (must_poll) limit = std::clamp<clock::duration>(idle_for / 128, tuning::shortest_poll, tuning::longest_poll);
  if (const auto due = scheduler_.deadline()) {
    limit = std::min(limit.value_or(clock::duration::max()), *due - now_.time_since_epoch());
  }
  if (const auto due = batches_.deadline()) limit = std::min(limit.value_or(clock::duration::max()), *due - now_);
  const bool dozes = !limit && may_spin && executor_.is_polled() && idle_for < tuning::doze;
  dozes ? queue_.doze(tuning::doze, turn) : queue_.sleep(limit, turn);
}

}  // namespace sluice::detail
