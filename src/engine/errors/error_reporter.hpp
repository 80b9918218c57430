#pragma once

#include <memory>
#include <mutex>
#include <sluice/runtime.hpp>
#include <vector>

#include "process/modules.hpp"

namespace sluice::detail {

/// Gives failures that no wait has thrown to the user's handler, or to standard error. Any thread may call.
class error_reporter {
 public:
  explicit error_reporter(core* runtime) : runtime_(runtime) {}

  void set_handler(error_handler handler);
  /// Goes back to the default if the handler is in this code.
  void drop_handler_in(address_range code);
  /// Calls the handler, on this thread.
  void deliver(const std::vector<std::string>& reports) noexcept;

 private:
  core* runtime_;
  std::mutex mutex_;
  std::shared_ptr<error_handler> handler_;
};

}  // namespace sluice::detail
