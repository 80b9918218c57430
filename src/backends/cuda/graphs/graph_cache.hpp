#pragma once

#include <algorithm>
#include <memory>
#include <mutex>
#include <vector>

#include "schedule/types.hpp"

namespace sluice::detail::cuda {

/// Graphs by shape and lane: a graph uses the table of its lane. A graph is taken
/// out for as long as it is used, so any thread may call. The least recently used goes first.
template <std::destructible Entry>
class graph_cache {
 public:
  struct key {
    std::uint64_t shape;
    schedule::lane_index lane;
    friend bool operator==(const key&, const key&) = default;
  };

  explicit graph_cache(std::size_t capacity) : capacity_(capacity) {}

  /// Null if there is none.
  std::unique_ptr<Entry> take(const key& wanted) {
    const std::scoped_lock lock(mutex_);
    const auto found =
        std::find_if(kept_.rbegin(), kept_.rend(), [&](const auto& each) { return each.first == wanted; });
    if (found == kept_.rend()) return nullptr;
    std::unique_ptr<Entry> taken = std::move(found->second);
    kept_.erase(std::prev(found.base()));
    return taken;
  }

  void put(const key& name, std::unique_ptr<Entry> entry) {
    std::unique_ptr<Entry> evicted;  // Destroyed without the lock
    const std::scoped_lock lock(mutex_);
    kept_.emplace_back(name, std::move(entry));
    if (kept_.size() <= capacity_) return;
    evicted = std::move(kept_.front().second);
    kept_.erase(kept_.begin());
  }

  void clear() noexcept {
    decltype(kept_) dropped;  // Destroyed without the lock
    const std::scoped_lock lock(mutex_);
    dropped.swap(kept_);
  }

  [[nodiscard]] std::size_t size() const {
    const std::scoped_lock lock(mutex_);
    return kept_.size();
  }

 private:
  std::size_t capacity_;
  mutable std::mutex mutex_;
  std::vector<std::pair<key, std::unique_ptr<Entry>>> kept_;
};

}  // namespace sluice::detail::cuda
