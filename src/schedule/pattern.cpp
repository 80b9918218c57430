#include "schedule/pattern.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <bitset>

#include "schedule/tuning.hpp"

namespace sluice::detail::schedule {

namespace {

std::uint64_t next_serial() {
  static std::atomic<std::uint64_t> made = 0;
  return ++made;
}

bool may_merge(const member_shape& a, const member_shape& b) {
  const auto size_class = [](const member_shape& of) {
    return std::bit_width(static_cast<std::uint64_t>(std::max(of.work, tuning::least_work)));
  };
  return a.mergeable && b.mergeable && a.code == b.code && size_class(a) == size_class(b);
}

}  // namespace

pattern::pattern(std::span<const member_shape> members)
    : serial_(next_serial()),
      members_(members.begin(), members.end()),
      has_calls_(std::ranges::any_of(members, &member_shape::is_call)) {
  gather_nodes();
  link_nodes();
}

void pattern::gather_nodes() {
  std::vector<int> depths(members_.size());
  std::vector<std::vector<index>> levels;
  for (std::size_t i = 0; i < members_.size(); ++i) {
    for (std::size_t distance = 1; distance <= i; ++distance) {
      if (members_[i].follows.has(distance)) depths[i] = std::max(depths[i], depths[i - distance] + 1);
    }
    if (depths[i] == std::ssize(levels)) levels.emplace_back();
    levels[static_cast<std::size_t>(depths[i])].push_back(static_cast<index>(i));
  }
  for (const std::vector<index>& level : levels) {
    width_ = std::max(width_, level.size());
    const auto first = std::ssize(nodes_);
    for (const index member : level) {
      const auto twin = std::find_if(nodes_.begin() + first, nodes_.end(), [&](const node& other) {
        return may_merge(members_[other.members.front()], members_[member]) &&
               members_[member].work <= tuning::work_in_a_node / (std::ssize(other.members) + 1);
      });
      if (twin != nodes_.end()) {
        twin->members.push_back(member);
      } else {
        nodes_.push_back({.members = {member}, .follows = {}, .depth = depths[member]});
      }
    }
  }
}

void pattern::link_nodes() {
  using node_set = std::bitset<back_edges::reach>;
  std::vector<std::size_t> node_of(members_.size());
  std::vector<node_set> ancestors(nodes_.size());
  for (std::size_t n = 0; n < nodes_.size(); ++n) {
    node_set needed;
    for (const std::size_t member : nodes_[n].members) {
      node_of[member] = n;
      for (std::size_t distance = 1; distance <= member; ++distance) {
        if (members_[member].follows.has(distance)) needed.set(node_of[member - distance]);
      }
    }
    for (std::size_t before = n; before-- > 0;) {
      if (!needed[before] || ancestors[n][before]) continue;
      nodes_[n].follows.push_back(static_cast<index>(before));
      nodes_[before].is_last = false;
      ancestors[n] |= ancestors[before];
      ancestors[n].set(before);
    }
  }
}

}  // namespace sluice::detail::schedule
