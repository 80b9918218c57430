// A profile as the text of a file.
#pragma once

#include "diagnose/profile/profile.hpp"

namespace sluice::detail {

/// The timeline in the JSON format of Chrome's trace events, which Perfetto opens.
std::string perfetto_trace(const profile& run);
/// The timeline as SVG, of bounded size.
std::string timeline_picture(const profile& run);
/// The task graph for Graphviz, with one node for each source line.
std::string folded_graph(const profile& run);

inline const char* activity_name(activity what) {
  constexpr std::array names{"launch", "shared launch", "replay", "transfer", "host task", "copy", "wait", "message"};
  return names.at(static_cast<std::size_t>(what));
}

/// Each `from[k]` becomes `to[k]`.
inline std::string escaped(std::string_view text, std::string_view from, std::initializer_list<const char*> to) {
  std::string made;
  for (const char each : text) {
    const std::size_t which = from.find(each);
    which == std::string_view::npos ? made += each : made += to.begin()[which];
  }
  return made;
}

/// Calls `each(before, after)` for the dependencies between the spans that are kept.
template <std::invocable<const timeline_span&, const timeline_span&> Each>
void for_each_arrow(const profile& run, const Each& each) {
  std::map<task_number, const timeline_span*> by_id;
  for (const timeline_span& span : run.spans) {
    if (span.id != 0) by_id[span.id] = &span;
  }
  for (const timeline_span& span : run.spans) {
    for (const task_number before : span.follows) {
      if (const auto found = by_id.find(before); found != by_id.end()) each(*found->second, span);
    }
  }
}

}  // namespace sluice::detail
