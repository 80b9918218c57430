// Names, and the parts of a trace. `read_traces` checks whole files with real parsers.
#include <filesystem>
#include <fstream>
#include <sstream>

#include "base/names.hpp"
#include "diagnose/profile/busy_time.hpp"
#include "diagnose/reporting.hpp"
#include "support/kernels.hpp"

namespace sluice::test {
namespace {

class scratch_folder {
 public:
  scratch_folder() : path_((std::filesystem::temp_directory_path() / "sluice-XXXXXX").string()) {
    EXPECT_NE(mkdtemp(path_.data()), nullptr);
  }
  scratch_folder(const scratch_folder&) = delete;
  scratch_folder& operator=(const scratch_folder&) = delete;
  ~scratch_folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] std::string file(const std::string& name) const { return path_ + "/" + name; }
  [[nodiscard]] std::string text_of(const std::string& name) const {
    return (std::ostringstream() << std::ifstream(file(name)).rdbuf()).str();
  }

 private:
  std::string path_;
};

TEST(names, stay_one_line_of_valid_text) {
  EXPECT_EQ(detail::printable("caf\xc3\xa9 \xe2\x82\xac \xf0\x9f\x8c\x8a"),
            "caf\xc3\xa9 \xe2\x82\xac \xf0\x9f\x8c\x8a");
  EXPECT_EQ(detail::printable(std::string("a\n\x1b\x7f\0", 5)), R"(a\x0a\x1b\x7f\x00)");
  // A stray byte, an overlong form, a surrogate, a C1 control, a noncharacter and a cut end.
  EXPECT_EQ(detail::printable("\xff\xc0\xaf\xed\xa0\x80\xc2\x9b\xef\xbf\xbf\xe2\x82"),
            R"(\xff\xc0\xaf\xed\xa0\x80\xc2\x9b\xef\xbf\xbf\xe2\x82)");
}

BACKEND_TEST(names, nest_are_copied_and_appear_in_errors) {
  const auto fail = [&] {
    const buffer<int> x(rt, 1);
    on_host([](int*) { throw std::runtime_error("planned"); }, x);
    x.wait();
  };
  {
    const task_name outer(std::string("outer"));
    {
      const task_name inner(std::string(1000, 'i'));
      EXPECT_TRUE(throws(fail, {"on_host \"" + std::string(200, 'i') + "\" at "}));
    }
    EXPECT_TRUE(throws(fail, {"on_host \"outer\" at "}));
    on_threads(1, [&](int) { EXPECT_TRUE(throws(fail, {"on_host at "})); });
  }
  EXPECT_TRUE(throws(fail, {"on_host at "}));
}

TEST(busy_time, is_the_length_of_a_union) {
  const auto at = [](int tick) { return detail::clock::time_point(detail::clock::duration(tick)); };
  detail::busy_time busy;
  for (const auto& [begin, end] : {std::pair(10, 20), {40, 50}, {15, 18}, {5, 12}, {20, 41}, {70, 80}, {60, 60}}) {
    busy.add(at(begin), at(end));
  }
  EXPECT_EQ(busy.total().count(), 55);
  for (int k = 1; k <= 10'000; ++k) busy.add(at(100 * k), at(100 * k + 3));
  EXPECT_EQ(busy.total().count(), 30'055);
  EXPECT_EQ(busy.last(), at(1'000'003));
}

BACKEND_TEST(trace, folds_repeats_and_keeps_edges_of_finished_tasks) {
  const scratch_folder folder;
  const runtime own = make_runtime(on, {.trace = folder.file("graph.dot")});
  const buffer<int> x(own, 10);
  const buffer<int> y(own, 10, no_init);
  for (int step = 0; step < 30; ++step) {
    fill(x, step);
    copy(x, y);
    own.wait();
  }
  own.write_trace();
  const std::string text = folder.text_of("graph.dot");
  EXPECT_TRUE(holds(text, R"(n2 [label="fill\n)" + line(__LINE__ - 6) + R"(\n30 tasks)"));
  EXPECT_TRUE(holds(text,
                    "n1 -> n2;\n  n2 -> n2 [label=\" x29\"];\n  n2 -> n3 [label=\" x30\"];\n"
                    "  n3 -> n2 [label=\" x29\"];\n  n3 -> n3 [label=\" x29\"];\n}"));
}

BACKEND_TEST(trace, has_no_edge_between_blocks_whose_rows_interleave) {
  const scratch_folder folder;
  const runtime own = make_runtime(on, {.trace = folder.file("graph.dot")});
  const buffer<int, 2> a(own, {8, 8}, no_init);
  fill(a.block({0, 8}, {0, 4}), 1);
  fill(a.block({0, 8}, {4, 8}), 2);
  fill(a.block({2, 4}, {5, 6}), 3);
  fill(a.slice(7, 1), 4);
  own.wait();
  own.write_trace();
  EXPECT_TRUE(holds(folder.text_of("graph.dot"), "];\n  n1 -> n4;\n  n2 -> n3;\n  n2 -> n4;\n}"));
}

TEST(trace, refuses_a_bad_file_and_loses_nothing) {
  const scratch_folder folder;
  const auto start = [](const std::string& files) { return make_runtime(target::cpu, {.trace = files}); };
  std::ofstream(folder.file("old.json")) << "precious";
  std::filesystem::create_directory(folder.file("folder.svg"));
  EXPECT_TRUE(
      throws([&] { start(folder.file("old.json") + "," + folder.file("t.txt")); }, {"t.txt", ".json, .svg or .dot"}));
  EXPECT_TRUE(throws([&] { start(folder.file("old.json") + ","); }, {"the trace ''"}));
  EXPECT_TRUE(throws([&] { start(folder.file("absent/t.json")); }, {"absent/t.json", "No such file"}));
  EXPECT_TRUE(throws([&] { start(folder.file("folder.svg")); }, {"Is a directory"}));
  EXPECT_EQ(folder.text_of("old.json"), "precious");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.file("")), {}), 2);
  EXPECT_TRUE(throws([] { make_runtime(target::cpu).write_trace(); }, {"SLUICE_TRACE"}));

  const runtime rt = start(folder.file("folder.svg/t.json") + "," + folder.file("t.dot"));
  std::filesystem::remove(folder.file("folder.svg"));
  EXPECT_TRUE(throws([&] { rt.write_trace(); }, {"write_trace", "t.json' cannot be written"}));
  EXPECT_TRUE(holds(folder.text_of("t.dot"), "digraph"));
}

}  // namespace
}  // namespace sluice::test
