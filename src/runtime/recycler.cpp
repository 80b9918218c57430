#include "runtime/recycler.hpp"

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
    self.owner->deliver(self.reports);
  }
};

}  // namespace

void recycler::enter(task& next, std::uint32_t in_epoch) {
  next.epoch = in_epoch;
  ++epochs_[in_epoch - first_epoch_].open;
  ++open_tasks_;
}

void recycler::leave(task& done) {
  --epochs_[done.epoch - first_epoch_].open;
  --open_tasks_;
  recycle(&done);
}

void recycler::open(task& next) {
  enter(next, first_epoch_ + static_cast<std::uint32_t>(epochs_.size()) - 1);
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
    return;
  }
  if (closures_.empty()) oldest_closure_ = now;
  closures_.push_back(&done);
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
  recycle(&memory);
  ++freed_storages_;
}

void recycler::await_all(waiter& drained) {
  epochs_.back().drained = &drained;
  epochs_.emplace_back();
}

void recycler::end_chore(task& chore) {
  for (task* each : static_cast<errands*>(chore.arguments)->closures) leave(*each);
  chore.end_arguments();
  leave(chore);
}

void recycler::flush(clock::time_point now, bool is_idle, std::vector<task*>& chores, wake_list& wakeups) {
  for (const memory_kind kind : {memory_kind::device, memory_kind::pinned, memory_kind::pageable}) {
    std::vector<block>& blocks = freed_[static_cast<std::size_t>(kind)];
    if (!blocks.empty()) core_.pool(kind).give_back(blocks);
    blocks.clear();
  }
  if (freed_storages_ != 0) core_.storages -= std::exchange(freed_storages_, 0);

  const bool closures_are_due =
      !closures_.empty() && (is_idle || epochs_.size() > 1 || closures_.size() >= tuning::closures_per_chore ||
                             now - oldest_closure_ >= tuning::closure_delay);
  if (closures_are_due || core_.failures.has_reports()) {
    task& chore = *make_task({}, operation::chore);
    chore.body = &errands::run;
    chore.emplace_arguments(
        errands{.owner = &core_, .closures = std::exchange(closures_, {}), .reports = core_.failures.take_reports()});
    // Closures keep their own epochs open. Reports hold up every drain that is waiting.
    const bool has_reports = !static_cast<errands*>(chore.arguments)->reports.empty();
    enter(chore, first_epoch_ + (has_reports ? 0 : static_cast<std::uint32_t>(epochs_.size()) - 1));
    chores.push_back(&chore);
  }

  for (; epochs_.size() > 1 && epochs_.front().open == 0; epochs_.pop_front(), ++first_epoch_) {
    waiter& drained = *epochs_.front().drained;
    if (drained.throws) drained.failure = core_.failures.take_unseen();
    wakeups.add(drained);
  }
}

}  // namespace sluice::detail
