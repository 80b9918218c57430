#include "diagnose/profile/task_study.hpp"

#include <bit>

#include "diagnose/contents.hpp"
#include "diagnose/tuning.hpp"
#include "task/storage.hpp"
#include "task/task.hpp"

namespace sluice::detail {

namespace {

/// Whether the user chose its parameters, and it runs on the device.
bool has_users_parameters(const task& next) {
  constexpr std::array<std::string_view, 4> calls{"for_each", "launch", "for_each_team", "on_stream"};
  return !next.op->is_transfer && std::ranges::find(calls, next.at.call) != calls.end();
}

}  // namespace

bool is_small_launch(const task& next) {
  const std::uint32_t weight = next.traits().weight;
  return weight != 0 && weight <= tuning::small_launch_weight;
}

task_study::task_study(profile& into, bool samples) : profile_(into), samples_(samples) {
  profile_.lines.emplace_back().call = "other lines";
}

line_index task_study::line_of(const site& at, name_index name) {
  const std::tuple address(reinterpret_cast<std::uintptr_t>(at.call), reinterpret_cast<std::uintptr_t>(at.where.file),
                           at.where.line, name);
  if (const auto found = lines_by_address_.find(address); found != lines_by_address_.end()) return found->second;
  if (std::max(lines_by_address_.size(), lines_by_title_.size()) == tuning::most_source_lines)
    return profile::other_lines;

  source_line made;
  made.call = at.call;
  made.name = name_text(name);
  if (at.where.line != 0) made.place = printable(at.where.file) + ":" + std::to_string(at.where.line);
  const auto [known, is_new] = lines_by_title_.emplace(made.title(), static_cast<line_index>(profile_.lines.size()));
  if (is_new) profile_.lines.push_back(std::move(made));
  return lines_by_address_[address] = known->second;
}

task_study::recent& task_study::recent_of(std::uint32_t thread) {
  recent& entry = recent_[thread % recent_.size()];
  if (entry.thread != thread) entry = {.thread = thread, .wait = {}, .last_filling = 0};
  return entry;
}

void task_study::note_wait(std::uint32_t thread, line_index line) {
  recent_of(thread).wait = line;
  loops_.note_wait(thread, line);
}

task_study::facts task_study::follow(const task& next) {
  facts found;
  found.number = static_cast<task_number>(++profile_.tasks);
  found.line = line_of(next.at, next.name);
  ++profile_.lines[found.line].tasks;

  std::vector<parameter_index> through = parameters_of(next, found.line);
  links_.clear();
  for (std::size_t i = 0; i < through.size(); ++i) lineage_.find_links(next.accesses()[i], through[i], links_);
  const index_t depth = 1 + (links_.empty() ? 0 : deepest_link().before.depth);
  for (std::size_t i = 0; i < through.size(); ++i) {
    lineage_.enter(next.accesses()[i], {.by = found.number, .depth = depth, .line = found.line, .through = through[i]});
  }
  count_edges(found);
  loops_.follow(next, found.line, found.follows.front() != 0 ? found.number - found.follows.front() : 0);
  follow_filling(next, found);
  if (is_worth_sampling(through)) found.sampled = std::move(through);
  if (next.traits().where != schedule::executor::host && next.wakes == nullptr) {
    found.after_wait = std::exchange(recent_of(next.source).wait, std::nullopt);
  }
  return found;
}

std::vector<parameter_index> task_study::parameters_of(const task& next, line_index line) {
  const bool is_studied = samples_ && line != profile::other_lines && has_users_parameters(next);
  std::vector<parameter_index> through;
  for (const access& each : next.accesses()) {
    through.push_back(each.writes() ? parameter::plain_write : parameter::plain_read);
    if (!is_studied || each.mode != access_mode::update || !has_contents(each) || each.is_box() ||
        each.bytes.end - each.bytes.begin > tuning::largest_sample) {
      continue;
    }
    const auto position = static_cast<int>(through.size());
    const std::tuple key(line, next.traits().code, position);
    if (!parameters_.contains(key)) {
      if (parameters_.size() == tuning::most_line_pairs) continue;
      parameters_[key] = static_cast<parameter_index>(profile_.parameters.size());
      profile_.parameters.push_back({.line = line, .position = position, .changes = {}});
    }
    through.back() = parameters_[key];
    ++profile_.parameters[through.back()].runs;
  }
  return through;
}

bool task_study::is_worth_sampling(const std::vector<parameter_index>& through) const {
  return std::ranges::any_of(through, [this](parameter_index each) {
    const parameter& known = profile_.parameters[each];
    return each > parameter::plain_write && !known.is_filled && known.runs <= tuning::last_sampled_run &&
           std::has_single_bit(static_cast<std::uint64_t>(known.runs));
  });
}

lineage::link task_study::deepest_link() const {
  return std::ranges::max(links_, {},
                          [](const lineage::link& each) { return std::pair(each.before.depth, each.before.by); });
}

void task_study::count_edges(facts& found) {
  if (links_.empty()) return;
  std::ranges::sort(links_, std::greater<>(), [](const lineage::link& each) { return each.before.by; });

  // Any other path from the deepest predecessor would lead through a deeper one.
  const lineage::link deepest = deepest_link();
  const bool is_sole = std::ranges::all_of(links_, [&](const lineage::link& each) {
    return each.before.by != deepest.before.by || (each.before == deepest.before && each.through == deepest.through);
  });
  if (is_sole && std::max(deepest.before.through, deepest.through) > parameter::plain_write) {
    count_pair(profile_.sole_edges, {deepest.before.line, deepest.before.through, found.line, deepest.through});
  }

  std::size_t kept = 0;
  task_number last = 0;
  for (const lineage::link& each : links_) {
    if (std::exchange(last, each.before.by) == each.before.by) continue;
    count_pair(profile_.edges, {each.before.line, found.line});
    if (kept < found.follows.size()) found.follows.at(kept++) = last;
  }
}

void task_study::follow_filling(const task& next, const facts& found) {
  if (next.code == nullptr || next.op->items_are_bytes || next.threads() < profile_.traits.full_threads) return;
  const task_number other = std::exchange(recent_of(next.source).last_filling, found.number);
  if (other != 0 && found.follows.front() < other && !recent_of(next.source).wait) ++profile_.lines[found.line].crowded;
}

}  // namespace sluice::detail
