#include "backends/cuda/capabilities.hpp"

#include <algorithm>
#include <array>
#include <sluice/detail/kernel.hpp>

#include "backends/cuda/driver.hpp"
#include "base/environment.hpp"
#include "base/tuning.hpp"

namespace sluice::detail::cuda {

namespace {

struct mask {
  std::string_view name;
  void (*apply)(capabilities&);
  bool is_in_all = true;  ///< Sluice has another way
};

constexpr std::array<mask, 9> masks{{
    {"pools", [](capabilities& of) { of.has_pools = false; }},
    {"clusters", [](capabilities& of) { of.largest_cluster = 0; }},
    {"large_clusters", [](capabilities& of) { of.largest_cluster = std::min(of.largest_cluster, 2); }},
    {"cooperative_launch", [](capabilities& of) { of.has_cooperative_launch = false; }},
    {"programmatic_launch", [](capabilities& of) { of.has_programmatic_launch = false; }},
    {"concurrent_managed_access", [](capabilities& of) { of.has_concurrent_managed_access = false; }},
    {"large_shared_memory", [](capabilities& of) { of.shared_bytes = std::min(of.shared_bytes, 48 * tuning::kib); }},
    {"cache", [](capabilities& of) { of.cache_bytes = 0; }},
    {"virtual_memory", [](capabilities& of) { of.has_virtual_memory = false; }, false},
}};

}  // namespace

capabilities capabilities_of(int ordinal) {
  const auto ask = [ordinal](cudaDeviceAttr which) {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, which, ordinal), "cudaDeviceGetAttribute");
    return value;
  };
  const int architecture = architecture_of(ordinal);
  int has_virtual_memory = 0;  // The runtime has no name for this one
  check_driver(find_in_driver<PFN_cuDeviceGetAttribute_v2000>("cuDeviceGetAttribute")(
                   &has_virtual_memory, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, ordinal),
               "cuDeviceGetAttribute");
  return masked({.architecture = architecture,
                 .processors = ask(cudaDevAttrMultiProcessorCount),
                 .threads_of_a_processor = ask(cudaDevAttrMaxThreadsPerMultiProcessor),
                 .widest_pitch = ask(cudaDevAttrMaxPitch),
                 .has_pools = ask(cudaDevAttrMemoryPoolsSupported) != 0,
                 .largest_cluster = ask(cudaDevAttrClusterLaunch) != 0 ? largest_cluster : 0,
                 .has_cooperative_launch = ask(cudaDevAttrCooperativeLaunch) != 0,
                 .has_programmatic_launch = architecture >= 90,
                 .has_concurrent_managed_access = ask(cudaDevAttrConcurrentManagedAccess) != 0,
                 .has_virtual_memory = has_virtual_memory != 0,
                 .shared_bytes = ask(cudaDevAttrMaxSharedMemoryPerBlockOptin),
                 .cache_bytes = ask(cudaDevAttrL2CacheSize)},
                variable("SLUICE_TEST_MASK"));
}

capabilities masked(capabilities real, std::string_view names) {
  while (!names.empty()) {
    const std::string_view name = names.substr(0, names.find(','));
    names.remove_prefix(std::min(name.size() + 1, names.size()));
    const auto is_named = [name](const mask& each) { return name == each.name || (name == "all" && each.is_in_all); };
    if (std::ranges::none_of(masks, is_named)) {
      throw error("SLUICE_TEST_MASK has '" + printable(name) + "', which is no capability");
    }
    for (const mask& each : masks) {
      if (is_named(each)) each.apply(real);
    }
  }
  return real;
}

int architecture_of(int ordinal) noexcept {
  int major = 0;
  int minor = 0;
  ignore(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, ordinal));
  ignore(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, ordinal));
  return 10 * major + minor;
}

bool can_reach(int ordinal, int peer) noexcept {
  int answer = 0;
  ignore(cudaDeviceCanAccessPeer(&answer, ordinal, peer));
  return answer != 0;
}

std::string advice_on_missing_code(int architecture) {
  const std::string number = std::to_string(architecture);
  return "no code for this GPU, which is sm_" + number + ". Build with -DCMAKE_CUDA_ARCHITECTURES=" + number +
         ", or give nvcc -arch=sm_" + number;
}

}  // namespace sluice::detail::cuda
