#pragma once

#include "diagnose/checks/checker.hpp"
#include "diagnose/profile/observer.hpp"
#include "diagnose/shuffler.hpp"
#include "task/hooks.hpp"

namespace sluice::detail {

/// Passes each hook on to those of the observer, the checker and the shuffler that are switched on.
class diagnostics final : public hooks {
 public:
  /// Null if the options ask for none.
  static std::unique_ptr<diagnostics> for_options(backend& device, copier& copies, const runtime_options& options);

  diagnostics(backend& device, copier& copies, const runtime_options& options);

  /// Null without a report or a trace.
  [[nodiscard]] observer* profiler() { return observer_ ? &*observer_ : nullptr; }

  void start(std::function<void(std::string)> complain) override;
  std::vector<std::string> finish() override;

  bool on_arrival(const task& next) override;
  void on_accepted(const task& next) override;
  bool pause() override;
  void reorder(std::span<void*> host_tasks) override;
  void on_end(const task& done, bool is_device_lost) override;
  void on_free(const storage& memory) override;
  void on_unload() override;

  step_start begin_step(schedule::lane_index lane) noexcept override;
  void end_step(step_start start, schedule::lane_index lane, std::span<task* const> tasks,
                activity what) noexcept override;
  void on_activity(const host_activity& done) override;
  void on_remark(const site& at, const remark& made) override;
  std::unique_ptr<inspection> inspect(const task& next) override;

  void on_allocation(const storage& made, const site& at) override;
  void on_initialised(const storage& memory) override;
  void on_borrow_use(const region& data, const site& at) override;
  void begin_return(const region& data) override;
  void end_return(const region& data, const site& at, bool is_readable) override;
  void begin_write(const region& data, const site& at) override;
  void end_write(const region& data) override;

 private:
  class task_inspection;

  [[nodiscard]] std::shared_ptr<lane_stamp> stamp(schedule::lane_index lane) const noexcept;

  backend& device_;
  memory_reader memory_;
  std::optional<observer> observer_;
  std::optional<checker> checker_;
  std::optional<shuffler> shuffler_;
  task_study::facts arrived_;  // Of the task between `on_arrival` and `on_accepted`
};

}  // namespace sluice::detail
