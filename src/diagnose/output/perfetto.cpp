#include <set>

#include "diagnose/output/figures.hpp"
#include "diagnose/output/formats.hpp"

namespace sluice::detail {

namespace {

std::string json_string(std::string_view text) { return '"' + escaped(text, "\"\\", {"\\\"", "\\\\"}) + '"'; }

// A viewer takes the lanes for the threads of one process, and the host's threads for those of another.
std::string json_track(track on) {
  constexpr std::array<std::uint32_t, 3> first_of_kind{3, 50, 100};
  return std::string(R"("pid":)") + (on.of == track::kind::lane ? "1" : "2") + R"(,"tid":)" +
         std::to_string(on.number + first_of_kind.at(static_cast<std::size_t>(on.of)));
}

std::string json_name(const char* kind, track on, const std::string& name) {
  return R"({"ph":"M","name":")" + std::string(kind) + "\"," + json_track(on) + R"(,"args":{"name":)" +
         json_string(name) + "}}";
}

}  // namespace

std::string perfetto_trace(const profile& run) {
  const auto json_time = [&](clock::time_point time) {
    return R"("ts":)" + fixed_text(std::max(microseconds_in(time - run.began), 0.0), 3);
  };
  std::string text = R"({"displayTimeUnit":"ns","otherData":{"earlier_spans_left_out":)" +
                     std::to_string(run.dropped_spans) + "},\"traceEvents\":[\n" +
                     json_name("process_name", {.of = track::kind::lane}, "Sluice on " + run.device_name()) + ",\n" +
                     json_name("process_name", {.of = track::kind::thread}, "Host");
  std::set<track> tracks;
  for (const timeline_span& span : run.spans) {
    if (tracks.insert(span.on).second) text += ",\n" + json_name("thread_name", span.on, span.on.name());
    const source_line& line = run.lines[span.line];
    const std::string label = (span.what == activity::replay ? "replay: " : "") + line.label();
    text +=
        ",\n"
        R"({"ph":"X","name":)" +
        json_string(label) + R"(,"cat":")" + activity_name(span.what) + "\"," + json_track(span.on) + "," +
        json_time(span.begin) + R"(,"dur":)" + fixed_text(microseconds_in(span.end - span.begin), 3) +
        R"(,"args":{"source":)" + json_string(line.place) + R"(,"tasks":)" + std::to_string(span.tasks) + "}}";
  }
  index_t arrows = 0;
  for_each_arrow(run, [&](const timeline_span& before, const timeline_span& after) {
    const std::string start =
        ",\n"
        R"({"name":"dependency","cat":"dependency","id":)" +
        std::to_string(++arrows) + ",";
    // An end of an arrow belongs to the span that its time lies in.
    const auto middle = [](const timeline_span& span) { return span.begin + (span.end - span.begin) / 2; };
    text += start + R"("ph":"s",)" + json_track(before.on) + "," + json_time(middle(before)) + "}";
    text += start + R"("ph":"f","bp":"e",)" + json_track(after.on) + "," + json_time(middle(after)) + "}";
  });
  return text + "\n]}\n";
}

}  // namespace sluice::detail
