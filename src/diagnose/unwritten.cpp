#include "diagnose/unwritten.hpp"

#include "runtime/chain.hpp"
#include "runtime/recorder.hpp"
#include "runtime/site.hpp"

namespace sluice::detail {

void unwritten_memory::add(const storage& made, const site& at) {
  const std::scoped_lock lock(mutex_);
  assign(&made, {.begin = 0, .end = made.bytes}, {.file = at.where.file, .line = at.where.line});
}

void unwritten_memory::forget(const storage& memory) {
  const std::scoped_lock lock(mutex_);
  unwritten_.erase(&memory);
}

void unwritten_memory::assign(const storage* memory, byte_range bytes, birth made) {
  interval_map<birth>& state = unwritten_[memory];
  state.assign(bytes, made);
  if (state.empty()) unwritten_.erase(memory);
}

// NOLINTNEXTLINE(misc-no-recursion): loops nest
void unwritten_memory::follow(const task& next) {
  const std::span<const access> all = next.accesses();
  if (next.is_loop()) {
    const recorded_loop& loop = recorded_loop::of(next);
    {
      const std::scoped_lock lock(mutex_);
      for (const region& counter : {loop.done, loop.step}) assign(counter.memory, range_of(counter), {});
    }
    for (const task* member : loop.members.all()) follow(*member);
    return;
  }
  const std::scoped_lock lock(mutex_);
  if (is_transfer(next) && all.size() == 2 && all[1].memory->lender == nullptr) return carry(all[0], all[1]);
  for (const access& each : all) {
    if (!each.writes() && !each.only_observes && next.op != operation::signal) check_read(next, each);
  }
  for (const access& each : all) {
    if (each.writes()) assign(each.memory, each.bytes, {});
  }
}

void unwritten_memory::carry(const access& from, const access& to) {
  std::vector<std::pair<byte_range, birth>> parts;
  if (const auto found = unwritten_.find(from.memory); found != unwritten_.end()) {
    found->second.visit(from.bytes, [&](byte_range part, birth made) { parts.emplace_back(part, made); });
  }
  assign(to.memory, to.bytes, {});
  const index_t shift = to.bytes.begin - from.bytes.begin;
  for (const auto& [part, made] : parts)
    assign(to.memory, {.begin = part.begin + shift, .end = part.end + shift}, made);
}

void unwritten_memory::check_read(const task& by, const access& each) {
  const auto found = unwritten_.find(each.memory);
  if (found == unwritten_.end()) return;
  found->second.visit(each.bytes, [&](byte_range part, birth made) {
    if (made.file == nullptr) return;
    complaints_.make(flaw::unwritten_read, by.at,
                     describe(by) + " reads memory that no task has written: bytes " +
                         std::to_string(part.begin - each.bytes.begin) + " to " +
                         std::to_string(part.end - each.bytes.begin) + " of data made with no_init at " + made.file +
                         ":" + std::to_string(made.line) + ". Write them first, or pass a slice without them");
  });
}

}  // namespace sluice::detail
