// One stage of a persistent kernel.
#pragma once

#include <sluice/detail/iterate/residents.hpp>
#include <sluice/detail/iterate/stage.hpp>

#ifdef __CUDACC__
SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {

/// The same argument, if its element `first` lay at `near`.
template <class T>
__device__ T* moved_to(T* far, char* near, [[maybe_unused]] unsigned first) {
  if constexpr (std::is_void_v<T>) {
    return near != nullptr ? near : far;  // It is a scalar
  } else {
    return near != nullptr ? before(reinterpret_cast<T*>(near), first) : far;
  }
}
template <class T>
__device__ by_reference<T> moved_to(const by_reference<T>& far, char* near, unsigned first) {
  return {moved_to(far.target, near, first)};
}
template <class T, int N>
__device__ view<T, N> moved_to(view<T, N> made, char* near, unsigned first) {
  view_access::first(made) = moved_to(view_access::first(made), near, first);
  return made;
}

inline namespace SLUICE_DETAIL_COMPILER {

/// `Stage` is a `stage_of`.
template <class Stage, int Phases, class Body = typename Stage::body>
struct persistent_stage;

template <class Stage, int Phases, int N, class F, std::size_t... I, class... T>
struct persistent_stage<Stage, Phases, each_index<N, F, bundle<std::index_sequence<I...>, T...>>> {
  using rule_type = typename Stage::rule_type;
  using state = typename rule_type::state;

  struct in_a_phase {
    typename Stage::body body;
    state* result;
    int places[sizeof...(T) + 1];  ///< Of the arguments and the result
  };

  in_a_phase phases[Phases];
  rule_type rule;
  stage_layout layout;

  /// For the whole block.
  __device__ void sweep(const residents& near, int phase, index_t step) const {
    if (Stage::may_be_serial && layout.is_serial) return;
    const in_a_phase& own = in(phase);
    const unsigned first = blockIdx.x * layout.over.share;
    const partial<state> total = take_slab(own.body, first, argument<I>(own, near, first, step)...);
    if constexpr (reducing<rule_type>) leave_for_first_warp(total, rule.op, of_warps(near));
  }

  // For the first warp, in a meeting.

  /// Sends the block's total to the first block, or in the only one, gives the result.
  __device__ void hand_in([[maybe_unused]] const residents& near, [[maybe_unused]] int phase) const {
    if constexpr (reducing<rule_type>) {
      const partial<state> total = total_of_warps(rule.op, of_warps(near));
      if (threadIdx.x != 0) return;
      if (gridDim.x == 1) return finish(near, phase, total);
      const auto sent = total_words<state>::of(total);
#pragma unroll
      for (int k = 0; k < packets; ++k) send(mailbox_of(near, blockIdx.x), k, near.tag(), sent.words, sent.count);
    }
  }

  /// For the first of several blocks. Says whether it has heard from all.
  __device__ bool gather([[maybe_unused]] const residents& near, [[maybe_unused]] int phase) const {
    if constexpr (reducing<rule_type>) {
      partial<state> total;
      // A lane looks into several mailboxes before it waits for one.
      constexpr unsigned at_once = packets == 1 ? 5 : 1;
      for (unsigned first = threadIdx.x; first < gridDim.x; first += at_once * warp_threads) {
        gather_some<at_once>(near, first, total);
      }
      __syncwarp();
      combine_lanes(total, rule.op);
      if (threadIdx.x == 0) finish(near, phase, total);
    }
    return reducing<rule_type>;
  }

  // For the first thread of all.

  __device__ void run_if_serial([[maybe_unused]] const residents& near, [[maybe_unused]] int phase,
                                [[maybe_unused]] index_t step) const {
    if constexpr (Stage::may_be_serial) {
      if (layout.is_serial) call_once(near, phase, step);
    }
  }

  __device__ decltype(auto) call_once([[maybe_unused]] const residents& near, int phase,
                                      [[maybe_unused]] index_t step) const {
    const in_a_phase& own = in(phase);
    return own.body.call_with({own.body.ranges[0].first}, argument<I>(own, near, 0, step)...);
  }

 private:
  static constexpr int packets = packets_for(total_words<state>::count);

  [[nodiscard]] __device__ const in_a_phase& in(int phase) const { return phases[Phases == 1 ? 0 : phase]; }
  [[nodiscard]] __device__ total_words<state>* of_warps(const residents& near) const {
    return reinterpret_cast<total_words<state>*>(near.memory() + layout.totals);
  }
  [[nodiscard]] __device__ packet* mailbox_of(const residents& near, unsigned block) const {
    return near.mailbox(layout.mailbox + static_cast<int>(block) * packets);
  }
  [[nodiscard]] __device__ static char* place_of(std::size_t k, const in_a_phase& own, const residents& near) {
    return own.places[k] >= 0 ? near.memory() + own.places[k] : nullptr;
  }

  template <std::size_t K>
  __device__ static decltype(auto) argument(const in_a_phase& own, [[maybe_unused]] const residents& near,
                                            [[maybe_unused]] unsigned first, [[maybe_unused]] index_t step) {
    const auto& stored = value_in<K>(own.body.arguments);
    if constexpr (has_bit(Stage::scalars, K) || (Stage::has_reach && has_bit(Stage::arrays, K))) {
      return moved_to(stored, place_of(K, own, near), has_bit(Stage::scalars, K) ? 0 : first);
    } else {
      return at_step(stored, step);
    }
  }

  __device__ partial<state> take_slab(const typename Stage::body& body, unsigned first, const T&... values) const {
    partial<state> total;
    const slabs& over = layout.over;
    const unsigned last = ::min(first + over.share, over.cells);
#pragma unroll 1
    for (unsigned cell = first + threadIdx.x; cell < last; cell += blockDim.x) {
      index_t at[N];
      bool is_inside = true;
      unsigned rest = cell;
#pragma unroll
      for (int d = N - 1; d >= 0; --d) {
        const auto split =
            d == 0 ? divisor::result<unsigned>{0, rest} : (d == N - 1 ? over.columns : over.rows).divide(rest);
        const unsigned index = over.first[d] + split.remainder;
        rest = split.quotient;
        at[d] = narrow(index);
        // Only a stage with a reach may be given the slabs of a larger box.
        is_inside = is_inside && (!Stage::has_reach || index - static_cast<unsigned>(body.ranges[d].first) <
                                                           static_cast<unsigned>(body.length(d)));
      }
      if (!is_inside) continue;
      if constexpr (reducing<rule_type>) {
        total.take(static_cast<state>(body.call_with(at, values...)), rule.op);
      } else {
        body.call_with(at, values...);
      }
    }
    return total;
  }

  template <unsigned Count>
  __device__ void gather_some(const residents& near, unsigned first, partial<state>& total) const {
    packet seen[Count];
#pragma unroll
    for (unsigned k = 0; k < Count; ++k)
      seen[k] = peek(mailbox_of(near, ::min(first + k * warp_threads, gridDim.x - 1)));
#pragma unroll
    for (unsigned k = 0; k < Count; ++k) {
      if (first + k * warp_threads >= gridDim.x) break;
      const packet* from = mailbox_of(near, first + k * warp_threads);
      total_words<state> got;
      unpack(await(from, near.tag(), seen[k]), 0, got.words, got.count);
#pragma unroll
      for (int number = 1; number < packets; ++number) receive(from, number, near.tag(), got.words, got.count);
      got.add_to(total, rule.op);
    }
  }

  __device__ void finish(const residents& near, int phase, const partial<state>& total) const {
    *moved_to(in(phase).result, place_of(sizeof...(T), in(phase), near), 0) = rule.finish(total);
  }
};

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
#endif
