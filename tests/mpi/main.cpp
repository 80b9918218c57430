// Runs the suite as one rank. After gtest's flags, any argument says that the chosen tests need a GPU.
#include <cstdio>

#include "mpi/world.hpp"

namespace {

/// The other ranks might wait for ever for one whose test has ended early.
class abort_on_failure : public testing::EmptyTestEventListener {
 public:
  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (!result.failed()) return;
    std::printf("%s:%d: %s\n", result.file_name(), result.line_number(), result.message());
    std::fflush(stdout);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
};

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  if (argc > 1 && sluice::device::cuda_count() == 0) {
    std::puts("skipped: there is no GPU");
    return 77;
  }
  int level = 0;
  int rank = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
  if (rank != 0) delete listeners.Release(listeners.default_result_printer());
  listeners.Append(new abort_on_failure);
  const int status = RUN_ALL_TESTS();
  MPI_Finalize();
  return status;
}
