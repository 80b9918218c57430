#include "diagnose/checks/checker.hpp"

#include "base/site.hpp"

namespace sluice::detail {

task_check::task_check(checker& checks, const task& of)
    : checks_(checks), task_(of), ended_before_(checks.tasks_ended) {
  ++checks_.tasks_begun;
  for (const access& each : of.accesses()) {
    if (each.writes() || !has_contents(each)) continue;
    checks_.borrows.compare(each.data(), of.at);
    if (!of.op->is_transfer && !is_written_otherwise(of, each))
      read_.emplace_back(&each, fingerprint(checks_.memory, each));
  }
  for (const access& each : of.accesses()) {
    if (each.writes()) checks_.borrows.begin_write(each.data(), of.at);
  }
}

task_check::~task_check() {
  ++checks_.tasks_ended;
  for (const access& each : task_.accesses()) {
    if (each.writes()) checks_.borrows.end_write(each.data());
  }
}

void task_check::check_reads() {
  for (const auto& [each, before] : read_) {
    const std::optional<byte_range> changed = before.changed();
    if (!changed) continue;
    checks_.borrows.end_write(each->data());
    const bool ran_alone = checks_.tasks_begun == ended_before_ + 1;
    checks_.found.make(flaw::const_write, task_.at,
                       describe(task_) + " changed data that it declared only to read, within bytes " +
                           std::to_string(changed->begin) + " to " + std::to_string(changed->end) + " of " +
                           std::to_string(each->box().bytes()) +
                           (ran_alone ? "" : ", unless a task that ran beside it did") +
                           ". Take away the const or the reads(), or mend the write");
  }
}

}  // namespace sluice::detail
