#include <algorithm>
#include <limits>

#include "dependent_launch.cuh"
#include "workspace.cuh"

namespace bench {
namespace whole_arrays {
namespace {

constexpr unsigned blocks = 2048;
constexpr unsigned threads = 256;
constexpr std::size_t stride = std::size_t{blocks} * threads;

template <std::floating_point T>
__global__ void fill_with_noise(T* values, std::size_t count) {
  for (std::size_t i = blockIdx.x * threads + threadIdx.x; i < count; i += stride) {
    std::uint64_t bits = (i + 1) * 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 31U)) * 0xbf58476d1ce4e5b9U;
    values[i] = static_cast<float>(bits >> 40U) * 0x1p-23f - 1;
  }
}

__global__ void compare(const std::byte* a, const std::byte* b, std::size_t count, int* differs) {
  for (std::size_t i = blockIdx.x * threads + threadIdx.x; i < count; i += stride) {
    if (a[i] != b[i]) *differs = 1;
  }
}

template <class... Parameter, class... Argument>
void run(void (*kernel)(Parameter...), Argument... arguments) {
  launch_kernel(nullptr, false, blocks, threads, kernel, arguments...);
  check(cudaStreamSynchronize(nullptr));
}

// `cudaMemcpy` and `cudaMemset` may return early, and non-blocking streams do not wait for them.
void assign(void* to, const void* from, std::size_t bytes) {
  check(from != nullptr ? cudaMemcpy(to, from, bytes, cudaMemcpyDefault) : cudaMemset(to, 0, bytes));
  check(cudaStreamSynchronize(nullptr));
}

}  // namespace
}  // namespace whole_arrays

void* workspace::allocate(const void* from, std::size_t bytes) {
  void* made = allocations_.emplace_back(make_device_array<std::byte>(bytes)).get();
  whole_arrays::assign(made, from, bytes);
  return made;
}

void* workspace::add_state(const void* from, std::size_t bytes) {
  void* current = allocate(from, bytes);
  state_.push_back({.bytes = bytes, .current = current, .initial = allocate(current, bytes), .expected = nullptr});
  return current;
}

template <std::floating_point T>
std::span<T> workspace::noise(std::size_t count) {
  const std::span<T> made = zeros<T>(count);
  whole_arrays::run(whole_arrays::fill_with_noise<T>, made.data(), count);
  whole_arrays::assign(state_.back().initial, made.data(), made.size_bytes());
  return made;
}

template std::span<float> workspace::noise(std::size_t count);
template std::span<double> workspace::noise(std::size_t count);

double workspace::seconds_from_start(const std::function<void()>& run) const {
  for (const state_array& each : state_) whole_arrays::assign(each.current, each.initial, each.bytes);
  return seconds_for(run);
}

bool workspace::state_equals(void* state_array::* copy) const {
  whole_arrays::assign(differs_.get(), nullptr, sizeof(int));
  for (const state_array& each : state_) {
    whole_arrays::run(whole_arrays::compare, static_cast<const std::byte*>(each.current),
                      static_cast<const std::byte*>(each.*copy), each.bytes, differs_.get());
  }
  return download(differs_.get(), 1).front() == 0;
}

void workspace::expect_result_of(const std::function<void()>& run) {
  seconds_from_start(run);
  require(!state_equals(&state_array::initial), "the reference run changed nothing");
  for (state_array& each : state_) each.expected = allocate(each.current, each.bytes);
}

void workspace::require_expected() const { require(state_equals(&state_array::expected), "the bits of one stream"); }

executable workspace::fastest_of(const std::vector<graph>& candidates, cudaStream_t queue) const {
  if (candidates.size() == 1) return instantiate(candidates.front());
  constexpr int trials = 4;  // The first also uploads the graph
  executable fastest;
  double least = std::numeric_limits<double>::infinity();
  for (const graph& candidate : candidates) {
    executable tried = instantiate(candidate);
    const double before = least;
    for (int k = 0; k < trials; ++k)
      least = std::min(least, seconds_from_start([&] { launch_and_wait(tried, queue); }));
    if (least < before) fastest = std::move(tried);
  }
  return fastest;
}

std::shared_ptr<const void> latest_case(const std::string& name,
                                        const std::function<std::shared_ptr<const void>()>& make) {
  static std::string latest_name;
  static std::shared_ptr<const void> latest;
  if (!latest || name != latest_name) {
    latest.reset();
    latest = make();
    latest_name = name;
  }
  return latest;
}

}  // namespace bench
