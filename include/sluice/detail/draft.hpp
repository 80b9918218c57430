// The seam between the typed surface and the compiled runtime: a task with its types erased.
#pragma once

#include <cstddef>
#include <new>
#include <sluice/detail/region.hpp>
#include <span>

namespace sluice::detail {

struct operation;
struct task;
class host_stage;
class waiter;

enum class access_mode : std::uint8_t {
  read,
  update,     ///< reads and writes
  overwrite,  ///< writes every byte, and reads none
};

struct use {
  region data;
  access_mode mode = access_mode::read;
  bool is_passed = true;    ///< Whether the function is given the data
  void* address = nullptr;  ///< Where the task will find the data; the draft sets it
};

enum class task_kind : std::uint8_t {
  portable_kernel,  ///< Has a body for each back end that it was compiled for
  cuda_kernel,
  stream_call,
  host_call,
  deferred_call,  ///< Finds borrowed host memory on the host, and other data where it is
};

/// The compiled forms of a kernel. All take the task's argument bytes.
struct kernel_code {
  /// Runs items [first, last) on the CPU.
  void (*on_cpu)(const void* arguments, index_t first, index_t last) = nullptr;
  /// A `__global__` function of a table of arguments, in which `blockIdx.y` picks the row.
  const void* table_entry = nullptr;
  /// Lists the addresses of `parameter_count` parameters. With an `entry` that takes the bytes and a gate, they follow
  /// those.
  void (*list_parameters)(void* arguments, void** addresses) = nullptr;
  std::size_t argument_bytes = 0;
  int parameter_count = 0;
  /// The `__global__` function, unless each task names its own.
  const void* entry = nullptr;
  /// A block of one item a thread would be over too soon to be worth starting.
  bool has_brief_items = false;
};

struct launch_shape {
  unsigned grid[3] = {1, 1, 1};
  unsigned block[3] = {1, 1, 1};
  unsigned shared_bytes = 0;
  unsigned group_blocks = 1;  ///< Blocks that must run at the same time

  friend bool operator==(const launch_shape&, const launch_shape&) = default;
};

using call_body = void (*)(void* arguments, stream_handle stream);

/// Device memory for the stream call that this thread is running. It lasts until the work that the
/// call queues has ended; what is given back may be handed out again within the call.
void* take_scratch(const site& at, index_t bytes);
void* take_scratch(std::size_t bytes);
void return_scratch(void* address) noexcept;

/// What a `cudaError_t` means, and its cure if there is one.
std::string cuda_failure_text(int status);

/// Whether a call of Sluice's own to a library, on this data, should be recordable.
bool captures_own_call(const core& owner, std::span<const use> uses);

/// Calls `piece(context, i)` for each `i` below `count`, on as many of the CPU back end's threads as
/// are free, and returns when all have ended. For the body of a kernel.
void share_out(index_t count, void (*piece)(const void* context, index_t i), const void* context);

template <std::invocable<index_t> Piece>
void share_out(index_t count, const Piece& piece) {
  share_out(count, [](const void* context, index_t i) { (*static_cast<const Piece*>(context))(i); }, &piece);
}

/// A task while it is being made. Dropping it unsubmitted changes nothing.
class draft {
 public:
  /// Checks the uses, finds their runtime and sets their addresses. May sleep for room.
  draft(const site& at, task_kind kind, use* uses, int count);
  draft(const draft&) = delete;
  draft& operator=(const draft&) = delete;
  ~draft();

  [[nodiscard]] bool is_for_gpu() const { return is_gpu(*core_); }
  [[nodiscard]] core& owner() const { return *core_; }
  /// Whether the task goes to the body of a loop.
  [[nodiscard]] bool is_recorded() const { return is_recorded_; }

  /// Whether `address` is null, or that of data which the task reads, and which overlaps none that it writes.
  [[nodiscard]] bool never_writes(const void* address) const;

  /// Makes `make()` the task's arguments, in place.
  template <class Make>
  auto& set_arguments(const Make& make) {
    using type = decltype(make());
    auto* made = ::new (reserve_arguments(sizeof(type), alignof(type))) type(make());
    if constexpr (!std::is_trivially_destructible_v<type>) {
      destroy_arguments_with([](void* arguments) { static_cast<type*>(arguments)->~type(); });
    }
    return *made;
  }

  /// A kernel that covers `items` with however many threads it is given.
  void submit_items(const kernel_code& code, index_t items);
  /// A kernel that needs exactly this shape.
  void submit_launch(const kernel_code& code, const void* entry, const launch_shape& shape);
  /// A kernel of `blocks` blocks, which wait for each other in groups of up to `group_blocks`. It is given
  /// clusters of exactly that size, or else as many blocks as can run at once, or else one block for each group.
  void submit_block_groups(const kernel_code& code, index_t blocks, int group_blocks);
  void submit_call(call_body body);
  /// What `body` queues depends on nothing but the bytes of the arguments.
  void submit_recordable(call_body body);
  /// A task of a feature's own kind. `op` must outlast it.
  void submit_as(const operation& op);
  /// Runs `body` on this thread, with `stream` ordered as the task would be.
  void run_on(stream_handle stream, call_body body);

 private:
  void* reserve_arguments(std::size_t bytes, std::size_t alignment);
  void destroy_arguments_with(void (*destroy)(void*));
  void submit(waiter* caller);
  /// For a task with nothing to do.
  void skip() const;
  [[nodiscard]] bool is_on_host() const { return kind_ == task_kind::host_call || kind_ == task_kind::deferred_call; }
  void find_addresses();
  void discard() noexcept;

  std::span<use> uses_;
  task_kind kind_;
  bool is_recorded_ = false;
  bool names_symbol_ = false;
  core* core_ = nullptr;
  task* task_ = nullptr;
  host_stage* stage_ = nullptr;
};

}  // namespace sluice::detail
