#include "features/mpi/requests.hpp"

#include <span>

#include "features/mpi/tuning.hpp"

namespace sluice::detail::mpi {

MPI_Request* requests::add(index_t bytes, std::function<void()> then) {
  sequels_.push_back({.call = std::move(then), .is_streamed = bytes >= tuning::streamed_message});
  streaming_ += sequels_.back().is_streamed ? 1 : 0;
  return &handles_.emplace_back(MPI_REQUEST_NULL);
}

bool requests::poll() {
  if (empty()) return false;
  indices_.resize(handles_.size());
  statuses_.resize(handles_.size());
  int ended = 0;
  const int status =
      MPI_Testsome(static_cast<int>(handles_.size()), handles_.data(), &ended, indices_.data(), statuses_.data());
  if (status == MPI_ERR_IN_STATUS) {
    for (const MPI_Status& each : std::span(statuses_.begin(), statuses_.begin() + ended))
      check_mpi(each.MPI_ERROR, "a message");
  }
  check_mpi(status, "MPI_Testsome");
  if (ended == 0) return false;

  // What follows may add requests, so the ended ones are taken out first.
  std::size_t kept = 0;
  for (std::size_t i = 0; i < handles_.size(); ++i) {
    if (handles_[i] == MPI_REQUEST_NULL) {
      due_.push_back(std::move(sequels_[i]));
    } else {
      std::swap(handles_[kept], handles_[i]);
      std::swap(sequels_[kept++], sequels_[i]);
    }
  }
  handles_.resize(kept);
  sequels_.resize(kept);
  for (const sequel& each : due_) {
    streaming_ -= each.is_streamed ? 1 : 0;
    each.call();
  }
  due_.clear();
  return true;
}

}  // namespace sluice::detail::mpi
