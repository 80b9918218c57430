// Which GPU a rank takes, and how its memory gets to MPI.
#include <atomic>

#include "api/start.hpp"
#include "backends/device_choice.hpp"
#include "features/mpi/progress_thread.hpp"
#include "mpi/world.hpp"
#include "support/spilling.hpp"
#include "support/wrapped_backend.hpp"

namespace sluice::test {
namespace {

TEST(rank_devices, go_round_the_gpus_of_a_node) {
  const auto none = [] { return 0; };
  const auto four = [] { return 4; };
  EXPECT_EQ(detail::choose_device("", 3, four), device::cuda(3));
  EXPECT_EQ(detail::choose_device("cuda", 5, four), device::cuda(1));
  EXPECT_EQ(detail::choose_device("cuda:2", 3, four), device::cuda(2));
  EXPECT_EQ(detail::choose_device("cpu", 3, four), device::cpu);
  EXPECT_EQ(detail::choose_device("", 3, none), device::cpu);
  EXPECT_EQ(detail::mpi::rank_on_node(MPI_COMM_WORLD), ring{}.rank);
}

class copy_counter final : public wrapped_backend {
 public:
  copy_counter(std::unique_ptr<detail::backend> inner, std::shared_ptr<std::atomic<index_t>> bytes)
      : wrapped_backend(std::move(inner)), bytes_(std::move(bytes)) {}

  void copy_now(const detail::copy_arguments& copy, detail::memory_kind to, detail::memory_kind from) override {
    *bytes_ += copy.bytes;
    wrapped_backend::copy_now(copy, to, from);
  }

 private:
  std::shared_ptr<std::atomic<index_t>> bytes_;
};

// The device's memory is the host's here, so any MPI can pose as one that supports CUDA.
SLUICE_TEST_ON(device_memory, is_staged_unless_mpi_supports_cuda, target::staged) {
  for (const bool supports_cuda : {false, true}) {
    const auto copied = std::make_shared<std::atomic<index_t>>(0);
    const runtime counted = detail::start_runtime(std::make_unique<copy_counter>(make_backend(on, 8), copied), {});
    const auto world = detail::peer::make<mpi::communicator>(
        detail::mpi::progress_thread::instance().open({"test", {}}, MPI_COMM_WORLD, supports_cuda));
    const buffer<int> out(counted, large);
    const buffer<int> in(counted, large);
    add(out, 7);
    counted.wait();
    world.receive(in, world.rank());
    world.send(out, world.rank());
    counted.wait();
    EXPECT_EQ(world.is_cuda_aware(), supports_cuda);
    EXPECT_EQ(*copied, supports_cuda ? 0 : 2 * large * 4);
    EXPECT_EQ(in.to_vector().back(), 7);
  }
}

BACKEND_TEST(device_memory, may_spill_while_receives_are_posted) {
  const ring r;
  const runtime own = spilling_runtime(on);
  const index_t each = sixteenths(on, 6);
  const buffer<int> out(own, iota(4 * each, r.rank));
  const buffer<int> in(own, 4 * each, no_init);
  for (index_t k = 0; k < 4; ++k) r.world.receive(in.slice(k * each, each), r.previous);
  for (index_t k = 0; k < 4; ++k) {
    add(in.slice(k * each, each), 10);
    add(out.slice(k * each, each), 1);
    r.world.send(out.slice(k * each, each), r.next);
  }
  EXPECT_TRUE(in.to_vector() == iota(4 * each, r.previous + 11));
}

/// Marks a few places, on both sides of 2^31 bytes. More would take long and show no more.
BACKEND_TEST(huge, messages_arrive_whole) {
  const ring r;
  const index_t count = (index_t{1} << 29) + 12344;
  const std::array<index_t, 5> places{0, (1 << 28) - 2, (1 << 28) + 77, (1 << 29) - 2, count - 4};
  const buffer<int> x(rt, count);
  const auto mark = [&](int round) {
    for (const index_t at : places) copy(buffer<int>(rt, iota(4, static_cast<int>(at) + round)), x.slice(at, 4));
  };
  const auto expect_marks = [&](int round) {
    for (const index_t at : places) EXPECT_EQ(x.slice(at, 4).to_vector(), iota(4, static_cast<int>(at) + round));
  };
  if (r.rank == 0) mark(1);
  if (r.rank < 2) r.rank == 0 ? r.world.send(x, 1) : r.world.receive(x, 0);
  if (r.rank < 2) expect_marks(1);
  if (r.rank == 1) mark(2);
  r.world.broadcast(x, 1);
  expect_marks(2);
  if (r.rank == 0) mark(3);
  r.world.all_reduce(x, maximum{});
  expect_marks(3);
}

}  // namespace
}  // namespace sluice::test
