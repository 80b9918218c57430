#pragma once

#include "runtime/core.hpp"

namespace sluice::detail {

/// Runs a task that was handed to this thread, unless it needs spoiled data, with whatever timing and checking the
/// runtime has on. `theirs` is the stream of a `with_stream`. Throws if the task fails.
void run_supervised(core& owner, task& next, stream_handle theirs = nullptr);

}  // namespace sluice::detail
