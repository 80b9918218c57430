#pragma once

#include <mutex>
#include <set>
#include <string>
#include <tuple>

#include "runtime/spoilage.hpp"

namespace sluice::detail {

enum class flaw : std::uint8_t { const_write, unwritten_read, changed_borrow };

/// Passes what the checks find on to the runtime's handler: each flaw once for each source line.
class complaints {
 public:
  explicit complaints(spoilage& failures) : failures_(failures) {}

  void make(flaw what, const site& at, std::string text) {
    const std::scoped_lock lock(mutex_);
    if (made_.emplace(what, at.where.file, at.where.line).second) failures_.notify(std::move(text));
  }

 private:
  spoilage& failures_;
  std::mutex mutex_;
  std::set<std::tuple<flaw, std::string, int>> made_;
};

}  // namespace sluice::detail
