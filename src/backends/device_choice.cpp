#include "backends/device_choice.hpp"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdio>

#include "base/environment.hpp"
#include "base/site.hpp"

namespace sluice::detail {

namespace {

constexpr int no_rank_yet = -1;
std::atomic<int> own_rank_on_node = no_rank_yet;
std::atomic<bool> has_taken_gpu = false;

device device_for(int rank_on_node) {
  return choose_device(variable("SLUICE_DEVICE"), rank_on_node, &device::cuda_count);
}

}  // namespace

device choose_device(std::string_view name, int rank_on_node, int (*count_gpus)()) {
  if (name == "cpu") return device::cpu;
  if (name.empty() || name == "cuda") {
    const int gpus = count_gpus();
    return gpus == 0 && name.empty() ? device::cpu : device::cuda(rank_on_node % std::max(gpus, 1));
  }
  if (constexpr std::string_view prefix = "cuda:"; name.starts_with(prefix)) {
    int ordinal = 0;
    const char* end = name.data() + name.size();
    const auto [stop, problem] = std::from_chars(name.data() + prefix.size(), end, ordinal);
    if (problem == std::errc() && stop == end) return device::cuda(ordinal);
  }
  reject_text({"runtime", {}}, "SLUICE_DEVICE is '" + std::string(name) + "', and not cpu, cuda or cuda:N");
}

device automatic_device() {
  const device chosen = device_for(std::max(own_rank_on_node.load(), 0));
  if (chosen.is_cuda()) {
    has_taken_gpu = true;
  } else if (variable("SLUICE_DEVICE").empty()) {
    [[maybe_unused]] static const int told = std::fputs("sluice: no GPU was found, so tasks run on the CPU\n", stderr);
  }
  return chosen;
}

void set_rank_on_node(const site& at, int rank) {
  if (own_rank_on_node != no_rank_yet) return;
  if (has_taken_gpu && device_for(rank) != device_for(0)) {
    reject(at,
           "a runtime has already taken cuda:0, and this rank's GPU is cuda:{}. Make the communicator before any "
           "data, or set SLUICE_DEVICE",
           {device_for(rank).ordinal()});
  }
  own_rank_on_node = rank;
}

}  // namespace sluice::detail
