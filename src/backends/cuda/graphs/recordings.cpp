#include "backends/cuda/graphs/recordings.hpp"

#include "backends/cuda/graphs/capture.hpp"

namespace sluice::detail::cuda {

namespace {

std::string_view arguments_of(const task& call) {
  return {static_cast<const char*>(call.arguments), call.argument_bytes};
}

std::uint64_t hash_of_call(const task& call) {
  return schedule::member_shape::mix(std::hash<std::string_view>()(arguments_of(call)) +
                                     reinterpret_cast<std::uintptr_t>(call.body));
}

}  // namespace

recordings::entry* recordings::entry_for(const task& call) {
  const auto found = kept_.find(hash_of_call(call));
  if (found == kept_.end() || found->second.body != call.body || found->second.arguments != arguments_of(call)) {
    return nullptr;
  }
  found->second.last_use = ++uses_;
  return &found->second;
}

recordings::entry& recordings::add(const task& call) {
  if (entry* known = entry_for(call)) return *known;
  if (kept_.size() == tuning::recordings_of_a_lane) {
    kept_.erase(std::ranges::min_element(kept_, {}, [](const auto& each) { return each.second.last_use; }));
  }
  return kept_[hash_of_call(call)] = {
             .body = call.body, .arguments = std::string(arguments_of(call)), .queued = {}, .last_use = ++uses_};
}

recording_outcome recordings::record(task& call) {
  std::unique_lock lock(mutex_);
  if (entry* known = entry_for(call)) {
    if (known->queued || known->runs_before_retry-- > 0) return {};
  } else if (!seen_.store(hash_of_call(call), true)) {
    return {.has_new_arguments = true};
  }
  lock.unlock();

  recording_outcome outcome;
  graph_handle made;
  try {
    made = capture(gpu_, call);
  } catch (const error& cause) {
    outcome.refusal = cause.what();
  }

  lock.lock();
  entry& kept = add(call);
  kept.queued = std::move(made);
  kept.serial = uses_;
  // The cause may pass: another thread may have synchronised the device.
  constexpr int most_doublings = 12;
  if (!kept.queued) kept.runs_before_retry = 1 << std::min(2 * kept.refusals++, most_doublings);
  return outcome;
}

recordings::recording recordings::find(const task& call) {
  const std::scoped_lock lock(mutex_);
  const entry* known = entry_for(call);
  return known != nullptr ? recording{.queued = known->queued.get(), .serial = known->serial} : recording{};
}

// CUDA keeps an executable graph until its launch has ended.
void recordings::run(const task& call, cudaStream_t queue) {
  cudaGraphExec_t made = nullptr;
  check(cudaGraphInstantiate(&made, find(call).queued), "cudaGraphInstantiate");
  const owned<cudaGraphExec_t, cudaGraphExecDestroy> executable(made, {&gpu_});
  check(cudaGraphLaunch(made, queue), "cudaGraphLaunch");
}

void recordings::clear() noexcept {
  const std::scoped_lock lock(mutex_);
  kept_.clear();
}

std::size_t recordings::size() const {
  const std::scoped_lock lock(mutex_);
  return kept_.size();
}

}  // namespace sluice::detail::cuda
