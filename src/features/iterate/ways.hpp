// The ways to take some steps of a loop. Each leaves all contents in their own memory.
#pragma once

#include <memory>
#include <string>

#include "features/iterate/hints.hpp"
#include "features/iterate/step_count.hpp"
#include "features/iterate/swaps.hpp"

namespace sluice::detail {

using way_kind = loop_hints::way;

/// One call of `iterate`.
struct loop_call {
  const loop_program& program;
  const swaps& moves;
  region fault;  ///< For a build that checks reaches
  // For a loop with a condition.
  region has_held;
  region count;
};

class loop_way {
 public:
  virtual ~loop_way() = default;

  /// As the report names it.
  [[nodiscard]] virtual std::string description() const = 0;
  /// The fewest that show its speed.
  [[nodiscard]] virtual index_t steps_in_a_pass() const { return 1; }

  /// Takes steps unless, and until, the condition holds. `first` is a multiple of the steps between its tests.
  virtual void run(index_t steps, index_t first) const;

 protected:
  explicit loop_way(const loop_call& call) : call_(call) {}

  [[nodiscard]] const loop_call& call() const { return call_; }

 private:
  /// With no regard to the condition.
  virtual void take(index_t steps, const step_count& first) const = 0;

  const loop_call& call_;
};

inline index_t launches_in_a_step(const loop_program& program) {
  return std::ranges::count_if(program.stages, &stage_facts::does_work);
}

inline bool has_any_reach(const loop_program& program) {
  return std::ranges::any_of(program.stages,
                             [](const stage_facts& each) { return each.rank != 0 && each.has_reach(); });
}

inline index_t items_of_largest_stage(const loop_program& program) {
  index_t items = 0;
  for (const stage_facts& each : program.stages) items = std::max(items, each.items());
  return items;
}

// These give null where the way is not possible.

/// With `fuses`, that is unless some stages share a launch.
std::unique_ptr<loop_way> as_launches(const loop_call& call, bool fuses);

/// `how` is a block, a cluster or a grid. With `must_stay_on_chip`, no pass may need a barrier.
std::unique_ptr<loop_way> as_persistent(const loop_call& call, way_kind how, bool must_stay_on_chip = false);

/// The tilings of one call, which share their copies of the fields.
class tilings {
 public:
  tilings(const loop_call& call, index_t steps);
  tilings(const tilings&) = delete;
  tilings& operator=(const tilings&) = delete;
  ~tilings();

  /// Whether the first is expected to beat launches.
  [[nodiscard]] bool look_better() const;
  /// The most promising is number 0. It must not outlast this object.
  [[nodiscard]] std::unique_ptr<loop_way> make(std::size_t number);

 private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace sluice::detail
