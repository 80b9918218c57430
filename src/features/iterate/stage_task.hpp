#pragma once

#include "features/iterate/step_count.hpp"

namespace sluice::detail {

/// The draft of a task that runs some neighbouring stages, and has some data of its own.
class stage_task {
 public:
  /// `all` are the program's uses in this step.
  stage_task(const loop_program& program, std::span<const use> all, std::span<const stage_facts* const> stages,
             const step_count& number, std::initializer_list<use> own = {})
      : uses_(listed(all, stages, number, own)),
        task_(program.at, task_kind::portable_kernel, uses_.data(), static_cast<int>(uses_.size())),
        placed_(all.size()),
        own_(uses_.size() - own.size()) {
    const use* next = uses_.data();
    for (const stage_facts* each : stages) {
      std::copy_n(next, each->use_count, placed_.data() + each->first_use);
      next += each->use_count;
    }
  }

  [[nodiscard]] draft& task() { return task_; }
  /// All the program's uses, of which those of these stages have their addresses.
  [[nodiscard]] const use* placed() const { return placed_.data(); }
  [[nodiscard]] const use& own(std::size_t k) const { return uses_[own_ + k]; }

 private:
  static std::vector<use> listed(std::span<const use> all, std::span<const stage_facts* const> stages,
                                 const step_count& number, std::initializer_list<use> own) {
    std::vector<use> uses;
    for (const stage_facts* stage : stages) {
      const std::ptrdiff_t earlier = std::ssize(uses);
      for (use each : all.subspan(stage->first_use, stage->use_count)) {
        // What an earlier stage has overwritten needs no contents from before the task.
        const auto supplies_it = [&](const use& other) {
          return other.mode == access_mode::overwrite && overlap(other.data, each.data) &&
                 contains(other.data, each.data);
        };
        if (std::any_of(uses.begin(), uses.begin() + earlier, supplies_it)) each.mode = access_mode::overwrite;
        uses.push_back(each);
      }
    }
    number.add_uses(uses);
    uses.insert(uses.end(), own);
    return uses;
  }

  std::vector<use> uses_;
  draft task_;
  std::vector<use> placed_;
  std::size_t own_;
};

}  // namespace sluice::detail
