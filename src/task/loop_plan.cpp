#include "task/loop_plan.hpp"

#include <sluice/detail/kernel.hpp>

namespace sluice::detail {

namespace {

using task_span = std::span<task* const>;
using instruction_kind = loop_plan::instruction::kind;

bool is_launch(const task* member) { return member->code != nullptr; }

bool conflict(const task& first, const task& second) {
  return std::ranges::any_of(first.accesses(), [&](const access& a) {
    return std::ranges::any_of(second.accesses(),
                               [&](const access& b) { return (a.writes() || b.writes()) && a.overlaps(b); });
  });
}

bool is_recordable_call(const task* member) { return member->op->is_recordable; }

/// A pass costs about as much as five small kernels, and so does each five that run idle in the last one.
/// Sluice's own kernels can be made to idle. Others must be switched off, which takes a kernel in each step, so only a
/// step with a recordable call gains enough.
int steps_in_a_pass(task_span members, index_t limit) {
  constexpr index_t microseconds_in_a_pass = 128;
  const bool has_calls = std::ranges::any_of(members, is_recordable_call);
  const index_t tasks_in_a_pass = has_calls ? 64 : 32;
  index_t weight = 0;
  for (const task* each : members) {
    if (is_recordable_call(each)) continue;
    if (!is_launch(each) || (each->entry != nullptr && (!has_calls || each->shape.group_blocks > 1))) return 1;
    weight += guessed_microseconds(*each);
  }
  const index_t most =
      std::min({tasks_in_a_pass / std::ssize(members), microseconds_in_a_pass / std::max<index_t>(weight, 1), limit,
                has_calls ? loop_plan::most_steps_with_calls : limit});
  return static_cast<int>(std::max<index_t>(most, 1));
}

bool races_with_counters(const task& member, const region& done, const region& step) {
  return std::ranges::any_of(member.accesses(), [&](const access& each) {
    return each.memory == step.memory || (each.memory == done.memory && each.writes());
  });
}

}  // namespace

loop_plan::loop_plan(const region& done, const region& step, index_t limit, bool keeps_done, task_span members) {
  instructions_.push_back({.what = instruction_kind::begin,
                           .done = done,
                           .step = step,
                           .counters = {.done = reinterpret_cast<bool*>(address_of(done)),
                                        .step = reinterpret_cast<index_t*>(address_of(step)),
                                        .limit = limit,
                                        .keeps_done = keeps_done},
                           .steps_in_a_pass = steps_in_a_pass(members, limit),
                           .first_may_open = !races_with_counters(*members.front(), done, step)});
  for (task_span rest = members; !rest.empty();) {
    const task_span reach = rest.first(std::min(rest.size(), schedule::back_edges::reach));
    const task_span launches(reach.begin(), std::ranges::find_if_not(reach, is_launch));
    if (!launches.empty()) {
      instructions_.push_back({.what = instruction_kind::launches, .tasks = launches});
    } else if (rest.front()->op->is_loop) {
      std::ranges::copy(of(*rest.front()).instructions_, std::back_inserter(instructions_));
    } else {
      instructions_.push_back({.what = instruction_kind::call, .tasks = rest.first(1)});
    }
    rest = rest.subspan(std::max<std::size_t>(launches.size(), 1));
  }
  instructions_.front().length = instructions_.size();
  instruction last = instructions_.front();
  last.what = instruction_kind::end;
  instructions_.push_back(last);
}

std::size_t loop_plan::table_bytes() const {
  std::size_t bytes = 0;
  for (const instruction& each : instructions_) {
    if (each.what == instruction_kind::begin) bytes += table_words(sizeof(loop_control)) * sizeof(table_word);
    for (const task* member : each.tasks) bytes += detail::table_bytes(*member);
  }
  if (std::ranges::count(instructions_, instruction_kind::call, &instruction::what) != 0) {
    bytes += most_switched_kernels * sizeof(void*) *
             static_cast<std::size_t>(std::ranges::count(instructions_, instruction_kind::begin, &instruction::what));
  }
  return bytes;
}

// A loop's graph is kept for one set of sizes, and tuned to them.
loop_signature loop_plan::signature() const {
  loop_signature made;
  for (const instruction& each : instructions_) {
    made.push_back({.code = static_cast<std::uintptr_t>(each.what),
                    .form = static_cast<std::uint32_t>(each.steps_in_a_pass),
                    .mergeable = each.first_may_open,
                    .follows = {}});
    const std::vector<schedule::member_shape> shapes = shapes_of(each.tasks);
    for (std::size_t i = 0; i < shapes.size(); ++i) made.emplace_back(shapes[i]).form = hash_of_sizes(*each.tasks[i]);
  }
  return made;
}

std::vector<schedule::member_shape> shapes_of(task_span launches) {
  std::vector<schedule::member_shape> shapes;
  for (std::size_t i = 0; i < launches.size(); ++i) {
    schedule::member_shape& shape = shapes.emplace_back(schedule::member_shape::of(launches[i]->traits()));
    for (std::size_t before = 0; before < i; ++before) {
      if (conflict(*launches[before], *launches[i])) shape.follows.add(i - before);
    }
  }
  return shapes;
}

}  // namespace sluice::detail
