// The seam between the typed stages of `iterate` and the code that chooses how they run.
#pragma once

#include <sluice/detail/draft.hpp>
#include <sluice/detail/iterate/reach_check.hpp>
#include <sluice/range.hpp>
#include <vector>

namespace sluice::detail {

/// A step number that may depend on the counters of up to two loops on the device.
struct step_source {
  const index_t* counters[2] = {};
  index_t scales[2] = {};
  index_t offset = 0;

  [[nodiscard]] SLUICE_FN index_t get() const {
    index_t step = offset;
    for (int k = 0; k < 2; ++k) step += counters[k] != nullptr ? *counters[k] * scales[k] : 0;
    return step;
  }
};

SLUICE_FN inline index_t as_argument(const step_source& step) { return step.get(); }

inline constexpr index_t no_reach = -1;

struct stage_facts {
  int rank = 0;  ///< 0 for a swap, whose uses are the two buffers
  range ranges[3];
  index_t reach = no_reach;
  std::size_t first_use = 0;
  std::size_t use_count = 0;
};

/// A use that is passed as an array of its stage's rank, and so could be passed as a tile.
struct array_facts {
  index_t element_bytes = 0;  ///< 0 for any other use
  index_t extents[3] = {};

  friend bool operator==(const array_facts&, const array_facts&) = default;
};

struct persistent_state {
  index_t taken;
  unsigned arrivals;
  int is_time_up;
};

struct persistent_run {
  index_t steps;
  step_source first;
  int period;               ///< Steps after which the swaps cancel out
  persistent_state* state;  ///< Starts as zero. Null for one block that takes all steps at once.
  bool* done;               ///< If set, the kernel ends after a time slice, and is launched again until this is true
};

inline constexpr int most_fields = 8;

/// An array that the loop changes, and keeps in tiles. One of rank 1 is a single row.
struct tile_field {
  char* from;
  char* to;
  int offset;
  int element_bytes;
  int word_bytes;  ///< 16, 4 or 1: what every row of every tile is aligned to
  int extents[2];
};

/// The cells that one stage of one step covers, as a GPU's threads take them: runs along the first
/// dimension, then the lines left over cell by cell. A block works all of its own out at its start.
struct alignas(16) tile_sweep {
  int first[2];
  int width;
  int lanes;  ///< Threads for a line: the width, or more, of which some idle
  int runs;
  int units;
  float inverse_lanes;
};

/// Part of a field on its way between an array, which is far, and a tile: rows of words, but for a hole.
/// A block works these out at its start, too.
struct alignas(16) tile_move {
  index_t far;  ///< Offsets and pitches are in bytes
  index_t far_pitch;
  int near;
  int near_pitch;
  int count;  ///< Of the words that move
  int words;  ///< In a row
  int before_hole;
  int hole_rows;
  int hole_words;
  int word_bytes;
  float inverse_words;
  float inverse_gap;  ///< Of the words between two rows of the hole
};

inline constexpr int moves_for_a_field = 4;

/// In a small tile, a thread keeps the same few cells through all steps.
inline constexpr int cells_for_a_thread = 3;

/// One launch: each tile is loaded with its margin, takes some steps, and stores its core. Where all
/// tiles are on the chip at once it may do so for many rounds, and exchange only the margins in between.
struct tile_pass {
  int core[2];
  int margin[2];
  int across;  ///< Tiles in a row
  int bytes;   ///< Of the fields; the moves and the sweeps follow them
  int steps;
  int rounds;  ///< 1, or an even number with `from` and `to` changing places
  persistent_state* state;
  int reach_of_a_step;
  bool takes_runs;  ///< If not, a thread has only a few cells
  int period;
  int field_count;
  step_source first;
  tile_field fields[most_fields];
};

struct reach_check {
  reach_fault* fault;
  index_t stage;
  const char* is_field;  ///< For each of the stage's uses
};

/// The stages of a loop. `placed` always holds uses with their addresses.
class loop_program {
 public:
  site at;
  core* owner = nullptr;
  std::vector<stage_facts> stages;
  std::vector<use> uses;
  std::vector<array_facts> arrays;  ///< For each use
  index_t test_every = 0;
  region tested;        ///< Some of the condition's data
  int most_phases = 1;  ///< The longest period of swaps that a single kernel is compiled for
  bool can_persist = false;
  bool can_tile = false;
  bool checks_reach = false;

  /// `placed` has the stage's own uses.
  virtual void submit_stage(std::size_t index, draft& task, const use* placed, const step_source& step,
                            const reach_check* check) const = 0;
  /// `placed` has all uses for each phase.
  virtual void submit_persistent(draft& task, const use* placed, const persistent_run& run,
                                 const launch_shape& shape) const = 0;
  /// `placed` has all uses once, and `offsets` their places in a tile, or -1, for each phase.
  virtual void submit_tiles(draft& task, const use* placed, const int* offsets, const tile_pass& pass,
                            const launch_shape& shape) const = 0;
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
