#pragma once

#include <memory>
#include <sluice/detail/draft.hpp>
#include <span>
#include <vector>

#include "runtime/names.hpp"
#include "runtime/sync.hpp"
#include "schedule/types.hpp"

namespace sluice::detail {

struct allowance;
class waiter;

enum class operation : std::uint8_t {
  // Queued on a lane by the dispatcher
  kernel,
  copy,
  fill,
  loop,
  brief_call,
  // Queued on a lane by a worker, or by the thread that submitted it
  stream_call,
  stream_loop,
  caller_stream_call,
  // Run on the host by a worker, or by the thread that submitted it
  host_call,
  caller_call,
  /// Carried out by its `deferred_work`, which is its arguments
  deferred_call,
  /// Only wakes its waiter
  signal,
  /// The dispatcher's own errand for a worker; the scheduler never sees it
  chore,
};

struct access {
  storage* memory = nullptr;
  schedule::byte_range bytes;
  access_mode mode = access_mode::read;
  bool only_observes = false;  ///< Comes after earlier readers too, and holds up nothing
  bool ignores_spoil = false;
  bool prefetches = false;  ///< Managed memory that the device should fetch first

  [[nodiscard]] bool writes() const { return mode != access_mode::read; }
};

/// A block of a memory pool.
struct block {
  void* address = nullptr;
  index_t bytes = 0;
};

/// Device memory that a stream call took while it ran.
struct scratch_block {
  block memory;
  bool is_in_use = true;
};

/// The one record of every kind of work. It belongs to one thread at a time: the submitter, then
/// the dispatcher, and for a while whichever thread runs it.
struct alignas(cache_line) task {
  task(const site& from, operation what, std::uint32_t thread, name_index called)
      : op(what), source(thread), at(from), name(called) {}
  task(const task&) = delete;
  task& operator=(const task&) = delete;
  ~task() = default;

  operation op;
  bool is_shareable : 1 = false;
  bool has_table_form : 1 = false;  ///< Its code can take its arguments from a table
  bool is_nested : 1 = false;       ///< Its waiter is the body of another task
  bool runs_alone : 1 = false;      ///< It is being checked or sampled: a worker starts it, and awaits its end
  bool is_cancelled = false;
  bool carries_spoil = false;  ///< A copy that runs anyway, and moves spoilage byte for byte
  std::uint32_t source;
  task* next = nullptr;  ///< Tasks submitted as a chain have no other thread's task between them

  const kernel_code* code = nullptr;
  const void* entry = nullptr;  ///< Set if the kernel needs exactly `shape`
  call_body body = nullptr;
  brief_body brief = nullptr;
  index_t items = 0;  ///< Indices, threads or bytes

  void* arguments = nullptr;
  void (*destroy_arguments)(void*) = nullptr;
  access* first_access = nullptr;
  std::uint32_t access_count = 0;
  schedule::lane_index lane = schedule::no_lane;  ///< The lane lent to a stream call

  waiter* wakes = nullptr;
  allowance* extra = nullptr;
  block staging;  ///< Pinned memory to free when the task ends
  std::unique_ptr<std::vector<scratch_block>> scratch;
  schedule::task_id id;
  /// Which drains wait for it. A task that a body submits has that body's, and the rest none yet.
  std::uint64_t epoch = 0;

  launch_shape shape;
  site at;
  name_index name;

  [[nodiscard]] bool is_loop() const { return op == operation::loop || op == operation::stream_loop; }
  [[nodiscard]] bool holds_lane() const {
    return op <= operation::caller_stream_call && (op >= operation::stream_call || runs_alone);
  }

  [[nodiscard]] std::span<access> accesses() const { return {first_access, access_count}; }
  void reserve_accesses(std::size_t count);
  /// Adds nothing for no bytes.
  access* add_access(const region& data, access_mode mode);

  /// Memory that lives as long as the record: inside it if there is room.
  void* reserve(std::size_t bytes, std::size_t alignment);

  template <class Arguments>
  Arguments& emplace_arguments(Arguments value) {
    arguments = new (reserve(sizeof(Arguments), alignof(Arguments))) Arguments(std::move(value));
    if constexpr (!std::is_trivially_destructible_v<Arguments>) {
      destroy_arguments = [](void* bytes) { static_cast<Arguments*>(bytes)->~Arguments(); };
    }
    return *static_cast<Arguments*>(arguments);
  }
  void end_arguments() noexcept {
    if (destroy_arguments != nullptr) std::exchange(destroy_arguments, nullptr)(arguments);
  }

 private:
  struct spill {
    std::unique_ptr<spill> next;
    std::unique_ptr<std::byte[]> bytes;
  };

  std::uint32_t used_ = 0;
  std::unique_ptr<spill> spilled_;
  std::byte room_[184];
};

/// Lets the stream call that this thread is running take again all the scratch that it has.
void return_all_scratch() noexcept;

/// `for_each "advect" at main.cu:12`
std::string describe(const task& of);

/// The room that a launch may take in a graph's table.
std::size_t table_bytes(const task& launch);

task* make_task(const site& at, operation op);
/// Its arguments must have been ended, and what it holds given back.
void recycle(task* record) noexcept;

}  // namespace sluice::detail
