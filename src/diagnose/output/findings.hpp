#pragma once

#include "diagnose/profile/profile.hpp"

namespace sluice::detail {

/// A way in which the program loses time.
struct finding {
  std::string headline;
  line_index line = 0;
  clock::duration cost{};
  bool is_upper_bound = false;
  std::string evidence;
  std::string cure;
};

/// The costliest first. But for a slow start, whether there is one depends on the tasks and not on their times.
std::vector<finding> findings_in(const profile& run);

}  // namespace sluice::detail
