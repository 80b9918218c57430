// Random looping programs give the same bits with replay on and off.
#include <algorithm>
#include <random>

#include "support/harness.hpp"
#include "support/kernels.hpp"

namespace sluice::test {
namespace {

/// Loops of random bodies over slices of a few arrays, with changing values and rotating handles. By its seed, a
/// program also waits in each step, changes its sizes, and does irregular work between its loops.
class looping_program {
 public:
  looping_program(const runtime& rt, unsigned seed)
      : rt_(rt), seed_(seed), random_(seed), size_(seed % 10 == 0 ? 100'000 : 96) {
    while (arrays_.size() < 4) arrays_.emplace_back(rt, iota(size_, static_cast<int>(pick(100))));
  }

  /// Gives all that its waits saw, and then its arrays.
  std::vector<int> run() {
    run_loop();
    if (seed_ % 4 == 1) {
      const index_t irregular = seed_ % 8 == 1 ? 9000 : 300;
      for (int k = 0; k < irregular; ++k) carry_out(random_statement(), k, 0);
      run_loop();
    }
    for (const buffer<int>& each : arrays_) std::ranges::copy(each.to_vector(), std::back_inserter(seen_));
    return seen_;
  }

 private:
  struct statement {
    index_t kind, length, to, from;
    std::size_t target, source;
  };

  index_t pick(index_t below) { return static_cast<index_t>(random_() % static_cast<unsigned>(below)); }

  statement random_statement() {
    const index_t length = size_ / (1 + pick(3));
    const auto target = static_cast<std::size_t>(pick(4));
    return {.kind = pick(20),
            .length = length,
            .to = length * pick(size_ / length),
            .from = pick(size_ - length + 1),
            .target = target,
            .source = (target + 1 + static_cast<std::size_t>(pick(3))) % 4};
  }

  void run_loop() {
    std::vector<statement> body(static_cast<std::size_t>(1 + pick(seed_ % 4 == 0 ? 150 : (pick(2) == 0 ? 20 : 4))));
    std::ranges::generate(body, [&] { return random_statement(); });
    host_every_ = 1 + pick(40);
    const index_t waiting = pick(6);
    const index_t sizing = pick(3);
    const index_t steps = (size_ > 1000 ? 300 : 1500) / std::ssize(body) + 6;
    for (int step = 0; step < steps; ++step) {
      const index_t shortening = sizing == 0 ? 0 : (sizing == 1 ? size_ / 4 * step / steps : pick(size_ / 4));
      for (const statement& each : body) carry_out(each, step, shortening);
      wait(waiting, arrays_[body.back().target]);
    }
  }

  void wait(index_t way, const buffer<int>& last_written) {
    if (way == 0) seen_.push_back(last_written.slice(size_ / 2, 1).to_vector()[0]);
    if (way == 1) last_written.wait();
    if (way == 2) rt_.wait();
  }

  void carry_out(const statement& each, int step, index_t shortening) {
    const buffer<int> to = arrays_[each.target].slice(each.to, each.length - shortening);
    const buffer<int> from = arrays_[each.source].slice(each.from, each.length - shortening);
    switch (each.kind) {
      case 0:
        return fill(to, step);
      case 1:
        return copy(from, to);
      case 2:
        return mix(to, from.clone(), step);
      case 3:
        return std::swap(arrays_[each.target], arrays_[each.source]);
      case 4:
        if (step % host_every_ == 0) on_host([](std::span<int> values) { values[0] ^= 5; }, to);
        return;
      case 5:
        return assign_plus(to, from, step);
      default:
        return mix(to, from, step);
    }
  }

  runtime rt_;
  unsigned seed_;
  std::mt19937 random_;
  index_t size_;
  index_t host_every_ = 1;
  std::vector<buffer<int>> arrays_;
  std::vector<int> seen_;
};

BACKEND_TEST(replay, gives_the_same_bits_on_and_off) {
  index_t replayed = 0;
  for (unsigned seed = 1; seed <= random_programs(24) && !testing::Test::HasFailure(); ++seed) {
    const runtime with = make_runtime(
        on, {.lanes = 1 + static_cast<int>(seed % 5), .shuffle = seed % 3 != 0 ? std::optional(seed) : std::nullopt});
    const runtime without = make_runtime(on, {.replay = false});
    EXPECT_TRUE(looping_program(with, seed).run() == looping_program(without, seed).run()) << "seed " << seed;
    EXPECT_EQ(without.stats().replays, 0);
    replayed += with.stats().replayed_tasks;
  }
  EXPECT_GT(replayed, 0);
}

}  // namespace
}  // namespace sluice::test
