#include "diagnose/profile/lineage.hpp"

#include "diagnose/tuning.hpp"

namespace sluice::detail {

void lineage::find_links(const access& used, parameter_index through, std::vector<link>& links) {
  const auto add = [&](const touch& before) {
    if (before.by != 0) links.push_back({.before = before, .through = through});
  };
  users_[used.memory].visit(used.bytes, [&](byte_range /*part*/, const users& by) {
    add(by.writer);
    if (used.writes() || used.only_observes) std::ranges::for_each(by.readers, add);
  });
}

void lineage::enter(const access& used, touch now) {
  interval_map<users>& known = users_[used.memory];
  if (known.size() > tuning::most_tracked_runs) known = {};
  if (used.writes() && !used.only_observes) return known.assign(used.bytes, {.writer = now, .readers = {}});

  parts_.clear();
  known.visit(used.bytes, [&](byte_range part, const users& by) { parts_.emplace_back(part, by); });
  // Each later reader or wait would meet all those writers again, so it is left with none.
  constexpr std::size_t many_parts = 256;
  if (parts_.size() > many_parts) {
    known.assign(used.bytes, {});
    parts_.assign(1, {used.bytes, users{}});
  }
  if (used.only_observes) return;
  for (auto& [part, by] : parts_) {
    std::shift_right(by.readers.begin(), by.readers.end(), 1);
    by.readers.front() = now;
    known.assign(part, by);
  }
}

}  // namespace sluice::detail
