#pragma once

#include <functional>
#include <mutex>
#include <set>
#include <sluice/detail/site.hpp>
#include <string>
#include <tuple>

namespace sluice::detail {

enum class flaw : std::uint8_t { const_write, unwritten_read, changed_borrow };

/// Passes what the checks find on to the runtime's handler: each flaw once for each source line.
class complaints {
 public:
  void send_to(std::function<void(std::string)> handler) { handler_ = std::move(handler); }

  void make(flaw what, const site& at, std::string text) {
    const std::scoped_lock lock(mutex_);
    if (made_.emplace(what, at.where.file, at.where.line).second) handler_(std::move(text));
  }

 private:
  std::function<void(std::string)> handler_;
  std::mutex mutex_;
  std::set<std::tuple<flaw, std::string, int>> made_;
};

}  // namespace sluice::detail
