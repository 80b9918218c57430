#include "features/mpi/library.hpp"

#include <array>
#include <charconv>
#include <cstdio>

#if defined(OPEN_MPI) && __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

#include "base/environment.hpp"
#include "features/mpi/tuning.hpp"

namespace sluice::detail::mpi {

void check_mpi(int status, const char* call) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING + 1> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw error(std::string(call) + " failed: " + text.data());
}

void check_ranks(const site& at, MPI_Comm ranks) {
  const auto answer_of = [](int (*question)(int*)) {
    int answer = 0;
    check_mpi(question(&answer), "asking MPI for its state");
    return answer;
  };
  if (answer_of(MPI_Finalized) != 0) reject(at, "MPI has been finalised");
  if (answer_of(MPI_Initialized) == 0) reject(at, "MPI has not started. Call MPI_Init_thread with MPI_THREAD_MULTIPLE");
  if (const int level = answer_of(MPI_Query_thread); level < MPI_THREAD_MULTIPLE) {
    const std::string lesser = level == MPI_THREAD_SERIALIZED ? "SERIALIZED" : "FUNNELED";
    reject_text(at, "Sluice calls MPI from a thread of its own, and MPI gives only MPI_THREAD_" +
                        (level == MPI_THREAD_SINGLE ? "SINGLE" : lesser) +
                        ". Call MPI_Init_thread with MPI_THREAD_MULTIPLE, on an MPI that supports it");
  }
  if (ranks == MPI_COMM_NULL) reject(at, "the MPI_Comm is MPI_COMM_NULL");
  int has_two_groups = 0;
  check_mpi(MPI_Comm_test_inter(ranks, &has_two_groups), "MPI_Comm_test_inter");
  if (has_two_groups != 0) reject(at, "the MPI_Comm is an intercommunicator");
}

int rank_on_node(MPI_Comm ranks) {
  MPI_Comm node = MPI_COMM_NULL;
  int rank = 0;
  check_mpi(MPI_Comm_split_type(ranks, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node), "MPI_Comm_split_type");
  check_mpi(MPI_Comm_rank(node, &rank), "MPI_Comm_rank");
  check_mpi(MPI_Comm_free(&node), "MPI_Comm_free");
  // A launcher also counts the node's ranks that are not in `ranks`.
  for (const char* name : {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID"}) {
    const std::string told(variable(name));
    int launchers = -1;
    std::from_chars(told.data(), told.data() + told.size(), launchers);
    if (launchers >= 0) return launchers;
  }
  return rank;
}

bool supports_cuda() {
#if defined(MPIX_CUDA_AWARE_SUPPORT) || defined(MPIX_GPU_SUPPORT_CUDA)
  return MPIX_Query_cuda_support() != 0;
#else
  return false;
#endif
}

void end_job(std::string_view cause) noexcept {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  std::fprintf(stderr, "sluice: rank %d ends the job: %s\n", rank, std::string(cause).c_str());
  std::fflush(nullptr);
  // Some MPIs abort through `exit`, whose other hooks would wait for this thread.
  static_cast<void>(std::atexit([] { std::_Exit(1); }));
  MPI_Abort(MPI_COMM_WORLD, 1);
  std::_Exit(1);
}

byte_run::byte_run(index_t bytes) {
  if (bytes <= tuning::message_piece) {
    count_ = static_cast<int>(bytes);
    return;
  }
  MPI_Datatype piece = MPI_DATATYPE_NULL;
  check_mpi(MPI_Type_contiguous(static_cast<int>(tuning::message_piece), MPI_BYTE, &piece), "MPI_Type_contiguous");
  const index_t rest = bytes % tuning::message_piece;
  const std::array counts{static_cast<int>(bytes / tuning::message_piece), static_cast<int>(rest)};
  const std::array<MPI_Aint, 2> offsets{0, bytes - rest};
  const std::array<MPI_Datatype, 2> types{piece, MPI_BYTE};
  check_mpi(MPI_Type_create_struct(2, counts.data(), offsets.data(), types.data(), &type_), "MPI_Type_create_struct");
  check_mpi(MPI_Type_commit(&type_), "MPI_Type_commit");
  check_mpi(MPI_Type_free(&piece), "MPI_Type_free");
}

byte_run::~byte_run() {
  if (type_ != MPI_BYTE) MPI_Type_free(&type_);
}

}  // namespace sluice::detail::mpi
