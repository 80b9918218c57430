#include <gtest/gtest.h>

#include <cmath>

#include "common/line_chart.hpp"

namespace example {
namespace {

int count(const std::string& picture, std::string_view text) {
  int found = 0;
  for (auto at = picture.find(text); at != std::string::npos; at = picture.find(text, at + 1)) ++found;
  return found;
}

TEST(chart, keeps_text_as_text) {
  const chart drawn = line_chart({"<b>", "<b>", "<b>"}, {{.name = "<b>", .points = {{0, 0}, {1, 1}}}});
  const std::string picture = side_by_side(drawn, drawn, "<b>");
  EXPECT_EQ(count(picture, ">&#60;b&#62;</text>"), 9);
  EXPECT_EQ(count(picture, "<b>"), 0);
  EXPECT_EQ(escaped("µ€𝑥"), "µ€𝑥");
  EXPECT_EQ(escaped("\xed\xa0\x80"), "&#xfffd;&#xfffd;&#xfffd;");  // A surrogate
  EXPECT_EQ(escaped("\xef\xbf\xbf"), "&#xfffd;&#xfffd;&#xfffd;");  // U+FFFF, which XML forbids
  EXPECT_EQ(escaped("\xc0\xbc"), "&#xfffd;&#xfffd;");              // An overlong '<'
  EXPECT_EQ(escaped("\x01 \xb5m \xe2\x82"), "&#xfffd; &#xfffd;m &#xfffd;&#xfffd;");
}

TEST(chart, fits_its_axes_to_every_series) {
  const std::string picture = line_chart({}, {{.name = "", .points = {{0, 0}, {1, 1}}},
                                              {.name = "", .points = {{-60, 500}}, .as_markers = true}})
                                  .finish();
  EXPECT_EQ(count(picture, ">-60</text>"), 1);
  EXPECT_EQ(count(picture, ">500</text>"), 1);
  EXPECT_EQ(count(picture, "<circle"), 1);
}

TEST(chart, breaks_a_line_where_it_is_not_finite) {
  const std::string picture =
      line_chart({}, {{.name = "", .points = {{0, 0}, {1, 1}, {2, -HUGE_VAL}, {NAN, 0}, {3, 1}, {4, 0}}}}).finish();
  EXPECT_EQ(count(picture, "<polyline"), 2);
  EXPECT_EQ(count(picture, "inf") + count(picture, "nan"), 0);
}

TEST(chart, draws_a_flat_line_and_no_line) {
  EXPECT_EQ(count(line_chart({}, {{.name = "", .points = {{0, 5}, {1, 5}}}}).finish(), "nan"), 0);
  EXPECT_EQ(count(line_chart({}, {}).finish(), "nan"), 0);
}

}  // namespace
}  // namespace example
