// Whole jobs, most of which end badly. The first argument names one.
#include <cstdlib>
#include <sluice/mpi.hpp>
#include <thread>

#include "support/kernels.hpp"
#include "support/scenario.hpp"

namespace {

using sluice::buffer;
using sluice::mpi::communicator;

communicator start() {
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
  return communicator(MPI_COMM_WORLD);
}

void with_one_thread() {
  MPI_Init(nullptr, nullptr);
  try {
    const communicator world(MPI_COMM_WORLD);
  } catch (const sluice::error&) {
    MPI_Finalize();
    throw;
  }
}

void after_finalising() {
  const communicator world = start();
  MPI_Finalize();
  world.send(buffer<int>(1), 0);
}

void finalise_with_messages_in_flight() {
  const communicator world = start();
  const int other = 1 - world.rank();
  const buffer<int> x(100'000);
  for (int step = 0; step < 100; ++step) {
    sluice::test::add(x, 10);
    world.exchange(x, other, x, other);
  }
  MPI_Finalize();
  if (world.rank() == 0) std::printf("reached %d\n", x.to_vector().back());
}

/// The thread that polls for the receive is most likely inside MPI when the end begins.
void finalise_while_polling() {
  const communicator world = start();
  const buffer<int> x(std::vector<int>{1000});
  const buffer<int> y(1);
  y.wait();
  sluice::on_host([] { std::this_thread::sleep_for(std::chrono::milliseconds(20)); }, sluice::also(x));
  world.exchange(x, world.rank(), y, world.rank());
  std::this_thread::sleep_for(std::chrono::microseconds(500));
  MPI_Finalize();
  std::printf("reached %d\n", y.to_vector()[0]);
}

/// Rank 0 waits for a message, and rank 1 does `mishap` and then sends it.
template <void (*Mishap)(const buffer<int>&)>
void fail_while_awaited() {
  const communicator world = start();
  const buffer<int> x(4);
  if (world.rank() == 0) {
    world.receive(x, 1);
  } else {
    Mishap(x);
    world.send(x, 0);
  }
  x.wait();
  MPI_Finalize();
}

void fail_in_a_task(const buffer<int>& x) {
  sluice::on_host([](int* /*written*/) { throw std::runtime_error("no luck"); }, x);
}

void fail_in_main(const buffer<int>& /*x*/) { throw std::runtime_error("no luck"); }

void exit_in_a_task(const buffer<int>& x) {
  sluice::on_host([](int* /*written*/) { std::exit(3); }, x);
}

/// Rank 1 makes no call, and finalises.
template <bool IsCollective>
void leave_unmatched() {
  const communicator world = start();
  const buffer<int> x(4);
  if (world.rank() == 0) {
    IsCollective ? world.all_reduce(x, sluice::plus{}) : world.receive(x, 1);
    x.wait();
  }
  MPI_Finalize();
}

void exit_with_a_receive_pending() {
  const communicator world = start();
  const buffer<int> x(4);
  if (world.rank() == 1) {
    world.receive(x, 0);
    std::exit(0);
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

void throw_with_a_receive_posted_ahead() {
  const communicator world = start();
  std::vector<int> memory(4);
  const auto lent = sluice::borrow(memory);
  world.receive(lent, 1 - world.rank());
  if (world.rank() == 1) throw std::runtime_error("no luck");
}

bool aborts_through_exit = false;

void fail_where_abort_exits() {
  aborts_through_exit = true;
  const communicator world = start();
  world.receive(buffer<int>(4), 0);
  MPI_Finalize();
}

}  // namespace

// MPI lets a program stand in for its functions. MPICH's may call `exit`.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the names differ between MPIs
int MPI_Abort(MPI_Comm ranks, int status) {
  if (aborts_through_exit) std::exit(status);
  return PMPI_Abort(ranks, status);
}

int main(int argc, char** argv) {
  return sluice::test::run_scenario(argc, argv,
                                    {{"not_started", [] { const communicator world(MPI_COMM_WORLD); }},
                                     {"one_thread", with_one_thread},
                                     {"finalised", after_finalising},
                                     {"in_flight", finalise_with_messages_in_flight},
                                     {"polling", finalise_while_polling},
                                     {"task_fails", fail_while_awaited<fail_in_a_task>},
                                     {"main_fails", fail_while_awaited<fail_in_main>},
                                     {"task_exits", fail_while_awaited<exit_in_a_task>},
                                     {"no_send", leave_unmatched<false>},
                                     {"no_collective", leave_unmatched<true>},
                                     {"unwinding", throw_with_a_receive_posted_ahead},
                                     {"abort_exits", fail_where_abort_exits},
                                     {"exit", exit_with_a_receive_pending}});
}
