#include "diagnose/output/report.hpp"

#include "diagnose/output/figures.hpp"
#include "diagnose/output/findings.hpp"
#include "diagnose/output/loops.hpp"

namespace sluice::detail {

namespace {

constexpr std::size_t lines_shown = 12;
constexpr std::size_t loops_shown = 10;
constexpr std::size_t losses_shown = 10;

std::string column(const std::string& text) {
  constexpr std::size_t width = 10;
  return std::string(width - std::min(width - 1, text.size()), ' ') + text;
}

std::string time_column(clock::duration time) { return column(time.count() != 0 ? time_text(time) : "-"); }

std::string totals_of(const profile& run) {
  const clock::duration whole = run.last_work - run.began;
  index_t coalesced = 0;
  index_t replayed = 0;
  for (const source_line& each : run.lines) {
    coalesced += each.coalesced;
    replayed += each.replayed;
  }
  std::string text = "Sluice on " + run.device_name() + ": " + count_text(run.tasks, "task") + " in " +
                     time_text(whole) + ", after " + time_text(run.start_up) + " of start-up\n";
  text += "  The device was busy for " + percent_text(run.device_busy.total(), whole);
  if (!run.traits.shares_host_memory) {
    text += ", and the link for " + percent_text(run.link_busy.total(), whole) + " with " + bytes_text(run.link_bytes);
  }
  if (run.evicted_bytes != 0 || run.fetched_bytes != 0) {
    text += ".\n  Spilling evicted " + bytes_text(run.evicted_bytes) + " to the host, and fetched " +
            bytes_text(run.fetched_bytes);
  }
  if (20 * run.sampling > whole) text += ".\n  Sampling data for this report took " + time_text(run.sampling);
  return text + ".\n  " + count_text(run.launches, "launch", "launches") + ": " + std::to_string(coalesced) +
         " tasks were coalesced into " + std::to_string(run.shared_launches) + ", and " + std::to_string(replayed) +
         " were replayed in " + std::to_string(run.replay_launches) + ".\n";
}

std::string time_by_line(const profile& run) {
  const auto total = [](const source_line* each) { return each->device_time + each->host_time + each->waited; };
  std::vector<const source_line*> order;
  for (const source_line& each : run.lines) {
    if (each.tasks != 0 || total(&each).count() != 0) order.push_back(&each);
  }
  std::ranges::sort(order, std::greater<>(), total);
  std::string text = column("device") + column("host") + column("waited") + column("tasks") + column("coalesced") +
                     column("replayed") + "  call\n";
  for (const source_line* each : std::span(order).first(std::min(order.size(), lines_shown))) {
    text += time_column(each->device_time) + time_column(each->host_time) + time_column(each->waited) +
            column(std::to_string(each->tasks)) + column(std::to_string(each->coalesced)) +
            column(std::to_string(each->replayed)) + "  " + each->title() + "\n";
  }
  if (order.size() > lines_shown) text += "  and " + std::to_string(order.size() - lines_shown) + " more lines\n";
  return text;
}

std::string loops_of(const profile& run) {
  if (run.is_checked) return {};
  std::vector<std::string> entries;
  for (const plain_loop& each : loops_in(run)) {
    std::string& text = entries.emplace_back("  From " + run.lines[each.first].title() + ", over " +
                                             count_text(each.lines, "line") + ": ");
    text +=
        std::to_string(each.replayed) + " of " + count_text(each.launches, "launch", "launches") + " were replayed.\n";
    if (!each.reason.empty()) text += "     " + each.reason + "\n";
    if (!each.cure.empty()) text += "     Cure: " + each.cure + "\n";
  }
  for (const source_line& each : run.lines) {
    if (!each.way.empty()) entries.push_back("  " + each.title() + " ran as " + each.way + ".\n");
    if (each.device_loops == 0 || (!each.way.empty() && each.host_driven == 0)) continue;
    entries.push_back(
        "  " + each.title() +
        (each.host_driven == 0 ? " ran on the device alone.\n" : " was driven from the host: " + each.refusal + ".\n"));
  }
  if (entries.empty()) return {};
  std::string text = "Loops\n";
  for (const std::string& each : std::span(entries).first(std::min(entries.size(), loops_shown))) text += each;
  if (entries.size() > loops_shown) text += "  and " + std::to_string(entries.size() - loops_shown) + " more\n";
  return text + "\n";
}

std::string losses_of(const profile& run) {
  if (run.is_checked) return "Losses are not ranked, as the checks ran the tasks one at a time.\n";
  const std::vector<finding> found = findings_in(run);
  if (found.empty()) return "No loss was found.\n";
  std::string text = "Largest losses\n";
  for (std::size_t i = 0; i < std::min(found.size(), losses_shown); ++i) {
    const finding& each = found[i];
    text += "  " + std::to_string(i + 1) + ". " + each.headline + ": " + run.lines[each.line].title() +
            "\n     Cost: " + (each.is_upper_bound ? "up to " : "") + time_text(each.cost) + ". " + each.evidence +
            "\n     Cure: " + each.cure + "\n";
  }
  if (found.size() > losses_shown) text += "  and " + std::to_string(found.size() - losses_shown) + " smaller ones\n";
  return text;
}

}  // namespace

std::string report_of(const profile& run) {
  return totals_of(run) + "\n" + time_by_line(run) + "\n" + loops_of(run) + losses_of(run);
}

}  // namespace sluice::detail
