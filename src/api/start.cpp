// Puts a runtime together: a back end, the engine and any diagnostics.
#include "api/start.hpp"

#include "api/switches.hpp"
#include "backends/backends.hpp"
#include "backends/device_choice.hpp"
#include "base/host_reserve.hpp"
#include "base/site.hpp"
#include "base/threads.hpp"
#include "diagnose/diagnostics.hpp"
#include "engine/core.hpp"
#include "submit/ownership.hpp"

namespace sluice::detail {

namespace {

constexpr site making{"runtime", {}};

std::unique_ptr<backend> make_backend(const runtime_options& options) {
  if (options.lanes < 1 || options.lanes > schedule::most_lanes) {
    reject(making, "lanes is {}, and not from 1 to {}", {options.lanes, schedule::most_lanes});
  }
  if (options.memory_limit < 0) reject(making, "memory_limit is {}, which is negative", {options.memory_limit});
  if (options.pending_limit < 1) reject(making, "pending_limit is {}, and not 1 or more", {options.pending_limit});
  if (options.fft_plans < 1) reject(making, "fft_plans is {}, and not 1 or more", {options.fft_plans});
  const blocked_signals for_cudas_threads;
  const device chosen = options.device == device::automatic ? automatic_device() : options.device;
  if (!chosen.is_cuda()) return make_cpu_backend(options.lanes, cpu_threads_for(options));
  return blaming(making, [&] { return make_cuda_backend(chosen.ordinal(), options.lanes); });
}

}  // namespace

// Where the loader merges static copies in part, the engine may be in another module than what they share.
void keep_engine_loaded() {
  static constinit std::atomic<bool> is_kept = false;
  put_copy_to_use();
  if (is_kept) return;
  keep_loaded(&this_copy());
  is_kept = true;
}

runtime start_runtime(const runtime_options& options) {
  const clock::time_point asked = clock::now();
  return start_runtime(make_backend(options), options, asked);
}

runtime start_runtime(std::unique_ptr<backend> device, const runtime_options& options, clock::time_point asked) {
  keep_engine_loaded();
  reserve_host_memory(making, 0);
  runtime_options switched = with_switches(options);
  if (switched.spill && switched.memory) {
    reject(making, "spill maps the device's memory itself, so it cannot be used with the option memory");
  }
  auto paging = blaming(
      making, [&] { return switched.spill ? std::make_unique<pager>(*device, switched.memory_limit) : nullptr; });
  std::unique_ptr<diagnostics> watching = diagnostics::for_options(*device, copier_of(*device, paging.get()), switched);
  observer* profiler = watching ? watching->profiler() : nullptr;
  core& started = start_dispatching(std::make_unique<core>(this_copy(), std::move(device), std::move(paging),
                                                           std::move(switched), std::move(watching)));
  if (profiler != nullptr) profiler->note_start(asked);
  return peer::adopt(&started);
}

}  // namespace sluice::detail
