// A program's loops, and why each was replayed or not.
#pragma once

#include <optional>

#include "diagnose/profile/profile.hpp"

namespace sluice::detail {

/// Source lines that threads kept going round.
struct plain_loop {
  line_index first = 0;  ///< The line that came first
  index_t lines = 0;
  index_t launches = 0;
  index_t replayed = 0;
  /// Small tasks that got a launch each, and the dispatcher's time for those.
  index_t lone_launches = 0;
  clock::duration launch_time{};

  // If less than half was replayed.
  std::string reason;
  std::string cure;                   ///< Empty if there is nothing to gain
  std::optional<line_index> culprit;  ///< Set if the program prevents replay
};

/// The one with the most launches first.
std::vector<plain_loop> loops_in(const profile& run);

}  // namespace sluice::detail
