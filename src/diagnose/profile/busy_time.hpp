#pragma once

#include <algorithm>
#include <map>

#include "base/sync.hpp"

namespace sluice::detail {

/// The length of the union of intervals, which may come somewhat out of order.
class busy_time {
 public:
  void add(clock::time_point begin, clock::time_point end) {
    constexpr std::size_t most_kept = 4096;
    begin = std::max(begin, settled_until_);
    if (end <= begin) return;
    for (auto next = by_end_.lower_bound(begin); next != by_end_.end() && next->second <= end;) {
      begin = std::min(begin, next->second);
      end = std::max(end, next->first);
      total_ -= next->first - next->second;
      next = by_end_.erase(next);
    }
    by_end_.emplace(end, begin);
    total_ += end - begin;
    if (by_end_.size() <= most_kept) return;
    // The oldest gap is taken to stay idle.
    settled_until_ = by_end_.begin()->first;
    by_end_.erase(by_end_.begin());
  }

  [[nodiscard]] clock::duration total() const { return total_; }
  [[nodiscard]] clock::time_point last() const { return by_end_.empty() ? settled_until_ : by_end_.rbegin()->first; }

 private:
  std::map<clock::time_point, clock::time_point> by_end_;
  clock::time_point settled_until_;
  clock::duration total_{};
};

}  // namespace sluice::detail
