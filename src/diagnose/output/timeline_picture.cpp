#include "diagnose/output/figures.hpp"
#include "diagnose/output/formats.hpp"

namespace sluice::detail {

namespace {

std::string xml_text(std::string_view text) { return escaped(text, "&<>", {"&amp;", "&lt;", "&gt;"}); }

std::string attribute(const char* name, double value) {
  return std::string(" ") + name + "=\"" + fixed_text(value, 1) + '"';
}

class timeline_painter {
 public:
  explicit timeline_painter(const profile& run) : run_(run), first_(run.last_work), last_(run.last_work) {
    std::map<line_index, clock::duration> by_line;
    for (const timeline_span& span : run.spans) {
      first_ = std::min(first_, span.begin);
      by_track_[span.on].push_back(&span);
      if (span.what != activity::wait) by_line[span.line] += span.end - span.begin;
    }
    last_ = std::max(last_, first_ + std::chrono::microseconds(1));
    for (const auto& [line, time] : by_line) coloured_.push_back(line);
    std::ranges::sort(coloured_, std::greater<>(), [&](line_index line) { return by_line[line]; });
    coloured_.resize(std::min(coloured_.size(), colours.size()));
    std::size_t threads = 0;
    for (const auto& [on, spans] : by_track_) {
      if (on.of == track::kind::thread && ++threads > most_threads) break;
      tops_[on] = top + row_height * static_cast<double>(tops_.size());
    }
    bottom_ = top + row_height * static_cast<double>(tops_.size());
  }

  std::string paint() {
    paint_heading();
    paint_axis();
    for (const auto& [on, y] : tops_) paint_row(on, y);
    paint_arrows();
    const double height = paint_legend();
    return R"(<svg xmlns="http://www.w3.org/2000/svg" font-family="sans-serif" font-size="12" viewBox="0 0 )" +
           fixed_text(width, 0) + " " + fixed_text(height, 0) + "\">\n" +
           R"(<marker id="head" viewBox="0 0 6 6" refX="6" refY="3" markerWidth="6" markerHeight="6" orient="auto">)"
           R"(<path d="M0 0L6 3L0 6z" fill="#333"/></marker>)"
           "\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n" +
           text_ + "</svg>\n";
  }

 private:
  static constexpr double width = 1000;
  static constexpr double left = 90;
  static constexpr double right = width - 30;
  static constexpr double top = 56;
  static constexpr double row_height = 28;
  static constexpr double bar_height = 18;
  static constexpr std::size_t most_threads = 12;
  static constexpr std::size_t most_arrows = 150;
  static constexpr std::array colours{"#3b75af", "#ef8636", "#519e3e", "#c53a32",
                                      "#8d69b8", "#84584e", "#d57dbf", "#58bbcc"};
  static constexpr const char* other_colour = "#8a8a8a";
  static constexpr const char* wait_colour = "#dcdcdc";

  [[nodiscard]] double x_of(clock::time_point time) const {
    return left + (right - left) * microseconds_in(time - first_) / microseconds_in(last_ - first_);
  }

  [[nodiscard]] const char* colour_of(const timeline_span& span) const {
    if (span.what == activity::wait) return wait_colour;
    const auto found = std::ranges::find(coloured_, span.line);
    return found != coloured_.end() ? colours.at(static_cast<std::size_t>(found - coloured_.begin())) : other_colour;
  }

  void write(double x, double y, const std::string& words, const char* style = "") {
    text_ += "<text" + attribute("x", x) + attribute("y", y) + style + ">" + xml_text(words) + "</text>\n";
  }

  void box(double x, double y, double across, double down, const char* colour, const std::string& tip) {
    text_ += "<rect" + attribute("x", x) + attribute("y", y) + attribute("width", across) + attribute("height", down) +
             " fill=\"" + colour + "\"><title>" + xml_text(tip) + "</title></rect>\n";
  }

  void line(double x1, double y1, double x2, double y2, const char* style) {
    text_ += "<line" + attribute("x1", x1) + attribute("y1", y1) + attribute("x2", x2) + attribute("y2", y2) + style +
             "/>\n";
  }

  void paint_heading() {
    write(12, 22, "Sluice on " + run_.device_name(), R"( font-size="16" font-weight="bold")");
    std::string facts = count_text(run_.tasks, "task") + "; the device was busy for " +
                        percent_text(run_.device_busy.total(), run_.last_work - run_.began) + " of " +
                        time_text(run_.last_work - run_.began);
    if (run_.dropped_spans != 0) facts += "; " + std::to_string(run_.dropped_spans) + " earlier spans are left out";
    if (const std::size_t hidden = by_track_.size() - tops_.size(); hidden != 0) {
      facts += "; " + std::to_string(hidden) + " more threads are not drawn";
    }
    write(12, 40, facts, R"( fill="#555")");
  }

  void paint_axis() {
    constexpr int most_ticks = 8;
    clock::duration tick(1);
    for (int k = 0; (last_ - first_) / tick >= most_ticks; ++k) tick = k % 3 == 1 ? tick * 5 / 2 : tick * 2;
    for (clock::duration at{}; first_ + at <= last_; at += tick) {
      const double x = x_of(first_ + at);
      line(x, top - 6, x, bottom_, R"( stroke="#e6e6e6")");
      write(x, bottom_ + 14, at.count() == 0 ? "0" : time_text(at), R"( text-anchor="middle" fill="#555")");
    }
  }

  // A span that would add less than a pixel to what is drawn is left out, which bounds the file.
  void paint_row(track on, double y) {
    write(left - 10, y + 13, on.name(), R"( text-anchor="end")");
    std::vector<const timeline_span*>& spans = by_track_[on];
    std::ranges::sort(spans, {}, &timeline_span::begin);
    double drawn_until = 0;
    for (const timeline_span* span : spans) {
      const double x = x_of(span->begin);
      const double end = std::max(x_of(span->end), x + 0.6);
      if (end < drawn_until + 0.5) continue;
      drawn_until = end;
      const std::string what =
          std::string(activity_name(span->what)) + (span->tasks > 1 ? " of " + count_text(span->tasks, "task") : "");
      box(x, y, end - x > 4 ? end - x - 0.6 : end - x, bar_height, colour_of(*span),
          run_.lines[span->line].title() + ": " + what + ", " + time_text(span->end - span->begin));
    }
  }

  // Within a row the order can be seen, and many arrows would hide the rest.
  void paint_arrows() {
    std::vector<std::pair<const timeline_span*, const timeline_span*>> arrows;
    for_each_arrow(run_, [&](const timeline_span& before, const timeline_span& after) {
      if (before.on != after.on && tops_.contains(before.on) && tops_.contains(after.on))
        arrows.emplace_back(&before, &after);
    });
    if (arrows.size() > most_arrows) return;
    for (const auto& [before, after] : arrows) {
      line(x_of(before->end), tops_[before->on] + bar_height / 2, x_of(after->begin), tops_[after->on] + bar_height / 2,
           R"~( stroke="#333" stroke-width="0.8" stroke-opacity="0.6" marker-end="url(#head)")~");
    }
  }

  /// Returns where it ends.
  double paint_legend() {
    double y = bottom_ + 32;
    const auto entry = [&](const char* colour, const std::string& words) {
      box(left, y, 12, 12, colour, words);
      write(left + 18, y + 10, words);
      y += 18;
    };
    for (std::size_t k = 0; k < coloured_.size(); ++k) entry(colours.at(k), run_.lines[coloured_[k]].title());
    if (coloured_.size() == colours.size()) entry(other_colour, "other calls");
    entry(wait_colour, "a thread waits");
    return y + 6;
  }

  const profile& run_;
  clock::time_point first_;
  clock::time_point last_;
  std::map<track, std::vector<const timeline_span*>> by_track_;
  std::map<track, double> tops_;
  double bottom_ = 0;
  std::vector<line_index> coloured_;
  std::string text_;
};

}  // namespace

std::string timeline_picture(const profile& run) { return timeline_painter(run).paint(); }

}  // namespace sluice::detail
