#include <cstring>
#include <string>

#include "backends/backends.hpp"
#include "backends/cuda/byte_kernels.hpp"
#include "backends/cuda/device_mappings.hpp"
#include "backends/cuda/device_memory.hpp"
#include "backends/cuda/event_timer.hpp"
#include "backends/cuda/foreign.hpp"
#include "backends/cuda/graphs/chains.hpp"
#include "backends/cuda/graphs/loop_launcher.hpp"
#include "backends/cuda/graphs/replayer.hpp"
#include "backends/cuda/staging_threads.hpp"
#include "backends/cuda/stream_mark.hpp"
#include "backends/cuda/tuning.hpp"
#include "base/host_memory.hpp"
#include "base/site.hpp"
#include "process/kernel_list.hpp"

namespace sluice::detail {

namespace cuda {
namespace {

// A library's initialiser may use the copy of Sluice in an executable, whose kernels are not registered yet.
void check_own_code(const context& gpu) {
  if (std::ranges::count(listed_kernels(), copy_kernel().entry) == 0) return;
  const cudaError_t status = device_function(copy_kernel().entry).status();
  if (!means_missing_code(status) && status != cudaErrorInvalidDeviceFunction) return check(status, "loading kernels");
  throw error("Sluice was built with " + advice_on_missing_code(gpu.can().architecture));
}

// A kernel that cannot be loaded fails the task that uses it, if any does.
void load_kernels() {
  for (const void* entry : listed_kernels()) static_cast<void>(device_function(entry).ptx_version());
}

bool is_slab(memory_kind kind, index_t bytes) { return kind == memory_kind::pinned && bytes <= tuning::slab_bytes; }

class cuda_backend final : public backend {
 public:
  cuda_backend(int ordinal, int lanes) : gpu_(ordinal), launcher_(gpu_), staging_(gpu_) {
    const context_scope scope(gpu_);
    start_cuda_runtimes();
    check_own_code(gpu_);
    // Lanes come first, so that each gets a hardware queue of its own.
    while (std::ssize(lanes_) < lanes) chains_.emplace_back(tools_, launcher_, lanes_.emplace_back(gpu_));
    allocations_ = make_stream(gpu_);
    memory_ = make_device_memory(gpu_, allocations_.get());

    std::size_t available = 0;
    check(cudaMemGetInfo(&available, &capacity_), "cudaMemGetInfo");
    load_kernels();
    free(memory_kind::device, allocate(memory_kind::device, tuning::slab_bytes), tuning::slab_bytes);
    lane_memory_ = static_cast<char*>(allocate(memory_kind::device, lanes * index_t{lane::device_bytes}));
    if (lane_memory_ == nullptr) throw error("the GPU has no memory left");
    for (std::size_t i = 0; i < lanes_.size(); ++i) lanes_[i].set_device_memory(lane_memory_ + i * lane::device_bytes);
  }
  cuda_backend(const cuda_backend&) = delete;
  cuda_backend& operator=(const cuda_backend&) = delete;
  ~cuda_backend() override {
    settle();  // A lane that was never used may still be clearing its counters
    free(memory_kind::device, lane_memory_, std::ssize(lanes_) * index_t{lane::device_bytes});
    for (void* each : lane_scratch_) free(memory_kind::device, each, tuning::lane_scratch_bytes);
  }

  [[nodiscard]] backend_traits traits() const override {
    return {.device = device::cuda(gpu_.ordinal()),
            .capacity = static_cast<index_t>(capacity_),
            .shares_host_memory = false,
            .is_polled = true,
            .has_cooperative_launch = gpu_.can().has_cooperative_launch,
            .processors = gpu_.can().processors,
            .chip_bytes = gpu_.can().shared_bytes,
            .cache_bytes = gpu_.can().cache_bytes,
            .full_threads = launcher_.shaper().most_resident_blocks() * block_threads,
            .copy_kernel = &copy_kernel(),
            .fill_kernel = &fill_kernel(),
            .box_kernel = &box_kernel()};
  }
  void start(backend_listener& listener) override { listener_ = &listener; }
  void stop() noexcept override { listener_ = nullptr; }
  // Work that has nothing beside it goes to the first lane.
  void allow_chains() noexcept override {
    has_chains_ = true;
    replayer_.allow_building_aside();
    if_intact(gpu_, [&] { chains_.front().warm_up(); });
  }

  void* allocate(memory_kind kind, index_t bytes) override {
    if (kind == memory_kind::pageable) return allocate_pages(bytes);
    const context_scope scope(gpu_);
    if (is_slab(kind, bytes)) return pinned_arena::of(gpu_).take().release();
    if (kind == memory_kind::device) return memory_->allocate(bytes);
    void* address = nullptr;
    check(cudaHostAlloc(&address, static_cast<std::size_t>(bytes), cudaHostAllocMapped), "cudaHostAlloc");
    return address;
  }

  void free(memory_kind kind, void* address, index_t bytes) noexcept override {
    if (address == nullptr || kind == memory_kind::pageable) return std::free(address);
    if (is_slab(kind, bytes)) {
      pinned_arena::of(gpu_).give_back(static_cast<char*>(address));
    } else if (kind == memory_kind::pinned) {
      if_intact(gpu_, [&] { ignore(cudaFreeHost(address)); });
    } else {
      if_intact(gpu_, [&] { memory_->free(address, bytes); });
    }
  }

  void trim() noexcept override {
    if_intact(gpu_, [&] { memory_->trim(); });
  }

  void with_allocation_stream(const std::function<void(stream_handle)>& work) override {
    const context_scope scope(gpu_);
    work(allocations_.get());
  }

  void await_allocation_stream() override {
    const context_scope scope(gpu_);
    check(cudaStreamSynchronize(allocations_.get()), "cudaStreamSynchronize");
  }

  std::unique_ptr<stream_mark> mark(stream_handle theirs) override {
    const context_scope scope(gpu_);
    return mark_on(gpu_, theirs);
  }

  [[nodiscard]] bool is_intact() const noexcept override { return gpu_.is_intact(); }

  memory_kind classify(const void* address, index_t bytes) override {
    using kind = pointer_facts::kind;
    const pointer_facts first = gpu_.facts_of(address);
    if (first.what == kind::unknown) return memory_kind::pageable;
    const bool is_whole = gpu_.facts_of(static_cast<const char*>(address) + bytes - 1).what == first.what;
    if (first.what == kind::pinned) return is_whole ? memory_kind::pinned : memory_kind::pageable;
    if (!is_whole) throw error("the " + std::to_string(bytes) + " bytes run past the end of their allocation");
    // Without that access, the host may not touch it while any kernel runs.
    if (first.what == kind::managed) {
      return gpu_.can().has_concurrent_managed_access ? memory_kind::managed : memory_kind::device;
    }
    if (first.ordinal == gpu_.ordinal()) return memory_kind::device;
    throw error("the memory is on cuda:" + std::to_string(first.ordinal) +
                ", and the runtime on cuda:" + std::to_string(gpu_.ordinal()));
  }

  void copy_now(const copy_arguments& copy, memory_kind to, memory_kind from) override {
    const context_scope scope(gpu_);
    if (is_on_host(to) && is_on_host(from)) {
      std::memcpy(copy.to, copy.from, static_cast<std::size_t>(copy.bytes));
    } else if (to != memory_kind::pageable && from != memory_kind::pageable) {
      staging_.copy_directly(copy);
    } else {
      staging_.copy_pageable(copy, !is_on_host(to));
    }
  }

  // Long rows are shared out among the staging threads, and may be further apart than CUDA's pitches allow.
  void copy_rows_now(const row_copy& copy, memory_kind to, memory_kind from) override {
    const bool is_too_wide = std::max(copy.to_pitch, copy.from_pitch) > gpu_.can().widest_pitch;
    if (copy.rows == 1 || copy.first.bytes > tuning::slab_bytes || is_too_wide) {
      return backend::copy_rows_now(copy, to, from);
    }
    const context_scope scope(gpu_);
    staging_.copy_rows(copy);
  }

  std::unique_ptr<virtual_memory> make_virtual_memory() override { return make_device_mappings(gpu_); }

  // Without this, CUDA's copies between two GPUs pass through the host.
  void allow_peer(int ordinal) noexcept override {
    const std::uint64_t bit = std::uint64_t{1} << (ordinal % 64);
    if (ordinal == gpu_.ordinal() || (known_peers_.fetch_or(bit) & bit) != 0) return;
    if_intact(gpu_, [&] {
      if (can_reach(gpu_.ordinal(), ordinal)) ignore(cudaDeviceEnablePeerAccess(ordinal, 0));
      if (can_reach(ordinal, gpu_.ordinal())) memory_->share_with(ordinal);
    });
  }

  void adopt_thread() override {
    gpu_.check_intact();
    gpu_.adopt_thread();
  }

  void with_device(const std::function<void()>& work) override {
    const context_scope scope(gpu_);
    work();
  }

  void call_on_lane(task& call) override {
    const context_scope scope(gpu_);
    launcher_.prefetch(call, lane_at(call.lane).handle());
    launcher_.queue_alone(call, lane_at(call.lane));
    lane_at(call.lane).note_call();
  }

  recording_outcome record_call(task& call) override {
    const context_scope scope(gpu_);
    return lane_at(call.lane).recorded().record(call);
  }

  char* lane_scratch(schedule::lane_index index) override {
    const std::scoped_lock lock(scratch_mutex_);
    void*& memory = lane_scratch_.at(static_cast<std::size_t>(index));
    if (memory == nullptr) memory = allocate(memory_kind::device, tuning::lane_scratch_bytes);
    if (memory == nullptr) throw error("the GPU has no memory left for its scratch");
    return static_cast<char*>(memory);
  }

  std::optional<std::string> try_queue_loop(task& loop) override {
    const context_scope scope(gpu_);
    launcher_.prefetch(loop, lane_at(loop.lane).handle());
    return loops_.try_queue(loop, lane_at(loop.lane));
  }

  void read_on_lane(schedule::lane_index index, const copy_arguments& copy) override {
    const context_scope scope(gpu_);
    cudaStream_t queue = lane_at(index).handle();
    check(cudaMemcpyAsync(copy.to, copy.from, static_cast<std::size_t>(copy.bytes), cudaMemcpyDefault, queue),
          "cudaMemcpyAsync");
    check(cudaStreamSynchronize(queue), "cudaStreamSynchronize");
  }

  // The value travels as a kernel's argument. Of a copy, CUDA would not say when it has done with the source.
  void fill_on_lane(schedule::lane_index index, const fill_arguments& fill) override {
    const context_scope scope(gpu_);
    fill_arguments given = fill;
    gate open;
    launch made = one_thread(fill_kernel().entry, &given, open);
    made.block = block_threads;
    check(made.run(lane_at(index).handle()), "cuLaunchKernelEx");
  }

  void call_beside_lane(task& call, stream_handle theirs) override {
    const context_scope scope(gpu_);
    lane& mine = lane_at(call.lane);
    const auto order = [&](cudaStream_t first, cudaStream_t second) {
      cudaError_t status = cudaEventRecord(mine.handoff(), first);
      if (status == cudaSuccess) status = cudaStreamWaitEvent(second, mine.handoff());
      check_for(call, status, "ordering the stream");
    };
    cudaStreamCaptureStatus capture{};
    check_for(call, cudaStreamIsCapturing(theirs, &capture), "cudaStreamIsCapturing");
    if (capture != cudaStreamCaptureStatusNone) reject(call.at, "the stream is being captured");
    launcher_.prefetch(call, mine.handle());
    order(mine.handle(), theirs);
    const last_error callers(reinterpret_cast<const void*>(call.body));
    const bool had_error = callers.peek() != cudaSuccess;
    try {
      call.body(call.arguments, theirs);
    } catch (...) {
      order(theirs, mine.handle());
      throw;
    }
    order(theirs, mine.handle());
    mine.note_call();
    if (!had_error) check_for(call, callers.peek(), "a CUDA call in the function");
  }

  void await_lane(schedule::lane_index index) override {
    const context_scope scope(gpu_);
    check(cudaStreamSynchronize(lane_at(index).handle()), "cudaStreamSynchronize");
  }

  std::shared_ptr<lane_stamp> stamp(schedule::lane_index index) override {
    return times_.stamp(lane_at(index).handle());
  }

  // The thread's own last error must not be lost. In a host function of CUDA's, even asking for flags is refused.
  void dispatch_here(const std::function<void()>& work) noexcept override {
    if_intact(gpu_, [&] {
      if (has_unread_error()) return;
      if (unsigned flags = 0; cudaStreamGetFlags(allocations_.get(), &flags) == cudaSuccess) {
        is_on_programs_thread_ = true;
        work();
        is_on_programs_thread_ = false;
      }
      static_cast<void>(cudaGetLastError());
    });
  }

  void run(schedule::lane_index index, std::span<task* const> tasks) override {
    launcher_.run(dispatch_to(index), tasks, *listener_);
  }
  index_t run_in_turn(schedule::lane_index index, std::span<task* const> tasks) override {
    if (!has_chains_) return backend::run_in_turn(index, tasks);
    dispatch_to(index);
    return chains_[static_cast<std::size_t>(index)].run(tasks, is_idle(), *listener_);
  }
  bool try_replay(schedule::lane_index index, const schedule::pattern& shape, std::span<task* const> tasks) override {
    return replayer_.try_replay(dispatch_to(index), index, shape, tasks, is_idle(), *listener_);
  }
  bool try_queue_known_loop(task& loop) override {
    return loops_.try_queue_known(loop, dispatch_to(loop.lane), *listener_);
  }
  bool is_being_captured(schedule::lane_index index) override {
    cudaStreamCaptureStatus status{};
    check(cudaStreamIsCapturing(dispatch_to(index).handle(), &status), "cudaStreamIsCapturing");
    return status != cudaStreamCaptureStatusNone;
  }
  void record_event(schedule::lane_index index, schedule::position at) override { dispatch_to(index).record_event(at); }
  void wait(schedule::lane_index index, schedule::lane_index other, schedule::position event) override {
    check(cudaStreamWaitEvent(dispatch_to(index).handle(), lane_at(other).event_at(event)), "cudaStreamWaitEvent");
  }
  schedule::position reached(schedule::lane_index index) override { return dispatch_to(index).reached(); }
  void fall_silent() override { replayer_.finish_building(); }

  void settle() noexcept override {
    replayer_.finish_building();
    if_intact(gpu_, [&] {
      for (const lane& each : lanes_) ignore(cudaStreamSynchronize(each.handle()));
    });
  }

  void forget_kernels() noexcept override {
    replayer_.forget_graphs();
    loops_.forget_graphs();
    for (chains& each : chains_) each.forget_graphs();
    for (const lane& each : lanes_) each.recorded().clear();
    launcher_.forget_kernels();
  }

  void count(runtime_stats& stats) const override {
    stats.streams = std::ssize(lanes_);
    stats.graphs_built = replayer_.built() + loops_.built();
    stats.cached_graphs = replayer_.cached() + loops_.cached();
    stats.host_driven_loops = loops_.refused();
    for (const lane& each : lanes_) {
      stats.events += static_cast<index_t>(each.events());
      stats.cached_graphs += static_cast<index_t>(each.recorded().size());
    }
  }

 private:
  static void check_for(const task& call, cudaError_t status, const char* what) {
    blaming(call.at, [&] { check(status, what); });
  }

  [[nodiscard]] bool is_idle() const { return std::ranges::all_of(lanes_, &lane::is_idle); }

  lane& lane_at(schedule::lane_index index) { return lanes_[static_cast<std::size_t>(index)]; }

  lane& dispatch_to(schedule::lane_index index) {
    gpu_.check_intact();
    if (!is_on_programs_thread_ && !std::exchange(has_dispatcher_, true)) gpu_.adopt_thread();
    return lane_at(index);
  }

  context gpu_;
  launcher launcher_;
  staging_threads staging_;
  std::deque<lane> lanes_;
  stream allocations_;
  std::unique_ptr<device_memory> memory_;
  graph_tools tools_{.gpu = gpu_, .shaper = launcher_.shaper()};
  replayer replayer_{tools_, launcher_};
  std::deque<chains> chains_;  // For each lane
  loop_launcher loops_{tools_, launcher_};
  event_timer times_{gpu_};
  char* lane_memory_ = nullptr;
  std::mutex scratch_mutex_;
  std::array<void*, schedule::most_lanes> lane_scratch_{};
  std::size_t capacity_ = 0;
  std::atomic<std::uint64_t> known_peers_ = 0;
  backend_listener* listener_ = nullptr;
  bool has_chains_ = false;
  bool has_dispatcher_ = false;
  bool is_on_programs_thread_ = false;
};

}  // namespace
}  // namespace cuda

std::unique_ptr<backend> make_cuda_backend(int ordinal, int lanes) {
  return std::make_unique<cuda::cuda_backend>(ordinal, lanes);
}

}  // namespace sluice::detail
