#include "backends/cuda/graphs/loop_launcher.hpp"

#include "backends/annotation.hpp"

namespace sluice::detail::cuda {

std::optional<std::string> loop_launcher::try_queue(const task& loop, const lane& on) {
  char* table = static_cast<char*>(loop.staging.address);
  if (table == nullptr) {
    ++refused_;
    return "replay is off, or its arguments are too large";
  }
  const loop_plan& plan = loop_plan::of(loop);
  loop_signature signature = plan.signature();
  const graph_cache<entry>::key name{.shape = schedule::hash_of(signature), .lane = loop.lane};
  std::unique_ptr<entry> known = cache_.take(name);
  if (!known || known->signature != signature)
    known = std::make_unique<entry>(entry{std::move(signature), nullptr, {}});

  std::optional<std::string> refusal;
  if (prepare(*known, plan, table, on)) {
    known->made->run(table);
  } else {
    ++refused_;
    refusal = known->refusal;
  }
  cache_.put(name, std::move(known));
  return refusal;
}

bool loop_launcher::try_queue_known(task& loop, const lane& on, backend_listener& listener) {
  char* table = static_cast<char*>(loop.staging.address);
  const loop_plan& plan = loop_plan::of(loop);
  if (table == nullptr || !plan.is_one_pattern()) return false;
  const loop_signature signature = plan.signature();
  const graph_cache<entry>::key name{.shape = schedule::hash_of(signature), .lane = loop.lane};
  std::unique_ptr<entry> known = cache_.take(name);
  if (!known) return false;
  const bool is_kept = known->made && known->signature == signature;
  if (is_kept && listener.admit(loop)) {
    const annotation range(loop);
    try {
      plain_.prefetch(loop, on.handle());
      known->made->load(plan, table);
      known->made->run(table);
    } catch (const error& cause) {
      known->made.reset();
      listener.fail(loop, cause.what());
    }
  }
  cache_.put(name, std::move(known));
  return is_kept;
}

bool loop_launcher::prepare(entry& known, const loop_plan& plan, char* table, const lane& on) {
  if (known.entries_before_retry > 0) {
    --known.entries_before_retry;
    return false;
  }
  for (;;) {
    const bool is_new = !known.made;
    try {
      // A loop that keeps failing may hold a kernel that CUDA will not switch.
      if (is_new) known.made = std::make_unique<loop_graph>(tools_, on, plan, known.failures < 2);
      known.made->load(plan, table);
      built_ += is_new ? 1 : 0;
      known.failures = 0;
      return true;
    } catch (const error& cause) {
      known.refusal = cause.what();
      known.made.reset();  // An old graph may only differ from what the calls queue now
      if (is_new) break;
    }
  }
  // The cause may pass: a library's first call allocates, or another thread synchronises the device.
  constexpr int most_doublings = 8;
  known.entries_before_retry = (1 << std::min(known.failures++, most_doublings)) - 1;
  return false;
}

}  // namespace sluice::detail::cuda
