#pragma once

#include "task/task.hpp"

namespace sluice::detail {

/// An NVTX range on this thread, under the task's name or else `fallback`. Without CUDA it is nothing.
class annotation {
 public:
  annotation(const task& of, const char* fallback) { open(of.name != no_name ? name_text(of.name) : fallback); }
  explicit annotation(const task& of) : annotation(of, of.at.call) {}
  annotation(const annotation&) = delete;
  annotation& operator=(const annotation&) = delete;
  ~annotation() { close(); }

 private:
  static void open(const char* text) noexcept;
  static void close() noexcept;
};

}  // namespace sluice::detail
