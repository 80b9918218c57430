#include "table/table.hpp"

#include <numeric>
#include <sstream>

#include "public_data.hpp"

namespace {

using example::table;
using example::table_format;
using numbers = std::vector<std::vector<double>>;
using words = std::vector<std::string>;

table parse_table(std::string_view text, table_format format = {}, const words& wanted = {}) {
  std::istringstream stream{std::string(text)};
  return example::parse_table(stream, format, wanted);
}

numbers values_of(const table& read) {
  numbers all;
  for (const example::column& each : read.columns) all.push_back(each.values);
  return all;
}

words names_of(const table& read) {
  words all;
  for (const example::column& each : read.columns) all.push_back(each.name);
  return all;
}

template <class F>
testing::AssertionResult fails_with(F attempt, std::string_view expected) {
  try {
    attempt();
  } catch (const std::runtime_error& failure) {
    if (std::string_view(failure.what()).find(expected) != std::string_view::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the message is: " << failure.what();
  }
  return testing::AssertionFailure() << "it was accepted";
}

testing::AssertionResult refused(std::string_view text, std::string_view expected, table_format format = {}) {
  return fails_with([&] { return parse_table(text, format); }, expected);
}

TEST(table, reads_the_same_however_it_was_saved) {
  for (const char* text : {
           "a,b\n1234.5,-2\n0.25,30\n",
           "a, b\n1234.5, -2\n0.25, 30",
           "a;b\n1234,5;-2\n0,25;30\n",
           "a\tb\n1234,5\t-2\n0,25\t30\n",
           "  a      b\n1234.5  -2\n  0.25 \t30  \n",
           "a b\n1234,5 -2\n0,25 30,0\n",
           "a b\n1,234.5 -2\n0.25 30\n",
           "\"a\",\"b\"\n\"1234,5\",\"-2\"\n\"0,25\",\"30\"\n",
           "a,b\n\"$1,234.50\",-$2\n$.25,+3e1\n",
           "a;b\n1.234,50 €;\u22122\n0,25 €;30\n",
           "a;b\n1\u00a0234,5;-2\n0,25;30\n",
           "a;b\n1'234.5;-2\n0.25;30\n",
           "\ufeffa,b\r\n1234.5,-2\r\n0.25,30\r\n",
           "a,b\r1234.5,-2\r0.25,30\r",
           "\na,b,\n,,\n1234.5,-2,\n \n# checked\n0.25,30,\n\n",
           "Prices, 2024\nSource: a bank; daily\n\na,b\n1234.5,-2\n0.25,30\n",
           "sep=;\nPrices;;\na;b\n1234,5;-2\n0,25;30\n",
           "Prices of 2024\na b\n1234.5 -2\n0.25 30\n",
           "day,a,b\n2024-01-02 10:00,1234.5,-2\n2024-01-03 10:00,0.25,30\n",
           "day;a;b\n02.01.2024;1234,5;-2\n03.01.2024;0,25;30\n",
           "day,a,b\n\"Jan 2, 2024\",1234.5,-2\n\"Jan 3, 2024\",0.25,30\n",
           "Date,a,b\n45293,1234.5,-2\n45294,0.25,30\n",
           "a,who,b,note\n1234.5,\"Roe, \"\"Bo\"\"\",-2,\n0.25,Item 5,30,late\n",
           ",a,b\n0,1234.5,-2\n1,0.25,30\n",
           "\"a\" \"b\"\n\"1\" 1234.5 -2\n\"2\" 0.25 30\n",
       }) {
    SCOPED_TRACE(text);
    table read;
    EXPECT_NO_THROW(read = parse_table(text));
    EXPECT_EQ(names_of(read), (words{"a", "b"}));
    EXPECT_EQ(values_of(read), (numbers{{1234.5, 0.25}, {-2, 30}}));
    EXPECT_EQ(values_of(parse_table(text, {}, {"a", "b"})), values_of(read));
    EXPECT_EQ(values_of(parse_table(text, {}, {"b"})), (numbers{{-2, 30}}));
  }
}

TEST(table, keeps_a_stray_quote_within_its_cell) {
  const table read = parse_table("\"DAX\" close,5\" disk,\"a, \"\"b\"\"\" ,who\n1.5,2,3,\"Bo\" Roe\n");
  EXPECT_EQ(names_of(read), (words{"DAX close", "5\" disk", "a, \"b\""}));
  EXPECT_EQ(values_of(read), (numbers{{1.5}, {2}, {3}}));
}

TEST(table, joins_the_lines_of_a_quoted_cell) {
  const table read = parse_table("\"Price\r\n(EUR)\",note,b\r\n1.5,\"one,\n\n\"\"2\"\"\",2\r\n3,x,4\r\n5,y,6\r\n");
  EXPECT_EQ(names_of(read), (words{"Price (EUR)", "b"}));
  EXPECT_EQ(values_of(read), (numbers{{1.5, 3, 5}, {2, 4, 6}}));
  EXPECT_EQ(read.lines, (std::vector<std::size_t>{3, 6, 7}));
  // The quote of a later cell must not close it, which would lose the rows between.
  EXPECT_TRUE(refused("who,a\nAl,1\n\"Bo,2\nCy,3\n\"Di\",4\n", "line 3: a quote is not closed"));
  EXPECT_TRUE(refused("who,a\nAl,1\n\"Bo,2\ndisk 5\",3\n", "line 3: a quote is not closed"));
}

TEST(table, needs_no_header) {
  for (const char* text :
       {"1.5,2\n3,4\n", "1.5, 2\n3, 4\n", "Some prices here\n1.5 2\n3 4\n", "Prices\n1,5;2\n3;4\n"}) {
    const table read = parse_table(text);
    EXPECT_EQ(names_of(read), (words{"column 1", "column 2"})) << text;
    EXPECT_EQ(values_of(read), (numbers{{1.5, 3}, {2, 4}})) << text;
  }
}

TEST(table, may_have_one_column) {
  for (const char* text : {"975\n981\n", "975,\n981,\n", "mV\n975\n981", "ECG record 208\n975\n981\n"}) {
    EXPECT_EQ(values_of(parse_table(text)), (numbers{{975, 981}})) << text;
  }
}

TEST(table, tells_its_lines_and_labels) {
  const table read = parse_table("Title\r\n\r\nDay,a\r\nMon,1\r\n\r\nTue,2\r\n");
  EXPECT_EQ(read.lines, (std::vector<std::size_t>{4, 6}));
  EXPECT_EQ(read.labels, words{"Day"});
  EXPECT_EQ(read.at("a").values, (std::vector<double>{1, 2}));
  EXPECT_TRUE(fails_with([&] { return read.at("b"); }, "named 'b'; there are 'a'"));
}

TEST(table, takes_numbers_as_names_above_dates) {
  const table read = parse_table("Day,7203,6758\n2024-01-02,1.5,2\n2024-01-03,3,4\n");
  EXPECT_EQ(names_of(read), (words{"7203", "6758"}));
  EXPECT_EQ(read.rows(), 2U);
}

TEST(table, asks_whether_a_mark_is_for_decimals_or_thousands) {
  const char* text = "a;b\n7;8\n1.234;2.500\n";
  EXPECT_TRUE(refused(text, "line 3: '1.234' may have decimals or thousands; pass --decimal"));
  EXPECT_EQ(values_of(parse_table(text, {.decimal = '.'})), (numbers{{7, 1.234}, {8, 2.5}}));
  EXPECT_EQ(values_of(parse_table(text, {.decimal = ','})), (numbers{{7, 1234}, {8, 2500}}));
  EXPECT_EQ(values_of(parse_table("a;b\n1.234;0,5\n")), (numbers{{1234}, {0.5}}));
  EXPECT_EQ(values_of(parse_table("a,b\n1.234,5\n")), (numbers{{1.234}, {5}}));
}

TEST(table, asks_whether_a_comma_parts_columns) {
  const char* text = "1,5\n2,25\n";
  EXPECT_TRUE(refused(text, "line 1: the comma in '1,5' may part two columns"));
  EXPECT_TRUE(refused("Close\n1,628.75\n1,613.63\n", "line 2: the comma in '1,628.75'"));
  EXPECT_EQ(values_of(parse_table(text, {.separator = ','})), (numbers{{1, 2}, {5, 25}}));
  EXPECT_EQ(values_of(parse_table(text, {.separator = ' '})), (numbers{{1.5, 2.25}}));
  EXPECT_EQ(values_of(parse_table(text, {.decimal = ','})), (numbers{{1.5, 2.25}}));
  EXPECT_EQ(values_of(parse_table("a,b\n1,5\n2,25\n")), (numbers{{1, 2}, {5, 25}}));
}

TEST(table, names_the_line_of_a_faulty_cell) {
  for (const std::string cell :
       {"NA", "nan", "inf", "1e999", "#DIV/0!", "1.2.3", "12abc", "5%", "--1", "0x10", "1 23"}) {
    EXPECT_TRUE(refused("a,b\n1.5," + cell + "\n2.5,3\n", "line 2: b holds '" + cell + "', which is not a number"));
  }
  EXPECT_TRUE(refused("a,b\n1.5,2\n2.5,\n3.5,4\n", "line 3: b has no value"));
  EXPECT_TRUE(refused("a,b\n1.5,2 %\n2.5,3 %\n", "line 2: b holds '2 %'"));
  EXPECT_TRUE(refused("a;b\n1.5;2\n3;4,5\n", "line 3: '4,5' has a decimal comma, but '1.5' on line 2"));
  EXPECT_TRUE(
      refused("a;b\n1.5;2\n", "line 2: a holds '1.5', which is not a number with a decimal comma", {.decimal = ','}));
}

TEST(table, does_not_take_a_faulty_first_row_for_a_header) {
  EXPECT_TRUE(refused("1.5,x\n2.5,3\n3.5,4\n", "line 1: column 2 holds 'x'"));
  EXPECT_TRUE(refused("a,b\nNA,NA\n2.5,3\n", "line 2: a holds 'NA'"));
  EXPECT_TRUE(refused("#N/A,1\n2.5,3\n3.5,4\n", "line 1: column 1 holds '#N/A'"));
  EXPECT_TRUE(refused("day,a,b\nMon,closed,closed\nTue,1.5,2\n", "line 2: two columns are named 'closed'"));
  EXPECT_TRUE(refused("day,a,b\n2024-01-01\n2024-01-02,1.5,2\n", "line 2: expected 3 cells"));
  EXPECT_TRUE(refused("a,b\n1.5\n2.5,3\n3.5,4\n", "line 2: expected 2 cells"));
  EXPECT_TRUE(refused("about 975\n981\n990\n", "line 1: 'about 975' may be a title or a faulty value"));
}

TEST(table, names_the_line_of_a_faulty_row) {
  EXPECT_TRUE(refused("a,b\n1.5,2\n3.5\n", "line 3: expected 2 cells as in the header, found 1"));
  EXPECT_TRUE(refused("a,b\n1,5,2,5\n3,5,4,5\n", "line 2: expected 2 cells as in the header, found 4"));
  EXPECT_TRUE(refused("a,b\n1.5,2\n\"3.5,4\n", "line 3: a quote is not closed"));
  EXPECT_TRUE(refused("day,a\nMon,1\nTotal,1\n", "line 3: 'Total' looks like a summary"));
  EXPECT_TRUE(refused("a|b\n1|2\n", "line 2: no cell here or below is a plain number"));
}

TEST(table, reads_the_wanted_columns_whatever_the_others_hold) {
  for (const char* text : {
           "a,b,c\n1.5,2,\n3,4,7\n5,6,8\n",
           "a,b,c\n1.5,2\n3,4\n5,6,8\n",
           "a,b,c\n1.5,2,NA\n3,4,closed\n5,6,8\n",
           "c,a,b\n,1.5,2\n7,3,4\n#N/A,5,6\n",
           "a,c,b\n1.5,closed,2\n3,5%,4\n5,8,6\n",
           "a,b,2024\n1.5,2,7\n3,4,\n5,6,8\n",
           "a,b,c,c\n1.5,2,7,7\n3,4,7,\n5,6,8,8\n",
           "a,b,c\n1.5,2,x; 1\n3,4,y; 2\n5,6,z; 3\n",
           "a;b;c\n1,5;2;0.5\n3;4;\n5;6;0,5\n",
           "a\tc\tb\td\n1.5\t\t2\n3\t\t4\n5\t7\t6\t8\n",
           "a b c\n1.5 2 NA\n3 4 shut\n5 6 8\n",
           "day,a,b,\nMon,1.5,2,late\nTue,3,4,late\nWed,5,6,\n",
           "Prices of a and b\na b c\n1.5 2 -\n3 4 7\n5 6 8\n",
           "\"a\" \"b\" \"c\"\n\"1\" 1.5 2 NA\n\"2\" 3 4 7\n\"3\" 5 6 8\n",
       }) {
    SCOPED_TRACE(text);
    table read;
    EXPECT_NO_THROW(read = parse_table(text, {}, {"b", "a"}));
    EXPECT_EQ(names_of(read), (words{"a", "b"}));
    EXPECT_EQ(values_of(read), (numbers{{1.5, 3, 5}, {2, 4, 6}}));
  }
}

TEST(table, reads_columns_wanted_by_their_place) {
  for (const char* text : {",1.5,2\n7,3,4\n8,5,6\n", "NA,1.5,2\n2024-01-02,3,4\n2024-01-03,5,6\n",
                           "7,1.5,2\n7,3,4,1\n8,5,6,1\n", "7,1.5,2,\n7,3,4,\n8,5,6,late\n"}) {
    EXPECT_EQ(values_of(parse_table(text, {}, {"column 2", "column 3"})), (numbers{{1.5, 3, 5}, {2, 4, 6}})) << text;
  }
}

TEST(table, asks_other_columns_for_the_decimal_mark_only_if_they_hold_no_text) {
  EXPECT_EQ(values_of(parse_table("a;c\n1.234;\n2.500;0,5\n", {}, {"a"})), (numbers{{1234, 2500}}));
  EXPECT_EQ(values_of(parse_table("a,c\n1.234,\"1,2\"\n2.500,all\n", {}, {"a"})), (numbers{{1.234, 2.5}}));
  EXPECT_TRUE(fails_with([] { return parse_table("a;c\n1.234;1,2\n2.500;all\n", {}, {"a"}); }, "pass --decimal"));
}

TEST(table, names_the_line_of_a_fault_in_a_wanted_column) {
  const auto refused_for = [](const words& wanted, std::string_view text, std::string_view expected) {
    return fails_with([&] { return parse_table(text, {}, wanted); }, expected);
  };
  const words both{"a", "b"};
  EXPECT_TRUE(refused_for(both, "a,b,c\n1,2,\n3,,7\n", "line 3: b has no value"));
  EXPECT_TRUE(refused_for(both, "a,b,c\n1\n3,4,7\n", "line 2: b has no value"));
  EXPECT_TRUE(refused_for(both, "a\tb\tc\n1\t\t7\n3\t4\t7\n", "line 2: b has no value"));
  EXPECT_TRUE(refused_for(both, "a,b,c\nshut,shut,x\n3,4,7\n", "line 2: a holds 'shut'"));
  EXPECT_TRUE(refused_for(both, "a,b,c\n1,NA,7\n3,NA,7\n", "line 2: b holds 'NA'"));
  EXPECT_TRUE(refused_for(both, "a b c\n1 7\n3 4 7\n", "line 2: expected 3 cells"));
  EXPECT_TRUE(refused_for(both, "a,b,c\n1,2,7\n1,234.5,4,7\n3,4,7\n", "line 3: expected 3 cells"));
  EXPECT_TRUE(refused_for(both, "a,b\n1.5,2\na,b\n3,4\n", "line 3: a holds 'a'"));
  EXPECT_TRUE(refused_for(both, "a,b,\n1,2,\n1,234.5,4,\n3,4,\n", "line 3: expected 2 cells"));
  EXPECT_TRUE(refused_for(both, "a,b,b\n1,2,3\n", "line 1: two columns are named 'b'"));
  EXPECT_TRUE(refused_for(both, "a,c,d\n1,2,\n3,4,5\n", "named 'b'; there are 'a', 'c', 'd'"));
  EXPECT_TRUE(refused_for({"column 1"}, "NA,shut\n1.5,2\n3.5,4\n", "line 1: column 1 holds 'NA'"));
}

TEST(table, says_why_a_file_is_no_table) {
  using namespace std::string_view_literals;
  EXPECT_TRUE(refused("", "no rows of numbers"));
  EXPECT_TRUE(refused("a,b\n", "no rows of numbers"));
  EXPECT_TRUE(refused("\xff\xfe\x31\0\n\0"sv, "UTF-16"));
  EXPECT_TRUE(fails_with([] { return example::read_table("no/such.csv"); }, "no/such.csv: No such file"));
  EXPECT_TRUE(fails_with([] { return example::read_table("."); }, ".: this is a folder"));
}

TEST_F(public_data, tables_are_read_whole) {
  const table faithful = read("faithful.csv");
  EXPECT_EQ(names_of(faithful), (words{"eruptions", "waiting"}));
  EXPECT_EQ(faithful.rows(), 272U);
  EXPECT_EQ(read("ghia1982_u.csv").at("u_re100").values.size(), 17U);
  EXPECT_EQ(read("ghia1982_v.csv").at("v_re1000").values.size(), 17U);

  const numbers ecg = values_of(read("ecg_mitbih208_360hz.txt"));
  ASSERT_EQ(ecg.size(), 1U);
  ASSERT_EQ(ecg[0].size(), 108'000U);
  EXPECT_NEAR((std::reduce(ecg[0].begin(), ecg[0].end()) / 108'000 - 1024) / 200, -0.16510875, 1e-9);
}

}  // namespace
