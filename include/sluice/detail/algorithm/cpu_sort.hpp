// A stable merge sort on all cores.
#pragma once

#include <algorithm>
#include <atomic>
#include <sluice/detail/algorithm/merge_path.hpp>
#include <sluice/detail/draft.hpp>

namespace sluice::detail {

template <class Key, class Value, class Less>
struct cpu_sort {
  struct entry {
    Key key;
    [[no_unique_address]] Value value;
  };

  Less less;
  Key* keys;
  Value* values;
  entry* room;  ///< Twice `count`
  index_t count;

  void on_cpu(index_t /*first*/, index_t /*last*/) const {
    const auto by_key = [this](const entry& a, const entry& b) { return less(a.key, b.key); };
    const auto in_pieces = [&](const auto& each) {
      share_out(divide_up(count, piece), [&](index_t k) { each(k * piece, least(count, (k + 1) * piece)); });
    };
    entry* from = room;
    entry* to = room + count;
    in_pieces([&](index_t first, index_t last) {
      for (index_t i = first; i < last; ++i) from[i] = load(i);
      sort_piece(from + first, to + first, last - first, by_key);
    });
    for (index_t run = piece; run < count; run *= 2, std::swap(from, to)) {
      std::atomic<bool> is_valid = true;
      in_pieces([&](index_t first, index_t last) {
        const auto runs = run_pair<index_t>::around(first, run, count);
        const index_t begin = runs.left_at(first, from, by_key);
        const index_t end = runs.left_at(last, from, by_key);
        if (!is_valid_piece(begin, end, last - first)) return is_valid.store(false, std::memory_order_relaxed);
        std::merge(from + begin, from + end, from + runs.right_at(first, begin), from + runs.right_at(last, end),
                   to + first, by_key);
      });
      if (!is_valid) break;
    }
    in_pieces([&](index_t first, index_t last) {
      for (index_t i = first; i < last; ++i) {
        keys[i] = from[i].key;
        if constexpr (!std::same_as<Value, no_values>) values[i] = from[i].value;
      }
    });
  }

 private:
  static constexpr index_t piece = 32768;

  /// Unlike `std::stable_sort`, this allocates nothing.
  template <class ByKey>
  static void sort_piece(entry* items, entry* spare, index_t size, const ByKey& by_key) {
    constexpr index_t short_run = 8;
    for (index_t i = 1; i < size; ++i) {
      for (index_t at = i; at % short_run != 0 && by_key(items[at], items[at - 1]); --at)
        std::swap(items[at], items[at - 1]);
    }
    const auto merge_runs = [&](const entry* from, entry* to, index_t run) {
      for (index_t start = 0; start < size; start += 2 * run) {
        const entry* middle = from + least(size, start + run);
        std::merge(from + start, middle, middle, from + least(size, start + 2 * run), to + start, by_key);
      }
    };
    for (index_t run = short_run; run < size; run *= 4) {
      merge_runs(items, spare, run);
      merge_runs(spare, items, 2 * run);
    }
  }

  [[nodiscard]] entry load(index_t i) const {
    if constexpr (std::same_as<Value, no_values>) {
      return {keys[i], {}};
    } else {
      return {keys[i], values[i]};
    }
  }
};

}  // namespace sluice::detail
