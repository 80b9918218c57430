#include "diagnose/profile/lineage.hpp"

#include "diagnose/tuning.hpp"

namespace sluice::detail {

void lineage::find_links(const access& used, parameter_index through, std::vector<link>& links) {
  const auto add = [&](const touch& before) {
    if (before.by != 0) links.push_back({.before = before, .through = through});
  };
  const byte_box own = used.box();
  const auto meet = [&](const byte_box& part, const users& by) {
    if (!part.overlaps(own)) return;
    add(by.writer);
    if (used.writes() || used.only_observes) std::ranges::for_each(by.readers, add);
  };
  users_[used.memory].visit(used.bytes, [&](byte_range part, const users& by) { meet(byte_box::of(part), by); });
  if (const auto found = boxes_.find(used.memory); found != boxes_.end()) {
    for (const used_box& each : found->second) meet(each.box, each.by);
  }
}

void lineage::users::add_reader(touch now) {
  std::shift_right(readers.begin(), readers.end(), 1);
  readers.front() = now;
}

void lineage::enter_among_boxes(const access& used, touch now) {
  std::vector<used_box>& known = boxes_[used.memory];
  const byte_box own = used.box();
  if (used.writes()) std::erase_if(known, [&](const used_box& each) { return own.contains(each.box); });
  if (!used.is_box()) return;
  if (known.size() == tuning::most_tracked_boxes) known.erase(known.begin());
  auto same = std::ranges::find(known, own, &used_box::box);
  if (same == known.end()) same = known.insert(same, {.box = own, .by = {}});
  if (used.writes()) {
    same->by.writer = now;
  } else {
    same->by.add_reader(now);
  }
}

void lineage::enter(const access& used, touch now) {
  if (!used.only_observes && (used.is_box() || boxes_.contains(used.memory))) enter_among_boxes(used, now);
  if (used.is_box()) return;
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
    by.add_reader(now);
    known.assign(part, by);
  }
}

}  // namespace sluice::detail
