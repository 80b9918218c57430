#include "cuda/loop_runner.hpp"

#include "diagnose/timing.hpp"
#include "runtime/site.hpp"

namespace sluice::detail::cuda {

void loop_runner::run(task& loop, const lane& on) {
  const recorded_loop& body = recorded_loop::of(loop);
  loop_signature signature = signature_of(body);
  const graph_cache<entry>::key name{.shape = schedule::hash_of(signature), .lane = loop.lane};
  std::unique_ptr<entry> known = cache_.take(name);
  if (!known || known->signature != signature)
    known = std::make_unique<entry>(entry{std::move(signature), nullptr, {}});

  char* table = static_cast<char*>(loop.staging.address);
  const bool has_graph = table != nullptr && prepare(*known, body, table, on);
  if (has_graph) known->made->run(table);
  if (!has_graph)
    note_host_driven(loop, table != nullptr ? known->refusal : "replay is off, or its arguments are too large");
  cache_.put(name, std::move(known));
  if (has_graph) return;
  ++driven_;
  drive(body, on.handle());
}

bool loop_runner::prepare(entry& known, const recorded_loop& loop, char* table, const lane& on) {
  if (known.entries_before_retry > 0) {
    --known.entries_before_retry;
    return false;
  }
  for (;;) {
    const bool is_new = !known.made;
    try {
      if (is_new) known.made = std::make_unique<loop_graph>(tools_, on, loop);
      known.made->load(loop, table);
      built_ += is_new ? 1 : 0;
      known.failures = 0;
      return true;
    } catch (const error& cause) {
      known.refusal = cause.what();
      known.made.reset();  // An old graph may only differ from what the calls queue now
      if (is_new) break;
    }
  }
  // The cause may pass: a library's first call allocates, or another thread synchronises the device.
  constexpr int most_doublings = 8;
  known.entries_before_retry = (1 << std::min(known.failures++, most_doublings)) - 1;
  return false;
}

// NOLINTNEXTLINE(misc-no-recursion): loops nest
void loop_runner::drive(const recorded_loop& loop, cudaStream_t queue) const {
  const auto copy = [queue](void* to, const void* from, std::size_t bytes) {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, queue), "cudaMemcpyAsync");
  };
  bool done = false;
  const auto fetch_done = [&] {
    copy(&done, address_of(loop.done), sizeof done);
    check(cudaStreamSynchronize(queue), "cudaStreamSynchronize");
  };
  loop.keeps_done ? fetch_done() : copy(address_of(loop.done), &done, sizeof done);
  for (index_t step = 0;; ++step) {
    copy(address_of(loop.step), &step, sizeof step);
    if (done || step == loop.limit) return;
    for (task* member : loop.members.all()) {
      try {
        member->is_loop() ? drive(recorded_loop::of(*member), queue) : plain_.queue_alone(*member, queue);
      } catch (...) {
        throw error(describe(*member) + " failed: " + current_cause());
      }
    }
    fetch_done();
  }
}

}  // namespace sluice::detail::cuda
