// What `per_lane` keeps with a runtime.
#include <map>
#include <sluice/per_lane.hpp>

#include "engine/core.hpp"
#include "process/modules.hpp"
#include "task/this_thread.hpp"

namespace sluice::detail {

struct kept_object {
  void* address;
  std::atomic<bool> is_in_use = true;
};

/// The objects of one recipe. A function that waits gives up its lane, and keeps its object: the lane then gets
/// another.
struct lane_slot {
  lane_slot(lane_recipe given, int lanes) : recipe(std::move(given)), on_lane(static_cast<std::size_t>(lanes)) {}

  const lane_recipe recipe;
  std::mutex making;
  std::mutex mutex;  // Guards the lists
  std::vector<std::vector<std::unique_ptr<kept_object>>> on_lane;
};

namespace {

class lane_slots final : public extension {
 public:
  explicit lane_slots(core& owner) : owner_(owner) {}
  lane_slots(const lane_slots&) = delete;
  lane_slots& operator=(const lane_slots&) = delete;

  // After a reset, and once libraries may have begun to unload, destroying a handle is what would crash.
  ~lane_slots() override {
    if (this_process.is_exiting) return;
    try {
      owner_.device->with_device([this] {
        for (const auto& [name, slot] : all_) destroy_objects(slot);
      });
    } catch (const std::exception&) {
      return;
    }
  }

  void count(runtime_stats& /*stats*/) const override {}

  lane_slot& find(const lane_recipe& recipe) {
    const std::pair name(reinterpret_cast<std::uintptr_t>(recipe.make), recipe.identity);
    std::unique_lock lock(mutex_);
    const auto [found, is_new] = all_.try_emplace(name, recipe, owner_.options.lanes);
    lock.unlock();
    if (is_new) keep_loaded(reinterpret_cast<const void*>(recipe.destroy));
    return found->second;
  }

 private:
  static void destroy_objects(const lane_slot& slot) {
    for (const auto& objects : slot.on_lane) {
      for (const auto& each : objects) slot.recipe.destroy(each->address);
    }
  }

  core& owner_;
  std::mutex mutex_;
  std::map<std::pair<std::uintptr_t, std::uintptr_t>, lane_slot> all_;
};

}  // namespace

lane_slot& find_lane_slot(core& owner, const lane_recipe& recipe) {
  return owner.extensions.get<lane_slots>(owner).find(recipe);
}

void* lane_lease::take(lane_slot& slot) {
  const running_body& body = *running_stream_call();
  auto& objects = slot.on_lane[static_cast<std::size_t>(body.of->lane)];
  std::unique_lock lock(slot.mutex);
  for (const auto& each : objects) {
    if (!each->is_in_use.exchange(true)) return (held_ = each.get())->address;
  }
  lock.unlock();

  std::unique_ptr<void, void (*)(void*)> made(nullptr, slot.recipe.destroy);
  body.owner->device->with_device([&] {
    const std::scoped_lock one_at_a_time(slot.making);
    made.reset(slot.recipe.make(slot.recipe.state.get()));
  });
  lock.lock();
  held_ = objects.emplace_back(std::make_unique<kept_object>(made.get())).get();
  return made.release();
}

lane_lease::~lane_lease() {
  if (held_ != nullptr) held_->is_in_use.store(false, std::memory_order_release);
}

}  // namespace sluice::detail
