// Makes one task of a recorded body.
#include <unordered_map>
#include <unordered_set>

#include "base/site.hpp"
#include "submit/borrow_state.hpp"
#include "submit/fit.hpp"
#include "submit/ownership.hpp"
#include "submit/recorder.hpp"

namespace sluice::detail {

namespace {

schedule::task_traits loop_traits(const task& loop) {
  schedule::task_traits traits = call_traits(loop);
  traits.code = reinterpret_cast<std::uintptr_t>(loop.at.where.file) + static_cast<unsigned>(loop.at.where.line);
  return traits;
}

/// The CPU's lanes take a loop as they take a kernel. Making a GPU's graph would hold up the dispatcher.
constexpr operation queued_loop{
    .started_by = starter::dispatcher, .uses_lane = true, .is_loop = true, .traits = &loop_traits};
constexpr operation graph_loop{
    .started_by = starter::worker, .uses_lane = true, .is_loop = true, .traits = &loop_traits};

struct loop_terms {
  region done;
  region step;
  index_t limit;
  bool keeps_done;
};

/// The accesses of a step as those of one task. Bytes that it overwrites first need no contents.
std::vector<use> merge_accesses(const loop_terms& loop, std::span<task* const> members) {
  struct named {
    interval_map<bool> ranges;
    std::unordered_set<byte_box, byte_box_hash> boxes;
  };
  std::unordered_map<const storage*, std::array<named, 2>> earlier;
  std::vector<use> merged;
  const auto add = [&](const region& data, access_mode mode) {
    auto& [used, written] = earlier[data.memory];
    const bool writes = mode != access_mode::read;
    named& alike = writes ? written : used;
    if (data.is_box()) {
      const bool is_new = alike.boxes.insert(box_of(data)).second && !alike.ranges.is_all(range_of(data), true);
      if (is_new) merged.push_back({.data = data, .mode = mode});
      used.boxes.insert(box_of(data));
      return;
    }
    alike.ranges.visit(range_of(data), [&](byte_range part, bool is_merged) {
      if (!is_merged) merged.push_back({.data = part_of(data.memory, part), .mode = mode});
    });
    used.ranges.assign(range_of(data), true);
    if (writes) written.ranges.assign(range_of(data), true);
  };
  add(loop.done, loop.keeps_done ? access_mode::update : access_mode::overwrite);
  add(loop.step, access_mode::overwrite);
  for (const task* member : members) {
    for (const access& each : member->accesses()) add(each.data(), each.mode);
  }
  return merged;
}

task& add_with(chain& tasks, const operation& op, std::span<const use> uses) {
  task& made = tasks.add(op, uses.size(), has_box(uses));
  for (const use& each : uses) made.add_access(each.data, each.mode);
  return made;
}

/// Passes a failure of the tasks after the loop on to all that the loop wrote.
void add_epilogue(chain& tasks, const task& loop, task_list& after) {
  std::vector<use> joined;
  for (const task* each : after.all()) {
    for (const access& written : each->accesses()) {
      if (written.writes()) joined.push_back({.data = written.data()});
    }
  }
  for (const access& written : loop.accesses()) {
    if (written.writes()) joined.push_back({.data = written.data(), .mode = access_mode::update});
  }
  for (task* each : after.release()) tasks.append(*each);
  add_with(tasks, operations::signal, joined);
}

void check_step_is_only_read(const recorder& body, const region& step) {
  for (const task* each : body.steps.all()) {
    const auto writes_step = [&](const access& used) { return used.memory == step.memory && used.writes(); };
    if (std::ranges::any_of(each->accesses(), writes_step)) {
      body.refuse(each->at, "could write the step number. Take it by value, or as `const index_t&`");
    }
  }
}

/// A step must have a task.
void do_nothing(void* owner) {
  const site at("loop", {});
  const storage_ref unused = allocate(at, *static_cast<core*>(owner), 1);
  const char zero = 0;
  fill_bytes(at, {.memory = unused.get(), .offset = 0, .bytes = 1}, &zero, 1);
}

void post_loop(const site& at, core& owner, recorder& body, const loop_terms& terms) {
  const std::vector<use> accesses = merge_accesses(terms, body.steps.all());
  check_fit(at, owner, accesses);
  chain tasks(owner, at, owner.pending.enter());
  const borrow_lock lock(at, body.borrows());
  note_value(terms.limit);
  body.commit();
  for (task* each : body.before.release()) tasks.append(*each);
  // Every step finds borrowed memory on the device, so the transfers are those of the first.
  for (const use& each : body.borrows()) {
    prepare(tasks, each.data, each.mode, side::device);
    record(each.data, each.mode, side::device);
  }

  const bool on_gpu = owner.traits.device.is_cuda();
  task& loop = add_with(tasks, on_gpu ? graph_loop : queued_loop, accesses);
  for (access& each : loop.accesses()) each.prefetches = each.memory->kind == memory_kind::managed;
  loop.items = std::ssize(body.steps.all());
  loop_plan plan(terms.done, terms.step, terms.limit, terms.keeps_done, body.steps.all());
  if (on_gpu && owner.options.replay && !is_recording())
    loop.staging = staging_block(owner.pools, static_cast<index_t>(plan.table_bytes())).release();
  loop.emplace_arguments(recorded_loop{std::move(plan), std::move(body.steps)});
  if (!body.after.all().empty()) add_epilogue(tasks, loop, body.after);
  tasks.post();
}

}  // namespace

void submit_loop(const site& at, const region& done, const region& step, index_t most_steps,
                 void (*body)(void* context), void* context, loop_manner manner) {
  const std::array<use, 2> uses{{{.data = done}, {.data = step}}};
  core& owner = owner_of(at, uses);
  if (most_steps < 0) reject(at, "max_steps is {}, which is negative", {most_steps});
  const storage_ref kept = share(done.memory);  // The body may rebind the caller's handle

  recorder first(owner, at);
  if (most_steps > 0) first.record(body, context);
  if (most_steps > 0 && !manner.is_trusted) {
    recorder second(owner, at, &first);
    second.record(body, context);
    second.check_same();
    second.check_nothing_escapes();
    check_step_is_only_read(first, step);
  }
  if (manner.keeps_done && first.steps.all().empty()) first.record(&do_nothing, &owner);
  if (!first.steps.all().empty()) return post_loop(at, owner, first, {done, step, most_steps, manner.keeps_done});
  const bool no = false;
  fill_bytes(at, done, &no, size_of<bool>);
  fill_bytes(at, step, &most_steps, size_of<index_t>);
}

}  // namespace sluice::detail
