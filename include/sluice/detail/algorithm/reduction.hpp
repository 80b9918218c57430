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

template <class Rule>
concept has_initial = requires(const Rule& rule) { rule.initial; };

/// How runs are cut into pieces for separate blocks. The block that ends last merges their totals.
struct piece_rule {
  index_t shortest;
  index_t most;  ///< For one run

  piece_rule(index_t runs, bool is_for_gpu)
      : shortest(is_for_gpu && runs == 1 ? block_threads : usual_piece),
        most(greatest(most_pieces / greatest(runs, 1), 1)) {}

  /// Pieces stay short until every multiprocessor has some, and then until all of its threads have work.
  [[nodiscard]] SLUICE_FN index_t items_in_a_piece(index_t run) const {
    constexpr index_t block_batch = index_t{8} * block_threads;
    if (run <= short_piece) return short_piece;
    if (run > most * usual_piece) return round_up(divide_up(run, most), block_batch);
    const index_t wanted = greatest(least(divide_up(run, few_pieces), short_piece), divide_up(run, many_pieces));
    return least(greatest(round_up(wanted, block_threads), shortest), usual_piece);
  }

  /// A count on the device may be any shorter length, and that can have more pieces.
  [[nodiscard]] index_t pieces_for(const length& run) const {
    return greatest(run.count.memory != nullptr ? least(most, divide_up(run.bound, shortest))
                                                : divide_up(run.bound, items_in_a_piece(run.bound)),
                    1);
  }

 private:
  static constexpr index_t short_piece = index_t{4} * block_threads;  // It takes about as long as a merge
  static constexpr index_t usual_piece = 8192;
  static constexpr index_t few_pieces = 256;
  static constexpr index_t many_pieces = 1024;
  static constexpr index_t most_pieces = 4096;
};

inline namespace SLUICE_DETAIL_COMPILER {

/// `source(run, i)` is item `i`, counted through all runs.
template <class Source, reduction_rule Rule, bool Writes>
struct reduce_pieces {
  using state = typename Rule::state;
  Source source;
  Rule rule;
  device_length width;
  piece_rule cuts;
  index_t piece;   ///< Its items, unless the count is on the device
  index_t pieces;  ///< For each run; with a count on the device the last ones may be empty
  state* totals;
  result_of<Rule>* results;

  SLUICE_FN void operator()(const thread_group& all, index_t k) const {
    const index_t items = width.get();
    const index_t run = pieces == 1 ? k : static_cast<unsigned>(k) / static_cast<unsigned>(pieces);
    const index_t step = piece_of(items);
    const index_t first = (k - run * pieces) * step;
    const index_t start = run * width.bound;
    partial<state> total;
    const index_t end = start + least(items, first + step);
    const auto item = [&](index_t i) { return source(run, i); };
    if constexpr (Writes) {  // Then no load can overlap the next
      fold_in_turn<1>(total, start + first + all.rank(), end, all.size(), item, rule.op);
    } else {
      all.fold(total, start + first, end, item, rule.op);
    }
    total = all.combine(total, rule.op);
    if (!all.is_leader()) return;
    if (pieces == 1) {
      results[run] = rule.finish(total);
    } else if (total.has) {
      totals[k] = total.value;
    }
  }

  /// For when all pieces have their totals.
  SLUICE_FN void merge(const thread_group& all, index_t run) const {
    const index_t items = width.get();
    const state* mine = totals + run * pieces;
    const index_t filled = width.count == nullptr ? pieces : divide_up(items, piece_of(items));
    partial<state> total;
    fold_in_turn<4>(total, all.rank(), filled, all.size(), [mine](index_t i) { return mine[i]; }, rule.op);
    total = all.combine(total, rule.op);
    if (all.is_leader()) results[run] = rule.finish(total);
  }

  [[nodiscard]] SLUICE_FN index_t piece_of(index_t items) const {
    return width.count == nullptr ? piece : cuts.items_in_a_piece(items);
  }
};

/// A kernel body for a whole reduction.
template <class Pieces>
struct reduce_and_merge {
  each_thread_group<Pieces> each_piece;
  index_t runs;
  int merging_threads;        ///< For each run
  mutable index_t ended = 0;  ///< Pieces, on the CPU

  void on_cpu(index_t first, index_t last) const {
    each_piece.on_cpu(first, last);
    if (each_piece.count == runs || __atomic_add_fetch(&ended, last - first, __ATOMIC_ACQ_REL) != each_piece.count)
      return;
    ended = 0;  // A loop runs the task again
    for (index_t run = 0; run < runs; ++run) each_piece.work.merge(thread_group(), run);
  }

#ifdef __CUDACC__
  __device__ void on_gpu(block_counter& blocks) const {
    each_piece.on_gpu();
    if (each_piece.count == runs || !blocks.is_last_block()) return;
    share_among_groups(runs, merging_threads, threadIdx.x, block_threads,
                       [this](const thread_group& all, index_t run) { each_piece.work.merge(all, run); });
  }
#endif
};

/// Writes a result for each of `runs` runs. `adapt(f bound to args)` is the source of the items.
/// `Leading` is what that passes to `f`.
template <class... Leading, reduction_rule Rule, class Adapt, class F, class... A>
void reduce_runs(const site& at, index_t runs, length width, const Rule& rule, const region& results,
                 const Adapt& adapt, F&& f, A&&... args) {
  using state = typename Rule::state;
  if constexpr (has_initial<Rule>) note_value(rule.initial);
  const workspace count = steady(at, width, args...);
  const bool is_for_gpu = runs > 0 && is_gpu(core_of(results));
  const piece_rule cuts(runs, is_for_gpu);
  const index_t pieces = cuts.pieces_for(width);
  const bool is_cut = pieces > 1 && runs > 0;
  const workspace totals = is_cut ? workspace(at, core_of(results), runs * pieces, size_of<state>) : workspace();
  const own_uses<3> own{reading(width.count), overwriting(totals.all()), overwriting(results)};
  const int group_size = is_cut ? block_threads : group_size_for(runs, width.bound);
  const int merging_threads =
      runs == 1 ? block_threads
                : static_cast<int>(std::bit_floor(static_cast<unsigned>(least(divide_up(pieces, 8), warp_threads))));

  const auto finish = [&]<class Bound>(draft& task, Bound function, const use* placed) {
    using work = reduce_pieces<decltype(adapt(std::move(function))), Rule, Bound::may_write>;
    task.set_arguments([&] {
      return reduce_and_merge<work>{
          {work{adapt(std::move(function)), rule, device_length{width.bound, pointer_in<index_t>(placed[0])}, cuts,
                cuts.items_in_a_piece(width.bound), pieces, pointer_in<state>(placed[1]),
                pointer_in<result_of<Rule>>(placed[2])},
           runs * pieces, group_size},
          runs,
          merging_threads};
    });
    task.submit_items(kernel<reduce_and_merge<work>>::code(), runs * pieces * (is_for_gpu ? group_size : 1));
  };
  draft_bound<Leading...>(at, own, finish, std::forward<F>(f), std::forward<A>(args)...);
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
