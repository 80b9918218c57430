#pragma once

#include <span>
#include <string_view>

#include "runtime/byte_kernels.hpp"
#include "runtime/task.hpp"
#include "schedule/pattern.hpp"

namespace sluice::detail {

enum class memory_kind : std::uint8_t { device, pinned, pageable, managed };

/// What a back end tells the runtime. It may call these on any thread.
class backend_listener {
 public:
  /// Asked of each task, in the order of the plan, before it runs. A refused task is left out.
  virtual bool admit(task& next) = 0;
  virtual void fail(task& failed, std::string_view cause) = 0;
  /// A lane has passed a mark. A back end that is polled need not say so.
  virtual void lane_moved() = 0;

 protected:
  ~backend_listener() = default;
};

/// A moment on a lane.
class lane_stamp {
 public:
  virtual ~lane_stamp() = default;
  /// When the lane got there. Call it once, after the lane has passed a later mark.
  virtual clock::time_point take() = 0;
};

struct backend_traits {
  sluice::device device = sluice::device::cpu;
  index_t capacity = 0;
  bool shares_host_memory = false;
  bool is_polled = false;
  index_t processors = 1;
  index_t chip_bytes = 0;    ///< What a processor can keep close: a block's shared memory, or part of a core's cache
  index_t full_threads = 0;  ///< A kernel of so many threads leaves no room for another
};

/// Memory, lanes and launches: all that differs between devices. Calls report failure by throwing.
class backend {
 public:
  virtual ~backend() = default;

  [[nodiscard]] virtual backend_traits traits() const = 0;
  /// The listener is called between these two only. Nothing is queued at `stop`.
  virtual void start(backend_listener& listener) = 0;
  virtual void stop() noexcept = 0;

  // For any thread.

  /// Device or pinned memory, ready for use on any lane; null if there is none.
  virtual void* allocate(memory_kind kind, index_t bytes) = 0;
  virtual void free(memory_kind kind, void* address, index_t bytes) noexcept = 0;
  /// Gives what `free` was given back to the system.
  virtual void trim() noexcept = 0;
  /// Whether memory from `allocate` still exists: a device can be reset behind the runtime's back.
  [[nodiscard]] virtual bool is_intact() const noexcept = 0;
  /// What the caller's memory is to this device. Throws if the device cannot use it.
  virtual memory_kind classify(const void* address, index_t bytes) = 0;
  /// Copies between any two kinds of memory, on no lane, and returns when that is done.
  virtual void copy_now(const copy_arguments& copy, memory_kind to, memory_kind from) = 0;
  /// Lets another library use the device's memory from this thread, which is one of Sluice's.
  virtual void adopt_thread() = 0;
  /// Queues a task on the lane that it was lent. A stream task's body is called with that lane's stream.
  virtual void call_on_lane(task& call) = 0;
  /// Calls the body with `stream` ordered after the lane, and then the lane after `stream`.
  virtual void call_beside_lane(task& call, stream_handle stream) = 0;

  /// Returns when all that is queued on a lent lane has ended. If it throws, the device is lost.
  virtual void await_lane(schedule::lane_index lane) = 0;
  /// For whichever thread may queue on the lane.
  virtual std::shared_ptr<lane_stamp> stamp(schedule::lane_index lane) = 0;

  // For the dispatcher. If one of these throws, the device is lost.

  /// Queues independent tasks of the same code as one step. Their failures go to the listener.
  virtual void run(schedule::lane_index lane, std::span<task* const> tasks) = 0;
  /// Queues the members of a pattern, but for null ones, as one step. Says whether it could make
  /// use of the pattern.
  virtual bool replay(schedule::lane_index lane, const schedule::pattern& shape, std::span<task* const> tasks) = 0;
  virtual void mark(schedule::lane_index lane, schedule::position at) = 0;
  virtual void wait(schedule::lane_index lane, schedule::lane_index other, schedule::position mark) = 0;
  /// The last mark that the lane has passed.
  virtual schedule::position reached(schedule::lane_index lane) = 0;
  /// Returns when no queued step touches memory any more.
  virtual void settle() noexcept = 0;
  /// Fills in the streams, events and graphs.
  virtual void count(runtime_stats& stats) const = 0;
};

std::unique_ptr<backend> make_cpu_backend(int lanes);
std::unique_ptr<backend> make_cuda_backend(int ordinal, int lanes);

/// Whether only a GPU can read this address. Does not start CUDA.
bool is_on_a_gpu(const void* address);

}  // namespace sluice::detail
