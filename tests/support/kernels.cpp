#include "support/kernels.hpp"

namespace sluice::test {

void add(const buffer<int>& x, int amount) {
  for_each(x.size(), [] SLUICE_FN(index_t i, view<int> v, int by) { v[i] += by; }, x, amount);
}

void assign_plus(const buffer<int>& to, const buffer<const int>& from, int amount) {
  for_each(
      to.size(),
      [amount] SLUICE_FN(index_t i, int* out, const int* in) {
        out[i] = static_cast<int>(static_cast<unsigned>(in[i]) + static_cast<unsigned>(amount));
      },
      discard(to), from);
}

void mix(const buffer<int>& to, const buffer<const int>& from, int salt) {
  for_each(
      to.size(),
      [] SLUICE_FN(index_t i, view<int> out, view<const int> in, int with) { out[i] = mixed(out[i], in[i], with); }, to,
      from, salt);
}

void add_step(const buffer<int>& x, const scalar<index_t>& step) {
  for_each(x.size(), [] SLUICE_FN(index_t i, int* v, index_t number) { v[i] += static_cast<int>(number); }, x, step);
}

void test_reached(const buffer<const int>& x, int wanted, const scalar<bool>& done) {
  for_each(1, [] SLUICE_FN(index_t, const int* v, int goal, bool& flag) { flag = *v >= goal; }, x, wanted, done);
}

void note_address(const buffer<const int>& x, const buffer<std::uintptr_t>& seen) {
  for_each(
      1, [] SLUICE_FN(index_t, const int* at, std::uintptr_t* out) { *out = reinterpret_cast<std::uintptr_t>(at); }, x,
      seen);
}

void add_up(const buffer<const int>& x, const scalar<std::int64_t>& total) {
  constexpr index_t run = 64;
  for_each((x.size() + run - 1) / run,
           [] SLUICE_FN(index_t k, view<const int> v, std::int64_t& sum) {
             std::int64_t part = 0;
             for (index_t i = k * run; i < v.size() && i < (k + 1) * run; ++i) part += v[i];
             atomic_add(sum, part);
           },
           x, total);
}

scalar<std::int64_t> total_of(const runtime& rt, const buffer<const int>& x) {
  scalar<std::int64_t> total(rt);
  add_up(x, total);
  return total;
}

#ifdef __CUDACC__

namespace {
struct spinner {
  SLUICE_FN void operator()(index_t /*i*/, [[maybe_unused]] volatile int* flags, [[maybe_unused]] int seconds) const {
#ifdef __CUDA_ARCH__
    constexpr int naps_per_second = 10'000;
    for (int naps = 0; flags[0] == 0 && naps < seconds * naps_per_second; ++naps) __nanosleep(100'000);
    if (flags[0] == 0) flags[1] = 1;
#endif
  }
};
}  // namespace

std::shared_ptr<int[]> make_pinned_ints(index_t count) {
  int* memory = nullptr;
  if (cudaMallocHost(&memory, static_cast<std::size_t>(count) * sizeof(int)) != cudaSuccess)
    throw error("cudaMallocHost");
  return {memory, cudaFreeHost};
}

index_t free_device_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  if (cudaMemGetInfo(&free, &total) != cudaSuccess) throw error("cudaMemGetInfo");
  return static_cast<index_t>(free);
}

void synchronise(detail::stream_handle stream) {
  if (cudaStreamSynchronize(stream) != cudaSuccess) throw error("cudaStreamSynchronize");
}

int* make_mapped_flags() {
  constexpr int most = 4096;
  static int* const all = [] {
    void* memory = nullptr;
    if (cudaHostAlloc(&memory, most * sizeof(int), cudaHostAllocMapped) != cudaSuccess) throw error("cudaHostAlloc");
    return static_cast<int*>(memory);
  }();
  static int next = 0;
  int* flags = all + std::exchange(next, (next + 2) % most);
  flags[0] = flags[1] = 0;
  return flags;
}

void spin_on_gpu(const buffer<int>& x, volatile int* flags, int seconds) {
  for_each(1, spinner{}, flags, seconds, also(x));
}

#else

std::shared_ptr<int[]> make_pinned_ints(index_t /*count*/) { throw error("built without CUDA"); }
index_t free_device_bytes() { throw error("built without CUDA"); }
void synchronise(detail::stream_handle /*stream*/) { throw error("built without CUDA"); }
int* make_mapped_flags() { throw error("built without CUDA"); }
void spin_on_gpu(const buffer<int>& /*x*/, volatile int* /*flags*/, int /*seconds*/) {
  throw error("built without CUDA");
}

#endif

}  // namespace sluice::test
