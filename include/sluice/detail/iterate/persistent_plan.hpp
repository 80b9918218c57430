// The plan of a persistent kernel, as that is given it.
#pragma once

#include <sluice/detail/divisor.hpp>
#include <sluice/detail/iterate/barrier.hpp>
#include <sluice/detail/iterate/facts.hpp>
#include <sluice/detail/iterate/mail.hpp>
#include <vector>

namespace sluice::detail {

/// A box, numbered row by row. Each block takes a slab of `share` cells, and each thread every so many of those.
/// Stages that have the same box so give a cell to the same thread. In a stage with no reach, the threads of the grid
/// take turns instead.
struct slabs {
  unsigned first[3] = {};
  unsigned cells = 0;
  unsigned share = 0;
  divisor columns;
  divisor rows;
};

struct stage_layout {
  slabs over;
  int totals = 0;   ///< Where in shared memory its warps leave their totals, if it reduces
  int mailbox = 0;  ///< The first packet for its blocks' totals
};

/// Stages that run with nothing between them, and what the threads do afterwards.
///
/// In a *meeting*, the first block gathers the others' totals, runs the serial stages, and sends all blocks the
/// scalars. So it stands in for a barrier, and the effects of a serial stage happen once.
struct alignas(8) stage_pass {
  std::uint64_t sweeps = 0;      ///< A bit for each stage that all threads run
  std::uint64_t in_meeting = 0;  ///< And for each that reduces or is serial
  std::uint8_t exchanged = 0;    ///< A bit for each field whose halos the blocks exchange
  bool syncs : 1 = false;        ///< The threads of each block wait for each other, as all waits begin
  bool has_barrier : 1 = false;
  bool tests : 1 = false;      ///< The loop's condition, in a meeting, if this step is to be tested
  bool is_fenced : 1 = false;  ///< The meeting shares memory with other stages, so a barrier also follows it
  bool ends_step : 1 = false;
};

/// A scalar of which each block has a copy, or an array of which each holds its slab, with a halo at either end.
struct resident_data {
  char* home = nullptr;
  int place = 0;  ///< In shared memory, of the first cell that the block owns
  int element_bytes = 0;
  int halo = 0;     ///< In cells
  int packets = 0;  ///< For a halo
  int mailbox = 0;
  bool is_changed = false;
};

inline constexpr int most_scalars = 16;
inline constexpr std::size_t most_persistent_stages = 64;

/// The first word of shared memory says whether the condition has held. The scalars follow it.
struct residency {
  resident_data fields[most_fields];
  resident_data scalars[most_scalars];
  int field_count = 0;
  int scalar_count = 0;
  int scalar_words = 1;
  int arrivals = 0;  ///< The first packet for blocks that come to a meeting; those for the scalars are before it
  unsigned cells = 0;
  unsigned share = 0;
};

struct persistent_plan {
  launch_shape shape;
  residency kept;
  std::vector<stage_layout> stages;  ///< Without the swaps
  std::vector<stage_pass> passes;    ///< Of all phases
  std::vector<int> places;  ///< In shared memory, or -1: of all uses for each phase, and then of the condition's
  index_t packets = 0;
};

/// What lasts from one launch to the next. It starts as zero, and the mailboxes follow it.
struct alignas(packet) persistent_state {
  index_t taken;
  int batches[2];  ///< The steps that all blocks are to take next. They are used in turn.
  unsigned meetings;
  unsigned exchanges;
  barrier_state barrier;
};

struct persistent_run {
  index_t steps;
  step_source first;
  int period;               ///< Steps after which the swaps cancel out
  persistent_state* state;  ///< Null for one block that takes all steps at once, and tests nothing
  bool* done;               ///< If set, the kernel ends after a time slice, and is launched again until this is true
  // If the kernel tests the loop's condition.
  index_t every;
  bool* has_held;
  index_t* count;  ///< The steps taken are added to it
};

}  // namespace sluice::detail
