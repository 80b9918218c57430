// Makes the unloading of a module wait for the tasks that need its code.
#pragma once

#include "process/modules.hpp"
#include "task/task.hpp"

namespace sluice::detail {

/// For a task that is still open: pending, or ended with its arguments yet to be destroyed.
bool needs_code(const task& open, bool has_ended, address_range code);

}  // namespace sluice::detail
