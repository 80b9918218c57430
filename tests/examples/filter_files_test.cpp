#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <vector>

#include "filter/input.hpp"
#include "filter/staged_file.hpp"

namespace filter {
namespace {

using namespace std::string_literals;
using readings = std::vector<double>;

std::string bytes_of(std::size_t number, int count) {
  std::string bytes;
  for (int i = 0; i < count; ++i) bytes += static_cast<char>(number >> (8 * i));
  return bytes;
}

std::string riff_chunk(const char* name, const std::string& body) {
  return name + bytes_of(body.size(), 4) + body + std::string(body.size() % 2, '\0');
}

/// At 8000 Hz.
std::string format_of(std::size_t tag, std::size_t bits, std::size_t channels = 1) {
  const std::size_t frame = channels * bits / 8;
  return bytes_of(tag, 2) + bytes_of(channels, 2) + bytes_of(8000, 4) + bytes_of(8000 * frame, 4) + bytes_of(frame, 2) +
         bytes_of(bits, 2);
}

std::string extensible_format_of(std::size_t tag, std::size_t bits, std::size_t valid_bits) {
  return format_of(0xfffe, bits) + bytes_of(22, 2) + bytes_of(valid_bits, 2) + bytes_of(4, 4) + bytes_of(tag, 4) +
         "\0\0\x10\0\x80\0\0\xaa\0\x38\x9b\x71"s;
}

/// With other chunks before and after the samples, which start at byte 56 if the format is plain.
std::string wav_of(const std::string& format, const std::string& data) {
  return riff_chunk("RIFF", "WAVE" + riff_chunk("JUNK", "odd") + riff_chunk("fmt ", format) + riff_chunk("data", data) +
                                riff_chunk("LIST", "INFO"));
}

class filter_files : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directories(folder); }
  void TearDown() override { std::filesystem::remove_all(folder); }

  input saved(const char* name, const std::string& bytes, index_t number = 0, char decimal = 0) const {
    std::ofstream(folder / name, std::ios::binary) << bytes;
    return {.path = folder / name, .kind = {}, .rate = 8000, .channel_number = number, .format = {0, decimal}};
  }

  std::filesystem::path folder = testing::TempDir() + "filter_files_" + std::to_string(::getpid());
};

readings samples_in(const input& file) {
  const source read = open_channel(file).open();
  readings all;
  std::array<double, 2> run{};
  while (const index_t count = read(run)) all.insert(all.end(), run.begin(), run.begin() + count);
  return all;
}

std::string rewritten(const input& file, const readings& with, index_t clipped = 0) {
  std::ostringstream out;
  const std::unique_ptr<rewriter> copy = open_channel(file).rewrite(out);
  copy->write(std::span(with).first(1));
  copy->write(std::span(with).subspan(1));
  EXPECT_EQ(copy->finish(), clipped);
  return out.str();
}

void expect_refusal(const input& file, const std::string& cause) {
  try {
    ADD_FAILURE() << samples_in(file).size() << " samples were read, in spite of: " << cause;
  } catch (const std::runtime_error& failure) {
    EXPECT_TRUE(std::string(failure.what()).starts_with(file.path + ": " + cause)) << failure.what();
  }
}

TEST_F(filter_files, reads_text_as_people_save_it) {
  const readings expected{1, -2.5, 300};
  for (const char* text : {"1\n-2.5\n300", "\xef\xbb\xbf+1\r\n-2.5\r\n3e2\r\n", "1\r-2.5\r300\r", ",,\n1\n-2.5\n300\n",
                           "Rate: 360 Hz\n1,\n-2.5\n300\n", "# note\nRecord 208\nmV\n  1 # first\n\n\"-2.5\"\n300\n"}) {
    EXPECT_EQ(samples_in(saved("a.txt", text)), expected) << text;
  }
  for (const char* text : {"time,mV\n\"a,b\",1\nc,-2.5\nd,300\n", "0\t1\n1\t-2.5\n2\t300\n", " 0  1\n1 -2.5\n2 300",
                           "Mon 1\nTue -2.5\nWed 300\n"}) {
    EXPECT_EQ(samples_in(saved("a.csv", text, 2)), expected) << text;
  }
  EXPECT_EQ(samples_in(saved("a.csv", "0;1\n1;-2,5\n2;300\n", 2, ',')), expected);
  EXPECT_EQ(samples_in(saved("a.csv", "0;1\n1;-2,5\n2;300\n", 2)), expected);
}

TEST_F(filter_files, reads_a_channel_whatever_the_others_hold) {
  for (const char* text :
       {"0,1,\n1,-2.5,7\n2,300,\n", "0,1\n1,-2.5,7\n2,300,7\n", "t,a,b\n0,1\n1,-2.5\n2,300,7\n",
        ",1,NA\nNA,-2.5,shut\n#N/A,300,7\n", "0,1,a;b\n1,-2.5,7\n2,300,7\n", "\t1\t7\n1\t-2.5\t\n2\t300\t7\n",
        "5\" disk,1\nb,-2.5\nc,300\n", "0 1 a,b\n1 -2.5 NA\n2 300 7\n"}) {
    EXPECT_EQ(samples_in(saved("a.csv", text, 2)), (readings{1, -2.5, 300})) << text;
  }
  EXPECT_EQ(samples_in(saved("a.csv", "1\t\n2\t\n3\t7\n", 1)), (readings{1, 2, 3}));
  EXPECT_EQ(samples_in(saved("a.csv", "\t1 7\n\t2 7\n\t3 7\n", 1)), (readings{1, 2, 3}));
  EXPECT_EQ(samples_in(saved("a.csv", "1\n2,7\n3,7\n", 1)), (readings{1, 2, 3}));
  EXPECT_EQ(rewritten(saved("a.csv", "0,1\n1,2,\n2,3,x\n", 2), {4, 5, 6}), "0,4\n1,5,\n2,6,x\n");
}

TEST_F(filter_files, tells_which_lines_it_took_for_headings) {
  EXPECT_EQ(open_channel(saved("a.txt", "# note\nabout 975\n\n981\n")).heading_line, 2);
  EXPECT_EQ(open_channel(saved("a.txt", "# note\n975\n")).heading_line, 0);
  EXPECT_EQ(open_channel(saved("a.txt", "Prices, 2024\n975\n981\n987\n")).heading_line, 1);
}

TEST_F(filter_files, names_the_line_of_faulty_text) {
  for (const std::string fault : {"NaN", "-inf", "1e200", "NA", "#N/A", "12x"}) {
    expect_refusal(saved("a.txt", fault + "\n2\n"), "line 1: '" + fault + "' is not a number");
    expect_refusal(saved("a.txt", "1\r\n\r\n" + fault), "line 3: '" + fault + "' is not a number");
  }
  expect_refusal(saved("a.txt", "1,5\n"), "line 1: there are 2 columns; pass --channel, or --decimal comma");
  expect_refusal(saved("a.txt", "1\n2\n3,5\n"),
                 "line 3: expected 1 cell as in the rows above, found 2; for decimal commas");
  expect_refusal(saved("a.txt", "1,5\n", 3), "line 1: there is no column 3");
  expect_refusal(saved("a.txt", "1,5\n2\n", 2), "line 2: column 2 has no value");
  expect_refusal(saved("a.txt", "0,,7\n1,5,7\n", 2), "line 1: column 2 has no value");
  expect_refusal(saved("a.txt", "0,1,7\n1,2,5,7\n2,3,7\n", 2), "line 2: expected 3 cells");
  expect_refusal(saved("a.txt", "0 1 7\n1 7\n", 2), "line 2: expected 3 cells");
  expect_refusal(saved("a.txt", "0;1,234\n", 2), "line 1: '1,234' is not a number");
  expect_refusal(saved("a.txt", "0,1,\"a\nb\"\n1,2,c\n", 2),
                 "line 2: column 2 has no value; a quote is not closed on line 1");
  expect_refusal(saved("a.txt", "1\n" + std::string(1 << 20, '1') + "\n"), "line 2: the line is too long");
  expect_refusal(saved("a.txt", "1\0\n\0"s), "line 1: this is not UTF-8");
  expect_refusal(saved("a.txt", ""), "the file is empty");
}

TEST_F(filter_files, reads_and_writes_every_encoding) {
  const readings expected{-1, 0, 0.5};
  const std::string floats = "\0\0\x80\xbf\0\0\0\0\0\0\0\x3f"s;
  const std::vector<std::pair<std::string, std::string>> all{
      {format_of(1, 8), "\0\x80\xc0"s},
      {format_of(1, 16), "\0\x80\0\0\0\x40"s},
      {format_of(1, 24), "\0\0\x80\0\0\0\0\0\x40"s},
      {format_of(1, 32), "\0\0\0\x80\0\0\0\0\0\0\0\x40"s},
      {format_of(3, 32), floats},
      {format_of(3, 64), bytes_of(0xbff0ULL << 48, 8) + bytes_of(0, 8) + bytes_of(0x3fe0ULL << 48, 8)},
      {extensible_format_of(1, 24, 20), "\0\0\x80\0\0\0\0\0\x40"s},
      {extensible_format_of(3, 32, 32), floats}};
  for (const auto& [format, data] : all) {
    input file = saved("no_extension", wav_of(format, data));
    file.rate.reset();
    EXPECT_EQ(open_channel(file).rate, 8000);
    EXPECT_EQ(samples_in(file), expected);
    EXPECT_EQ(rewritten(saved("a.wav", wav_of(format, std::string(data.size(), 'x'))), expected), wav_of(format, data));
  }
  EXPECT_EQ(samples_in(saved("a.f32", floats)), expected);
  EXPECT_EQ(rewritten(saved("a.raw", std::string(floats.size(), 'x')), expected), floats);
}

TEST_F(filter_files, reads_and_writes_big_endian_files) {
  const auto rifx_of = [](const std::string& format, const std::string& data) {
    return "RIFX\0\0\0\x32WAVEfmt \0\0\0\x10"s + format + "data\0\0\0\x0c"s + data + "ab";
  };
  const std::string stereo = "\0\1\0\2\0\0\x1f\x40\0\0\x7d\0\0\4\0\x10"s;
  const std::string floats = "\0\3\0\1\0\0\x1f\x40\0\0\x7d\0\0\4\0\x20"s;
  const readings expected{-1, 0x0102 / 32768.0, 0.5};
  const std::string integers = rifx_of(stereo, "xx\x80\0xx\1\2xx\x40\0"s);
  const std::string reals = rifx_of(floats, "\xbf\x80\0\0\x3c\1\0\0\x3f\0\0\0"s);
  EXPECT_EQ(samples_in(saved("no_extension", integers, 2)), expected);
  EXPECT_EQ(samples_in(saved("no_extension", reals)), expected);
  EXPECT_EQ(rewritten(saved("a.wav", rifx_of(stereo, std::string(12, 'x')), 2), expected), integers);
  EXPECT_EQ(rewritten(saved("a.wav", rifx_of(floats, std::string(12, 'x'))), expected), reals);
}

TEST_F(filter_files, reads_and_writes_mu_law_and_a_law) {
  // The ends of each scale and its least positive value, as G.711 gives them in 14 and in 13 bits.
  const input mu_law = saved("mu.wav", wav_of(format_of(7, 8, 2), "\x7f\x80\x7f\0\x7f\xfe"s), 2);
  EXPECT_EQ(samples_in(mu_law), (readings{8031 / 8192.0, -8031 / 8192.0, 2 / 8192.0}));
  // The other channel keeps its negative zeros, which decoding and encoding would change.
  EXPECT_EQ(rewritten(mu_law, {-3, 3, 0}, 2), wav_of(format_of(7, 8, 2), "\x7f\0\x7f\x80\x7f\xff"s));
  const input a_law = saved("a.wav", wav_of(format_of(6, 8), "\xaa\x2a\xd5"));
  EXPECT_EQ(samples_in(a_law), (readings{4032 / 4096.0, -4032 / 4096.0, 1 / 4096.0}));
  EXPECT_EQ(rewritten(a_law, {-3, 3, 1 / 4096.0}, 2), wav_of(format_of(6, 8), "\x2a\xaa\xd5"));
}

TEST_F(filter_files, rounds_to_the_bits_that_are_valid) {
  const std::string format = extensible_format_of(1, 16, 12);
  EXPECT_EQ(rewritten(saved("a.wav", wav_of(format, "xxxxxx")), {1.6 / 2048, -1.4 / 2048, 1}, 1),
            wav_of(format, "\x20\0\xf0\xff\xf0\x7f"s));
}

TEST_F(filter_files, passes_over_chunks_whatever_they_hold) {
  const std::string others = riff_chunk("PEAK", "old") + riff_chunk("cue ", bytes_of(5, 4));
  const std::string rest = others + riff_chunk("fmt ", format_of(1, 8)) + riff_chunk("data", "\x80\xc0");
  for (const char* start : {"RIFF\xff\xff\xff\xffWAVE", "RF64\xff\xff\xff\xffWAVE"}) {
    EXPECT_EQ(samples_in(saved("a.wav", start + rest)), (readings{0, 0.5}));
  }
}

TEST_F(filter_files, finds_the_length_of_piped_and_rf64_files) {
  const std::string rest = riff_chunk("fmt ", format_of(1, 8)) + "data\xff\xff\xff\xff\x80\xc0\x40";
  EXPECT_EQ(samples_in(saved("a.wav", "RIFF\xff\xff\xff\xffWAVE" + rest)), (readings{0, 0.5, -0.5}));
  const std::string sizes = riff_chunk("ds64", bytes_of(75, 8) + bytes_of(2, 8) + bytes_of(2, 8) + bytes_of(0, 4));
  EXPECT_EQ(samples_in(saved("a.wav", "RF64\xff\xff\xff\xffWAVE" + sizes + rest)), (readings{0, 0.5}));
}

TEST_F(filter_files, changes_only_the_chosen_channel) {
  const input stereo = saved("a.wav", wav_of(format_of(1, 16, 2), "ab\0\x40xy\0\xc0"s), 2);
  EXPECT_EQ(samples_in(stereo), (readings{0.5, -0.5}));
  EXPECT_EQ(rewritten(stereo, {1.5, -1.5}, 2), wav_of(format_of(1, 16, 2), "ab\xff\x7fxy\0\x80"s));
  EXPECT_EQ(rewritten(saved("a.csv", "t;a;b\r\n0; 1;2\r\n\r\n1;\"3\";4 # x\r\n# end", 2, ','), {0.25, -7}),
            "t;a;b\r\n0; 0,25;2\r\n\r\n1;\"-7\";4 # x\r\n# end");
}

TEST_F(filter_files, names_the_byte_of_a_faulty_binary_file) {
  const std::string whole = wav_of(format_of(1, 16), "aabbcc");
  for (std::size_t size = 1; size < 62; ++size) expect_refusal(saved("a.wav", whole.substr(0, size)), "byte ");
  expect_refusal(saved("a.wav", whole.substr(0, 60)), "byte 60: the file is cut short, after 4 of 6 bytes");
  expect_refusal(saved("a.wav", wav_of(format_of(1, 16), "aab")), "byte 59: the samples end inside a frame");
  expect_refusal(saved("a.wav", wav_of(format_of(2, 8), "aa")), "byte 32: encoding 2");
  expect_refusal(saved("a.wav", wav_of(format_of(7, 16), "aa")), "byte 32: encoding 7 with 16 bits");
  expect_refusal(saved("a.wav", wav_of(format_of(1, 16, 0), "aa")), "byte 32: a frame of 0 bytes");
  expect_refusal(saved("a.wav", wav_of(format_of(1, 8, 2), "aa")), "there are 2 channels");
  expect_refusal(saved("a.wav", whole, 2), "there is no channel 2");
  expect_refusal(saved("a.raw", "aaaabbbb\0\0\xc0\x7f"s), "sample 3, at byte 8, is nan");
  expect_refusal(saved("a.raw", "aaaab"), "byte 4: the file ends inside");
  input other_rate = saved("a.wav", whole);
  other_rate.rate = 360;
  expect_refusal(other_rate, "the header gives a rate of 8000 Hz");
}

TEST_F(filter_files, replaces_an_output_only_once_it_is_whole) {
  const input old = saved("out.txt", "1\n");
  staged_file(old.path).stream() << "2\n" << std::flush;
  EXPECT_EQ(samples_in(old), readings{1});
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}), 1);
  staged_file whole(old.path);
  whole.stream() << "3\n";
  whole.commit();
  EXPECT_EQ(samples_in(old), readings{3});
}

}  // namespace
}  // namespace filter
