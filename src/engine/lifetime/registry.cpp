#include "engine/lifetime/registry.hpp"

#include "base/host_reserve.hpp"
#include "engine/core.hpp"
#include "task/this_thread.hpp"

namespace sluice::detail {

namespace {

constinit std::atomic<bool> was_ever_used = false;

struct registry {
  std::mutex mutex;
  std::vector<core*> cores;
  std::vector<storage_ref> kept_for_exit;
  std::atomic<int> teardowns = 0;
};

// Never destroyed: runtimes outlive static objects.
registry& runtimes() {
  static auto* const all = new registry;
  return *all;
}

}  // namespace

void enlist(core& started) {
  was_ever_used = true;
  const must_allocate for_the_list;
  const std::scoped_lock lock(runtimes().mutex);
  runtimes().cores.push_back(&started);
}

bool try_begin_teardown(core& finished) {
  registry& all = runtimes();
  const std::scoped_lock lock(all.mutex);
  if (finished.storages != 0) return false;
  std::erase(all.cores, &finished);
  ++all.teardowns;
  return true;
}

void end_teardown() { --runtimes().teardowns; }

bool has_teardowns() { return runtimes().teardowns > 0; }

bool has_had_a_runtime() { return was_ever_used; }

std::vector<storage_ref> hold_runtimes() {
  const must_allocate throughout;
  this_thread();  // Enrolling may take the loader's lock
  registry& all = runtimes();
  const std::scoped_lock lock(all.mutex);
  std::vector<storage_ref> held;
  for (core* each : all.cores) {
    if (!each->is_from_before_fork()) held.push_back(each->make_storage({}, memory_kind::device, 0));
  }
  return held;
}

void keep_for_exit(storage_ref& hold) {
  const std::scoped_lock lock(runtimes().mutex);
  if (!std::exchange(hold.get()->owner->is_held_for_exit, true)) runtimes().kept_for_exit.push_back(std::move(hold));
}

std::mutex& registry_mutex() { return runtimes().mutex; }

void forget_teardowns() { runtimes().teardowns = 0; }

}  // namespace sluice::detail
