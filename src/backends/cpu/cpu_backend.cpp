#include <cstdlib>
#include <cstring>

#include "backends/backends.hpp"
#include "backends/cpu/byte_kernels.hpp"
#include "backends/cpu/cpu_lanes.hpp"
#include "backends/cpu/host_mappings.hpp"
#include "backends/cpu/tuning.hpp"
#include "base/cores.hpp"
#include "base/host_memory.hpp"

namespace sluice::detail {

namespace {

class cpu_backend final : public backend {
 public:
  cpu_backend(int lanes, int threads) : lane_count_(lanes), threads_(threads) {}

  [[nodiscard]] backend_traits traits() const override {
    return {.device = device::cpu,
            .capacity = host_memory_bytes(),
            .shares_host_memory = true,
            .is_polled = false,
            .processors = threads_,
            .chip_bytes = 512 << 10,
            .cache_bytes = 6 << 20,
            .full_threads = index_t{1} << 18,
            .copy_kernel = &cpu_copy_kernel,
            .fill_kernel = &cpu_fill_kernel,
            .box_kernel = &cpu_box_kernel};
  }
  void start(backend_listener& listener) override {
    lanes_ = std::make_unique<cpu_lanes>(lane_count_, threads_, listener);
  }
  void stop() noexcept override { lanes_.reset(); }

  void* allocate(memory_kind /*kind*/, index_t bytes) override { return allocate_pages(bytes); }
  void free(memory_kind /*kind*/, void* address, index_t /*bytes*/) noexcept override { std::free(address); }
  void trim() noexcept override {}
  [[nodiscard]] bool is_intact() const noexcept override { return true; }

  memory_kind classify(const void* address, index_t /*bytes*/) override {
    if (is_on_a_gpu(address)) throw error("this is a GPU's memory, and the runtime is on the CPU");
    return memory_kind::device;
  }

  void copy_now(const copy_arguments& copy, memory_kind /*to*/, memory_kind /*from*/) override {
    std::memcpy(copy.to, copy.from, static_cast<std::size_t>(copy.bytes));
  }
  std::unique_ptr<virtual_memory> make_virtual_memory() override { return make_host_mappings(); }
  void adopt_thread() override {}
  void call_on_lane(task& call) override { lanes_->run_here(call); }
  void call_beside_lane(task& /*call*/, stream_handle /*stream*/) override { throw error("the CPU has no streams"); }
  std::optional<std::string> try_queue_loop(task& /*loop*/) override { return "the CPU takes loops only as steps"; }
  // What is called on a lent lane has ended when the call returns.
  void read_on_lane(schedule::lane_index /*lane*/, const copy_arguments& copy) override {
    cpu_copy_kernel.on_cpu(&copy, 0, copy.bytes);
  }
  void fill_on_lane(schedule::lane_index /*lane*/, const fill_arguments& fill) override {
    cpu_fill_kernel.on_cpu(&fill, 0, fill.bytes);
  }
  void await_lane(schedule::lane_index lane) override { lanes_->await(lane); }
  std::shared_ptr<lane_stamp> stamp(schedule::lane_index lane) override { return lanes_->stamp(lane); }

  void dispatch_here(const std::function<void()>& work) noexcept override { work(); }
  void run(schedule::lane_index lane, std::span<task* const> tasks) override { lanes_->run(lane, tasks); }
  bool try_replay(schedule::lane_index lane, const schedule::pattern& shape, std::span<task* const> tasks) override {
    lanes_->replay(lane, shape, tasks);
    return true;
  }
  void record_event(schedule::lane_index lane, schedule::position at) override { lanes_->record_event(lane, at); }
  void wait(schedule::lane_index lane, schedule::lane_index other, schedule::position event) override {
    lanes_->wait(lane, other, event);
  }
  schedule::position reached(schedule::lane_index lane) override { return lanes_->reached(lane); }
  void settle() noexcept override { lanes_->settle(); }
  void forget_kernels() noexcept override {}
  void count(runtime_stats& /*stats*/) const override {}

 private:
  int lane_count_;
  int threads_;
  std::unique_ptr<cpu_lanes> lanes_;
};

}  // namespace

std::unique_ptr<backend> make_cpu_backend(int lanes, int threads) {
  return std::make_unique<cpu_backend>(lanes,
                                       threads != 0 ? threads : std::min(usable_cores(), tuning::most_cpu_threads));
}

}  // namespace sluice::detail
