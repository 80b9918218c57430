#include "engine/open_batches.hpp"

#include "engine/tuning.hpp"

namespace sluice::detail {

namespace {

constexpr operation carry_batch{.started_by = starter::worker, .is_batch = true};

}  // namespace

task& open_batches::open(schedule::lane_index lane, std::span<void* const> tasks, bool is_for_replay,
                         clock::time_point now) {
  std::vector<task*> members;
  members.reserve(tasks.size());
  for (void* each : tasks) {
    if (each != nullptr) members.emplace_back(static_cast<task*>(each))->lane = lane;
  }
  task& carrier = *make_task({}, carry_batch);
  // The workers take turns among functions and threads.
  carrier.body = members.front()->body;
  carrier.source = members.front()->source;
  carrier.arguments =
      new (carrier.reserve(sizeof(task_batch), alignof(task_batch))) task_batch(std::move(members), is_for_replay);
  all_.push_back({.carrier = &carrier, .lane = lane, .due = now + tuning::longest_open_batch});
  return carrier;
}

void open_batches::close(entry& open) {
  if (open.begun != 0) return;
  task_batch& tasks = task_batch::of(*open.carrier);
  open.begun = tasks.close();
  for (const task* each : tasks.members().subspan(open.begun)) scheduler_.withdraw(each->id);
}

void open_batches::enter_up_to(entry& closed, std::size_t count) {
  for (; closed.entered < count; ++closed.entered) {
    const task& member = *task_batch::of(*closed.carrier).members()[closed.entered];
    executor_.count_lent(member);
    scheduler_.queued_on_loan(member.id, closed.lane);
  }
}

void open_batches::take_back(task& carrier) {
  const auto found = std::ranges::find(all_, &carrier, &entry::carrier);
  close(*found);
  enter_up_to(*found, found->begun);
  scheduler_.end_loan(found->lane);
  all_.erase(found);
  std::destroy_at(&task_batch::of(carrier));
  recycle(&carrier);
}

void open_batches::close_all(clock::time_point now, schedule::lane_index blocked) {
  for (entry& each : all_) {
    if (each.begun == 0) each.due = now + tuning::patience_with_a_closed_batch;
    if (each.lane == blocked && each.due) each.due = now;
    close(each);
  }
}

bool open_batches::attend_to_overdue(clock::time_point now) {
  bool has_acted = false;
  for (entry& each : all_) {
    if (!each.due || now < *each.due) continue;
    has_acted = true;
    each.due = now + tuning::patience_with_a_closed_batch;
    if (each.begun == 0) {
      close(each);
    } else if (!executor_.is_being_captured(each.lane)) {
      enter_up_to(each, each.begun - 1);
      each.due.reset();
    }
  }
  return has_acted;
}

std::optional<clock::time_point> open_batches::deadline() const {
  std::optional<clock::time_point> first;
  for (const entry& each : all_) {
    if (each.due && (!first || each.due < first)) first = each.due;
  }
  return first;
}

}  // namespace sluice::detail
