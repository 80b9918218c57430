#pragma once

#include <deque>

#include "features/mpi/traffic.hpp"

namespace sluice::detail::mpi {

/// The collectives of one communicator, which MPI must be given in one order on all ranks.
///
/// MPI does not notice when ranks disagree on one, so they first compare its terms. That needs no
/// data, and so is usually over before the task is ready.
class collectives {
 public:
  collectives(traffic& all, MPI_Comm ranks, MPI_Comm for_terms) : all_(all), ranks_(ranks), for_terms_(for_terms) {}

  void note_submitted(message& next);
  /// Starts all that can start.
  void advance();

  [[nodiscard]] bool is_idle() const { return waiting_.empty() && under_way_ == 0; }

 private:
  struct entry {
    message* of;
    /// Each term and its negative. After the comparison, the greatest of each over all ranks.
    std::array<std::int64_t, 8> terms;
    bool is_compared = false;
  };

  void compare(entry& next);
  static std::string disagreement_on(const entry& compared);
  void start(message& next);

  traffic& all_;
  MPI_Comm ranks_;
  MPI_Comm for_terms_;
  std::deque<entry> waiting_;
  std::size_t comparisons_ = 0;  // Begun for so many of the first that wait
  index_t under_way_ = 0;
};

}  // namespace sluice::detail::mpi
