#pragma once

#include "diagnose/profile/profile.hpp"
#include "schedule/recent_table.hpp"
#include "schedule/recurrence.hpp"

namespace sluice::detail {

/// Follows each thread from line to line, and notes in a profile what makes its loops, and what would keep them from
/// replay. For one thread at a time.
class loop_study {
 public:
  explicit loop_study(profile& into) : profile_(into) {}

  /// Takes each task in the order submitted, with the distance to the last one that it follows, or 0.
  void follow(const task& next, line_index line, task_number distance);
  void note_wait(std::uint32_t thread, line_index line);

 private:
  /// Threads that share an entry forget each other's.
  struct path {
    std::uint32_t thread = 0;
    line_index last = profile::other_lines;
    std::vector<line_index> window;  // Its first few tasks
    index_t length = 0;
    schedule::recurrence::sequence order;
  };

  path& visit(std::uint32_t thread, line_index line);

  profile& profile_;
  std::vector<path> paths_ = std::vector<path>(1024);
  std::vector<line_index> successors_;  // The last of each line
  schedule::recent_table<bool, 4096> visited_;
  schedule::recurrence orders_;
};

}  // namespace sluice::detail
