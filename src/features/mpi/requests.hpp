#pragma once

#include <functional>
#include <vector>

#include "features/mpi/library.hpp"

namespace sluice::detail::mpi {

/// The calls of MPI that are under way, and what follows each.
class requests {
 public:
  /// Returns where the call is to put its request. It moves `bytes`.
  MPI_Request* add(index_t bytes, std::function<void()> then);

  /// Says whether any ended.
  bool poll();

  [[nodiscard]] bool empty() const { return handles_.empty(); }
  [[nodiscard]] bool is_streaming() const { return streaming_ > 0; }

 private:
  struct sequel {
    std::function<void()> call;
    bool is_streamed;
  };

  std::vector<MPI_Request> handles_;
  std::vector<sequel> sequels_;
  index_t streaming_ = 0;

  // Scratch, kept for its capacity.
  std::vector<int> indices_;
  std::vector<MPI_Status> statuses_;
  std::vector<sequel> due_;
};

}  // namespace sluice::detail::mpi
