// Tasks that a library carries out by its own means, and that hold no lane or worker meanwhile.
#pragma once

#include <string_view>

#include "diagnose/checker.hpp"
#include "runtime/core.hpp"

namespace sluice::detail {

class deferred_work {
 public:
  /// The dispatcher calls this once all that the task follows has ended. It must not block.
  virtual void make_ready(task& call) noexcept = 0;

 protected:
  ~deferred_work() = default;
};

/// A ready task, on the thread that carries it out.
class deferred_run {
 public:
  /// Throws the cause if the task needs spoiled data, or its device is lost.
  deferred_run(core& owner, task& call);

  /// Returns when the copy is done.
  void copy(const copy_arguments& bytes, memory_kind to, memory_kind from) const;

  /// Spoils what the task writes, unless `failure` is empty. The runtime may be gone when this returns.
  void finish(std::string_view failure = {});

 private:
  core& owner_;
  task& call_;
  clock::time_point began_ = clock::now();
  std::optional<task_check> check_;
};

}  // namespace sluice::detail
