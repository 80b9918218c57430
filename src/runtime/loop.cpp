// Makes one task of a recorded body.
#include <sluice/detail/kernel.hpp>

#include "runtime/loan.hpp"
#include "runtime/ownership.hpp"
#include "runtime/recorder.hpp"
#include "runtime/site.hpp"

namespace sluice::detail {

namespace {

void subtract(std::vector<byte_range>& ranges, byte_range taken) {
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    const byte_range whole = ranges[i];
    if (taken.end <= whole.begin || whole.end <= taken.begin) continue;
    ranges[i].end = taken.begin;
    if (taken.end < whole.end) ranges.push_back({.begin = taken.end, .end = whole.end});
  }
  std::erase_if(ranges, [](byte_range each) { return each.end <= each.begin; });
}

/// The accesses of a step as those of one task. Bytes that it overwrites first need no contents.
std::vector<access> merge_accesses(const loop_counters& loop, std::span<task* const> members) {
  std::vector<access> merged;
  const auto add = [&](const access& next) {
    std::vector<byte_range> left{next.bytes};
    for (const access& earlier : merged) {
      if (earlier.memory == next.memory && (earlier.writes() || !next.writes())) subtract(left, earlier.bytes);
    }
    for (const byte_range part : left) merged.push_back({.memory = next.memory, .bytes = part, .mode = next.mode});
  };
  add({.memory = loop.done.memory,
       .bytes = range_of(loop.done),
       .mode = loop.keeps_done ? access_mode::update : access_mode::overwrite});
  add({.memory = loop.step.memory, .bytes = range_of(loop.step), .mode = access_mode::overwrite});
  for (const task* each : members) std::ranges::for_each(each->accesses(), add);
  return merged;
}

task& add_with(chain& tasks, operation op, std::span<const access> accesses) {
  task& made = tasks.add(op, accesses.size());
  for (const access& each : accesses) made.add_access(part_of(each.memory, each.bytes), each.mode);
  return made;
}

/// Passes a failure of the tasks after the loop on to all that the loop wrote.
void add_epilogue(chain& tasks, const task& loop, task_list& after) {
  std::vector<access> joined;
  for (const task* each : after.all()) {
    for (const access& written : each->accesses()) {
      if (written.writes()) joined.push_back({.memory = written.memory, .bytes = written.bytes});
    }
  }
  for (const access& written : loop.accesses()) {
    if (written.writes())
      joined.push_back({.memory = written.memory, .bytes = written.bytes, .mode = access_mode::update});
  }
  for (task* each : after.release()) tasks.append(*each);
  add_with(tasks, operation::signal, joined);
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

void post_loop(const site& at, core& owner, recorder& body, const loop_counters& counters) {
  chain tasks(owner, at, owner.pending.enter());
  const loan_lock lock(at, body.borrows());
  const std::vector<access> accesses = merge_accesses(counters, body.steps.all());
  note_value(counters.limit);
  body.commit();
  for (task* each : body.before.release()) tasks.append(*each);
  // Every step finds borrowed memory on the device, so the transfers are those of the first.
  for (const use& each : body.borrows()) {
    prepare(tasks, each.data, each.mode, side::device);
    record(each.data, each.mode, side::device);
  }

  const bool on_gpu = owner.traits.device.is_cuda();
  task& loop = add_with(tasks, on_gpu ? operation::stream_loop : operation::loop, accesses);
  for (access& each : loop.accesses()) each.prefetches = each.memory->kind == memory_kind::managed;
  loop.items = std::ssize(body.steps.all());
  const auto& made = loop.emplace_arguments(recorded_loop{counters, std::move(body.steps)});
  if (on_gpu && owner.options.replay && !is_recording())
    loop.staging = staging_block(owner, table_bytes(made)).release();
  if (!body.after.all().empty()) add_epilogue(tasks, loop, body.after);
  tasks.post();
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): loops nest
index_t table_bytes(const recorded_loop& loop) {
  auto bytes = static_cast<index_t>(table_words(sizeof(loop_control)) * sizeof(table_word));
  for (const task* each : loop.members.all()) {
    bytes += each->is_loop() ? table_bytes(recorded_loop::of(*each)) : static_cast<index_t>(table_bytes(*each));
  }
  return bytes;
}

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
