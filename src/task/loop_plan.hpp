// A recorded loop, planned once for all who run it: as a graph, on the CPU's lanes, or from the host.
#pragma once

#include <concepts>
#include <span>
#include <vector>

#include "schedule/pattern.hpp"
#include "task/storage.hpp"
#include "task/task.hpp"

namespace sluice::detail {

struct loop_counters {
  bool* done = nullptr;
  index_t* step = nullptr;
  index_t limit = 0;
  bool keeps_done = false;  ///< `done` is not cleared, and if it is set there is no step
};

/// All that decides a loop's graph.
using loop_signature = std::vector<schedule::member_shape>;

/// A loop and those inside it, as one flat list of instructions. It is the arguments of a loop task.
class loop_plan {
 public:
  struct instruction {
    enum class kind : std::uint8_t {
      begin,     ///< Of a loop: clears its counters
      launches,  ///< Kernels, copies and fills, few enough for one pattern
      call,      ///< One stream call
      end,       ///< Of a step: counts it, and goes back unless the loop is done
    };

    kind what = kind::launches;
    std::span<task* const> tasks{};

    // Only for `begin` and `end`.
    region done{};
    region step{};
    loop_counters counters{};
    std::size_t length = 0;   ///< From the one to the other
    int steps_in_a_pass = 1;  ///< In a graph. If more than 1, the loop holds only launches and recordable calls.
    /// The first kernel of a step can test `done` and set the step number, as it races with neither.
    bool first_may_open = false;
  };

  static constexpr index_t most_steps_with_calls = 6;
  /// In the later steps of one pass, that are not Sluice's own.
  static constexpr std::size_t most_switched_kernels = 128;

  /// There is at least one member. Each is a launch, a stream call or a loop, and must outlast the plan.
  loop_plan(const region& done, const region& step, index_t limit, bool keeps_done, std::span<task* const> members);

  static const loop_plan& of(const task& loop) { return *static_cast<const loop_plan*>(loop.arguments); }

  [[nodiscard]] std::span<const instruction> instructions() const { return instructions_; }
  /// Whether a step is one `launches` and nothing else.
  [[nodiscard]] bool is_one_pattern() const {
    return instructions_.size() == 3 && instructions_[1].what == instruction::kind::launches;
  }
  [[nodiscard]] bool may_take_no_step() const { return instructions_.front().counters.keeps_done; }
  /// The room that it may take in a graph's table.
  [[nodiscard]] std::size_t table_bytes() const;
  [[nodiscard]] loop_signature signature() const;

 private:
  std::vector<instruction> instructions_;
};

/// The shapes of the tasks of a `launches`, with the edges between them.
std::vector<schedule::member_shape> shapes_of(std::span<task* const> launches);

/// Reaches a loop's counters where they are, in order with the tasks that have been given out.
template <class Memory>
concept counter_memory = requires(Memory& memory, bool* done, index_t* step) {
  { memory.load(done) } -> std::same_as<bool>;
  memory.clear(done);
  memory.store(step, index_t{});
};

/// Goes through a loop one task at a time, for those who run it without a graph.
class loop_cursor {
 public:
  explicit loop_cursor(const loop_plan& plan) : all_(plan.instructions()) {}

  /// The task to run after the last one, or null when the loop has ended.
  template <counter_memory Memory>
  task* next(Memory memory) {
    for (; at_ < all_.size(); ++at_, member_ = 0) {
      const loop_plan::instruction& now = all_[at_];
      if (member_ < now.tasks.size()) return now.tasks[member_++];
      if (now.what == loop_plan::instruction::kind::begin) {
        if (!now.counters.keeps_done) memory.clear(now.counters.done);
        steps_.push_back(0);
        if (!goes_on(memory, now.counters, now.counters.keeps_done && memory.load(now.counters.done))) {
          at_ += now.length;
        }
      } else if (now.what == loop_plan::instruction::kind::end) {
        ++steps_.back();
        if (goes_on(memory, now.counters, memory.load(now.counters.done))) at_ -= now.length;
      }
    }
    return nullptr;
  }

 private:
  template <counter_memory Memory>
  bool goes_on(Memory& memory, const loop_counters& loop, bool is_done) {
    memory.store(loop.step, steps_.back());
    if (!is_done && steps_.back() < loop.limit) return true;
    steps_.pop_back();
    return false;
  }

  std::span<const loop_plan::instruction> all_;
  std::size_t at_ = 0;
  std::size_t member_ = 0;
  std::vector<index_t> steps_;  // Of each loop that has begun, the innermost last
};

}  // namespace sluice::detail
