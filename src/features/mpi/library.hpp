// What Sluice asks of the MPI library itself.
#pragma once

#include <mpi.h>

#include <sluice/detail/site.hpp>
#include <string_view>

namespace sluice::detail::mpi {

/// Throws unless an MPI call went well.
void check_mpi(int status, const char* call);

/// Throws unless MPI is running with enough threads, and `ranks` is one group.
void check_ranks(const site& at, MPI_Comm ranks);

/// All of `ranks` call this together.
int rank_on_node(MPI_Comm ranks);

bool supports_cuda();

/// Prints the cause, and ends every rank.
[[noreturn]] void end_job(std::string_view cause) noexcept;

/// Any number of bytes, as a count of some type. It need only last until the call that is given it returns.
class byte_run {
 public:
  explicit byte_run(index_t bytes);
  byte_run(const byte_run&) = delete;
  byte_run& operator=(const byte_run&) = delete;
  ~byte_run();

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] MPI_Datatype type() const { return type_; }

 private:
  int count_ = 1;
  MPI_Datatype type_ = MPI_BYTE;
};

}  // namespace sluice::detail::mpi
