// The seam between the typed stages of `iterate` and the code that chooses how they run.
#pragma once

#include <sluice/detail/iterate/frame.hpp>
#include <sluice/detail/iterate/persistent_plan.hpp>
#include <sluice/detail/iterate/reach_check.hpp>
#include <sluice/detail/iterate/tile_pass.hpp>

namespace sluice::detail {

struct reach_check {
  reach_fault* fault;
  index_t stage;
  const char* is_covered;  ///< By the reach, for each of the stage's uses
};

/// Neighbouring stages that share a launch, by their numbers among those that are no swaps. Only the last may reduce,
/// and its indices are then the hull.
struct stage_group {
  std::size_t first = 0;
  std::size_t last = 0;
  range hull[3];
  /// Parts of a reduction, each with its own total. They depend on the sizes and the kind of device alone.
  index_t pieces = 0;
};

/// The stages of a loop. `placed` always holds all uses of the program, with their addresses where a task needs them.
class loop_program {
 public:
  site at;
  core* owner = nullptr;
  std::vector<stage_facts> stages;
  std::vector<use> uses;
  std::vector<array_facts> arrays;  ///< For each use
  index_t test_every = 0;
  region tested;  ///< Some of the condition's data
  /// The condition's uses, if a persistent kernel can test it: it has one index, and takes only scalars.
  std::vector<use> test_uses;
  bool has_serial_test = false;
  int most_phases = 1;  ///< The longest period of swaps that a single kernel is compiled for
  bool can_persist = false;
  bool can_tile = false;
  bool can_fuse = false;
  bool checks_reach = false;

  /// `totals` has room for those of a reduction's pieces.
  virtual void submit_group(const stage_group& group, draft& task, const use* placed, const step_source& step,
                            void* totals, const reach_check& check) const = 0;
  /// `placed` has all uses for each phase, and then the condition's.
  virtual void submit_persistent(draft& task, const use* placed, const persistent_plan& plan,
                                 const persistent_run& run) const = 0;
  /// `offsets` has the places of all uses in a tile, or -1, for each phase.
  virtual void submit_tiles(draft& task, const use* placed, const int* offsets, const tile_pass& pass,
                            const launch_shape& shape) const = 0;
  /// One stage, on those of its cells that lie in a frame. Only for a periodic loop that can be tiled.
  virtual void submit_frame(std::size_t work, draft& task, const use* placed, const step_source& step,
                            const frame& cells) const = 0;
  /// Clears `done` unless the loop's condition holds.
  virtual void submit_test(const region& done) const = 0;

 protected:
  ~loop_program() = default;
};

/// Sets the owner. Throws if the data has two, or a borrow has expired.
void find_owner(loop_program& program);

/// `count` is where the number of steps goes, if the loop has a condition.
void submit_iterate(const loop_program& program, index_t steps, const region& count);

}  // namespace sluice::detail
