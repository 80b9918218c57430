// Finishes pending work when the process ends.
#pragma once

namespace sluice::detail {

class core;

/// Call it after the runtime's device has started.
void drain_at_exit(core& started);

/// On the main thread: has pending tasks finish when it ends, before any static object does.
void watch_main_thread();

/// A task has submitted to another runtime, which the exit may have drained already.
void note_work_across_runtimes();

}  // namespace sluice::detail
