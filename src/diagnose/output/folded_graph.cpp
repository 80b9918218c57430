#include "diagnose/output/figures.hpp"
#include "diagnose/output/formats.hpp"

namespace sluice::detail {

namespace {

// Graphviz reads entities in plain labels too.
std::string dot_text(std::string_view text) { return escaped(text, "\"\\&", {"\\\"", "\\\\", "&amp;"}); }

}  // namespace

std::string folded_graph(const profile& run) {
  std::string text =
      "digraph sluice {\n  node [shape=box, style=rounded, fontname=\"sans-serif\"];\n"
      "  edge [fontname=\"sans-serif\"];\n";
  for (line_index index = 0; index < run.lines.size(); ++index) {
    const source_line& line = run.lines[index];
    if (line.tasks == 0) continue;
    text += "  n" + std::to_string(index) + " [label=\"" + dot_text(line.label()) + "\\n" + dot_text(line.place) +
            "\\n" + count_text(line.tasks, "task") + ", " + time_text(line.device_time + line.host_time) + "\"];\n";
  }
  for (const auto& [ends, count] : run.edges) {
    text += "  n" + std::to_string(ends.first) + " -> n" + std::to_string(ends.second) +
            (count > 1 ? " [label=\" x" + std::to_string(count) + "\"];\n" : ";\n");
  }
  return text + "}\n";
}

}  // namespace sluice::detail
