// Counting steps across the loops on the device that a call of `iterate` becomes.
#pragma once

#include <array>
#include <bit>
#include <functional>
#include <sluice/detail/bound.hpp>
#include <sluice/detail/iterate/program.hpp>

#include "submit/feature.hpp"

namespace sluice::detail {

/// A `step_source` whose counters are data.
class step_count {
 public:
  [[nodiscard]] step_count plus(index_t steps) const {
    step_count later = *this;
    later.source_.offset += steps;
    return later;
  }

  /// Within a loop whose every turn is `scale` steps.
  [[nodiscard]] step_count within(const region& counter, index_t scale) const {
    step_count inner = *this;
    const std::size_t level = counters_[0].memory == nullptr ? 0 : 1;
    inner.counters_.at(level) = counter;
    inner.source_.counters[level] = reinterpret_cast<const index_t*>(address_of(counter));
    inner.source_.scales[level] = scale;
    return inner;
  }

  [[nodiscard]] const step_source& source() const { return source_; }
  void add_uses(std::vector<use>& uses) const {
    for (const region& each : counters_) uses.push_back(reading(each));
  }

 private:
  step_source source_;
  std::array<region, 2> counters_;
};

/// A loop on the device, with its own counter.
class device_loop {
 public:
  explicit device_loop(const loop_program& program)
      : at_(program.at), counter_(program.at, *program.owner, 1, size_of<index_t>) {}

  [[nodiscard]] region counter() const { return counter_.all(); }

  template <std::invocable Body>
  void run(const region& done, index_t most_turns, Body body, bool keeps_done = false) const {
    submit_loop(at_, done, counter(), most_turns, [](void* context) { (*static_cast<Body*>(context))(); }, &body,
                {.is_trusted = true, .keeps_done = keeps_done});
  }

 private:
  site at_;
  workspace counter_;
};

/// Work that is the same each time, but for its step number and its place in a cycle.
struct repetition {
  index_t count;
  index_t cycle;
  index_t steps_in_each;
  index_t launches_in_each;
  index_t most_launches_in_a_pass;
};

/// Calls `submit(k, first step)` as if for each `k` below the count. All but a few are turns of a loop on the device.
inline void repeat(const loop_program& program, const repetition& work, const step_count& first,
                   const std::function<void(index_t, const step_count&)>& submit) {
  constexpr index_t most_plain_launches = 96;
  constexpr index_t fewest_passes = 8;
  index_t taken = 0;
  const index_t launches = std::min(work.count, index_t{1} << 20) * work.launches_in_each;
  if (launches > most_plain_launches && work.count >= 2 * work.cycle) {
    // A power of two, so that loops of many lengths share a few graphs.
    const auto wanted = static_cast<index_t>(std::bit_floor(static_cast<std::uint64_t>(launches / fewest_passes)));
    const index_t in_a_pass =
        work.cycle *
        std::max<index_t>(std::min(wanted, work.most_launches_in_a_pass) / (work.cycle * work.launches_in_each), 1);
    const workspace never(program.at, *program.owner, 1, size_of<bool>);
    const device_loop passes(program);
    const step_count inside = first.within(passes.counter(), in_a_pass * work.steps_in_each);
    passes.run(never.all(), work.count / in_a_pass, [&] {
      for (index_t k = 0; k < in_a_pass; ++k) submit(k, inside.plus(k * work.steps_in_each));
    });
    taken = work.count / in_a_pass * in_a_pass;
  }
  for (; taken < work.count; ++taken) submit(taken, first.plus(taken * work.steps_in_each));
}

}  // namespace sluice::detail
