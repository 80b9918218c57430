// Reduces segments of any lengths, with bounded work for each warp.
//
// The items are cut into tiles, and the tiles into spans. First each tile, then each span, that lies
// wholly inside a segment is reduced on its own. What is left for a segment is then under two tiles
// of items, under two spans of tiles, and its spans.
#pragma once

#include <sluice/algorithm/transform.hpp>
#include <sluice/atomic.hpp>
#include <sluice/detail/algorithm/reduction.hpp>
#include <sluice/detail/call.hpp>
#include <string>

SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {

inline constexpr index_t tile_items = 2048;
inline constexpr index_t span_tiles = 64;

struct find_bad_offset {
  SLUICE_FN void operator()(index_t k, const index_t* offsets, index_t items, index_t& first_bad) const {
    if (offsets[k] < (k == 0 ? 0 : offsets[k - 1]) || offsets[k] > items) atomic_min(first_bad, k);
  }
};

struct refuse_bad_offset {
  void operator()(index_t& first_bad, index_t items) const {
    if (first_bad == length::unbounded) return;
    throw error("the offset at index " + std::to_string(first_bad) + " decreases, or lies outside the " +
                std::to_string(items) + " items");
  }
};

inline namespace SLUICE_DETAIL_COMPILER {

/// Returns data that is spoiled if the offsets are bad, so that kernels which read it never run. In
/// a loop that the device ends, the kernels must test it themselves, and the host looks afterwards.
template <class = void>
scalar<index_t> check_offsets(const site& at, const buffer<const index_t>& offsets, index_t items) {
  const scalar<index_t> first_bad = result<scalar<index_t>>().take(at, core_among(offsets));
  const index_t none = length::unbounded;
  {
    const outside_steps once(loop_part::before);
    fill_bytes(at, region_of(first_bad), &none, size_of<index_t>);
  }
  submit_indices(at, length_of(offsets), find_bad_offset{}, offsets, items, first_bad);
  const outside_steps once(loop_part::after);
  draft_call<callee::host_function, false, refuse_bad_offset>(at, submit_to_worker{}, refuse_bad_offset{}, first_bad,
                                                              items);
  return first_bad;
}

/// Wholes and segments are two kernels, as each needs fewer registers alone.
template <class Source, reduction_rule Rule, bool Wholes>
struct reduce_ragged {
  using state = typename Rule::state;
  static constexpr int group_size = warp_threads;

  Source source;
  Rule rule;
  const index_t* first_bad;
  const index_t* offsets;
  index_t segments;
  state* tiles;
  state* spans;
  result_of<Rule>* results;
  int short_group;  ///< Threads for a segment that is short enough
  int per_warp;     ///< Segments, at most one for each thread
  bool of_spans;

  SLUICE_FN void operator()(const thread_group& all, index_t k) const {
    if (*first_bad != length::unbounded) return give_up(all, k);
    if constexpr (Wholes) {
      reduce_whole(all, k);
    } else {
#ifdef __CUDA_ARCH__
      reduce_in_warp(all, k * per_warp);
#else
      results[k] = rule.finish(reduce_segment(all, k, offsets[k], offsets[k + 1]));
#endif
    }
  }

  /// The rest of a loop runs on, so the results must be harmless: those of empty segments.
  SLUICE_FN void give_up([[maybe_unused]] const thread_group& all, index_t k) const {
#ifdef __CUDA_ARCH__
    k = all.rank() < per_warp ? k * per_warp + all.rank() : segments;
#endif
    if (!Wholes && k < segments) results[k] = rule.finish({});
  }

#ifdef __CUDA_ARCH__
  /// Each thread fetches the bounds of one segment and writes its result. In between, short thread groups
  /// take the short segments side by side, and then the whole warp takes the long ones in turn.
  __device__ void reduce_in_warp(const thread_group& all, index_t first) const {
    constexpr index_t most_for_a_thread = 32;
    const bool has_one = all.rank() < per_warp && first + all.rank() < segments;
    const index_t begin = has_one ? offsets[first + all.rank()] : 0;
    const index_t end = has_one ? offsets[first + all.rank() + 1] : 0;
    const bool is_long = end - begin > most_for_a_thread * short_group;
    const int short_length = is_long ? 0 : static_cast<int>(end - begin);
    partial<state> own{{}, end > begin};

    const thread_group few(short_group, ~0U);
    const int shift = __ffs(short_group) - 1;
    const int groups = warp_threads >> shift;
    for (int round = 0; round < per_warp; round += groups) {
      const int lane = round + (all.rank() >> shift);
      const index_t start = all.broadcast(begin, lane);
      const int length = all.broadcast(short_length, lane);
      partial<state> total;
      few.fold(total, start, start + length, [&](index_t i) { return source(first + lane, i); }, rule.op);
      total = few.combine(total, rule.op);
      const int place = all.rank() - round;
      const state mine = all.broadcast(total.value, (place << shift) & (warp_threads - 1));
      if (place >= 0 && place < groups) own.value = mine;
    }

    for (unsigned left = lanes_where(is_long); left != 0; left &= left - 1) {
      const int lane = __ffs(static_cast<int>(left)) - 1;
      const state whole =
          all.broadcast(reduce_segment(all, first + lane, all.broadcast(begin, lane), all.broadcast(end, lane)).value);
      if (all.rank() == lane) own.value = whole;
    }
    if (has_one) results[first + all.rank()] = rule.finish(own);
  }
#endif

  /// The last segment that starts at or before `item`, or 0.
  [[nodiscard]] SLUICE_FN index_t segment_at([[maybe_unused]] const thread_group& all, index_t item) const {
    index_t low = 0;
    for (index_t count = segments; count > 1;) {
#ifdef __CUDA_ARCH__
      const index_t step = divide_up(count, warp_threads);
      const index_t probe = step * all.rank();
      const index_t skipped = step * __popc(lanes_where(probe > 0 && probe < count && offsets[low + probe] <= item));
#else
      const index_t step = divide_up(count, 2);
      const index_t skipped = offsets[low + step] <= item ? step : 0;
#endif
      low += skipped;
      count = least(step, count - skipped);
    }
    return low;
  }

  SLUICE_FN void reduce_whole(const thread_group& all, index_t k) const {
    const index_t items = of_spans ? tile_items * span_tiles : tile_items;
    const index_t segment = segment_at(all, k * items);
    if (offsets[segment] > k * items || offsets[segment + 1] < (k + 1) * items) return;
    partial<state> total;
    if (!of_spans) {
      all.fold(total, k * items, (k + 1) * items, [&](index_t i) { return source(segment, i); }, rule.op);
    } else {
      fold_totals(all, total, tiles, k * span_tiles, (k + 1) * span_tiles);
    }
    total = all.combine(total, rule.op);
    if (all.is_leader()) (of_spans ? spans : tiles)[k] = total.value;
  }

  SLUICE_FN void fold_totals(const thread_group& all, partial<state>& total, const state* from, index_t first,
                             index_t last) const {
    for (index_t i = first + all.rank(); i < last; i += all.size()) total.take(from[i], rule.op);
  }

  [[nodiscard]] SLUICE_FN partial<state> reduce_segment(const thread_group& all, index_t segment, index_t begin,
                                                        index_t end) const {
    const index_t first_tile = divide_up(begin, tile_items);
    const index_t last_tile = end / tile_items;
    const bool has_tiles = first_tile < last_tile;
    partial<state> total;
    for (int side = 0; side < (has_tiles ? 2 : 1); ++side) {
      all.fold(
          total, side == 0 ? begin : last_tile * tile_items, side == 0 && has_tiles ? first_tile * tile_items : end,
          [&](index_t i) { return source(segment, i); }, rule.op);
    }
    if (has_tiles) {
      const index_t first_span = divide_up(first_tile, span_tiles);
      const index_t last_span = last_tile / span_tiles;
      const bool has_spans = first_span < last_span;
      fold_totals(all, total, tiles, first_tile, has_spans ? first_span * span_tiles : last_tile);
      if (has_spans) fold_totals(all, total, tiles, last_span * span_tiles, last_tile);
      fold_totals(all, total, spans, first_span, last_span);
    }
    return all.combine(total, rule.op);
  }
};

/// Writes a result for each segment of `x`. `f(segment, i, items of x)` gives the items.
template <reduction_rule Rule, class F, class X>
void reduce_segments(const site& at, const X& x, const buffer<const index_t>& offsets, const Rule& rule,
                     const region& results, const F& f) {
  using state = typename Rule::state;
  const index_t segments = offsets.size() - 1;
  if (segments <= 0) return;
  if constexpr (has_initial<Rule>) note_value(rule.initial);
  const scalar<index_t> verdict = check_offsets(at, offsets, x.size());
  const index_t tile_count = x.size() / tile_items;
  const workspace tiles(at, core_of(results), tile_count, size_of<state>);
  const workspace spans(at, core_of(results), tile_count / span_tiles, size_of<state>);
  // A short thread group's threads get about 32 items each, and a warp a few thousand in all.
  const auto power_of_two = [](index_t wanted, index_t lowest) {
    return static_cast<int>(std::bit_floor(static_cast<std::uint64_t>(least(warp_threads, greatest(wanted, lowest)))));
  };
  const index_t mean = x.size() / segments + 1;
  const int short_group = power_of_two(mean / 32, 1);
  const int per_warp = power_of_two(least(8192 / mean, segments / 4096), warp_threads / short_group);

  const auto submit = [&]<bool Wholes>(std::bool_constant<Wholes> /*which*/, index_t count, bool of_spans) {
    const auto finish = [&]<class Bound>(draft& task, Bound function, const use* own) {
      submit_thread_groups(task, !Wholes && task.is_for_gpu() ? divide_up(count, per_warp) : count, warp_threads,
                           reduce_ragged<Bound, Rule, Wholes>{
                               std::move(function), rule, pointer_in<index_t>(own[0]), pointer_in<index_t>(own[1]),
                               segments, pointer_in<state>(own[2]), pointer_in<state>(own[3]),
                               pointer_in<result_of<Rule>>(own[4]), short_group, per_warp, of_spans});
    };
    const own_uses<5> own{reading(region_of(verdict)), reading(region_of(offsets)), updating(tiles.all()),
                          updating(spans.all()), overwriting(Wholes ? region() : results)};
    draft_bound<index_t, index_t>(at, own, finish, f, x);
  };
  submit(std::true_type{}, tile_count, false);
  submit(std::true_type{}, tile_count / span_tiles, true);
  submit(std::false_type{}, segments, false);
}

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
