#pragma once

#include <unordered_map>

#include "diagnose/profile/profile.hpp"
#include "task/storage.hpp"

namespace sluice::detail {

/// One access of one task.
struct touch {
  task_number by = 0;
  index_t depth = 0;  ///< The tasks in the longest chain that ends with this one
  line_index line = 0;
  parameter_index through = parameter::plain_read;

  friend bool operator==(const touch&, const touch&) = default;
};

/// Which tasks each one follows, and through which parameters. Unlike the scheduler it remembers
/// finished tasks, so its answers do not depend on timing. It keeps only the latest few readers.
class lineage {
 public:
  struct link {
    touch before;
    parameter_index through;
  };

  /// Appends the earlier touches that an access must follow.
  void find_links(const access& used, parameter_index through, std::vector<link>& links);
  /// Call it when all of the task's links have been found.
  void enter(const access& used, touch now);
  void forget(const storage& memory) {
    users_.erase(&memory);
    boxes_.erase(&memory);
  }

 private:
  struct users {
    touch writer;
    std::array<touch, 4> readers;  // The latest first

    void add_reader(touch now);
    friend bool operator==(const users&, const users&) = default;
  };

  struct used_box {
    byte_box box;
    users by;
  };

  void enter_among_boxes(const access& used, touch now);

  std::unordered_map<const storage*, interval_map<users>> users_;
  std::unordered_map<const storage*, std::vector<used_box>> boxes_;  // The latest last
  std::vector<std::pair<byte_range, users>> parts_;
};

}  // namespace sluice::detail
