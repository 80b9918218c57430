#include "features/fft/plan_cache.hpp"

#include <sluice/detail/recording.hpp>

#include "process/modules.hpp"

namespace sluice::detail {

namespace {

// A plug-in may have linked these functions statically, and the runtime keeps the plans.
void keep_this_module_loaded() {
  static constinit std::atomic<bool> is_kept = false;
  if (!is_kept.load(std::memory_order_relaxed) && !is_kept.exchange(true)) keep_loaded(&is_kept);
}

}  // namespace

plan_entry::plan_entry(plan_cache& home, const transform_shape& shape) : home_(home), shape_(shape) {
  ++home_.live_plans_;
}

plan_entry::~plan_entry() {
  made_.reset();
  wide_.reset();
  const std::scoped_lock lock(home_.mutex_);
  --home_.live_plans_;
  home_.has_room_.notify_all();
}

bool plan_entry::make() {
  const std::scoped_lock lock(making_);
  if (made_) return false;
  core& owner = home_.owner_;
  made_ = is_gpu(owner) ? make_cufft_plan(shape_, owner) : make_fftw_plan(shape_);
  ready_.store(made_.get(), std::memory_order_release);
  return true;
}

/// The arguments of the task that makes a plan.
struct plan_cache::planning {
  planning(const site& call, std::shared_ptr<plan_entry> given, std::shared_ptr<plan_entry> old)
      : at(call), entry(std::move(given)), evicted(std::move(old)) {
    entry->home_.count_planning(*entry, 1);
  }
  planning(const planning&) = delete;
  planning& operator=(const planning&) = delete;
  ~planning() { entry->home_.count_planning(*entry, -1); }

  static void run(void* arguments, stream_handle /*stream*/) {
    const auto& self = *static_cast<planning*>(arguments);
    const clock::time_point began = clock::now();
    if (!self.entry->make() || std::string_view(self.at.call).starts_with("fft::plan")) return;
    make_remark(self.entry->home_.owner_, self.at, {.what = remark::kind::late_plan, .cost = clock::now() - began});
  }

  site at;
  std::shared_ptr<plan_entry> entry;
  std::shared_ptr<plan_entry> evicted;  // Destroying a plan may wait for the device, so a worker does it
};

// The token goes with the last task, as it would keep the runtime alive. After a failure the next call tries again.
void plan_cache::count_planning(plan_entry& entry, int change) {
  const std::scoped_lock lock(mutex_);
  entry.planners_ += change;
  if (entry.planners_ == 0) entry.planned_ = {};
}

// Only now that its task is submitted may other threads follow the token.
void plan_cache::list_planning(const lease& made) {
  const std::scoped_lock lock(mutex_);
  if (made.entry->planners_ > 0) made.entry->planned_ = made.planned;
}

void plan_cache::submit_planning(const site& at, const lease& made, std::shared_ptr<plan_entry> evicted) {
  const outside_steps once(loop_part::before);
  use written{.data = {.memory = made.planned.get(), .offset = 0, .bytes = 1},
              .mode = access_mode::overwrite,
              .is_passed = false};
  draft task(at, task_kind::host_call, &written, 1);
  task.set_arguments([&] { return planning(at, made.entry, std::move(evicted)); });
  task.submit_call(&planning::run);
}

// The tasks that hold the plans may be waiting for this thread, so it gives up after a while, and then
// no thread waits again until there has been room.
void plan_cache::await_room(std::unique_lock<std::mutex>& lock) {
  const auto has_room = [this] { return live_plans_ < 2 * options_of(owner_).fft_plans; };
  if (!has_room_.wait_for(lock, 4 * tuning::stall_timeout, [&] { return has_room() || is_stuck_; })) is_stuck_ = true;
  if (has_room()) is_stuck_ = false;
}

plan_cache::lease plan_cache::find(const site& at, const transform_shape& shape) {
  keep_this_module_loaded();
  std::shared_ptr<plan_entry> evicted;  // Destroyed without the lock
  std::unique_lock lock(mutex_);
  const auto search = [&] {
    return std::find_if(entries_.rbegin(), entries_.rend(), [&](const auto& each) { return each->shape_ == shape; });
  };
  if (search() == entries_.rend() && !is_recording()) await_room(lock);
  if (const auto found = search(); found != entries_.rend()) {
    std::rotate(std::prev(found.base()), found.base(), entries_.end());
  } else {
    entries_.push_back(std::make_shared<plan_entry>(*this, shape));
    if (std::ssize(entries_) > options_of(owner_).fft_plans) {
      evicted = std::move(entries_.front());
      entries_.erase(entries_.begin());
    }
  }

  lease made{.entry = entries_.back(), .planned = {}};
  // A loop's two recordings must agree, and either may be dropped, so each has a task of its own.
  if (!is_recording()) {
    if (made.entry->get() != nullptr) return made;
    if (made.entry->planned_.get() != nullptr) return {.entry = made.entry, .planned = made.entry->planned_};
  }
  lock.unlock();
  made.planned = allocate_token(owner_);
  submit_planning(at, made, std::move(evicted));
  if (!is_recording()) list_planning(made);
  return made;
}

}  // namespace sluice::detail
