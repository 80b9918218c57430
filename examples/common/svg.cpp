#include "common/svg.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iomanip>
#include <memory>

namespace example {
namespace {

constexpr double left = 100;
constexpr double top = 50;
constexpr double foot = 65;
constexpr double legend_step = 20;
constexpr double letter_width = 7.5;

/// The length of the UTF-8 character that starts `text`, or 0 if it is faulty or XML forbids it.
std::size_t character_length(iconv_t decoder, std::string_view text) {
  wchar_t code = 0;
  char* in = const_cast<char*>(text.data());  // iconv only reads it
  char* out = reinterpret_cast<char*>(&code);
  std::size_t unread = text.size();
  std::size_t room = sizeof code;
  iconv(decoder, &in, &unread, &out, &room);
  const bool is_allowed = code == '\t' || (code >= ' ' && code < 0xfffe) || (code > 0xffff && code <= 0x10ffff);
  return is_allowed ? text.size() - unread : 0;
}

struct tick {
  double value;
  std::string text;
};

/// Up to eight multiples of 1, 2 or 5 times a power of ten.
std::vector<tick> ticks_of(const axis& along) {
  constexpr int most_ticks = 8;
  const double rough = (along.high - along.low) / (most_ticks - 1);
  const double power = std::pow(10, std::floor(std::log10(rough)));
  const double step = power * (rough > 5 * power ? 10 : (rough > 2 * power ? 5 : 2));
  const double largest = std::max(std::abs(along.low), std::abs(along.high));
  const int digits = std::clamp(static_cast<int>(std::log10(largest / step)) + 2, 6, 17);
  std::vector<tick> ticks;
  for (int i = 0; i < most_ticks; ++i) {
    const double value = (std::ceil(along.low / step) + i) * step;
    if (value > along.high) break;
    std::ostringstream text;
    text << std::setprecision(digits) << value;
    ticks.push_back({value, text.str()});
  }
  return ticks;
}

void rectangle(std::ostream& out, chart::position corner, chart::position opposite, std::string_view attributes) {
  out << "<rect x='" << corner.x << "' y='" << corner.y << "' width='" << opposite.x - corner.x << "' height='"
      << opposite.y - corner.y << "' " << attributes << "/>\n";
}

void ring(std::ostream& out, chart::position centre, std::string_view colour) {
  out << "<circle cx='" << centre.x << "' cy='" << centre.y << "' r='3.5' fill='white' stroke-width='1.5' stroke='"
      << escaped(colour) << "'/>\n";
}

void open_page(std::ostream& out, double width, double height) {
  out << "<svg xmlns='http://www.w3.org/2000/svg' width='" << width << "' height='" << height << "' viewBox='0 0 "
      << width << ' ' << height << "' font-family='sans-serif' font-size='13'>\n";
  rectangle(out, {0, 0}, {width, height}, "fill='white'");
}

}  // namespace

// Okabe and Ito's colours, which colour-blind readers can tell apart, and then hues a golden angle apart.
std::string colour_of(std::size_t series) {
  constexpr std::array first{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"};
  return series < first.size() ? first[series] : "hsl(" + std::to_string(series * 137 % 360) + ",55%,40%)";
}

std::string escaped(std::string_view text) {
  const std::unique_ptr<void, int (*)(iconv_t)> decoder(iconv_open("WCHAR_T", "UTF-8"), iconv_close);
  std::string safe;
  while (!text.empty()) {
    const std::size_t length = character_length(decoder.get(), text);
    if (length == 0) {
      safe += "&#xfffd;";
    } else if (std::string_view("<>&'\"").find(text.front()) != std::string_view::npos) {
      safe += "&#" + std::to_string(text.front()) + ';';
    } else {
      safe += text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return safe;
}

chart::chart(std::string_view title, axis across, axis up, plot_size size)
    : across_(std::move(across)), up_(std::move(up)), right_(left + size.width), bottom_(top + size.height) {
  frame_ << std::fixed << std::setprecision(1);
  marks_ << std::fixed << std::setprecision(1);
  constexpr const char* centred = "text-anchor='middle'";
  for (const auto& [value, text] : ticks_of(across_)) {
    const double x = on_page({value, up_.low}).x;
    rectangle(frame_, {x - 0.5, top}, {x + 0.5, bottom_ + 5}, "fill='#e6e6e6'");
    label({x, bottom_ + 20}, text, centred);
  }
  for (const auto& [value, text] : ticks_of(up_)) {
    const double y = on_page({across_.low, value}).y;
    rectangle(frame_, {left - 5, y - 0.5}, {right_, y + 0.5}, "fill='#e6e6e6'");
    label({left - 9, y + 4}, text, "text-anchor='end'");
  }
  label({left, top - 18}, title, "font-size='16'");
  label({(left + right_) / 2, bottom_ + 48}, across_.name, "text-anchor='middle' font-size='15'");
  label({-(top + bottom_) / 2, 24}, up_.name, "text-anchor='middle' font-size='15' transform='rotate(-90)'");
}

void chart::dot(position at, std::string_view colour) {
  const auto [x, y] = on_page(at);
  marks_ << "<circle cx='" << x << "' cy='" << y << "' r='2.4' fill-opacity='0.45' fill='" << escaped(colour)
         << "'/>\n";
}

void chart::marker(position at, std::string_view colour) { ring(marks_, on_page(at), colour); }

void chart::bar(position low, position high) {
  rectangle(marks_, on_page({low.x, high.y}), on_page({high.x, low.y}), "fill='#d4d4d4' stroke='white'");
}

void chart::line(const path& through, std::string_view colour, double width) {
  marks_ << "<polyline fill='none' stroke-linejoin='round' stroke-width='" << width << "' stroke='" << escaped(colour)
         << "' points='";
  for (const position each : through) marks_ << on_page(each).x << ',' << on_page(each).y << ' ';
  marks_ << "'/>\n";
}

void chart::area(const std::vector<path>& outlines, std::string_view colour) {
  marks_ << "<path fill-rule='evenodd' fill='" << escaped(colour) << "' d='";
  for (const path& outline : outlines) {
    if (outline.empty()) continue;
    marks_ << 'M';
    for (const position each : outline) marks_ << on_page(each).x << ',' << on_page(each).y << ' ';
    marks_ << 'Z';
  }
  marks_ << "'/>\n";
}

void chart::legend(std::string_view text, std::string_view colour, symbol shown) {
  const position centre{right_ + 20, top + 6 + legend_step * legend_rows_++};
  if (shown == symbol::marker) {
    ring(frame_, centre, colour);
  } else {
    const double reach = shown == symbol::line ? 1 : 6;
    rectangle(frame_, {centre.x - 6, centre.y - reach}, {centre.x + 6, centre.y + reach},
              "fill='" + escaped(colour) + "'");
  }
  label({centre.x + 12, centre.y + 5}, text, "");
  longest_legend_ = std::max(longest_legend_, text.size());
}

double chart::width() const { return right_ + 40 + std::ceil(letter_width * static_cast<double>(longest_legend_)); }

double chart::height() const { return std::max(bottom_ + foot, top + legend_step * (legend_rows_ + 1)); }

std::string chart::finish() const {
  std::ostringstream page;
  open_page(page, width(), height());
  // Charts that share a picture share its names, so the name tells plots of different sizes apart.
  const std::string name = "plot-" + std::to_string(std::lround(right_)) + '-' + std::to_string(std::lround(bottom_));
  page << "<clipPath id='" << name << "'>";
  rectangle(page, {left, top}, {right_, bottom_}, "");
  page << "</clipPath>\n" << frame_.str() << "<g clip-path='url(#" << name << ")'>\n" << marks_.str() << "</g>\n";
  rectangle(page, {left, top}, {right_, bottom_}, "fill='none' stroke='#666'");
  page << "</svg>\n";
  return page.str();
}

chart::position chart::on_page(position at) const {
  return {left + (right_ - left) * (at.x - across_.low) / (across_.high - across_.low),
          bottom_ - (bottom_ - top) * (at.y - up_.low) / (up_.high - up_.low)};
}

void chart::label(position page, std::string_view text, const char* attributes) {
  frame_ << "<text x='" << page.x << "' y='" << page.y << "' " << attributes << '>' << escaped(text) << "</text>\n";
}

std::string side_by_side(const chart& first, const chart& second, std::string_view caption) {
  const double height = std::max(first.height(), second.height());
  std::ostringstream page;
  open_page(page, first.width() + second.width(), height + (caption.empty() ? 0 : 28));
  page << first.finish() << "<g transform='translate(" << first.width() << ")'>\n" << second.finish() << "</g>\n";
  page << "<text x='" << left << "' y='" << height + 12 << "' fill='#555'>" << escaped(caption) << "</text>\n</svg>\n";
  return page.str();
}

}  // namespace example
