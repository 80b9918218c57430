#include "submit/recorder.hpp"

#include "base/site.hpp"
#include "submit/chain.hpp"
#include "submit/ownership.hpp"
#include "task/this_thread.hpp"

namespace sluice::detail {

namespace {

constexpr std::string_view changed_argument =
    "got a plain argument that changed in the second step. The body is only recorded: keep the value in a scalar, or "
    "work it out from the step number";

bool is_same_work(const task& a, const task& b) {
  return a.op == b.op && a.code == b.code && a.entry == b.entry && a.body == b.body;
}

}  // namespace

void task_list::clear() noexcept {
  for (task* each : release()) abandon(*pools_, each);
}

bool is_recording() { return this_thread().recording != nullptr; }

void note_bytes(const void* value, std::size_t bytes) {
  if (recorder* active = this_thread().recording) active->note_bytes(value, bytes);
}

outside_steps::outside_steps(loop_part part) {
  if (recorder* active = this_thread().recording) previous_ = std::exchange(active->part, part);
}

outside_steps::~outside_steps() {
  if (recorder* active = this_thread().recording) active->part = previous_;
}

unrecorded::unrecorded() : paused_(std::exchange(this_thread().recording, nullptr)) {}
unrecorded::~unrecorded() { this_thread().recording = paused_; }

recorder::~recorder() {
  drop_tasks();
  for (const storage_ref& each : temporaries_) {
    if (each.get()->references == 1) continue;
    owner_.failures.abandon(*each.get(), "the data was made in the body of " + describe(at_) + ", which did not run",
                            true);
  }
}

void recorder::drop_tasks() noexcept {
  for (task_list* each : {&steps, &before, &after}) each->clear();
  named_.clear();
}

void recorder::record(void (*body)(void*), void* context) {
  const unrecorded enclosing;
  const recording_notice to_other_copies(this_copy());
  this_thread().recording = this;
  body(context);
  if (has_lost_a_task_) throw std::bad_alloc();
}

void recorder::refuse(const site& call, std::string_view problem) const {
  reject_text(at_, describe(call) + " " + std::string(problem));
}

void recorder::check_owner(const site& call, const core& owner) const {
  if (&owner != &owner_) refuse(call, "is on another runtime than `done`. Give it data of the loop's runtime");
}

void recorder::take(task* first) {
  task_list& list = part == loop_part::step ? steps : (part == loop_part::before ? before : after);
  while (first != nullptr) {
    task& next = *std::exchange(first, first->next);
    next.next = nullptr;
    try {
      for (const access& each : next.accesses()) named_.push_back(share(each.memory));
      if (part == loop_part::step) values_.emplace_back();
      list.add(next);
    } catch (const std::bad_alloc&) {
      has_lost_a_task_ = true;
      abandon(owner_.pools, &next);
    }
  }
}

void recorder::note_bytes(const void* value, std::size_t bytes) {
  constexpr std::size_t longest_kept = 256;
  const std::string_view text(static_cast<const char*>(value), bytes);
  values_.back() += bytes <= longest_kept ? std::string(text) : std::to_string(std::hash<std::string_view>()(text));
}

void recorder::note_borrow(const region& data, access_mode mode) {
  named_.push_back(share(data.memory));
  borrows_.push_back({.data = data, .mode = mode});
}

void recorder::note_temporary(const storage_ref& made) {
  temporaries_.push_back(made);
  temporary_numbers_.emplace(made.get(), std::ssize(temporaries_) - 1);
}

std::ptrdiff_t recorder::temporary_number(const storage* memory) const {
  const auto found = temporary_numbers_.find(memory);
  return found == temporary_numbers_.end() ? -1 : found->second;
}

void* recorder::stand_in_for(index_t bytes) const {
  if (first_ == nullptr || temporaries_.size() >= first_->temporaries_.size()) return nullptr;
  const storage& earlier = *first_->temporaries_[temporaries_.size()].get();
  return earlier.bytes == bytes ? earlier.address : nullptr;
}

bool recorder::names_same_data(const task& mine, const task& theirs) const {
  return std::ranges::equal(mine.accesses(), theirs.accesses(), [&](const access& a, const access& b) {
    const std::ptrdiff_t number = temporary_number(a.memory);
    return a.box() == b.box() && number == first_->temporary_number(b.memory) && (number >= 0 || a.memory == b.memory);
  });
}

// NOLINTNEXTLINE(misc-no-recursion): loops nest
void recorder::check_same_tasks(std::span<task* const> mine, std::span<task* const> theirs) const {
  for (std::size_t i = 0; i < std::max(mine.size(), theirs.size()); ++i) {
    const task& next = i < mine.size() ? *mine[i] : *theirs[i];
    if (i >= std::min(mine.size(), theirs.size()) || !is_same_work(next, *theirs[i])) {
      refuse(next.at,
             "is not submitted in every step. The body is only recorded: decide on the device, from a scalar or the "
             "step number");
    }
    if (next.op->is_loop)
      check_same_tasks(recorded_loop::of(next).members.all(), recorded_loop::of(*theirs[i]).members.all());
    if (!names_same_data(next, *theirs[i])) {
      refuse(next.at,
             "got other data in the second step: a handle was swapped or rebound. The body is only recorded: write "
             "into the same data each time, use copy, or put two steps in the body");
    }
    if (next.items != theirs[i]->items || next.shape != theirs[i]->shape) refuse(next.at, changed_argument);
  }
}

void recorder::check_same() const {
  check_same_tasks(steps.all(), first_->steps.all());
  for (std::size_t i = 0; i < steps.all().size(); ++i) {
    if (values_[i] != first_->values_[i]) refuse(steps.all()[i]->at, changed_argument);
  }
}

void recorder::check_nothing_escapes() {
  drop_tasks();
  if (std::ranges::all_of(temporaries_, [](const storage_ref& each) { return each.get()->references == 1; })) return;
  reject_text(at_,
              "a handle was rebound to data made in the body. The body is only recorded: make the data before the "
              "loop, and write into it, as in sum(x, total)");
}

void recorder::commit() {
  if (recorder* outer = this_thread().recording) {
    for (task* each : before.release()) outer->before.add(*each);
    for (task* each : after.release()) outer->after.add(*each);
    outer->named_.insert(outer->named_.end(), named_.begin(), named_.end());
    for (const storage_ref& each : temporaries_) outer->note_temporary(each);
    for (const std::string& each : values_) outer->values_.back() += each;
  }
  named_.insert(named_.end(), temporaries_.begin(), temporaries_.end());
  temporaries_.clear();
}

}  // namespace sluice::detail
