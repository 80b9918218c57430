#include "schedule/window_cut.hpp"

#include <algorithm>

namespace sluice::detail::schedule {

namespace {

/// After how many members the sizes repeat, or 1 if they do not.
std::size_t period_of_sizes(std::span<const member_shape> members) {
  for (std::size_t period = 1; 2 * period <= members.size(); ++period) {
    const auto later = members.subspan(period);
    if (std::ranges::equal(later, members.first(later.size()), {}, &member_shape::work, &member_shape::work))
      return period;
  }
  return 1;
}

}  // namespace

std::size_t best_cut(std::span<const member_shape> members, std::span<const std::uint64_t> rarities) {
  const std::size_t earliest = members.size() / 4;
  const std::uint64_t rarest = std::ranges::max(rarities.subspan(earliest));
  const auto follows_all = [&](std::size_t i) { return members[i].follows.has_all(i); };
  std::size_t latest = 0;
  for (std::size_t count = members.size(); count > earliest; --count) {
    if (rarities[count - 1] != rarest) continue;
    if (count > 1 && !follows_all(count - 2) && follows_all(count - 1)) return count;
    latest = std::max(latest, count);
  }
  const std::size_t period = period_of_sizes(members);
  for (std::size_t count = latest - latest % period; count > earliest; count -= period) {
    if (rarities[count - 1] == rarest) return count;
  }
  return latest;
}

}  // namespace sluice::detail::schedule
