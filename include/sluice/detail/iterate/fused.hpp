// Neighbouring stages as one launch. Each cell goes through all of them while it is in the cache.
#pragma once

#include <sluice/detail/box_tiling.hpp>
#include <sluice/detail/iterate/program.hpp>
#include <sluice/detail/iterate/total.hpp>

SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {

/// How threads share the cells of a launch.
template <int N>
struct hull_tiling : box_tiling<N> {
  using box_tiling<N>::box_tiling;
};

template <>
struct hull_tiling<1> {
  hull_tiling() = default;
  hull_tiling(const range (& /*ranges*/)[1], index_t items) : items_(items) {}
  [[nodiscard]] SLUICE_FN index_t threads() const { return items_; }

 private:
  index_t items_ = 0;
};

inline namespace SLUICE_DETAIL_COMPILER {

/// `Bodies` are `each_index`es. One that is not to run has no indices. With a rule, the last one's results are reduced.
template <int N, class Rule, class Bodies>
struct fused_pass;

template <int N, class Rule, std::size_t... I, class... Body>
struct fused_pass<N, Rule, bundle<std::index_sequence<I...>, Body...>> {
  using state = typename Rule::state;

  bundle<std::index_sequence<I...>, Body...> bodies;
  Rule rule;
  state* result;
  total_words<state>* totals;
  index_t pieces;
  range hull[N]{};
  index_t items = 1;
  hull_tiling<N> tiling{};
  mutable index_t ended = 0;  ///< Pieces, on the CPU

  static constexpr bool has_brief_items = !reducing<Rule>;

  /// For when this has become the arguments of `task`.
  void submit(draft& task, const stage_group& group) {
    for (int d = 0; d < N; ++d) {
      hull[d] = group.hull[d];
      items *= hull[d].last - hull[d].first;
    }
    if (items != 0) tiling = hull_tiling<N>(hull, items);
    const index_t on_gpu = reducing<Rule> ? pieces * block_threads : tiling.threads();
    task.submit_items(kernel<fused_pass>::code(), task.is_for_gpu() ? on_gpu : (reducing<Rule> ? pieces : items));
  }

  void on_cpu(index_t first, index_t last) const {
    partial<state> total;
    if constexpr (reducing<Rule>) {
      const index_t share = divide_up(items, pieces);
      for (index_t piece = first; piece < last; ++piece, total = {}) {
        sweep(piece * share, least((piece + 1) * share, items), total);
        totals[piece] = total_words<state>::of(total);
      }
      if (__atomic_add_fetch(&ended, last - first, __ATOMIC_ACQ_REL) != pieces) return;
      ended = 0;  // A loop runs the task again
      for (index_t piece = 0; piece < pieces; ++piece) totals[piece].add_to(total, rule.op);
      *result = rule.finish(total);
    } else {
      sweep(first, last, total);
    }
  }

#ifdef __CUDACC__
  __device__ void on_gpu() const
    requires(!reducing<Rule>)
  {
    partial<state> none;
    take_threads(index_t{blockIdx.x} * block_threads, tiling.threads(), gridDim.x * block_threads, none);
  }

  __device__ void on_gpu(block_counter& blocks) const
    requires reducing<Rule>
  {
    const index_t share = round_up(divide_up(tiling.threads(), pieces), block_threads);
    for (index_t piece = blockIdx.x; piece < pieces; piece += gridDim.x) {
      partial<state> total;
      take_threads(piece * share, least((piece + 1) * share, tiling.threads()), block_threads, total);
      total = total_of_block(total);
      if (threadIdx.x == 0) totals[piece] = total_words<state>::of(total);
    }
    if (!blocks.is_last_block()) return;
    partial<state> total;
#pragma unroll 4
    for (index_t piece = threadIdx.x; piece < pieces; piece += block_threads) totals[piece].add_to(total, rule.op);
    total = total_of_block(total);
    if (threadIdx.x == 0) *result = rule.finish(total);
  }
#endif

 private:
  template <std::size_t K>
  static constexpr bool is_reduced = reducing<Rule> && K + 1 == sizeof...(I);

  // Each stage takes a stretch of a row before the next does, so that its loop can use vector instructions.
  void sweep(index_t first, index_t last, partial<state>& total) const {
    constexpr index_t longest_stretch = 1024;
    while (first < last) {
      index_t at[N];
      index_t rest = first;
      for (int d = N - 1; d >= 0; --d) {
        at[d] = hull[d].first + rest % (hull[d].last - hull[d].first);
        rest /= hull[d].last - hull[d].first;
      }
      const index_t length = least(least(last - first, hull[N - 1].last - at[N - 1]), longest_stretch);
      (take_stretch<I>(value_in<I>(bodies), at, length, total), ...);
      first += length;
    }
  }

  template <std::size_t K, class Own>
  void take_stretch(const Own& kept, const index_t (&start)[N], index_t length,
                    [[maybe_unused]] partial<state>& total) const {
    if (!kept.covers(start, N - 1)) return;
    // No store in the loop can change a local copy, so its members stay in registers.
    const std::conditional_t<std::is_trivially_copyable_v<Own>, Own, const Own&> body = kept;
    const auto take = [&](index_t column) {
      index_t at[N];
      for (int d = 0; d < N; ++d) at[d] = d == N - 1 ? column : start[d];
      return body.call(at);
    };
    const index_t first = greatest(start[N - 1], body.ranges[N - 1].first);
    const index_t last = least(start[N - 1] + length, body.ranges[N - 1].last);
    if constexpr (is_reduced<K>) {
      fold_into(total, first, last, 1, take, rule.op);
    } else {
      for (index_t column = first; column < last; ++column) take(column);
    }
  }

#ifdef __CUDACC__
  __device__ void take_threads(index_t first, index_t last, unsigned stride, partial<state>& total) const {
#pragma unroll 1
    for (index_t thread = first + threadIdx.x; thread < last; thread += stride) {
      if constexpr (N == 1) {
        (take_cell<I>({hull[0].first + thread}, total), ...);
      } else {
        const auto own = tiling.pencil_of(thread, hull);
        index_t at[N];
        at[N - 2] = hull[N - 2].first + own.row;
        at[N - 1] = hull[N - 1].first + own.column;
        at[0] = hull[0].first + own.first;
#pragma unroll 1
        for (int k = 0; k < own.length; ++k, ++at[0]) (take_cell<I>(at, total), ...);
      }
    }
  }

  template <std::size_t K>
  __device__ void take_cell(const index_t (&at)[N], [[maybe_unused]] partial<state>& total) const {
    if constexpr (is_reduced<K>) {
      total.take(static_cast<state>(value_in<K>(bodies).call(at)), rule.op);
    } else if (value_in<K>(bodies).covers(at)) {
      value_in<K>(bodies).call(at);
    }
  }

  /// The first thread gets it.
  [[nodiscard]] __device__ partial<state> total_of_block(const partial<state>& mine) const {
    __shared__ total_words<state> of_warps[block_threads / warp_threads];
    __syncthreads();  // An earlier total may still be read
    leave_for_first_warp(mine, rule.op, of_warps);
    __syncthreads();
    return threadIdx.x < warp_threads ? total_of_warps(rule.op, of_warps) : mine;
  }
#endif
};

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
