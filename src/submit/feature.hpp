// All that a feature needs of the runtime. It makes tasks with `draft`, loops with `submit_loop`, and may define
// an `operation` of its own. To it, a runtime is an opaque `core`.
#pragma once

#include <sluice/detail/draft.hpp>
#include <sluice/detail/recording.hpp>

#include "backends/device_choice.hpp"
#include "base/site.hpp"
#include "engine/extensions.hpp"
#include "memory/memory_pools.hpp"
#include "memory/tuning.hpp"
#include "submit/ownership.hpp"
#include "task/hooks.hpp"
#include "task/storage.hpp"
#include "task/tuning.hpp"

namespace sluice::detail {

/// As `owner_of`, and throws if a borrow has expired. A call of several tasks checks first, to submit all or none.
core& checked_owner_of(const site& at, std::span<const use> uses);

/// With `spill`, throws unless one task could have this data, and the small workspaces of a feature.
void check_fit_with_workspaces(const site& at, core& runtime, std::span<const use> uses);
/// Whether it could also have so many more allocations of so many bytes in all.
bool has_room_beside(const site& at, core& runtime, std::span<const use> uses, index_t allocations, index_t bytes);

const backend_traits& traits_of(const core& runtime);
const runtime_options& options_of(const core& runtime);
memory_pools& pools_of(core& runtime);
extension_set& extensions_of(core& runtime);
/// False once the device has been reset behind the runtime's back.
bool is_device_intact(const core& runtime);

/// Tells the report, if there is one.
void make_remark(core& runtime, const site& at, const remark& made);

/// Whether this thread is running a task's function, or a handler.
bool is_inside_a_task();
/// For a thread that pending frees may be waiting for, and that must therefore never wait for them.
void never_pace_this_thread();

/// A task that was handed over to its feature, on the thread that carries it out. It holds no lane or worker.
class deferred_run {
 public:
  /// Throws the cause if the task needs spoiled data, or its device is lost.
  deferred_run(core& owner, task& call);

  /// Returns when the copy is done.
  void copy(const copy_arguments& bytes, memory_kind to, memory_kind from) const;
  /// Lets another library use the device's memory from this thread, which is one of Sluice's.
  void adopt_thread() const;

  /// Spoils what the task writes, unless `failure` is empty. The runtime may be gone when this returns.
  void finish(std::string_view failure = {});

 private:
  core& owner_;
  task& call_;
  clock::time_point began_ = clock::now();
  std::unique_ptr<hooks::inspection> inspection_;
};

}  // namespace sluice::detail
