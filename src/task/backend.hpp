#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "schedule/pattern.hpp"
#include "task/byte_kernels.hpp"
#include "task/task.hpp"
#include "task/virtual_memory.hpp"

namespace sluice::detail {

enum class memory_kind : std::uint8_t { device, pinned, pageable, managed };

inline bool is_on_host(memory_kind kind) { return kind == memory_kind::pinned || kind == memory_kind::pageable; }

/// What a back end tells the runtime. It may call these on any thread.
class backend_listener {
 public:
  /// Asked of each task, in the order of the plan, before it runs. A refused task is left out.
  virtual bool admit(task& next) = 0;
  virtual void fail(task& failed, std::string_view cause) = 0;
  /// A lane has passed an event. A back end that is polled need not say so.
  virtual void lane_moved() = 0;

 protected:
  ~backend_listener() = default;
};

/// A moment on a lane.
class lane_stamp {
 public:
  virtual ~lane_stamp() = default;
  /// When the lane got there. Call it once, after the lane has passed a later event.
  virtual clock::time_point take() = 0;
};

/// A point on one of the program's streams. It must not outlast its back end.
class stream_mark {
 public:
  virtual ~stream_mark() = default;
  /// Never waits. It is also true once the device is lost.
  virtual bool has_passed() noexcept = 0;
};

struct recording_outcome {
  bool has_new_arguments = false;  ///< So it may never come again, and was left alone
  std::string refusal{};           ///< Why it was tried in vain
};

struct backend_traits {
  sluice::device device = sluice::device::cpu;
  index_t capacity = 0;
  bool shares_host_memory = false;
  bool is_polled = false;
  bool has_cooperative_launch = false;  ///< If not, no plan may count on blocks that wait for each other
  index_t processors = 1;
  index_t chip_bytes = 0;    ///< What a processor can keep close: a block's shared memory, or part of a core's cache
  index_t cache_bytes = 0;   ///< What all processors share
  index_t full_threads = 0;  ///< A kernel of so many threads leaves no room for another
  const kernel_code* copy_kernel = nullptr;
  const kernel_code* fill_kernel = nullptr;
  const kernel_code* box_kernel = nullptr;
};

/// Copies between any two kinds of memory, on no lane, and returns when that is done. Any thread may call.
class copier {
 public:
  virtual ~copier() = default;

  virtual void copy_now(const copy_arguments& copy, memory_kind to, memory_kind from) = 0;
  virtual void copy_rows_now(const row_copy& copy, memory_kind to, memory_kind from) {
    for (index_t i = 0; i < copy.rows; ++i) copy_now(copy.row(i), to, from);
  }
};

/// Memory, lanes and launches: all that differs between devices. Calls report failure by throwing.
class backend : public copier {
 public:
  [[nodiscard]] virtual backend_traits traits() const = 0;
  /// The listener is called between these two only. Nothing is queued at `stop`.
  virtual void start(backend_listener& listener) = 0;
  virtual void stop() noexcept = 0;
  /// From now on `run_in_turn` may use graphs, and a window may go that way while its own graph is being built.
  virtual void allow_chains() noexcept {}

  // For any thread.

  /// Device, pinned or pageable memory, ready for use on any lane; null if there is none.
  virtual void* allocate(memory_kind kind, index_t bytes) = 0;
  virtual void free(memory_kind kind, void* address, index_t bytes) noexcept = 0;
  /// Gives what `free` was given back to the system.
  virtual void trim() noexcept = 0;
  /// Calls `work` with a stream that has nothing on it but allocations, or null if the device has no streams.
  virtual void with_allocation_stream(const std::function<void(stream_handle)>& work) { work(nullptr); }
  virtual void await_allocation_stream() {}
  /// Behind all that is queued on the stream. Null if the device has no streams.
  virtual std::unique_ptr<stream_mark> mark(stream_handle /*stream*/) { return nullptr; }
  /// Whether memory from `allocate` still exists: a device can be reset behind the runtime's back.
  [[nodiscard]] virtual bool is_intact() const noexcept = 0;
  /// What the caller's memory is to this device. Throws if the device cannot use it.
  virtual memory_kind classify(const void* address, index_t bytes) = 0;
  /// Throws if the device has none. It must not outlast the back end.
  virtual std::unique_ptr<virtual_memory> make_virtual_memory() = 0;
  /// Lets another GPU reach this one's memory directly, if it can.
  virtual void allow_peer(int /*ordinal*/) noexcept {}
  /// Lets another library use the device's memory from this thread, which is one of Sluice's.
  virtual void adopt_thread() = 0;
  /// The same for any thread, while `work` lasts, and without regard to any capture. Throws if it is not intact.
  virtual void with_device(const std::function<void()>& work) { work(); }
  /// Queues any task but a loop on the lane that it was lent. A stream task's body is called with that lane's stream.
  virtual void call_on_lane(task& call) = 0;
  /// After that, for a recordable call that a replay on its lane has missed. It may call the body again, and queues
  /// nothing.
  virtual recording_outcome record_call(task& /*call*/) { return {}; }
  /// `tuning::lane_scratch_bytes` of device memory for the lane's recorded calls. It lasts as long as the back end.
  virtual char* lane_scratch(schedule::lane_index /*lane*/) { throw error("this device records no calls"); }
  /// Calls the body with `stream` ordered after the lane, and then the lane after `stream`.
  virtual void call_beside_lane(task& call, stream_handle stream) = 0;
  /// Queues a whole loop on the lane that it was lent, or else queues nothing and says why.
  virtual std::optional<std::string> try_queue_loop(task& loop) = 0;
  /// For the counters of a loop that is driven from the host. The read returns when all before it has ended.
  virtual void read_on_lane(schedule::lane_index lane, const copy_arguments& copy) = 0;
  virtual void fill_on_lane(schedule::lane_index lane, const fill_arguments& fill) = 0;

  /// Returns when all that is queued on a lent lane has ended. If it throws, the device is lost.
  virtual void await_lane(schedule::lane_index lane) = 0;
  /// For whichever thread may queue on the lane.
  virtual std::shared_ptr<lane_stamp> stamp(schedule::lane_index lane) = 0;

  /// Lets one of the program's threads make the dispatcher's calls within `work`, and leaves the thread as it was. If
  /// it cannot use the device, `work` is not called.
  virtual void dispatch_here(const std::function<void()>& work) noexcept = 0;

  // For the dispatcher. If one of these throws, the device is lost.

  /// Queues independent tasks of the same code as one step. Their failures go to the listener.
  virtual void run(schedule::lane_index lane, std::span<task* const> tasks) = 0;
  /// Queues steps of one task each, in order. Returns how many launches that took.
  virtual index_t run_in_turn(schedule::lane_index lane, std::span<task* const> tasks) {
    for (task* const& each : tasks) run(lane, {&each, 1});
    return std::ssize(tasks);
  }
  /// Queues the members of a pattern, but for null ones, as one step. If it cannot, it touches none of them. It calls
  /// no body.
  virtual bool try_replay(schedule::lane_index lane, const schedule::pattern& shape, std::span<task* const> tasks) = 0;
  /// Queues or fails a loop on the lane that it was lent, if that is as quick as a replay. If not, it leaves it alone.
  virtual bool try_queue_known_loop(task& /*loop*/) { return false; }
  /// Whether the function that was lent the lane is capturing it, so that an event must wait.
  virtual bool is_being_captured(schedule::lane_index /*lane*/) { return false; }
  virtual void record_event(schedule::lane_index lane, schedule::position at) = 0;
  virtual void wait(schedule::lane_index lane, schedule::lane_index other, schedule::position event) = 0;
  /// The last event that the lane has passed.
  virtual schedule::position reached(schedule::lane_index lane) = 0;
  /// No task is left, so the program may be about to reset the device. Returns when none of the back end's threads
  /// calls it.
  virtual void fall_silent() {}
  /// Returns when no queued step touches memory any more.
  virtual void settle() noexcept = 0;
  /// Code is about to be unloaded, and other kernels may then come to have its addresses.
  virtual void forget_kernels() noexcept = 0;
  /// Fills in the streams, events and graphs.
  virtual void count(runtime_stats& stats) const = 0;
};

}  // namespace sluice::detail
