#pragma once

#include <memory>
#include <optional>

#include "runtime/inbox.hpp"
#include "runtime/memory_pool.hpp"
#include "runtime/process.hpp"
#include "runtime/spoilage.hpp"
#include "runtime/throttle.hpp"
#include "runtime/waiter.hpp"

namespace sluice::detail {

struct bounds_fault;
struct checker;
class observer;

/// Something asked of the dispatcher that is no task.
struct request {
  enum class kind : std::uint8_t {
    count,  ///< Answered at once, with `stats`
    drain,  ///< Answered when all earlier tasks have ended
    park,   ///< The process is ending: make no more calls of the device
    close,  ///< The last `runtime` handle is gone
  };

  explicit request(kind asked) : what(asked) {}

  kind what;
  runtime_stats stats;
  waiter answer;
};

/// What the threads that use a runtime share with its dispatcher. The dispatcher's thread owns it,
/// and deletes it when no handle, storage or task is left.
class core {
 public:
  /// State that a library on top of the runtime keeps with it. It holds no data, and ends before the device.
  class extension {
   public:
    virtual ~extension() = default;
  };

  core(std::unique_ptr<backend> made, runtime_options given);
  core(const core&) = delete;
  core& operator=(const core&) = delete;
  ~core();

  /// Makes it on first use.
  template <std::derived_from<extension> Extension>
  Extension& extended() {
    const std::scoped_lock lock(extension_mutex_);
    for (const std::unique_ptr<extension>& each : extensions_) {
      if (auto* found = dynamic_cast<Extension*>(each.get())) return *found;
    }
    return static_cast<Extension&>(*extensions_.emplace_back(std::make_unique<Extension>(*this)));
  }

  /// In a child process the threads and the device are not there.
  [[nodiscard]] bool is_from_before_fork() const { return forks_ != fork_count(); }
  void check_process(const site& at) const {
    if (is_from_before_fork()) reject(at, "the runtime was made before fork, and cannot be used in the child");
  }

  memory_pool& pool(memory_kind kind) { return *pools_[static_cast<std::size_t>(kind)]; }

  /// Posts a request and waits for the answer.
  void ask(request& question);

  /// Fails every task from now on. The first cause counts.
  void lose_device(std::string cause);
  /// When the runtime or the process ends: gives the report, the traces and the failures that nobody saw.
  void conclude();

  void set_handler(error_handler handler);
  /// Calls the handler, on this thread.
  void deliver(const std::vector<std::string>& reports) noexcept;

  const std::unique_ptr<backend> device;
  const backend_traits traits;
  const runtime_options options;
  const std::unique_ptr<observer> watcher;  ///< Null without a report or a trace
  const std::unique_ptr<checker> checks;    ///< Null without the option `check`
  throttle pending;
  spoilage failures;
  inbox letters;
  alignas(cache_line) std::atomic<index_t> storages = 0;
  std::atomic<index_t> handles = 1;
  std::atomic<int> fft_plans = 0;
  std::atomic<bounds_fault*> bounds_faults = nullptr;

 private:
  alignas(cache_line) const unsigned forks_ = fork_count();
  std::array<std::unique_ptr<memory_pool>, 3> pools_;
  std::mutex handler_mutex_;
  std::shared_ptr<error_handler> handler_;
  std::mutex extension_mutex_;
  std::vector<std::unique_ptr<extension>> extensions_;
};

/// Starts a runtime on any back end, which was asked for at `asked`.
runtime start_runtime(std::unique_ptr<backend> device, const runtime_options& options,
                      clock::time_point asked = clock::now());

}  // namespace sluice::detail
