// The plan of a launch of tiles, as its kernel is given it.
#pragma once

#include <sluice/detail/iterate/barrier.hpp>
#include <sluice/detail/iterate/facts.hpp>

namespace sluice::detail {

/// An array that is kept in tiles. One of rank 1 is a single row. Unless it streams, it is a single layer.
struct tile_field {
  char* from;
  char* to;  ///< Null if the loop only reads it
  int offset;
  int element_bytes;
  int word_bytes;  ///< 16, 4 or 1: what every row of every tile is aligned to
  int layers;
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

/// Rows and columns, each from `first` up to `last`.
struct box {
  int first[2];
  int last[2];

  [[nodiscard]] SLUICE_FN int length(int d) const { return last[d] - first[d]; }
  [[nodiscard]] SLUICE_FN bool empty() const { return length(0) <= 0 || length(1) <= 0; }
  [[nodiscard]] SLUICE_FN bool holds(int row, int column) const {
    return row >= first[0] && row < last[0] && column >= first[1] && column < last[1];
  }

  SLUICE_FN void clip(int d, int from, int to) {
    first[d] = first[d] < from ? from : first[d];
    last[d] = last[d] > to ? to : last[d];
  }
};

/// In a stream, a thread takes a pencil of so many rows of one column.
constexpr int rows_in_a_pencil(int rank) { return rank == 3 ? 8 : 12; }

/// Of the planes of a tile on a GPU. As it is a constant, so are the offsets of a cell's neighbours in a plane.
inline constexpr int pitch_of_a_plane = 64;

/// The cells that one stage of one step covers in a stream. A block works all of its own out at its start.
struct alignas(16) stream_sweep {
  box cells;
  int first_plane;
  int last_plane;
};

/// Batches that a GPU loads ahead.
constexpr int batches_in_flight(int rank) { return rank == 3 ? 2 : 1; }

/// The layers of a grid, which are its planes or else its rows, may stream through a ring in each tile. The rest of the
/// pass then describes one layer.
struct tile_stream {
  int first;  ///< The layers that the cores cover
  int last;
  int core;
  int batch;  ///< The layers that a stage takes at a time, or 0 if there is no stream
  int ring;   ///< A power of two
  int lag_of_a_step;
  int lines;  ///< Of threads that run the stages, each as wide as the pitch. The warps after those load and store.
};

/// One launch: each tile is loaded with its margin, takes some steps, and stores its core. Where all
/// tiles are on the chip at once it may do so for many rounds, and exchange only the margins in between.
struct tile_pass {
  box cores;  ///< What they cover together
  int core[2];
  int margin[2];
  int pitch;
  int down;    ///< Rows of tiles
  int across;  ///< Tiles in a row
  tile_stream layers;
  int bytes;  ///< Of the fields; the moves and the sweeps follow them
  int steps;
  int rounds;  ///< 1, or an even number with `from` and `to` changing places
  barrier_state* barrier;
  int reach_of_a_step;
  bool takes_runs;  ///< If not, a thread has only a few cells
  int period;
  int field_count;
  step_source first;
  tile_field fields[most_fields];
};

}  // namespace sluice::detail
