// A stable merge sort on all cores.
#pragma once

#include <algorithm>
#include <sluice/detail/draft.hpp>
#include <sluice/detail/fold.hpp>

namespace sluice::detail {

/// The values of a sort that has only keys.
struct no_values {};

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
      in_pieces([&](index_t first, index_t last) {
        const index_t start = first - first % (2 * run);
        const std::span<const entry> left(from + start, from + least(count, start + run));
        const std::span<const entry> right(left.data() + left.size(), from + least(count, start + 2 * run));
        const index_t begin = taken_from_left(left, right, first - start);
        const index_t end = taken_from_left(left, right, last - start);
        std::merge(left.begin() + begin, left.begin() + end, right.begin() + (first - start - begin),
                   right.begin() + (last - start - end), to + first, by_key);
      });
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

  /// How many of the first `merged` results come from the left.
  [[nodiscard]] index_t taken_from_left(std::span<const entry> left, std::span<const entry> right,
                                        index_t merged) const {
    index_t low = greatest(0, merged - std::ssize(right));
    for (index_t high = least(merged, std::ssize(left)); low < high;) {
      const index_t middle = low + (high - low) / 2;
      if (less(right.begin()[merged - middle - 1].key, left.begin()[middle].key)) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return low;
  }
};

}  // namespace sluice::detail
