#include <sluice/task_name.hpp>

#include "task/this_thread.hpp"

namespace sluice {

task_name::task_name(std::string_view text)
    : outer_(std::exchange(detail::this_thread().name, detail::intern_name(text))) {}

task_name::~task_name() { detail::this_thread().name = outer_; }

}  // namespace sluice
