// Reduces runs of equal length. The order of operations depends on the sizes alone.
#pragma once

#include <sluice/detail/algorithm/sequence.hpp>
#include <sluice/detail/algorithm/thread_group.hpp>
#include <sluice/detail/divisor.hpp>

SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {

/// How items are merged, and how a run's total becomes its result.
template <class Rule>
concept reduction_rule =
    accumulator<typename Rule::state> && requires(const Rule& rule, partial<typename Rule::state> total) {
      rule.op(total.value, total.value);
      rule.finish(total);
    };

template <reduction_rule Rule>
using result_of = decltype(std::declval<const Rule&>().finish({}));

/// The initial value enters once, ahead of the items.
template <class T, class Op>
struct from_initial {
  using state = T;
  Op op;
  T initial;

  [[nodiscard]] SLUICE_FN T finish(const partial<T>& total) const {
    return total.has ? static_cast<T>(op(initial, total.value)) : initial;
  }
};

template <class Rule>
concept has_initial = requires(const Rule& rule) { rule.initial; };

/// A long run is cut into pieces for separate blocks, and a second kernel merges their totals.
inline constexpr index_t most_pieces = 4096;
inline constexpr index_t shortest_piece = 8192;

SLUICE_FN constexpr index_t piece_items(index_t run) {
  constexpr index_t block_batch = index_t{8} * block_threads;
  return greatest(shortest_piece, divide_up(run, most_pieces * block_batch) * block_batch);
}

inline namespace SLUICE_DETAIL_COMPILER {

/// `source(run, i)` is item `i`, counted through all runs.
template <class Source, reduction_rule Rule>
struct reduce_pieces {
  using state = typename Rule::state;
  Source source;
  Rule rule;
  device_length width;
  index_t pieces;  ///< For each run; with a count on the device the last ones may be empty
  state* totals;
  result_of<Rule>* results;

  SLUICE_FN void operator()(const thread_group& all, index_t k) const {
    const index_t items = width.get();
    const index_t run = pieces == 1 ? k : k / pieces;
    const index_t step = pieces == 1 ? items : piece_items(items);
    const index_t first = (k - run * pieces) * step;
    const index_t start = run * width.bound;
    partial<state> total;
    all.fold(
        total, start + first, start + least(items, first + step), [&](index_t i) { return source(run, i); }, rule.op);
    total = all.combine(total, rule.op);
    if (!all.is_leader()) return;
    if (pieces == 1) {
      results[run] = rule.finish(total);
    } else if (total.has) {
      totals[k] = total.value;
    }
  }
};

template <reduction_rule Rule>
struct merge_pieces {
  using state = typename Rule::state;
  Rule rule;
  device_length width;
  index_t pieces;
  const state* totals;
  result_of<Rule>* results;

  SLUICE_FN void operator()(const thread_group& all, index_t run) const {
    const index_t items = width.get();
    const state* mine = totals + run * pieces;
    partial<state> total;
    all.fold(total, 0, divide_up(items, piece_items(items)), [mine](index_t i) { return mine[i]; }, rule.op);
    total = all.combine(total, rule.op);
    if (all.is_leader()) results[run] = rule.finish(total);
  }
};

/// Writes a result for each of `runs` runs. `adapt(f bound to args)` is the source of the items.
/// `Leading` is what that passes to `f`.
template <class... Leading, reduction_rule Rule, class Adapt, class F, class... A>
void reduce_runs(const site& at, index_t runs, length width, const Rule& rule, const region& results,
                 const Adapt& adapt, F&& f, A&&... args) {
  using state = typename Rule::state;
  if constexpr (has_initial<Rule>) note_value(rule.initial);
  const workspace count = steady(at, width, args...);
  // A count on the device may be any shorter length, and that can have more pieces.
  const index_t pieces = width.count.memory != nullptr ? least(most_pieces, divide_up(width.bound, shortest_piece))
                                                       : divide_up(width.bound, piece_items(width.bound));
  const bool is_cut = pieces > 1 && runs > 0;
  const workspace totals = is_cut ? workspace(at, core_of(results), runs * pieces, size_of<state>) : workspace();
  own_uses<3> own{reading(width.count), overwriting(totals.all()), overwriting(is_cut ? region() : results)};

  const auto finish = [&]<class Bound>(draft& task, Bound function, const use* placed) {
    using work = reduce_pieces<decltype(adapt(std::move(function))), Rule>;
    submit_thread_groups(
        task, is_cut ? runs * pieces : runs, is_cut ? block_threads : group_size_for(runs, width.bound),
        work{adapt(std::move(function)), rule, device_length{width.bound, pointer_in<index_t>(placed[0])},
             is_cut ? pieces : 1, pointer_in<state>(placed[1]), pointer_in<result_of<Rule>>(placed[2])});
  };
  draft_bound<Leading...>(at, own, finish, std::forward<F>(f), std::forward<A>(args)...);
  if (!is_cut) return;

  own = {reading(width.count), reading(totals.all()), overwriting(results)};
  draft task(at, task_kind::portable_kernel, own.data(), 3);
  submit_thread_groups(task, runs, group_size_for(runs, pieces),
                       merge_pieces<Rule>{rule, device_length{width.bound, pointer_in<index_t>(own[0])}, pieces,
                                          pointer_in<state>(own[1]), pointer_in<result_of<Rule>>(own[2])});
}

}  // namespace SLUICE_DETAIL_COMPILER

/// The source of one run whose indices start at `first`.
template <class Bound>
struct from_index {
  Bound function;
  index_t first;

  SLUICE_FN auto operator()(index_t /*run*/, index_t i) const { return function(first + i); }
};

struct starting_at {
  index_t first;

  template <class Bound>
  from_index<Bound> operator()(Bound function) const {
    return {std::move(function), first};
  }
};

/// Numbers the indices of a box in 2 or 3 dimensions, row by row.
template <int N>
  requires(N == 2 || N == 3)
struct box_order {
  index_t first[N];
  divisor columns;
  divisor rows;

  box_order(const range (&ranges)[N], index_t items)
      : columns(ranges[N - 1].last - ranges[N - 1].first, items),
        rows(ranges[N - 2].last - ranges[N - 2].first, items) {
    for (int d = 0; d < N; ++d) first[d] = ranges[d].first;
  }

  /// The source of one run over the box.
  template <class Bound>
  struct source {
    Bound function;
    box_order order;

    SLUICE_FN auto operator()(index_t /*run*/, index_t item) const {
      const auto [row, column] = order.columns.divide(item);
      if constexpr (N == 2) {
        return function(order.first[0] + row, order.first[1] + column);
      } else {
        const auto [plane, row_in_plane] = order.rows.divide(row);
        return function(order.first[0] + plane, order.first[1] + row_in_plane, order.first[2] + column);
      }
    }
  };

  template <class Bound>
  source<Bound> operator()(Bound function) const {
    return {std::move(function), *this};
  }
};

}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
