#include "runtime/recycler.hpp"

#include "diagnose/checker.hpp"
#include "diagnose/observer.hpp"
#include "runtime/tuning.hpp"

namespace sluice::detail {

namespace {

struct errands {
  core* owner;
  std::vector<task*> closures;
  std::vector<std::string> reports;

  static void run(void* arguments, stream_handle /*stream*/) {
    const auto& self = *static_cast<errands*>(arguments);
    for (task* each : self.closures) each->end_arguments();
    if (!self.reports.empty()) self.owner->deliver(self.reports);
  }
};

/// Whether the closure owns no data, and so can wait to be destroyed with others.
bool has_plain_closure(const task& done) { return done.code != nullptr || done.op == operation::brief_call; }

task* make_chore(errands work) {
  task* chore = make_task({}, operation::chore);
  chore->body = &errands::run;
  chore->emplace_arguments(std::move(work));
  return chore;
}

}  // namespace

void recycler::leave(task& done) {
  --epochs_[done.epoch - first_epoch_].open;
  --open_tasks_;
  recycle(&done);
}

void recycler::open(task& next) {
  if (next.epoch == 0) next.epoch = first_epoch_ + epochs_.size() - 1;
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
  } else if (has_plain_closure(done)) {
    if (kernel_closures_.empty()) oldest_closure_ = now;
    kernel_closures_.push_back(&done);
  } else {
    call_closures_.push_back(&done);
    if (live_call_closures_++ == 0) core_.pool(memory_kind::device).expect_drops(true);
  }
}

void recycler::drop(storage& memory) {
  memory.is_dropped = true;
  if (memory.pending_uses == 0) free(memory);
}

void recycler::free(storage& memory) {
  if (memory.is_allocated) {
    freed_[static_cast<std::size_t>(memory.kind)].push_back({.address = memory.address, .bytes = memory.bytes});
  }
  core_.failures.forget(memory);
  if (core_.watcher) core_.watcher->forget(memory);
  if (core_.checks) core_.checks->forget(memory);
  recycle(&memory);
  ++freed_storages_;
}

void recycler::await_all(waiter& drained) {
  epochs_.back().drained = &drained;
  epochs_.emplace_back();
}

void recycler::end_chore(task& chore) {
  const auto& work = *static_cast<errands*>(chore.arguments);
  for (task* each : work.closures) {
    if (!has_plain_closure(*each) && --live_call_closures_ == 0) core_.pool(memory_kind::device).expect_drops(false);
    leave(*each);
  }
  if (work.closures.empty()) ++deliveries_ended_;
  chore.end_arguments();
  recycle(&chore);
  --chores_;
}

void recycler::flush(clock::time_point now, bool is_idle, std::vector<task*>& chores, wake_list& wakeups) {
  for (const memory_kind kind : {memory_kind::device, memory_kind::pinned, memory_kind::pageable}) {
    std::vector<block>& blocks = freed_[static_cast<std::size_t>(kind)];
    if (!blocks.empty()) core_.pool(kind).give_back(blocks);
    blocks.clear();
  }
  if (freed_storages_ != 0) core_.storages -= std::exchange(freed_storages_, 0);

  const std::size_t had = chores.size();
  hand_out_closures(now, is_idle, chores);
  // One delivery at a time, so that the handler never runs beside itself.
  if (deliveries_begun_ == deliveries_ended_ && core_.failures.has_reports()) {
    ++deliveries_begun_;
    chores.push_back(make_chore({.owner = &core_, .closures = {}, .reports = core_.failures.take_reports()}));
  }
  chores_ += static_cast<index_t>(chores.size() - had);
  end_drains(wakeups);
}

void recycler::hand_out_closures(clock::time_point now, bool is_idle, std::vector<task*>& chores) {
  // A call's closure may own anything, and block as it is destroyed, so each goes alone.
  for (task* each : call_closures_) chores.push_back(make_chore({.owner = &core_, .closures = {each}, .reports = {}}));
  call_closures_.clear();
  if (kernel_closures_.empty()) return;
  if (is_idle || epochs_.size() > 1 || kernel_closures_.size() >= tuning::closures_per_chore ||
      now - oldest_closure_ >= tuning::closure_delay) {
    chores.push_back(make_chore({.owner = &core_, .closures = std::exchange(kernel_closures_, {}), .reports = {}}));
  }
}

void recycler::end_drains(wake_list& wakeups) {
  for (; epochs_.size() > 1 && epochs_.front().open == 0; epochs_.pop_front(), ++first_epoch_) {
    epoch& oldest = epochs_.front();
    if (!oldest.last_delivery) oldest.last_delivery = deliveries_begun_ + (core_.failures.has_reports() ? 1 : 0);
    // The exit may have taken the reports that were to be delivered next.
    if (deliveries_ended_ < std::min(*oldest.last_delivery, deliveries_begun_)) return;
    if (oldest.drained->throws) oldest.drained->failure = core_.failures.take_unseen();
    wakeups.add(*oldest.drained);
  }
}

}  // namespace sluice::detail
