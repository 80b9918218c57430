#pragma once

#include <memory>
#include <sluice/detail/draft.hpp>
#include <span>
#include <vector>

#include "base/names.hpp"
#include "base/prefetch.hpp"
#include "base/sync.hpp"
#include "task/access.hpp"
#include "task/byte_kernels.hpp"
#include "task/operation.hpp"
#include "task/this_thread.hpp"

namespace sluice::detail {

struct allowance;
class waiter;

/// A block of a memory pool.
struct memory_block {
  void* address = nullptr;
  index_t bytes = 0;
};

/// Device memory that a stream call took while it ran.
struct scratch_block {
  memory_block memory;
  bool is_in_use = true;
};

/// The one record of every kind of work. It belongs to one thread at a time: the submitter, then
/// the dispatcher, and for a while whichever thread runs it.
struct alignas(cache_line) task {
  task(const site& from, const operation& what, std::uint32_t thread, name_index called)
      : op(&what), source(thread), at(from), name(called) {}
  task(const task&) = delete;
  task& operator=(const task&) = delete;
  ~task() = default;

  const operation* op;
  bool is_shareable : 1 = false;
  bool has_table_form : 1 = false;  ///< Its code can take its arguments from a table
  bool is_nested : 1 = false;       ///< Its waiter is the body of another task
  bool runs_alone : 1 = false;      ///< It is being checked or sampled: a worker starts it, and awaits its end
  bool is_cancelled = false;
  bool carries_spoil = false;  ///< A copy that runs anyway, and moves failures byte for byte
  std::uint32_t source;
  task* next = nullptr;  ///< Tasks submitted as a chain have no other thread's task between them

  const kernel_code* code = nullptr;
  const void* entry = nullptr;  ///< Set if the kernel needs exactly `shape`
  call_body body = nullptr;
  index_t items = 0;  ///< Indices, threads or bytes

  void* arguments = nullptr;
  void (*destroy_arguments)(void*) = nullptr;
  access* first_access = nullptr;
  std::uint32_t access_count = 0;
  schedule::lane_index lane = schedule::no_lane;  ///< The lane that it was lent

  waiter* wakes = nullptr;
  allowance* extra = nullptr;
  memory_block staging;  ///< Pinned memory to free when the task ends
  std::unique_ptr<std::vector<scratch_block>> scratch;
  schedule::task_id id;
  /// Which drains wait for it. A task that a body submits has that body's, and the rest none yet.
  std::uint64_t epoch = 0;

  bool is_owed = false;              ///< It descends from a task that the exit waits for
  std::uint32_t argument_bytes = 0;  ///< If a draft made them
  waiter* helper = nullptr;          ///< A body that waits for this host task, and may run it
  task** place_in_queue = nullptr;   ///< Guarded by the workers' pool

  launch_shape shape;
  site at;
  name_index name;

  [[nodiscard]] schedule::task_traits traits() const { return op->traits(*this); }
  [[nodiscard]] starter started_by() const {
    return runs_alone && op->started_by == starter::dispatcher ? starter::worker : op->started_by;
  }
  /// Whether it is lent its lane, for another thread than the dispatcher to queue on.
  [[nodiscard]] bool holds_lane() const { return op->uses_lane && started_by() != starter::dispatcher; }

  /// Whether a GPU does it better as a copy than as a kernel.
  [[nodiscard]] bool suits_copy_engine() const { return op->is_plain_copy && !is_shareable; }

  /// The threads that its launch would have, with one for each item.
  [[nodiscard]] index_t threads() const {
    if (op->items_are_bytes) return divide_up(items, bytes_per_thread);
    if (entry == nullptr) return items;
    const std::uint64_t in_a_block = std::uint64_t{shape.block[0]} * shape.block[1] * shape.block[2] % 2048;
    return std::min(items, index_t{1} << 32) * static_cast<index_t>(in_a_block);
  }

  [[nodiscard]] std::span<access> accesses() const { return {first_access, access_count}; }
  /// If any is to be a box, each gets room for a layout, before the first access and in reverse order.
  void reserve_accesses(std::size_t count, bool has_box = false) {
    const std::size_t layouts = has_box ? count * sizeof(box_layout) : 0;
    auto* room = static_cast<std::byte*>(reserve(layouts + count * sizeof(access), alignof(access)));
    first_access = reinterpret_cast<access*>(room + layouts);
  }
  /// Adds nothing for no bytes.
  access* add_access(const region& data, access_mode mode) {
    if (data.bytes == 0) return nullptr;
    auto* made =
        new (first_access + access_count++) access{.memory = data.memory, .bytes = range_of(data), .mode = mode};
    if (data.is_box()) keep_layout(*made, data.layout);
    return made;
  }

  /// Memory that lives as long as the record: inside it if there is room. `alignment` is a power of two.
  void* reserve(std::size_t bytes, std::size_t alignment) {
    const std::size_t start = used_ + (-reinterpret_cast<std::uintptr_t>(room_ + used_) & (alignment - 1));
    if (start + bytes > sizeof room_) return reserve_outside(bytes, alignment);
    used_ = static_cast<std::uint32_t>(start + bytes);
    return room_ + start;
  }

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

  /// Asks for what did not fit in the record, ahead of its use.
  void fetch_overflow() const {
    if (overflow_) prefetch_to_read(overflow_.get(), sizeof(task));
  }

 private:
  /// The head of more room, which is no smaller than a record. If it is no larger, it comes from their pool.
  struct overflow {
    struct release {
      void operator()(overflow* first) const noexcept;
    };
    overflow* next;
    bool is_record;
  };

  void keep_layout(access& last, const box_layout& layout);
  void* reserve_outside(std::size_t bytes, std::size_t alignment);

  std::uint32_t used_ = 0;
  std::unique_ptr<overflow, overflow::release> overflow_;
  std::byte room_[184];
};

/// Lets the stream call that this thread is running take again all the scratch that it has.
void return_all_scratch() noexcept;

/// `for_each "advect" at main.cu:12`
std::string describe(const task& of);

/// Stands for a launch's items, grid, block and shared memory.
std::uint32_t hash_of_sizes(const task& launch);

/// The room that a launch may take in a graph's table.
std::size_t table_bytes(const task& launch);

task* make_task(const site& at, const operation& op, thread_state& self = this_thread());
/// Its arguments must have been ended, and what it holds given back.
void recycle(task* record) noexcept;

}  // namespace sluice::detail
