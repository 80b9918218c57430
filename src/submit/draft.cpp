#include <cstring>
#include <sluice/detail/draft.hpp>
#include <sluice/detail/kernel.hpp>

#include "base/site.hpp"
#include "submit/borrow_state.hpp"
#include "submit/fit.hpp"
#include "submit/host_stage.hpp"
#include "submit/ownership.hpp"
#include "submit/recorder.hpp"
#include "task/this_thread.hpp"
#include "task/tuning.hpp"

namespace sluice::detail {

namespace {

const operation& usual_operation(task_kind kind) {
  if (kind == task_kind::portable_kernel || kind == task_kind::cuda_kernel) return operations::kernel;
  return kind == task_kind::stream_call ? operations::stream_call : operations::host_call;
}

}  // namespace

bool captures_own_call(const core& owner, std::span<const use> uses) {
  index_t bytes = 0;
  for (const use& each : uses) bytes += each.data.bytes;
  return owner.options.capture && bytes <= tuning::most_captured_bytes;
}

draft::draft(const site& at, task_kind kind, use* uses, int count)
    : uses_(uses, static_cast<std::size_t>(count)), kind_(kind) {
  thread_state& self = this_thread();
  core_ = &owner_of(at, uses_, self);
  if ((kind == task_kind::cuda_kernel || kind == task_kind::stream_call) && !core_->traits.device.is_cuda()) {
    reject(at, "kernels and streams need a GPU, and this runtime is on the CPU");
  }
  if (const recorder* recording = self.recording) {
    is_recorded_ = true;
    if (kind == task_kind::host_call && recording->part == loop_part::step) {
      recording->refuse(
          at, "is a host task, and the loop never visits the host. Submit it after the loop, or write a plain loop");
    }
    if (kind == task_kind::deferred_call) {
      recording->refuse(at, "is carried out by the host, and the loop never visits the host. Write a plain loop");
    }
  }
  task_ = make_task(at, usual_operation(kind), self);
  try {
    task_->extra = core_->pending.enter();
    if (core_->paging && core_->paging->needs_frames(*task_->op) && kind != task_kind::deferred_call)
      check_fit(at, *core_, uses_);
    find_addresses();
    task_->reserve_accesses(uses_.size() * (stage_ != nullptr ? 2 : 1), has_box(uses_));
  } catch (...) {
    discard();
    throw;
  }
}

draft::~draft() { discard(); }

void draft::discard() noexcept {
  if (task_ != nullptr) abandon(core_->pools, task_);
  delete stage_;
}

void draft::find_addresses() {
  for (use& each : uses_) {
    borrow_state* borrow = borrow_of(each.data);
    names_symbol_ = names_symbol_ || (borrow != nullptr && borrow->is_symbol);
    const bool in_mirror = !is_on_host() && borrow != nullptr && borrow->is_mirrored() && each.data.bytes != 0;
    each.address = in_mirror ? borrow->mirror_address(task_->at) + each.data.offset : address_of(each.data);
  }
  if (kind_ == task_kind::host_call && std::any_of(uses_.begin(), uses_.end(), host_stage::is_needed_for)) {
    stage_ = new host_stage(*core_, task_->at, uses_);
  }
}

bool draft::never_writes(const void* address) const {
  const auto bytes_of = [](const use& each) {
    const auto begin = reinterpret_cast<index_t>(each.address);
    return byte_range{.begin = begin, .end = begin + range_of(each.data).end - each.data.offset};
  };
  bool is_named = false;
  for (const use& input : uses_) {
    if (input.address != address) continue;
    is_named = true;
    for (const use& output : uses_) {
      if (output.mode != access_mode::read && bytes_of(output).overlaps(bytes_of(input))) return false;
    }
  }
  return is_named || address == nullptr;
}

void* draft::reserve_arguments(std::size_t bytes, std::size_t alignment) {
  task_->arguments = task_->reserve(bytes, alignment);
  task_->argument_bytes = static_cast<std::uint32_t>(bytes);
  // A graph's node is patched, or a call recorded, only if these bytes have changed, so their padding should not.
  if (!is_on_host()) std::memset(task_->arguments, 0, bytes);
  return task_->arguments;
}

void draft::destroy_arguments_with(void (*destroy)(void*)) { task_->destroy_arguments = destroy; }

void draft::submit(waiter* caller) {
  const side where = is_on_host() ? side::host : side::device;
  chain tasks(*core_, task_->at);
  const borrow_lock lock(task_->at, uses_);
  for (const use& each : uses_) task_->add_access(prepare(tasks, each.data, each.mode, where), each.mode);
  access* made = task_->first_access;
  for (const use& each : uses_) {
    if (each.data.bytes != 0) record(each.data, each.mode, where, made++);
  }
  if (stage_ != nullptr) {
    stage_->add_downloads(tasks);
    stage_->add_accesses(*task_);
  }
  tasks.append(*std::exchange(task_, nullptr));
  if (stage_ != nullptr) stage_->add_uploads(tasks);
  if (caller != nullptr) tasks.wake_at_end(*caller);
  tasks.post();
}

void draft::submit_block_groups(const kernel_code& code, index_t blocks, int group_blocks) {
  task_->shape.group_blocks = static_cast<unsigned>(group_blocks);
  submit_items(code, blocks * block_threads);
}

void draft::submit_items(const kernel_code& code, index_t items) {
  const bool on_gpu = core_->traits.device.is_cuda();
  if (on_gpu && code.entry == nullptr) {
    reject(task_->at,
           "this task was compiled without nvcc, and its runtime is on a GPU. Compile its file with nvcc. If it is in "
           "an inline function or template that another compiler also sees, the linker may have kept that one's "
           "version: make the function static, or define it in one file for nvcc");
  }
  task_->code = &code;
  task_->items = items;
  // Such a kernel may start before the one that it follows has ended, and would keep what it has cached of a constant.
  task_->has_table_form = !names_symbol_ && task_->shape.group_blocks == 1 && (!on_gpu || code.table_entry != nullptr);
  task_->is_shareable = task_->has_table_form && items <= tuning::shareable_items;
  items == 0 ? skip() : submit(nullptr);
}

void draft::submit_launch(const kernel_code& code, const void* entry, const launch_shape& shape) {
  if (entry == nullptr) reject(task_->at, "the kernel is null");
  task_->code = &code;
  task_->entry = entry;
  task_->shape = shape;
  const index_t grid[] = {shape.grid[0], shape.grid[1], shape.grid[2]};
  task_->items = checked_product(task_->at, grid, 3, 1);
  task_->items == 0 ? skip() : submit(nullptr);
}

void draft::skip() const { const borrow_lock checks_expiry(task_->at, uses_); }

void draft::submit_call(call_body body) {
  task_->body = body;
  submit_as(*task_->op);
}

void draft::submit_recordable(call_body body) {
  task_->body = body;
  submit_as(operations::recordable_call);
}

void draft::submit_as(const operation& op) {
  if (is_recorded_ && op.queue_calls != nullptr) reject(task_->at, "it cannot be in the body of a loop");
  task_->op = &op;
  for (const use& each : uses_) task_->items += each.data.bytes;
  submit(nullptr);
}

void draft::run_on(stream_handle stream, call_body body) {
  task& call = *task_;
  const site at = call.at;
  check_may_wait(at);
  call.op = &operations::submitters_stream_call;
  call.body = body;
  for (const use& each : uses_) call.items += each.data.bytes;
  waiter turn;
  submit(&turn);
  turn.wait();
  if (turn.was_refused) check_answer(at, turn);
  if (turn.failure.empty()) return core_->runner.run_on_submitter(call, stream);
  core_->queue.post({queue_entry::kind::finished, &call});
  check_answer(at, turn);
}

}  // namespace sluice::detail
