#include <sluice/detail/draft.hpp>
#include <sluice/detail/kernel.hpp>

#include "diagnose/supervisor.hpp"
#include "runtime/host_stage.hpp"
#include "runtime/loan.hpp"
#include "runtime/ownership.hpp"
#include "runtime/site.hpp"
#include "runtime/this_thread.hpp"
#include "runtime/tuning.hpp"
#include "schedule/tuning.hpp"

namespace sluice::detail {

namespace {

operation operation_of(task_kind kind) {
  if (kind == task_kind::host_call) return operation::host_call;
  if (kind == task_kind::deferred_call) return operation::deferred_call;
  return kind == task_kind::stream_call ? operation::stream_call : operation::kernel;
}

}  // namespace

draft::draft(const site& at, task_kind kind, use* uses, int count)
    : uses_(uses, static_cast<std::size_t>(count)), kind_(kind), core_(&owner_of(at, uses_)) {
  if ((kind == task_kind::cuda_kernel || kind == task_kind::stream_call) && !core_->traits.device.is_cuda()) {
    reject(at, "kernels and streams need a GPU, and this runtime is on the CPU");
  }
  if (const recorder* recording = this_thread().recording) {
    is_recorded_ = true;
    if (kind == task_kind::host_call && recording->part == loop_part::step) {
      recording->refuse(
          at, "is a host task, and the loop never visits the host. Submit it after the loop, or write a plain loop");
    }
    if (kind == task_kind::deferred_call) {
      recording->refuse(at, "is a message, and the loop never visits the host. Write a plain loop");
    }
  }
  task_ = make_task(at, operation_of(kind));
  try {
    task_->extra = core_->pending.enter();
    find_addresses();
    task_->reserve_accesses(uses_.size() * (stage_ != nullptr ? 2 : 1));
  } catch (...) {
    discard();
    throw;
  }
}

draft::~draft() { discard(); }

void draft::discard() noexcept {
  if (task_ != nullptr) abandon(*core_, task_);
  delete stage_;
}

void draft::find_addresses() {
  for (use& each : uses_) {
    loan* lender = loan_of(each.data);
    const bool in_mirror = !is_on_host() && lender != nullptr && lender->is_mirrored() && each.data.bytes != 0;
    each.address = in_mirror ? lender->mirror_address(task_->at) + each.data.offset : address_of(each.data);
  }
  if (kind_ == task_kind::host_call && std::any_of(uses_.begin(), uses_.end(), host_stage::is_needed_for)) {
    stage_ = new host_stage(*core_, task_->at, uses_);
  }
}

void* draft::reserve_arguments(std::size_t bytes, std::size_t alignment) {
  return task_->arguments = task_->reserve(bytes, alignment);
}

void draft::destroy_arguments_with(void (*destroy)(void*)) { task_->destroy_arguments = destroy; }

void draft::submit(waiter* caller) {
  const side where = is_on_host() ? side::host : side::device;
  chain tasks(*core_, task_->at);
  const loan_lock lock(task_->at, uses_);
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

void draft::submit_gangs(const kernel_code& code, index_t blocks, int gang) {
  task_->shape.gang = static_cast<unsigned>(gang);
  submit_items(code, blocks * block_threads);
}

void draft::submit_items(const kernel_code& code, index_t items) {
  const bool on_gpu = core_->traits.device.is_cuda();
  if (on_gpu && code.entry == nullptr) {
    reject(task_->at, "this task was compiled without nvcc, and its runtime is on a GPU");
  }
  task_->code = &code;
  task_->items = items;
  task_->has_table_form = task_->shape.gang == 1 && (!on_gpu || code.table_entry != nullptr);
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

void draft::skip() const { const loan_lock checks_expiry(task_->at, uses_); }

void draft::submit_call(call_body body) {
  task_->body = body;
  for (const use& each : uses_) task_->items += each.data.bytes;
  submit(nullptr);
}

void draft::submit_brief_call(brief_body body, index_t in_a_step) {
  task_->op = operation::brief_call;
  task_->brief = body;
  task_->is_shareable = in_a_step > 1;
  for (const use& each : uses_) task_->items += each.data.bytes;
  if (task_->is_shareable) task_->items = schedule::tuning::work_per_launch / in_a_step;
  submit(nullptr);
}

void draft::submit_deferred(deferred_work& work) {
  task_->arguments = &work;
  submit(nullptr);
}

void draft::run_on(stream_handle stream, call_body body) {
  task& call = *task_;
  const site at = call.at;
  check_may_wait(at);
  call.op = operation::caller_stream_call;
  call.body = body;
  for (const use& each : uses_) call.items += each.data.bytes;
  waiter turn;
  submit(&turn);
  turn.wait();
  if (turn.was_refused) check_answer(at, turn);

  std::exception_ptr thrown;
  if (turn.failure.empty()) {
    const body_scope scope(core_, &call);
    try {
      run_supervised(*core_, call, stream);
    } catch (...) {
      thrown = std::current_exception();
      core_->failures.fail(call, current_cause(), true);
    }
  }
  core_->letters.post({letter::kind::finished, &call});
  if (thrown) std::rethrow_exception(thrown);
  check_answer(at, turn);
}

}  // namespace sluice::detail
