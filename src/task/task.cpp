#include "task/task.hpp"

#include <sluice/detail/kernel.hpp>

#include "base/site.hpp"
#include "task/storage.hpp"

namespace sluice::detail {

record_pool& task_pool() {
  static auto* const pool = new record_pool(sizeof(task));
  return *pool;
}

task* make_task(const site& at, const operation& op, thread_state& self) {
  return new (task_pool().take(at, self.task_records)) task(at, op, self.serial, self.name);
}

std::string describe(const task& of) {
  if (of.name == no_name) return describe(of.at);
  const std::string call = std::string(of.at.call) + " \"" + name_text(of.name) + '"';
  return describe(site(call.c_str(), of.at.where));
}

std::uint32_t hash_of_sizes(const task& launch) {
  const launch_shape& shape = launch.shape;
  std::uint32_t hash = shape.group_blocks;
  for (const unsigned size :
       {static_cast<unsigned>(launch.items), static_cast<unsigned>(launch.items >> 32), shape.grid[0], shape.grid[1],
        shape.block[0], shape.block[1], shape.block[2], shape.shared_bytes}) {
    hash = hash * 0x01000193U + size;
  }
  return hash;
}

std::size_t table_bytes(const task& launch) {
  return launch.traits().mergeable ? sizeof(table_word) + row_bytes(*launch.code) : 0;
}

void return_all_scratch() noexcept {
  const running_body* body = running_stream_call();
  if (body == nullptr || !body->of->scratch) return;
  for (scratch_block& each : *body->of->scratch) each.is_in_use = false;
}

void recycle(task* record) noexcept {
  record->~task();
  task_pool().give(this_thread().task_records, record);
}

void task::keep_layout(access& last, const box_layout& layout) {  // NOLINT(readability-make-member-function-const)
  std::byte* place = reinterpret_cast<std::byte*>(first_access) - access_count * sizeof(box_layout);
  new (place) box_layout(layout);
  last.to_layout.bytes = static_cast<std::uint32_t>(reinterpret_cast<std::byte*>(&last) - place);
}

void* task::reserve_outside(std::size_t bytes, std::size_t alignment) {
  std::size_t space = bytes + alignment;
  const bool is_record = sizeof(overflow) + space <= sizeof(task);
  void* memory =
      is_record ? task_pool().take(at, this_thread().task_records) : ::operator new(sizeof(overflow) + space);
  overflow_.reset(new (memory) overflow{.next = overflow_.release(), .is_record = is_record});
  void* start = overflow_.get() + 1;
  return std::align(alignment, bytes, start, space);
}

void task::overflow::release::operator()(overflow* first) const noexcept {
  while (first != nullptr) {
    overflow* freed = std::exchange(first, first->next);
    freed->is_record ? task_pool().give(this_thread().task_records, freed) : ::operator delete(freed);
  }
}

}  // namespace sluice::detail
