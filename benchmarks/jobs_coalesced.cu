// The job by hand, with one thread that makes every CUDA call. All the jobs that wait share five launches: an upload,
// the three kernels and a download. Each thread has pinned and device memory of its own, set aside beforehand.
#include <semaphore.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "cuda_handles.cuh"
#include "jobs.hpp"

namespace bench {
namespace {

// A block takes a job, and a thread four floats of it.
constexpr int coalesced_block = job_items / 4;

__device__ std::size_t place_in(int slot) { return static_cast<std::size_t>(slot) * coalesced_block + threadIdx.x; }

// It also brings the batch's table of slots to the device, for the launches that follow.
__global__ void upload_all(const int* host_slots, int* slots, const float4* pinned, float4* device) {
  if (threadIdx.x == 0) slots[blockIdx.x] = host_slots[blockIdx.x];
  __syncthreads();
  const std::size_t at = place_in(slots[blockIdx.x]);
  device[at] = pinned[at];
}

__global__ void increment_all(const int* slots, float4* device) {
  float4& four = device[place_in(slots[blockIdx.x])];
  four = {four.x + 1, four.y + 1, four.z + 1, four.w + 1};
}

__global__ void download_all(const int* slots, const float4* device, float4* pinned) {
  const std::size_t at = place_in(slots[blockIdx.x]);
  pinned[at] = device[at];
}

struct alignas(64) request {
  request() { sem_init(&done, 0, 0); }
  request(const request&) = delete;
  request& operator=(const request&) = delete;
  ~request() { sem_destroy(&done); }

  sem_t done{};
  request* next = nullptr;
  /// A batch's threads wake each other as a tree, which spares the submitter a system call for each.
  std::array<request*, 4> wakes{};
};

class submitter {
 public:
  explicit submitter(int threads) : requests_(static_cast<std::size_t>(threads)) {}

  void run(int thread, std::vector<float>& host) {
    const auto slot = static_cast<std::size_t>(thread);
    auto* staged = reinterpret_cast<float*>(pinned_.get() + slot * coalesced_block);
    std::copy_n(host.data(), job_items, staged);
    request& mine = requests_[slot];
    mine.next = waiting_.load();
    while (!waiting_.compare_exchange_weak(mine.next, &mine)) continue;
    while ((polls_ ? sem_trywait(&mine.done) : sem_wait(&mine.done)) != 0) std::this_thread::yield();
    for (request* other : mine.wakes) {
      if (other != nullptr) sem_post(&other->done);
    }
    std::copy_n(staged, job_items, host.data());
  }

 private:
  void serve(const std::stop_token& stop) {
    std::vector<request*> batch;
    while (!stop.stop_requested()) {
      if (waiting_.load() == nullptr) continue;
      batch.clear();
      for (request* each = waiting_.exchange(nullptr); each != nullptr; each = each->next) batch.push_back(each);
      issue(batch);
      std::size_t woken = 1;
      for (request* each : batch) {
        for (request*& other : each->wakes) other = woken < batch.size() ? batch[woken++] : nullptr;
      }
      check(cudaStreamSynchronize(queue_.get()));
      sem_post(&batch.front()->done);
    }
  }

  void issue(const std::vector<request*>& batch) {
    std::transform(batch.begin(), batch.end(), host_slots_.get(),
                   [&](const request* each) { return static_cast<int>(each - requests_.data()); });
    const auto jobs = static_cast<unsigned>(batch.size());
    cudaStream_t on = queue_.get();
    upload_all<<<jobs, coalesced_block, 0, on>>>(host_slots_.get(), slots_.get(), pinned_.get(), device_.get());
    for (int k = 0; k < job_kernels; ++k) increment_all<<<jobs, coalesced_block, 0, on>>>(slots_.get(), device_.get());
    download_all<<<jobs, coalesced_block, 0, on>>>(slots_.get(), device_.get(), pinned_.get());
    check(cudaGetLastError());
  }

  std::vector<request> requests_;
  bool polls_ = requests_.size() <= std::thread::hardware_concurrency();  ///< Otherwise threads sleep
  pinned_array<float4> pinned_ = make_pinned_array<float4>(requests_.size() * coalesced_block);
  device_array<float4> device_ = make_device_array<float4>(requests_.size() * coalesced_block);
  pinned_array<int> host_slots_ = make_pinned_array<int>(requests_.size());
  device_array<int> slots_ = make_device_array<int>(requests_.size());
  stream queue_ = make_stream();
  std::atomic<request*> waiting_ = nullptr;
  std::jthread thread_{[this](const std::stop_token& stop) { serve(stop); }};
};

const registrar coalesced_jobs([] {
  for (const int threads : job_threads) {
    add("jobs/" + std::to_string(threads) + "/coalesced", needs::gpu, [=](benchmark::State& state) {
      submitter one(threads);
      run_jobs(state, threads, threads > 1 ? 64'000 : 8000,
               [&](int thread, std::vector<float>& host) { one.run(thread, host); });
    })->UseRealTime();
  }
});

}  // namespace
}  // namespace bench
