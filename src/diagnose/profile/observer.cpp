#include "diagnose/profile/observer.hpp"

#include <cstdio>

#include "base/site.hpp"
#include "diagnose/output/report.hpp"
#include "diagnose/tuning.hpp"
#include "task/storage.hpp"
#include "task/task.hpp"

namespace sluice::detail {

namespace {

// A transfer's staging memory is no access of its task.
bool crosses_link(const task& next, const backend_traits& traits) {
  const auto is_host_side = [](const access& each) { return is_on_host(each.memory->kind); };
  return next.op->is_transfer && next.op->uses_lane && !traits.shares_host_memory &&
         (next.access_count < 2 || std::ranges::any_of(next.accesses(), is_host_side));
}

}  // namespace

observer::observer(const backend_traits& traits, const runtime_options& options)
    : reports_(options.report), traces_(options.trace), span_of_(traces_.empty() ? 1 : 1U << 17U) {
  profile_.traits = traits;
  profile_.replays = options.replay;
  profile_.is_checked = options.check;
}

void observer::note_start(clock::time_point asked) {
  const std::scoped_lock lock(mutex_);
  profile_.began = profile_.last_work = clock::now();
  profile_.start_up = profile_.began - asked;
}

name_index observer::current_name() {
  const running_body* body = this_thread().running;
  return this_thread().name == no_name && body != nullptr && body->of != nullptr ? body->of->name : this_thread().name;
}

observer::live_task* observer::find(const task& of) {
  return of.id.slot < live_.size() && live_[of.id.slot].id == of.id ? &live_[of.id.slot] : nullptr;
}

void observer::accept(const task& next, task_study::facts known) {
  const std::scoped_lock lock(mutex_);
  if (next.id.slot >= live_.size()) live_.resize(next.id.slot + 1);
  live_[next.id.slot] = {.id = next.id, .known = std::move(known), .step = nullptr};
}

task_study::facts observer::study(const task& next) {
  const std::scoped_lock lock(mutex_);
  return study_.follow(next);
}

void observer::retire(const task& done, bool is_device_lost) {
  const std::scoped_lock lock(mutex_);
  live_task* live = find(done);
  if (live == nullptr || !live->step) return;
  const std::unique_ptr<issued_step> step = std::move(live->step);
  --steps_in_flight_;
  if (is_device_lost || !step->stamps.begin || !step->stamps.end) return;
  try {
    step->span.begin = step->stamps.begin->take();
    step->span.end = std::max(step->span.begin, step->stamps.end->take());
    // An idle stream passes the first stamp at once, while the host is still building the launch.
    if (profile_.traits.device.is_cuda() && step->is_one_launch) {
      step->span.begin = std::clamp(step->stamps.issued, step->span.begin, step->span.end);
    }
  } catch (const error&) {
    return;  // The dispatcher meets a failed device at its own next call
  }
  account(*step);
}

void observer::forget(const storage& memory) {
  const std::scoped_lock lock(mutex_);
  study_.forget(memory);
}

void observer::forget_addresses() {
  const std::scoped_lock lock(mutex_);
  study_.forget_addresses();
}

void observer::join_span(timeline_span& span, const task_study::facts& member) {
  if (span.id == 0) span.id = member.number;
  span_of_[member.number % span_of_.size()] = {member.number, span.id};
  for (const task_number before : member.follows) {
    const auto [number, holder] = span_of_[before % span_of_.size()];
    if (before == 0 || number != before || holder == span.id) continue;
    const auto is_its_place = [id = holder](task_number each) { return each == id || each == 0; };
    if (auto* place = std::ranges::find_if(span.follows, is_its_place); place != span.follows.end()) *place = holder;
  }
}

void observer::count_launch(const task& member, line_index line, const issued_step& step) {
  source_line& totals = profile_.lines[line];
  if (step.span.what == activity::replay) {
    ++totals.replayed;
  } else if (step.span.what == activity::shared_launch) {
    ++totals.coalesced;
  } else if (is_small_launch(member) && !member.runs_alone) {
    ++totals.lone_launches;
    totals.launch_time += step.stamps.issuing / step.span.tasks;
  }
}

void observer::note_step(schedule::lane_index lane, std::span<task* const> tasks, activity what, step_stamps stamps) {
  auto step = std::make_unique<issued_step>();
  step->stamps = std::move(stamps);
  timeline_span& span = step->span;
  span.on = {.of = track::kind::lane, .number = static_cast<std::uint32_t>(lane)};
  span.tasks = static_cast<std::uint32_t>(std::ssize(tasks) - std::ranges::count(tasks, nullptr));
  span.what = what;

  const std::scoped_lock lock(mutex_);
  live_task* first = nullptr;
  bool is_all_link = true;
  for (const task* each : tasks) {
    live_task* live = each != nullptr ? find(*each) : nullptr;
    if (live == nullptr) continue;
    if (first == nullptr) first = live;
    step->is_one_launch = (what != activity::launch || span.tasks == 1) && !each->holds_lane();
    join_span(span, live->known);
    count_launch(*each, live->known.line, *step);
    step->shares.push_back({.line = live->known.line, .weight = std::max(each->traits().weight, 1U)});
    if (live->known.after_wait) ++profile_.lines[*live->known.after_wait].resumptions;
    // The time that a sample takes is not the program's.
    if (live->known.after_wait && steps_in_flight_ == 0 && !each->runs_alone) step->idle_after = live->known.after_wait;
    const bool is_link = crosses_link(*each, profile_.traits);
    profile_.link_bytes += is_link ? each->items : 0;
    is_all_link = is_all_link && is_link;
  }
  if (first == nullptr) return;
  profile_.launches += what == activity::launch ? span.tasks : 1;
  profile_.shared_launches += what == activity::shared_launch ? 1 : 0;
  profile_.replay_launches += what == activity::replay ? 1 : 0;
  if (is_all_link) span.what = activity::transfer;
  span.line = std::ranges::max(step->shares, {}, &share::weight).line;
  first->step = std::move(step);
  ++steps_in_flight_;
}

// Only the whole step was timed. Its tasks get the shares that their sizes suggest.
void observer::account(issued_step& step) {
  const timeline_span& span = step.span;
  index_t total = 0;
  for (const share& each : step.shares) total += each.weight;
  for (const share& each : step.shares) {
    const double part = static_cast<double>(each.weight) / static_cast<double>(total);
    profile_.lines[each.line].device_time += std::chrono::round<clock::duration>((span.end - span.begin) * part);
    ++profile_.lines[each.line].timed;
  }
  const clock::time_point idle_since =
      std::max({profile_.began, profile_.device_busy.last(), profile_.link_busy.last()});
  if (step.idle_after && span.begin > idle_since)
    profile_.lines[*step.idle_after].idle_after += span.begin - idle_since;
  (span.what == activity::transfer ? profile_.link_busy : profile_.device_busy).add(span.begin, span.end);
  keep(span);
}

void observer::keep(const timeline_span& span) {
  profile_.last_work = std::max(profile_.last_work, span.end);
  if (traces_.empty()) return;
  profile_.spans.push_back(span);
  if (profile_.spans.size() <= tuning::most_spans) return;
  profile_.spans.pop_front();
  ++profile_.dropped_spans;
}

// Messages overlap, and the spans of one row may not. When the rows run out, a span loses its start.
void observer::place_message(timeline_span& span) {
  auto* row = std::ranges::find_if(message_rows_, [&](clock::time_point free_from) { return free_from <= span.begin; });
  if (row == message_rows_.end()) row = std::ranges::min_element(message_rows_);
  span.begin = std::max(span.begin, std::exchange(*row, span.end));
  span.on = {.of = track::kind::messages, .number = static_cast<std::uint32_t>(row - message_rows_.begin())};
}

void observer::note_activity(const host_activity& done) {
  const thread_state& self = this_thread();
  timeline_span span{
      .begin = done.begin, .end = clock::now(), .on = {.of = track::kind::thread, .number = self.serial}};
  span.what = done.what;
  const clock::duration took = span.end - span.begin;

  const std::scoped_lock lock(mutex_);
  if (done.what == activity::message) place_message(span);
  span.line = study_.line_of(done.at, done.of != nullptr ? done.of->name : current_name());
  if (const live_task* live = done.of != nullptr ? find(*done.of) : nullptr) join_span(span, live->known);
  source_line& totals = profile_.lines[span.line];
  if (done.what == activity::wait) {
    totals.waited += took;
    if (totals.call != "pipeline") study_.note_wait(self.serial, span.line);
  } else if (done.what != activity::host_copy || self.running == nullptr) {
    totals.host_time += took;
  }
  if (!profile_.traits.shares_host_memory && is_on_host(done.to) != is_on_host(done.from) && done.bytes != 0) {
    profile_.link_bytes += done.bytes;
    profile_.link_busy.add(span.begin, span.end);
    if (done.to != memory_kind::pinned && done.from != memory_kind::pinned) {
      totals.pageable_bytes += done.bytes;
      totals.pageable_time += took;
    }
  }
  keep(span);
}

void observer::note_remark(const site& at, const remark& made) {
  const std::scoped_lock lock(mutex_);
  const line_index line = study_.line_of(at, current_name());
  source_line& totals = profile_.lines[line];
  switch (made.what) {
    case remark::kind::host_driven_loop:
      ++totals.host_driven;
      totals.refusal = printable(made.reason);
      break;
    case remark::kind::way_of_a_loop:
      totals.way = printable(made.reason);
      break;
    case remark::kind::unrecorded_call:
      ++totals.failed_captures;
      totals.refusal = printable(made.reason);
      break;
    case remark::kind::call_with_new_arguments:
      ++totals.new_arguments;
      break;
    case remark::kind::late_plan:
      ++totals.late_plans;
      totals.planning_time += made.cost;
      break;
    case remark::kind::neighbouring_transform:
      ++totals.neighbouring_transforms;
      break;
    case remark::kind::repeated_move:
      totals.refetched_bytes += made.loaded_bytes;
      totals.refetch_time += made.cost;
      [[fallthrough]];
    case remark::kind::move:
      profile_.evicted_bytes += made.stored_bytes;
      profile_.fetched_bytes += made.loaded_bytes;
      break;
  }
}

std::optional<sample> observer::sample_of(const task& next, const memory_reader& reader) {
  std::unique_lock lock(mutex_);
  const live_task* live = find(next);
  if (live == nullptr || live->known.sampled.empty()) return {};
  std::vector<bool> is_wanted;
  is_wanted.reserve(live->known.sampled.size());
  for (const parameter_index each : live->known.sampled) {
    is_wanted.push_back(each > parameter::plain_write && !profile_.parameters[each].is_filled);
  }
  lock.unlock();
  const clock::time_point began = clock::now();
  sample made(is_wanted.size());
  for (std::size_t i = 0; i < made.size(); ++i) {
    if (is_wanted[i]) made[i].emplace(reader, next.accesses()[i]);
  }
  lock.lock();
  profile_.sampling += clock::now() - began;
  return made;
}

void observer::learn(const task& done, const sample& before) {
  const clock::time_point began = clock::now();
  std::vector<std::optional<byte_range>> changes;
  bool has_effect = false;
  for (std::size_t i = 0; i < before.size(); ++i) {
    const std::optional<fingerprint>& earlier = before[i];
    changes.push_back(earlier ? earlier->changed() : std::nullopt);
    has_effect = has_effect || changes.back() || (!earlier && done.accesses()[i].writes());
  }

  const std::scoped_lock lock(mutex_);
  profile_.sampling += clock::now() - began;
  if (!has_effect) return;  // It wrote what was there, and says nothing of where it writes
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (!before[i]) continue;
    parameter& known = profile_.parameters[find(done)->known.sampled[i]];
    ++known.samples;
    const std::optional<byte_range>& changed = changes[i];
    if (!changed) continue;
    const byte_range whole = done.accesses()[i].bytes;
    known.changes.push_back({.begin = whole.begin + changed->begin, .end = whole.begin + changed->end});
    const index_t slack = 2 * tuning::digest_bytes;
    const index_t bytes = whole.end - whole.begin;
    known.is_filled = known.is_filled || bytes < 8 * slack || changed->end - changed->begin > bytes / 2 + slack;
  }
}

std::string observer::report() {
  const std::scoped_lock lock(mutex_);
  reported_until_ = profile_.last_work;
  return report_of(profile_);
}

void observer::write_traces() {
  std::unique_lock lock(mutex_);
  const profile so_far = profile_;
  traced_until_ = profile_.last_work;
  lock.unlock();
  traces_.write(so_far);
}

std::vector<std::string> observer::finish() {
  std::unique_lock lock(mutex_);
  const bool has_report = reports_ && profile_.tasks != 0 && reported_until_ != profile_.last_work;
  const bool has_traces = !traces_.empty() && traced_until_ != profile_.last_work;
  lock.unlock();
  if (has_report) std::fputs(report().c_str(), stderr);
  try {
    if (has_traces) write_traces();
  } catch (const error& cause) {
    return {cause.what()};
  }
  return {};
}

}  // namespace sluice::detail
