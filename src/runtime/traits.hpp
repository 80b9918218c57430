// A task as the scheduler sees it.
#pragma once

#include "runtime/byte_kernels.hpp"
#include "runtime/storage.hpp"
#include "runtime/task.hpp"
#include "runtime/tuning.hpp"

namespace sluice::detail {

/// The threads that a launch would have, with one for each item.
inline index_t threads_of(const task& next) {
  if (next.op != operation::kernel) return divide_up(next.items, bytes_per_thread);
  const auto& block = next.shape.block;
  return next.entry == nullptr ? next.items
                               : std::min(next.items, index_t{1} << 32) *
                                     (static_cast<index_t>(std::uint64_t{block[0]} * block[1] * block[2] % 2048));
}

/// A guess at a launch's microseconds: it is bound by its bytes, unless it has too few threads to touch them.
inline std::uint32_t weight_of(const task& next) {
  const index_t by_threads = threads_of(next) / tuning::threads_a_microsecond;
  if (by_threads == 0) return 1;
  index_t bytes = 0;
  for (const access& each : next.accesses()) bytes += each.bytes.end - each.bytes.begin;
  return static_cast<std::uint32_t>(1 + std::min({by_threads, bytes / tuning::bytes_a_microsecond, index_t{1} << 20}));
}

/// A large copy over the link has an engine of its own, which a graph would leave idle.
inline bool is_large_transfer(const task& next) {
  return next.op == operation::copy && !next.is_shareable &&
         std::ranges::any_of(next.accesses(),
                             [](const access& each) { return each.memory->kind == memory_kind::pinned; });
}

inline std::uint32_t form_of(const task& next) {
  std::uint32_t form = next.shape.gang;
  if (next.entry == nullptr) return form;
  for (const unsigned size : {next.shape.grid[0], next.shape.grid[1], next.shape.block[0], next.shape.block[1],
                              next.shape.block[2], next.shape.shared_bytes}) {
    form = form * 0x01000193U + size;
  }
  return form;
}

inline schedule::task_traits traits_of(const task& next) {
  using schedule::executor;
  schedule::task_traits traits{.code = reinterpret_cast<std::uintptr_t>(next.body),
                               .work = next.items,
                               .source = next.source,
                               .where = next.holds_lane() ? executor::stream : executor::host};
  if (next.is_loop()) {
    traits.code = reinterpret_cast<std::uintptr_t>(next.at.where.file) + static_cast<unsigned>(next.at.where.line);
    if (next.op == operation::loop) traits.where = executor::device;
  } else if (next.op == operation::brief_call) {
    traits.where = executor::device;
    traits.shareable = next.is_shareable;
    traits.code = reinterpret_cast<std::uintptr_t>(next.brief);
  } else if (next.code != nullptr) {
    traits.code = reinterpret_cast<std::uintptr_t>(next.entry != nullptr ? next.entry : next.code);
    traits.where = executor::device;
    traits.shareable = next.is_shareable;
    traits.mergeable = next.has_table_form && threads_of(next) <= tuning::mergeable_threads;
    traits.is_awaited = next.wakes != nullptr;
    traits.weight = is_large_transfer(next) ? 0 : weight_of(next);
    traits.form = form_of(next);
  }
  return traits;
}

/// A task that runs alone is lent its lane, as a stream call is.
inline schedule::task_traits scheduled_traits(const task& next) {
  const schedule::task_traits usual = traits_of(next);
  if (!next.runs_alone || usual.where != schedule::executor::device) return usual;
  return {.code = usual.code, .work = usual.work, .source = usual.source, .where = schedule::executor::stream};
}

}  // namespace sluice::detail
