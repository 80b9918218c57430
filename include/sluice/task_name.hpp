#pragma once

#include <cstdint>
#include <string_view>

namespace sluice {

/// While it lasts, the tasks that this thread submits have this name in errors, reports, traces and
/// NVTX ranges. The text is copied. An inner name replaces an outer one.
class [[nodiscard]] task_name {
 public:
  [[nodiscard]] explicit task_name(std::string_view text);
  task_name(const task_name&) = delete;
  task_name& operator=(const task_name&) = delete;
  ~task_name();

 private:
  std::uint32_t outer_;
};

}  // namespace sluice
