#include "diagnose/diagnostics.hpp"

namespace sluice::detail {

class diagnostics::task_inspection final : public inspection {
 public:
  task_inspection(diagnostics& all, const task& of) : observer_(all.profiler()), task_(of) {
    if (observer_ != nullptr) before_ = observer_->sample_of(of, all.memory_);
    if (all.checker_) check_.emplace(*all.checker_, of);
  }

  void conclude() override {
    if (check_) check_->check_reads();
    if (before_) observer_->learn(task_, *before_);
  }

 private:
  observer* observer_;
  const task& task_;
  std::optional<sample> before_;
  std::optional<task_check> check_;
};

std::unique_ptr<diagnostics> diagnostics::for_options(backend& device, copier& copies, const runtime_options& options) {
  const bool is_wanted = options.report || !options.trace.empty() || options.check || options.shuffle;
  return is_wanted ? std::make_unique<diagnostics>(device, copies, options) : nullptr;
}

diagnostics::diagnostics(backend& device, copier& copies, const runtime_options& options)
    : device_(device), memory_(copies, device.traits().shares_host_memory, options.spill) {
  if (options.report || !options.trace.empty()) observer_.emplace(device.traits(), options);
  if (options.check) checker_.emplace(memory_);
  if (options.shuffle) shuffler_.emplace(*options.shuffle);
}

void diagnostics::start(std::function<void(std::string)> complain) {
  if (checker_) checker_->found.send_to(std::move(complain));
}

std::vector<std::string> diagnostics::finish() { return observer_ ? observer_->finish() : std::vector<std::string>(); }

bool diagnostics::on_arrival(const task& next) {
  if (observer_) arrived_ = observer_->study(next);
  return checker_ || !arrived_.sampled.empty();
}

void diagnostics::on_accepted(const task& next) {
  if (observer_) observer_->accept(next, std::exchange(arrived_, {}));
  if (checker_) checker_->unwritten.follow(next);
  if (shuffler_) shuffler_->note_task(next.wakes != nullptr);
}

bool diagnostics::pause() { return shuffler_ && shuffler_->pause(); }

void diagnostics::reorder(std::span<void*> host_tasks) {
  if (shuffler_) shuffler_->shuffle(host_tasks);
}

void diagnostics::on_end(const task& done, bool is_device_lost) {
  if (observer_) observer_->retire(done, is_device_lost);
}

void diagnostics::on_free(const storage& memory) {
  if (observer_) observer_->forget(memory);
  if (checker_) checker_->forget(memory);
}

void diagnostics::on_unload() {
  if (observer_) observer_->forget_addresses();
}

// A step without its times is left out of the profile. If the device has failed, the next call says so.
std::shared_ptr<lane_stamp> diagnostics::stamp(schedule::lane_index lane) const noexcept {
  try {
    return device_.stamp(lane);
  } catch (const std::exception&) {
    return nullptr;
  }
}

hooks::step_start diagnostics::begin_step(schedule::lane_index lane) noexcept {
  if (!observer_) return {};
  return {.stamp = stamp(lane), .time = clock::now()};
}

void diagnostics::end_step(step_start start, schedule::lane_index lane, std::span<task* const> tasks,
                           activity what) noexcept {
  if (!observer_) return;
  const clock::time_point now = clock::now();
  observer_->note_step(
      lane, tasks, what,
      {.begin = std::move(start.stamp), .end = stamp(lane), .issuing = now - start.time, .issued = now});
}

void diagnostics::on_activity(const host_activity& done) {
  if (observer_) observer_->note_activity(done);
}

void diagnostics::on_remark(const site& at, const remark& made) {
  if (observer_) observer_->note_remark(at, made);
}

std::unique_ptr<hooks::inspection> diagnostics::inspect(const task& next) {
  return std::make_unique<task_inspection>(*this, next);
}

void diagnostics::on_allocation(const storage& made, const site& at) {
  if (checker_) checker_->unwritten.add(made, at);
}

void diagnostics::on_initialised(const storage& memory) {
  if (checker_) checker_->unwritten.forget(memory);
}

void diagnostics::on_borrow_use(const region& data, const site& at) {
  if (checker_) checker_->borrows.lend(data, at);
}

void diagnostics::begin_return(const region& data) {
  if (checker_) checker_->borrows.begin_return(data);
}

void diagnostics::end_return(const region& data, const site& at, bool is_readable) {
  if (checker_) checker_->borrows.end_return(data, at, is_readable);
}

void diagnostics::begin_write(const region& data, const site& at) {
  if (checker_) checker_->borrows.begin_write(data, at);
}

void diagnostics::end_write(const region& data) {
  if (checker_) checker_->borrows.end_write(data);
}

}  // namespace sluice::detail
