#include "process/modules.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <atomic>
#include <span>
#include <utility>

#include "base/threads.hpp"

namespace sluice::detail {

namespace {

struct module {
  address_range addresses;
  cuda_runtime_calls cuda;
  bool is_kept;
  bool is_unloading = false;
};

struct module_list {
  std::mutex mutex;
  std::vector<module> all;
  bool starts_cuda = false;

  [[nodiscard]] auto find(const void* address) {
    return std::ranges::find_if(all, [&](const module& each) { return each.addresses.holds(address); });
  }
};

module_list& modules() {
  static auto* const list = new module_list;
  return *list;
}

constinit std::atomic<bool> cuda_runtimes_differ = false;
constinit std::atomic<std::uint64_t> unloads = 0;

struct loaded_object {
  const void* wanted;
  address_range addresses{};
  const char* name = nullptr;

  [[nodiscard]] bool is_a_library() const { return name != nullptr && *name != '\0'; }
};

loaded_object object_at(const void* address) {
  loaded_object found{.wanted = address};
  const auto look = [](dl_phdr_info* info, std::size_t /*size*/, void* result) {
    address_range whole{.begin = UINTPTR_MAX, .end = 0};
    for (const auto& segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
      if (segment.p_type != PT_LOAD) continue;
      whole.begin = std::min(whole.begin, info->dlpi_addr + segment.p_vaddr);
      whole.end = std::max(whole.end, info->dlpi_addr + segment.p_vaddr + segment.p_memsz);
    }
    auto& object = *static_cast<loaded_object*>(result);
    if (!whole.holds(object.wanted)) return 0;
    object.addresses = whole;
    object.name = info->dlpi_name;
    return 1;
  };
  dl_iterate_phdr(look, &found);
  return found;
}

void start(const cuda_runtime_calls& cuda) {
  const blocked_signals for_its_threads;
  int count = 0;
  if (cuda.count_devices != nullptr) cuda.count_devices(&count);
}

}  // namespace

// The loader runs one constructor or destructor at a time.
void add_module(const void* inside, const cuda_runtime_calls& cuda) {
  module_list& list = modules();
  std::unique_lock lock(list.mutex);
  if (list.find(inside) != list.all.end()) return;
  lock.unlock();
  const loaded_object object = object_at(inside);
  lock.lock();
  const auto has_another = [&](const module& each) {
    return cuda.get_kernel != nullptr && each.cuda.get_kernel != nullptr && each.cuda.get_kernel != cuda.get_kernel;
  };
  if (std::ranges::any_of(list.all, has_another)) cuda_runtimes_differ = true;
  list.all.push_back({.addresses = object.addresses, .cuda = cuda, .is_kept = !object.is_a_library()});
  const bool starts_cuda = list.starts_cuda;
  lock.unlock();
  if (starts_cuda) start(cuda);
}

void remove_module(const void* inside, bool is_last, void (*forget_code)(address_range, bool is_kept)) {
  module_list& list = modules();
  std::unique_lock lock(list.mutex);
  const auto found = list.find(inside);
  if (found == list.all.end() || (std::exchange(found->is_unloading, true) && !is_last)) return;
  const address_range addresses = found->addresses;
  const bool is_kept = found->is_kept;
  lock.unlock();
  forget_code(addresses, is_kept);
  lock.lock();
  if (is_last) list.all.erase(list.find(inside));
  ++unloads;
}

std::optional<cuda_runtime_calls> cuda_runtime_at(const void* address) {
  module_list& list = modules();
  const std::scoped_lock lock(list.mutex);
  const auto found = list.find(address);
  return found != list.all.end() && found->cuda.get_kernel != nullptr ? std::optional(found->cuda) : std::nullopt;
}

std::vector<cuda_runtime_calls> cuda_runtimes() {
  const std::scoped_lock lock(modules().mutex);
  std::vector<cuda_runtime_calls> found;
  for (const module& each : modules().all) {
    if (each.cuda.get_kernel != nullptr && !each.is_unloading) found.push_back(each.cuda);
  }
  return found;
}

bool has_several_cuda_runtimes() { return cuda_runtimes_differ.load(std::memory_order_relaxed); }

std::uint64_t module_unloads() { return unloads; }

void start_cuda_runtimes() {
  if (const std::scoped_lock lock(modules().mutex); std::exchange(modules().starts_cuda, true)) return;
  std::ranges::for_each(cuda_runtimes(), start);
}

void keep_loaded(const void* address) {
  const loaded_object object = object_at(address);
  if (!object.is_a_library()) return;
  dlopen(object.name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  module_list& list = modules();
  const std::scoped_lock lock(list.mutex);
  if (const auto found = list.find(address); found != list.all.end()) found->is_kept = true;
}

std::mutex& modules_mutex() { return modules().mutex; }

}  // namespace sluice::detail
