// The kinds of task. All that differs between them is said here, as data: other code asks what a task's
// operation is like, and never which one it is. A feature may define one of its own.
#pragma once

#include <memory>
#include <sluice/detail/draft.hpp>
#include <span>

#include "schedule/types.hpp"

namespace sluice::detail {

class remote_needs;

/// Who starts a task once it is ready.
enum class starter : std::uint8_t {
  dispatcher,  ///< Queues it on a lane, which must never block
  worker,
  submitter,  ///< The thread that submitted it is woken, and reports its end
  feature,    ///< See `operation::hand_over`
  nobody,     ///< There is nothing to do: it orders other tasks, or wakes a waiter
};

/// A launch is bound by its bytes, unless it has too few threads to touch them.
std::uint32_t guessed_microseconds(const task& launch);

/// How the scheduler sees a kernel, a copy or a fill.
schedule::task_traits launch_traits(const task& launch);
/// How it sees a call of `task::body`, on a lane or not.
schedule::task_traits call_traits(const task& call);
/// How it sees a call through `operation::queue_calls`. Up to `in_a_step` that are ready together go to one lane.
schedule::task_traits batched_call_traits(const task& call, index_t in_a_step);

struct operation {
  starter started_by = starter::worker;
  bool uses_lane = false;
  bool is_loop = false;          ///< Its arguments are a `loop_plan`
  bool is_transfer = false;      ///< It copies its first access to its last
  bool is_plain_copy = false;    ///< Its arguments are `copy_arguments`
  bool items_are_bytes = false;  ///< If not, a launch could have a thread for each item
  bool may_own_data = true;      ///< Its arguments may hold handles, and so block when they are destroyed
  bool spoils_output = true;     ///< When it fails or is left out
  bool is_recordable = false;    ///< A stream call whose work depends only on its body and the bytes of its arguments
  bool is_batch = false;         ///< Carries other tasks to a worker. Its arguments are a `task_batch`.
  bool is_housekeeping = false;  ///< The dispatcher's own job for a worker, which the scheduler never sees

  schedule::task_traits (*traits)(const task&) = &call_traits;
  /// For the dispatcher, in place of a launch: queues the first of some independent tasks, or several of the first
  /// at once, and returns how many. It neither blocks nor takes scratch. Such a task cannot be in a loop.
  std::size_t (*queue_calls)(std::span<void* const> arguments, stream_handle stream) = nullptr;
  /// For `starter::feature`: takes the ready task from the dispatcher, without blocking. A `deferred_run` ends it.
  void (*hand_over)(task& ready) noexcept = nullptr;
  /// In place of that: takes it, or else says that it should go to a worker.
  bool (*wants_worker)(task& ready) noexcept = nullptr;
  /// For a task that also waits for one of another runtime: a wait inside a body needs it.
  void (*note_needed)(task& pending, const std::shared_ptr<remote_needs>& by) = nullptr;

  [[nodiscard]] bool is_host_call() const { return started_by == starter::worker && !uses_lane; }
};

namespace operations {

inline constexpr operation kernel{
    .started_by = starter::dispatcher, .uses_lane = true, .may_own_data = false, .traits = &launch_traits};
inline constexpr operation copy{.started_by = starter::dispatcher,
                                .uses_lane = true,
                                .is_transfer = true,
                                .is_plain_copy = true,
                                .items_are_bytes = true,
                                .traits = &launch_traits};
inline constexpr operation box_copy{.started_by = starter::dispatcher,
                                    .uses_lane = true,
                                    .is_transfer = true,
                                    .items_are_bytes = true,
                                    .traits = &launch_traits};
inline constexpr operation fill{
    .started_by = starter::dispatcher, .uses_lane = true, .items_are_bytes = true, .traits = &launch_traits};

inline constexpr operation host_call{.started_by = starter::worker};
inline constexpr operation stream_call{.started_by = starter::worker, .uses_lane = true};
inline constexpr operation recordable_call{
    .started_by = starter::worker, .uses_lane = true, .may_own_data = false, .is_recordable = true};
/// A stream call on the submitter's own stream.
inline constexpr operation submitters_stream_call{.started_by = starter::submitter, .uses_lane = true};
/// The submitter moves bytes for itself, and leaves them as spoiled, or as sound, as they were.
inline constexpr operation submitters_copy{.started_by = starter::submitter, .spoils_output = false};
inline constexpr operation signal{.started_by = starter::nobody};

}  // namespace operations
}  // namespace sluice::detail
