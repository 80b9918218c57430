// Names for tasks.
#pragma once

#include <cstdint>
#include <string_view>

namespace sluice {

/// While it lasts, the tasks that this thread submits have this name in errors, reports, traces and NVTX ranges. An
/// inner name replaces an outer one.
///
/// A name is cut at 200 bytes. Control characters and invalid UTF-8 are shown as hexadecimal escapes. A process keeps
/// 4,096 names, and further ones share one.
class [[nodiscard]] task_name {
 public:
  /// The text is copied.
  [[nodiscard]] explicit task_name(std::string_view text);
  task_name(const task_name&) = delete;
  task_name& operator=(const task_name&) = delete;
  /// Brings back the outer name.
  ~task_name();

 private:
  std::uint32_t outer_;
};

}  // namespace sluice
