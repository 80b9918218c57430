#pragma once

#include <algorithm>
#include <concepts>
#include <map>
#include <optional>

#include "base/byte_box.hpp"

namespace sluice::detail {

/// A value for each byte, kept as runs. Bytes start out as `Value{}`, which takes no room.
template <std::regular Value>
class interval_map {
 public:
  [[nodiscard]] bool empty() const { return runs_.empty(); }
  [[nodiscard]] std::size_t size() const { return runs_.size(); }

  void assign(byte_range bytes, const Value& value) {
    if (bytes.begin >= bytes.end) return;
    auto next = split(bytes.begin);
    next = runs_.erase(next, next == runs_.end() || next->first >= bytes.end ? next : split(bytes.end));
    if (value == Value{}) return;
    if (next != runs_.end() && next->first == bytes.end && next->second.value == value) {
      bytes.end = next->second.end;
      next = runs_.erase(next);
    }
    if (next != runs_.begin()) {
      if (run& before = std::prev(next)->second; before.end == bytes.begin && before.value == value) {
        before.end = bytes.end;
        return;
      }
    }
    runs_.emplace_hint(next, bytes.begin, run{.end = bytes.end, .value = value});
  }

  /// Calls `each(range, value)` for the runs that make up `bytes`, in order.
  template <std::invocable<byte_range, const Value&> Each>
  void visit(byte_range bytes, Each each) const {
    auto next = first_ending_after(bytes.begin);
    for (std::int64_t at = bytes.begin; at < bytes.end;) {
      const bool in_gap = next == runs_.end() || next->first > at;
      const std::int64_t run_end = next == runs_.end() ? bytes.end : (in_gap ? next->first : next->second.end);
      const byte_range part{.begin = at, .end = std::min(run_end, bytes.end)};
      each(part, in_gap ? Value{} : (next++)->second.value);
      at = part.end;
    }
  }

  /// The first run within `bytes` that is not `Value{}`.
  [[nodiscard]] std::optional<std::pair<byte_range, Value>> first_in(byte_range bytes) const {
    const auto next = first_ending_after(bytes.begin);
    if (bytes.empty() || next == runs_.end() || next->first >= bytes.end) return std::nullopt;
    return std::pair(bytes.shared_with(byte_range{next->first, next->second.end}), next->second.value);
  }

  // The same for a box. These take time for each of its runs, unless all its hull has one value.

  void assign(const byte_box& bytes, const Value& value) {
    if (bytes.is_range() || !is_all(bytes.hull(), value))
      bytes.visit_runs([&](byte_range part) { assign(part, value); });
  }

  template <std::invocable<byte_range, const Value&> Each>
  void visit(const byte_box& bytes, const Each& each) const {
    bytes.visit_runs([&](byte_range part) { visit(part, each); });
  }

  [[nodiscard]] std::optional<std::pair<byte_range, Value>> first_in(const byte_box& bytes) const {
    if (!first_in(bytes.hull())) return std::nullopt;
    std::optional<std::pair<byte_range, Value>> found;
    bytes.visit_runs([&](byte_range part) {
      if (!found) found = first_in(part);
    });
    return found;
  }

  [[nodiscard]] bool is_all(byte_range bytes, const Value& value) const {
    const auto first = first_in(bytes);
    return first ? first->first == bytes && first->second == value : bytes.empty() || value == Value{};
  }

 private:
  struct run {
    std::int64_t end;
    Value value;
  };

  [[nodiscard]] auto first_ending_after(std::int64_t at) const {
    const auto next = runs_.upper_bound(at);
    return next != runs_.begin() && std::prev(next)->second.end > at ? std::prev(next) : next;
  }

  /// The first run that starts at or after `at`, once no run straddles it.
  typename std::map<std::int64_t, run>::iterator split(std::int64_t at) {
    const auto next = runs_.lower_bound(at);
    if (next == runs_.begin() || std::prev(next)->second.end <= at) return next;
    run& before = std::prev(next)->second;
    const auto second_half = runs_.emplace_hint(next, at, before);
    before.end = at;
    return second_half;
  }

  std::map<std::int64_t, run> runs_;
};

}  // namespace sluice::detail
