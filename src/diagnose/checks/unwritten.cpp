#include "diagnose/checks/unwritten.hpp"

#include "base/site.hpp"
#include "task/loop_plan.hpp"

namespace sluice::detail {

void unwritten_memory::add(const storage& made, const site& at) {
  const std::scoped_lock lock(mutex_);
  assign(&made, byte_box::of({.begin = 0, .end = made.bytes}), {.file = lasting(at.where).file, .line = at.where.line});
}

void unwritten_memory::forget(const storage& memory) {
  const std::scoped_lock lock(mutex_);
  unwritten_.erase(&memory);
}

void unwritten_memory::assign(const storage* memory, const byte_box& bytes, birth made) {
  interval_map<birth>& state = unwritten_[memory];
  state.assign(bytes, made);
  if (state.empty()) unwritten_.erase(memory);
}

void unwritten_memory::follow(const task& next) {
  const std::scoped_lock lock(mutex_);
  if (!next.op->is_loop) return follow_one(next);
  for (const loop_plan::instruction& part : loop_plan::of(next).instructions()) {
    for (const region& counter : {part.done, part.step}) assign(counter.memory, box_of(counter), {});
    for (const task* member : part.tasks) follow_one(*member);
  }
}

void unwritten_memory::follow_one(const task& next) {
  const std::span<const access> all = next.accesses();
  if (next.op->is_transfer && all.size() == 2 && all[1].memory->borrow == nullptr) return carry(all[0], all[1]);
  for (const access& each : all) {
    if (!each.writes() && !each.only_observes && next.started_by() != starter::nobody) check_read(next, each);
  }
  for (const access& each : all) {
    if (each.writes()) assign(each.memory, each.box(), {});
  }
}

void unwritten_memory::carry(const access& from, const access& to) {
  std::vector<std::pair<byte_range, birth>> parts;
  if (const auto found = unwritten_.find(from.memory); found != unwritten_.end()) {
    visit_pairs(from.box(), to.box(), {.begin = 0, .end = to.box().bytes()}, [&](byte_range run, index_t target) {
      found->second.visit(run, [&, shift = target - run.begin](byte_range part, birth made) {
        parts.emplace_back(byte_range{.begin = part.begin + shift, .end = part.end + shift}, made);
      });
    });
  }
  assign(to.memory, to.box(), {});
  for (const auto& [part, made] : parts) assign(to.memory, byte_box::of(part), made);
}

void unwritten_memory::check_read(const task& by, const access& each) {
  const auto found = unwritten_.find(each.memory);
  if (found == unwritten_.end()) return;
  const auto first = found->second.first_in(each.box());
  if (!first) return;
  const auto [part, made] = *first;
  complaints_.make(flaw::unwritten_read, by.at,
                   describe(by) + " reads memory that no task has written: bytes " +
                       std::to_string(part.begin - each.bytes.begin) + " to " +
                       std::to_string(part.end - each.bytes.begin) + " of data made with no_init at " + made.file +
                       ":" + std::to_string(made.line) + ". Write them first, or pass a slice without them");
}

}  // namespace sluice::detail
