// The executables and shared libraries that use this copy of Sluice.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <sluice/detail/module.hpp>
#include <vector>

namespace sluice::detail {

/// The addresses of one module's code and data.
struct address_range {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;

  template <class T>
  [[nodiscard]] bool holds(T* address) const {
    return reinterpret_cast<std::uintptr_t>(address) - begin < end - begin;
  }
};

/// Each may be called many times for one module, which `inside` is an address of. The module is removed at the last,
/// and `forget_code` is called at the first and the last. The executable is kept, and what `keep_loaded` has named.
void add_module(const void* inside, const cuda_runtime_calls& cuda);
void remove_module(const void* inside, bool is_last, void (*forget_code)(address_range, bool is_kept));

/// The CUDA runtime of the module that holds this address, if it is known and has one.
std::optional<cuda_runtime_calls> cuda_runtime_at(const void* address);
/// Those of all modules.
std::vector<cuda_runtime_calls> cuda_runtimes();
/// False for as long as all modules share one.
bool has_several_cuda_runtimes();

/// Counts the modules that have gone, and whose addresses may be used again.
std::uint64_t module_unloads();

/// From now on the CUDA runtime of each module is started at once. Starting it takes the loader's
/// lock, which a thread that unloads the module would hold while it waits for the module's tasks.
void start_cuda_runtimes();

/// Makes `dlclose` leave the module that holds this address in place: threads or objects need its code.
void keep_loaded(const void* address);

/// Held across `fork`.
std::mutex& modules_mutex();

}  // namespace sluice::detail
