// One stage of a persistent kernel.
#pragma once

#include <bit>
#include <sluice/detail/iterate/residents.hpp>
#include <sluice/detail/iterate/stage.hpp>

#ifdef __CUDACC__
SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {

/// What a stage needs of its kernel, in one phase of one step.
struct stage_turn {
  const residents& near;
  int phase;
  index_t step;
  /// The stage's own, in shared memory: where this block finds the data that may be resident.
  const void** addresses;
};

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

  /// A bit for each argument that may be resident.
  static constexpr std::uint64_t movable = Stage::scalars | (Stage::has_reach ? Stage::arrays : 0);
  static constexpr int addresses_in_a_phase = std::popcount(movable) + (reducing<rule_type> ? 1 : 0);

  /// For one thread, before the first step.
  __device__ void find_addresses([[maybe_unused]] const stage_turn& now) const {
    [[maybe_unused]] const auto note = [&]<class Element>(std::size_t k, Element* far,
                                                          [[maybe_unused]] unsigned first) {
      const int place = in(now).places[k];
      const char* near = now.near.memory() + place;
      if constexpr (!std::is_void_v<Element>) near = before(near, first * size_of<Element>);
      address_of(now, k) = place >= 0 ? static_cast<const void*>(near) : far;
    };
    [[maybe_unused]] const auto note_argument = [&]<std::size_t K, class Stored>(slot<K, Stored> own) {
      if constexpr (has_bit(movable, K)) {
        note(K, address_in(own.value), has_bit(Stage::scalars, K) ? 0 : blockIdx.x * layout.over.share);
      }
    };
    (note_argument(static_cast<const slot<I, T>&>(in(now).body.arguments)), ...);
    if constexpr (reducing<rule_type>) note(sizeof...(T), in(now).result, 0);
  }

  /// For all threads.
  template <bool IsOneBlock = false>
  __device__ void sweep(const stage_turn& now) const {
    const partial<state> total = take_cells<IsOneBlock>(in(now).body, argument<I>(now)...);
    if constexpr (reducing<rule_type>) leave_for_first_warp(total, rule.op, of_warps(now.near));
  }

  // For the first warp, in a meeting.

  /// Sends the block's total to the first block, or in the only one, gives the result.
  __device__ void hand_in([[maybe_unused]] const stage_turn& now) const {
    if constexpr (reducing<rule_type>) {
      const partial<state> total = total_of_warps(rule.op, of_warps(now.near));
      if (threadIdx.x != 0) return;
      if (gridDim.x == 1) return finish(now, total);
      const auto sent = total_words<state>::of(total);
#pragma unroll
      for (int k = 0; k < packets; ++k)
        send(mailbox_of(now.near, blockIdx.x), k, now.near.tag(), sent.words, sent.count);
    }
  }

  /// For the first of several blocks. Says whether it has heard from all.
  __device__ bool gather([[maybe_unused]] const stage_turn& now) const {
    if constexpr (reducing<rule_type>) {
      partial<state> total;
      // A lane looks into several mailboxes at once, as each look takes a trip through the cache.
      constexpr unsigned at_once = packets == 1 ? 5 : 1;
      for (unsigned first = threadIdx.x; first < gridDim.x; first += at_once * warp_threads) {
        gather_some<at_once>(now.near, first, total);
      }
      __syncwarp();
      combine_lanes(total, rule.op);
      if (threadIdx.x == 0) finish(now, total);
    }
    return reducing<rule_type>;
  }

  // For the first thread of all.

  __device__ void run_if_serial([[maybe_unused]] const stage_turn& now) const {
    if constexpr (Stage::may_be_serial) call_once(now);
  }

  __device__ decltype(auto) call_once(const stage_turn& now) const {
    return in(now).body.call_with({in(now).body.ranges[0].first}, argument<I>(now)...);
  }

 private:
  static constexpr int packets = packets_for(total_words<state>::count);

  [[nodiscard]] __device__ const in_a_phase& in(const stage_turn& now) const {
    return phases[Phases == 1 ? 0 : now.phase];
  }
  [[nodiscard]] __device__ total_words<state>* of_warps(const residents& near) const {
    return reinterpret_cast<total_words<state>*>(near.memory() + layout.totals);
  }
  [[nodiscard]] __device__ packet* mailbox_of(const residents& near, unsigned block) const {
    return near.mailbox(layout.mailbox + static_cast<int>(block) * packets);
  }
  /// Of argument `k`, or past the last, of the result.
  [[nodiscard]] __device__ static const void*& address_of(const stage_turn& now, std::size_t k) {
    return now
        .addresses[(Phases == 1 ? 0 : now.phase) * addresses_in_a_phase + __popcll(movable & (bit_if(true, k) - 1))];
  }

  template <std::size_t K>
  // NOLINTNEXTLINE(modernize-use-nodiscard): to the host compiler, nvcc 12.4 gives it no result
  __device__ decltype(auto) argument(const stage_turn& now) const {
    if constexpr (has_bit(movable, K)) {
      auto made = value_in<K>(in(now).body.arguments);
      address_in(made) =
          static_cast<std::remove_reference_t<decltype(address_in(made))>>(const_cast<void*>(address_of(now, K)));
      return made;
    } else {
      return at_step(value_in<K>(in(now).body.arguments), now.step);
    }
  }

  template <bool IsOneBlock>
  __device__ partial<state> take_cells(const typename Stage::body& body, const T&... values) const {
    partial<state> total;
    const slabs& over = layout.over;
    const unsigned first = IsOneBlock ? 0 : blockIdx.x * (Stage::has_reach ? over.share : blockDim.x);
    const unsigned last = Stage::has_reach ? ::min(first + over.share, over.cells) : over.cells;
    const unsigned stride = IsOneBlock || Stage::has_reach ? blockDim.x : gridDim.x * blockDim.x;
#pragma unroll 1
    for (unsigned cell = first + threadIdx.x; cell < last; cell += stride) {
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
    bool have_all_come = false;
#pragma unroll 1
    for (unsigned polls = 0; !have_all_come; ++polls) {
      if (polls == most_polls) __trap();
#pragma unroll
      for (unsigned k = 0; k < Count; ++k)
        seen[k] = peek(mailbox_of(near, ::min(first + k * warp_threads, gridDim.x - 1)));
      have_all_come = true;
#pragma unroll
      for (const packet& each : seen) have_all_come &= each.tag == near.tag();
    }
#pragma unroll
    for (unsigned k = 0; k < Count; ++k) {
      if (first + k * warp_threads >= gridDim.x) break;
      const packet* from = mailbox_of(near, first + k * warp_threads);
      total_words<state> got;
      unpack(seen[k], 0, got.words, got.count);
#pragma unroll
      for (int number = 1; number < packets; ++number) receive(from, number, near.tag(), got.words, got.count);
      got.add_to(total, rule.op);
    }
  }

  __device__ void finish(const stage_turn& now, const partial<state>& total) const {
    *static_cast<state*>(const_cast<void*>(address_of(now, sizeof...(T)))) = rule.finish(total);
  }
};

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
#endif
