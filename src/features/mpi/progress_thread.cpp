#include "features/mpi/progress_thread.hpp"

#include <dlfcn.h>

#include "base/threads.hpp"
#include "features/mpi/tuning.hpp"
#include "process/modules.hpp"
#include "submit/feature.hpp"

namespace sluice::detail::mpi {

progress_thread& progress_thread::instance() {
  static auto* const only = new progress_thread;
  return *only;
}

std::shared_ptr<endpoint> progress_thread::open(const site& at, MPI_Comm ranks, bool is_cuda_aware) {
  auto port = std::make_shared<endpoint>(traffic_, ranks, is_cuda_aware);
  const std::scoped_lock lock(order_mutex_);
  if (asked_ != phase::open) reject(at, "the process is ending");
  if (!has_started_) start();
  post({.what = notice::kind::opened, .port = port});
  return {port.get(), [this, port](endpoint* /*same*/) { close(port); }};
}

void progress_thread::start() {
  // MPI_Finalize deletes the attributes of MPI_COMM_SELF before it does anything else.
  const auto on_finalise = [](MPI_Comm /*self*/, int /*key*/, void* /*value*/, void* /*state*/) {
    instance().finalise();
    return MPI_SUCCESS;
  };
  int key = 0;
  check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalise, &key, nullptr), "MPI_Comm_create_keyval");
  put_copy_to_use();
  keep_loaded(reinterpret_cast<const void*>(+on_finalise));
  start_thread("sluice-mpi", [this] { serve(); }).detach();
  has_started_ = true;
  check_mpi(MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr), "MPI_Comm_set_attr");
  check_mpi(MPI_Comm_free_keyval(&key), "MPI_Comm_free_keyval");
  const auto on_exit = [] { instance().wind_up(phase::exiting); };
  this_process.exit_notice = +on_exit;
  static_cast<void>(std::atexit(on_exit));
}

void progress_thread::submit(draft& task, std::unique_ptr<message> next) {
  const std::scoped_lock lock(order_mutex_);
  if (asked_ != phase::open) {
    reject(next->terms.at, asked_ == phase::finalising ? "MPI has been finalised" : "the process is ending");
  }
  next->submit(task);
  post({.what = notice::kind::submitted, .of = next.release()});
}

void progress_thread::note_ready(message& ready) noexcept { post({.what = notice::kind::ready, .of = &ready}); }

void progress_thread::post(notice news) noexcept {
  {
    const std::scoped_lock lock(posted_mutex_);
    posted_.push_back(std::move(news));
    may_have_posted_.store(true, std::memory_order_relaxed);
  }
  has_posted_.notify_one();
}

void progress_thread::close(std::shared_ptr<endpoint> port) noexcept {
  if (forks_ != fork_count()) return;
  const std::scoped_lock lock(order_mutex_);
  if (asked_ != phase::open) return;
  post(
      {.what = std::uncaught_exceptions() > 0 ? notice::kind::unwound : notice::kind::closed, .port = std::move(port)});
}

void progress_thread::finalise() {
  if (const std::scoped_lock lock(order_mutex_); !has_started_) return;
  wind_up(phase::finalising);
}

void progress_thread::wind_up(phase next) {
  // A task that ends the process may be what the messages wait for.
  if (forks_ != fork_count() || (next == phase::exiting && is_inside_a_task())) return;
  if (const std::scoped_lock lock(order_mutex_); asked_ < next) {
    asked_ = next;
    post({.what = next == phase::exiting ? notice::kind::exiting : notice::kind::finalising});
  }
  std::unique_lock lock(posted_mutex_);
  has_wound_up_.wait(lock, [&] { return reached_ >= next; });
}

void progress_thread::serve() try {
  never_pace_this_thread();
  for (clock::time_point last_news = clock::now();;) {
    const bool had_notices = read_notices();
    const clock::time_point now = clock::now();
    if (((has_work() || !ports_.empty()) && poll(now)) || had_notices) {
      last_news = clock::now();
    } else if (!is_wound_up()) {
      rest(now - last_news, spinning_pays(now));
    } else {
      // MPI may be torn down from here on, and is called again only if it is finalised after all.
      std::unique_lock lock(posted_mutex_);
      reached_ = phase_;
      has_wound_up_.notify_all();
      if (phase_ == phase::finalising) return;
      has_posted_.wait(lock, [this] { return !posted_.empty(); });
    }
  }
} catch (...) {
  end_job(current_cause());
}

bool progress_thread::read_notices() {
  if (!may_have_posted_.load(std::memory_order_relaxed)) return false;
  {
    const std::scoped_lock lock(posted_mutex_);
    notices_.swap(posted_);
    may_have_posted_.store(false, std::memory_order_relaxed);
  }
  for (notice& each : notices_) follow(each);
  notices_.clear();
  return true;
}

void progress_thread::follow(notice& news) {
  using enum notice::kind;
  if (news.what == opened) return ports_.push_back(std::move(news.port));
  if (news.what == closed) return news.port->close(clock::now(), false);
  if (news.what == unwound) return news.port->close(clock::now() + tuning::unwinding_grace, true);
  if (news.what == exiting || news.what == finalising) {
    phase_ = news.what == exiting ? phase::exiting : phase::finalising;
    phase_began_ = clock::now();
    for (const std::shared_ptr<endpoint>& each : ports_) each->close(phase_began_, false);
    return;
  }
  message& next = *news.of;
  if (news.what == submitted) {
    traffic_.adopt(std::unique_ptr<message>(&next));
    next.port.note_submitted(next);
  }
  if (++next.notices == 2) next.port.begin(next);
}

bool progress_thread::poll(clock::time_point now) {
  bool had_news = traffic_.calls.poll();
  for (const std::shared_ptr<endpoint>& each : ports_) had_news = each->poll(now) || had_news;
  std::erase_if(ports_, [](const std::shared_ptr<endpoint>& each) { return each->try_end(); });

  check_timeouts(now);
  return had_news;
}

// A rank that is on its way out may never make the call that its peer waits for before answering.
void progress_thread::check_timeouts(clock::time_point now) {
  const message* oldest = traffic_.oldest();
  if (oldest == nullptr || this_process.waits_while_unwinding == 0) last_calm_ = now;
  if (oldest == nullptr) return;
  const auto give_up_after = [&](clock::time_point since, const char* what) {
    if (now - std::max(oldest->began, since) <= tuning::exit_timeout) return;
    throw error(what + (", and " + describe(oldest->terms.at)) + " is not matched");
  };
  if (phase_ == phase::exiting) give_up_after(phase_began_, "the process is ending without MPI_Finalize");
  give_up_after(last_calm_, "an exception has reached the end of a borrow");
}

bool progress_thread::is_wound_up() const {
  if (phase_ != phase::exiting) return phase_ == phase::finalising && ports_.empty();
  const auto has_told = [](const std::shared_ptr<endpoint>& each) { return each->has_told_peers(); };
  return !traffic_.has_messages() &&
         (std::ranges::all_of(ports_, has_told) || clock::now() - phase_began_ > tuning::exit_timeout);
}

bool progress_thread::has_work() const {
  return traffic_.has_messages() || !traffic_.calls.empty() ||
         std::ranges::any_of(ports_, [](const std::shared_ptr<endpoint>& each) { return each->is_closing(); });
}

void progress_thread::rest(clock::duration idle_for, bool may_spin) {
  const bool must_poll = has_work();
  if (traffic_.calls.is_streaming() ||
      (may_spin && idle_for < (must_poll ? tuning::polling_spin : tuning::idle_spin))) {
    return yield_core();
  }
  const auto has_posted = [this] { return !posted_.empty(); };
  std::unique_lock lock(posted_mutex_);
  if (!must_poll && ports_.empty()) return has_posted_.wait(lock, has_posted);
  const auto busy_poll = std::clamp<clock::duration>(idle_for / 128, tuning::shortest_poll, tuning::longest_poll);
  has_posted_.wait_for(lock, must_poll ? busy_poll : tuning::idle_poll, has_posted);
}

}  // namespace sluice::detail::mpi

#ifdef MPICH
// MPICH stops locking before it deletes attributes, so the progress thread must be out of its calls sooner. A
// profiler's version of this function replaces it, or is called next.
extern "C" [[gnu::weak]] int MPI_Finalize() {
  sluice::detail::mpi::progress_thread::instance().finalise();
  const auto next = reinterpret_cast<int (*)()>(dlsym(RTLD_NEXT, "MPI_Finalize"));
  return next != nullptr ? next() : PMPI_Finalize();
}
#endif
