#pragma once

#include <sluice/detail/iterate/program.hpp>

#include "submit/feature.hpp"

namespace sluice::detail {

/// Follows a loop's swaps without moving anything: the stages of each step are given the memory that
/// holds their data by then.
class swaps {
 public:
  /// Throws if a swap covers only part of what a stage is given.
  explicit swaps(const loop_program& program);

  /// Steps after which all contents are back in their own memory. Each of them is a phase.
  [[nodiscard]] index_t period() const { return std::ssize(phases_); }
  /// All the program's uses in a step.
  [[nodiscard]] std::span<const use> uses_at(index_t step) const { return phase_at(step).uses; }
  [[nodiscard]] std::span<const region> swapped() const { return swapped_; }
  /// Where the contents of `data` are after some steps.
  [[nodiscard]] region place_after(index_t steps, const region& data) const {
    return moved(phase_at(steps).holders, data);
  }
  /// Whether the first step needs what this memory holds.
  [[nodiscard]] bool needs_contents(const region& memory) const;

  /// Submits the tasks that bring all contents home after some steps.
  void restore(index_t steps) const { restore_from(steps, {}); }
  /// The same, where their number is an `index_t` on the device.
  void restore(const region& steps) const;

 private:
  /// For each swapped buffer, which one's memory holds its contents.
  using holder_list = std::vector<std::size_t>;

  struct phase {
    holder_list holders;  // At its start
    std::vector<use> uses;
  };

  [[nodiscard]] const phase& phase_at(index_t step) const { return phases_[static_cast<std::size_t>(step % period())]; }
  [[nodiscard]] std::size_t number_of(const region& data) const;
  [[nodiscard]] region moved(const holder_list& holders, const region& data) const;
  void check_overlaps() const;
  void restore_from(index_t steps, const region& only_if_so_many) const;

  const loop_program& program_;
  std::vector<region> swapped_;
  std::vector<phase> phases_;
};

}  // namespace sluice::detail
