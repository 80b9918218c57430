#include <array>
#include <limits>

#include "support/gate.hpp"

namespace sluice::test {
namespace {

using ints = std::vector<int>;

BACKEND_TEST(buffer, starts_as_zeros_even_in_reused_memory) {
  for (const index_t size : {0, 1, 7, 1000, 70'001, 1'000'003}) {
    fill(buffer<int>(rt, size, no_init), -1);
    rt.wait();
    EXPECT_EQ(buffer<int>(rt, size).to_vector(), ints(static_cast<std::size_t>(size)));
  }
}

BACKEND_TEST(buffer, gives_back_any_few_bytes_from_any_place) {
  std::vector<unsigned char> bytes(1100);
  for (std::size_t k = 0; k < bytes.size(); ++k) bytes[k] = static_cast<unsigned char>(k % 3 == 0 ? 0 : k);
  const buffer<unsigned char> x(rt, bytes);
  for (const index_t size : {1, 2, 3, 4, 5, 8, 15, 17, 255, 1023, 1024, 1025}) {
    for (const index_t first : {0, 1, 6, 16}) {
      const std::vector expected(bytes.begin() + first, bytes.begin() + first + size);
      EXPECT_EQ(x.slice(first, size).to_vector(), expected) << size << " from " << first;
    }
  }
}

BACKEND_TEST(buffer, copies_a_range_at_once) {
  for (const index_t size : {0, 3, 65'536, 65'537, 1'300'001}) {
    ints source = iota(size);
    const buffer x(rt, source);
    source.assign(source.size(), -1);
    EXPECT_EQ(x.to_vector(), iota(size));
  }
  const int raw[] = {4, 5};
  EXPECT_EQ(buffer<int>(rt, raw).to_vector(), (ints{4, 5}));
  EXPECT_EQ(buffer<bool>(rt, std::array{true, false}).to_vector(), (std::vector{true, false}));
}

BACKEND_TEST(buffer, copies_of_a_handle_share_and_clones_do_not) {
  buffer<int> x(rt, iota(5));
  const buffer<int> same = x;
  buffer<int> other = x.clone();
  add(same, 10);
  std::swap(x, other);
  EXPECT_EQ(x.to_vector(), iota(5));
  EXPECT_EQ(other.to_vector(), iota(5, 10));
}

TEST(buffer, is_empty_by_default_and_after_a_move) {
  buffer<int> x(make_runtime(target::cpu), 4);
  const buffer<int> taken = std::move(x);
  for (const buffer<int>& none : {buffer<int>(), x}) {  // NOLINT(bugprone-use-after-move): that is the test
    EXPECT_TRUE(none.empty());
    EXPECT_TRUE(none.clone().slice(0, 0).to_vector().empty());
    none.wait();
    fill(none, 1);
    copy(none, none);
  }
  EXPECT_EQ(taken.size(), 4);
}

BACKEND_TEST(buffer, slices_reshapes_and_casts_name_the_same_memory) {
  const buffer<int> x(rt, iota(24));
  const buffer<int, 3> cube = x.reshape(2, 3, 4);
  EXPECT_EQ(cube.extent(1), 3);
  EXPECT_EQ(cube.slice(1, 1).to_vector(), iota(12, 12));
  EXPECT_EQ(x.reshape({6, 4}).slice(1, 4).slice(1, 2).reshape(8).to_vector(), iota(8, 8));
  EXPECT_EQ(cube.as<std::int16_t>().extent(2), 8);
  fill(x.as<std::uint8_t>().slice(4, 4), 0xFF);
  EXPECT_EQ(x.slice(0, 3).to_vector(), (ints{0, -1, 2}));
  EXPECT_EQ((buffer<int, 2>(rt, {3, 0}).slice(1, 2).extent(0)), 2);
}

BACKEND_TEST(buffer, keeps_its_address) {
  const buffer<int> x(rt, 100);
  const buffer<std::uintptr_t> seen(rt, 2);
  note_address(x, seen.slice(0, 1));
  on_host([](std::span<int> values) { values[0] = 1; }, x);
  rt.wait();
  rt.trim();
  note_address(x, seen.slice(1, 1));
  EXPECT_EQ(seen.to_vector()[0], seen.to_vector()[1]);
}

BACKEND_TEST(buffer, refuses_bad_sizes_and_stays_usable) {
  constexpr index_t huge = std::numeric_limits<index_t>::max();
  const buffer<int> x(rt, iota(10));
  EXPECT_TRUE(throws([&] { buffer<int>(rt, -3); }, {"buffer", "-3", "negative", line(__LINE__)}));
  EXPECT_TRUE(throws([&] { buffer<int>(rt, huge, no_init); }, {"buffer", std::to_string(huge), "overflows"}));
  EXPECT_TRUE(throws([&] { buffer<char>(rt, huge); }, {"out of memory", std::to_string(huge)}));
  EXPECT_TRUE(throws([&] { buffer<int, 2>(rt, {index_t{1} << 32, index_t{1} << 32}); }, {"overflows"}));
  EXPECT_TRUE(throws([&] { buffer<int, 2>(rt, {-2, -2}); }, {"-2"}));
  EXPECT_TRUE(throws([&] { (void)x.slice(8, 3); }, {"slice", "8", "3", "10"}));
  EXPECT_TRUE(throws([&] { (void)x.slice(-1, 1); }, {"slice", "-1"}));
  EXPECT_TRUE(throws([&] { (void)x.slice(huge, huge); }, {"slice"}));
  EXPECT_TRUE(throws([&] { (void)x.reshape(3, 4); }, {"reshape", "12", "10"}));
  EXPECT_TRUE(throws([&] { (void)x.extent(1); }, {"extent", "1"}));
  EXPECT_TRUE(throws([&] { (void)x.slice(0, 3).as<double>(); }, {"as", "12 bytes"}));
  EXPECT_TRUE(throws([&] { (void)x.slice(1, 2).as<double>(); }, {"as", "aligned"}));
  EXPECT_TRUE(throws([&] { copy(x, x.slice(0, 9)); }, {"copy", "10", "9"}));
  EXPECT_EQ(x.to_vector(), iota(10));
}

BACKEND_TEST(buffer, of_two_runtimes_cannot_meet_in_a_task) {
  const buffer<int> mine(rt, 4);
  const buffer<int> theirs(make_runtime(on), 4);
  EXPECT_TRUE(throws([&] { mix(mine, theirs, 1); }, {"for_each", "another runtime"}));
  EXPECT_TRUE(throws([&] { on_host([] {}, also(mine), also(theirs)); }, {"on_host", "another runtime"}));
}

GATED_TEST(scalar, is_ready_only_when_its_writers_have_ended) {
  const buffer<int> x(rt, iota(101));
  const gate held(on);
  held.hold(x);
  const scalar<std::int64_t> total = total_of(rt, x);
  EXPECT_FALSE(total.ready());
  EXPECT_TRUE(held.is_shut());
  held.open();
  EXPECT_EQ(total.get(), 5050);
  EXPECT_TRUE(total.ready());
}

BACKEND_TEST(scalar, holds_any_plain_type) {
  using triple = std::array<double, 3>;
  scalar<triple> value(rt, {1.5, 2.5, 3.5});
  const scalar<triple> other(rt);
  EXPECT_EQ(other.get(), triple{});
  copy(value, other);
  const scalar<triple> taken = std::move(value);
  EXPECT_EQ(other.get(), (triple{1.5, 2.5, 3.5}));
  EXPECT_TRUE(throws([&] { (void)value.get(); }, {"get", "moved from"}));  // NOLINT(bugprone-use-after-move)
}

BACKEND_TEST(token, orders_what_has_no_memory) {
  const token file(rt);
  ints written;
  for (int i = 0; i < 300; ++i) on_host([&written](int value) { written.push_back(value); }, i, also(file));
  file.wait();
  EXPECT_EQ(written, iota(300));
}

BACKEND_TEST(token, lets_readers_overlap) {
  const token file(rt);
  const gate first;
  on_host(first.passage(), also(reads(file)));
  const scalar<int> second(rt);
  on_host([](int& ran) { ran = 1; }, second, reads(file));
  EXPECT_EQ(second.get(), 1);
  EXPECT_TRUE(first.is_shut());
}

template <std::size_t Bytes>
void check_fills(const runtime& rt) {
  using item = std::array<unsigned char, Bytes>;
  item pattern{};
  for (std::size_t i = 0; i < Bytes; ++i) pattern[i] = static_cast<unsigned char>(i + 1);
  for (const std::size_t start : {0U, 1U, 4U, 13U}) {
    for (const std::size_t count : {0U, 1U, 5U, 777U, 40'001U}) {
      const buffer<unsigned char> bytes(rt, start + count * Bytes + 20);
      fill(bytes.slice(start, count * Bytes).template as<item>(), pattern);
      std::vector<unsigned char> expected(start + count * Bytes + 20);
      for (std::size_t i = 0; i < count * Bytes; ++i) expected[start + i] = pattern[i % Bytes];
      ASSERT_TRUE(bytes.to_vector() == expected) << count << " items of " << Bytes << " bytes at " << start;
    }
  }
}

BACKEND_TEST(fill, works_for_any_item_size_and_alignment) {
  check_fills<1>(rt);
  check_fills<2>(rt);
  check_fills<3>(rt);
  check_fills<8>(rt);
  check_fills<12>(rt);
  check_fills<16>(rt);
  check_fills<40>(rt);
}

BACKEND_TEST(copy, overlaps_as_memmove_does_at_any_alignment) {
  std::vector<char> expected(700'000);
  for (std::size_t i = 0; i < expected.size(); ++i) expected[i] = static_cast<char>(i % 251);
  const buffer<char> x(rt, expected);
  for (const std::size_t count : {0U, 1U, 15U, 4099U, 300'001U}) {
    for (const auto& [from, to] : {std::pair{0U, 0U}, {0U, 1U}, {7U, 3U}, {16U, 48U}, {4U, 350'008U}, {350'001U, 2U}}) {
      copy(x.slice(from, count), x.slice(to, count));
      std::memmove(&expected[to], &expected[from], count);
    }
  }
  EXPECT_TRUE(x.to_vector() == expected);
}

}  // namespace
}  // namespace sluice::test
