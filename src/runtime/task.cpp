#include "runtime/task.hpp"

#include <sluice/detail/kernel.hpp>

#include "runtime/record_pool.hpp"
#include "runtime/site.hpp"
#include "runtime/traits.hpp"

namespace sluice::detail {

task* make_task(const site& at, operation op) {
  thread_state& self = this_thread();
  return new (task_pool().take(self.task_records)) task(at, op, self.serial, self.name);
}

std::string describe(const task& of) {
  if (of.name == no_name) return describe(of.at);
  const std::string call = std::string(of.at.call) + " \"" + name_text(of.name) + '"';
  return describe(site(call.c_str(), of.at.where));
}

std::size_t table_bytes(const task& launch) {
  return traits_of(launch).mergeable ? sizeof(table_word) + row_bytes(*launch.code) : 0;
}

void recycle(task* record) noexcept {
  record->~task();
  task_pool().give(this_thread().task_records, record);
}

void* task::reserve(std::size_t bytes, std::size_t alignment) {
  void* start = room_ + used_;
  std::size_t space = sizeof room_ - used_;
  if (std::align(alignment, bytes, start, space) != nullptr) {
    used_ = static_cast<std::uint32_t>(sizeof room_ - space + bytes);
    return start;
  }
  space = bytes + alignment;
  auto more = std::make_unique<spill>();
  more->bytes = std::make_unique_for_overwrite<std::byte[]>(space);
  more->next = std::move(spilled_);
  spilled_ = std::move(more);
  start = spilled_->bytes.get();
  return std::align(alignment, bytes, start, space);
}

void task::reserve_accesses(std::size_t count) {
  first_access = static_cast<access*>(reserve(count * sizeof(access), alignof(access)));
}

access* task::add_access(const region& data, access_mode mode) {
  if (data.bytes == 0) return nullptr;
  return new (first_access + access_count++) access{.memory = data.memory, .bytes = range_of(data), .mode = mode};
}

}  // namespace sluice::detail
