#include "engine/recycler.hpp"

#include "engine/tuning.hpp"
#include "memory/exchange_registry.hpp"
#include "task/allowance.hpp"

namespace sluice::detail {

namespace {

struct cleanup_work {
  error_reporter* errors;
  std::vector<task*> closures;
  std::vector<std::string> reports;

  static void run(void* arguments, stream_handle /*stream*/) {
    const auto& self = *static_cast<cleanup_work*>(arguments);
    for (task* each : self.closures) each->end_arguments();
    if (!self.reports.empty()) self.errors->deliver(self.reports);
  }

  static constexpr operation op{.started_by = starter::worker, .is_housekeeping = true};
};

task* make_cleanup(cleanup_work work) {
  task* cleanup = make_task({}, cleanup_work::op);
  cleanup->body = &cleanup_work::run;
  cleanup->emplace_arguments(std::move(work));
  return cleanup;
}

}  // namespace

void recycler::leave(task& done) {
  --epochs_[done.epoch - first_epoch_].open;
  --open_tasks_;
  recycle(&done);
}

void recycler::open(task& next) {
  if (next.epoch == 0) next.epoch = epoch();
  ++epochs_[next.epoch - first_epoch_].open;
  ++open_tasks_;
  for (const access& each : next.accesses()) ++each.memory->pending_uses;
}

void recycler::close(task& done, clock::time_point now) {
  for (const access& each : done.accesses()) {
    storage& memory = *each.memory;
    if (each.writes()) {
      memory.writes_ended.store(memory.writes_ended.load(std::memory_order_relaxed) + 1, std::memory_order_release);
    }
    if (--memory.pending_uses == 0 && memory.is_dropped) free(memory);
  }
  if (done.staging.address != nullptr) freed_[static_cast<std::size_t>(memory_kind::pinned)].push_back(done.staging);
  if (done.scratch) {
    for (const scratch_block& each : *done.scratch) {
      freed_[static_cast<std::size_t>(memory_kind::device)].push_back(each.memory);
    }
  }
  if (done.extra != nullptr) done.extra->release();
  if (done.destroy_arguments == nullptr) {
    leave(done);
  } else if (!done.op->may_own_data) {
    if (kernel_closures_.empty()) oldest_closure_ = now;
    kernel_closures_.push_back(&done);
  } else {
    call_closures_.push_back(&done);
    if (live_call_closures_++ == 0) pools_[memory_kind::device].expect_drops(true);
  }
}

void recycler::drop(storage& memory) {
  if (memory.is_exchanged) exchanges().end_life(memory);
  memory.is_dropped = true;
  if (memory.pending_uses == 0) free(memory);
}

void recycler::free(storage& memory) {
  if (memory.is_exchanged && !exchanges().try_remove(memory)) {
    memory.is_dropped = false;
    return;
  }
  if (memory.is_allocated) {
    freed_[static_cast<std::size_t>(memory.kind)].push_back({.address = memory.address, .bytes = memory.bytes});
  }
  failures_.forget(memory);
  if (hooks_ != nullptr) hooks_->on_free(memory);
  recycle(&memory);
  ++freed_storages_;
}

void recycler::await_all(waiter& drained) {
  epochs_.back().drained = &drained;
  epochs_.emplace_back();
}

void recycler::end_cleanup(task& cleanup) {
  const auto& work = *static_cast<cleanup_work*>(cleanup.arguments);
  for (task* each : work.closures) {
    if (each->op->may_own_data && --live_call_closures_ == 0) pools_[memory_kind::device].expect_drops(false);
    leave(*each);
  }
  if (work.closures.empty()) ++deliveries_ended_;
  cleanups_.erase(&cleanup);
  cleanup.end_arguments();
  recycle(&cleanup);
}

std::vector<task*> recycler::ended_with_closures() const {
  std::vector<task*> found = kernel_closures_;
  const auto append = [&](const std::vector<task*>& more) { found.insert(found.end(), more.begin(), more.end()); };
  append(call_closures_);
  for (const task* cleanup : cleanups_) append(static_cast<const cleanup_work*>(cleanup->arguments)->closures);
  return found;
}

void recycler::flush(clock::time_point now, bool is_idle, std::vector<task*>& cleanups, wake_list& wakeups) {
  for (const memory_kind kind : memory_pools::kinds) {
    std::vector<memory_block>& blocks = freed_[static_cast<std::size_t>(kind)];
    if (!blocks.empty()) pools_[kind].give_back(blocks);
    blocks.clear();
  }
  if (freed_storages_ != 0) storages_ -= std::exchange(freed_storages_, 0);

  const std::size_t had = cleanups.size();
  hand_out_closures(now, is_idle, cleanups);
  // One delivery at a time, so that the handler never runs beside itself.
  if (deliveries_begun_ == deliveries_ended_ && failures_.has_reports()) {
    ++deliveries_begun_;
    cleanups.push_back(make_cleanup({.errors = &errors_, .closures = {}, .reports = failures_.take_reports()}));
  }
  cleanups_.insert(cleanups.begin() + static_cast<std::ptrdiff_t>(had), cleanups.end());
  end_drains(wakeups);
}

void recycler::hand_out_closures(clock::time_point now, bool is_idle, std::vector<task*>& cleanups) {
  // A call's closure may own anything, and block as it is destroyed, so each goes alone.
  for (task* each : call_closures_)
    cleanups.push_back(make_cleanup({.errors = &errors_, .closures = {each}, .reports = {}}));
  call_closures_.clear();
  if (kernel_closures_.empty()) return;
  if (is_idle || epochs_.size() > 1 || kernel_closures_.size() >= tuning::closures_per_cleanup ||
      now - oldest_closure_ >= tuning::closure_delay) {
    cleanups.push_back(
        make_cleanup({.errors = &errors_, .closures = std::exchange(kernel_closures_, {}), .reports = {}}));
  }
}

void recycler::end_drains(wake_list& wakeups) {
  for (; epochs_.size() > 1 && epochs_.front().open == 0; epochs_.pop_front(), ++first_epoch_) {
    epoch_state& oldest = epochs_.front();
    if (!oldest.last_delivery) oldest.last_delivery = deliveries_begun_ + (failures_.has_reports() ? 1 : 0);
    // The exit may have taken the reports that were to be delivered next.
    if (deliveries_ended_ < std::min(*oldest.last_delivery, deliveries_begun_)) return;
    if (oldest.drained->throws) oldest.drained->failure = failures_.take_unseen();
    wakeups.add(*oldest.drained);
  }
}

}  // namespace sluice::detail
