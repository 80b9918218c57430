#include <sys/mman.h>

#include <algorithm>
#include <sluice/pipeline.hpp>
#include <thread>

#include "base/streaming_copy.hpp"
#include "support/harness.hpp"
#include "support/kernels.hpp"

namespace sluice::test {
namespace {

using ints = std::vector<int>;

void plus_one(const buffer<int>& in, const buffer<int>& out) { assign_plus(out, in, 1); }

/// Gives `values` in pieces of awkward sizes.
auto source_of(const ints& values) {
  return [rest = std::span(values), turn = std::size_t{0}](std::span<int> room) mutable {
    const std::size_t count = std::min({room.size(), rest.size(), 1 + ++turn * 37 % 1000});
    std::ranges::copy(rest.first(count), room.begin());
    rest = rest.subspan(count);
    return count;
  };
}

auto sink_to(ints& all) {
  return [&all](std::span<const int> part) { all.insert(all.end(), part.begin(), part.end()); };
}

BACKEND_TEST(pipeline, moves_any_length_in_chunks_of_whole_items) {
  for (const index_t items : {0, 1, 1000, 1'000'003}) {
    for (const index_t chunk_items : {0, 333, 100'000}) {
      if (chunk_items == 333 && items > 1000) continue;
      SCOPED_TRACE(testing::Message() << items << " items, " << chunk_items << " in a chunk");
      const ints in = iota(3 * items);
      ints out(in.size());
      index_t next = 0;
      index_t reported = 0;
      const auto body = [&](const buffer<int>& from, const buffer<int>& to, chunk place) {
        EXPECT_EQ(place.first_item, std::exchange(next, next + place.items));
        EXPECT_EQ(from.size(), 3 * place.items);
        plus_one(from, to);
      };
      const auto progress = [&](index_t done) {
        EXPECT_GT(done, std::exchange(reported, done));
        EXPECT_EQ(out[static_cast<std::size_t>(3 * done - 1)], 3 * done);
      };
      pipeline(rt, in, out, 3, body, {.chunk_items = chunk_items, .progress = progress});
      EXPECT_TRUE(out == iota(3 * items, 1));
      EXPECT_EQ(reported, items);
    }
  }
}

index_t most_chunks_under_way(const runtime& rt, std::span<int> data) {
  index_t reported = 0;
  index_t most = 0;
  const auto body = [&](const buffer<int>& from, const buffer<int>& to, chunk place) {
    most = std::max(most, place.first_item + 1 - reported);
    plus_one(from, to);
  };
  pipeline(rt, data, data, 1, body, {.chunk_items = 1, .progress = [&](index_t done) { reported = done; }});
  return most;
}

BACKEND_TEST(pipeline, keeps_16_chunks_under_way) {
  ints data = iota(100);
  EXPECT_EQ(most_chunks_under_way(rt, data), 16);
  EXPECT_EQ(data, iota(100, 1));
}

BACKEND_TEST(pipeline, gives_each_chunk_its_overlaps) {
  constexpr index_t before = 7;
  constexpr index_t after = 12;
  const ints in = iota(2002, 1);
  const auto at = [&](index_t i) { return i >= 0 && i < std::ssize(in) ? in[static_cast<std::size_t>(i)] : 0; };
  ints expected;
  for (index_t i = 0; i < std::ssize(in); ++i) expected.push_back(mixed(at(i - before), at(i + after), 0));
  const auto body = [](const buffer<int>& from, const buffer<int>& to) {
    copy(from.slice(0, to.size()), to);
    mix(to, from.slice(before + after, to.size()), 0);
  };
  for (const index_t chunk_items : {0, 2, 5, 500, 1000, 1001}) {
    const pipeline_options options{.chunk_items = chunk_items, .overlap_before = before, .overlap_after = after};
    ints out(in.size());
    ints sunk;
    pipeline(rt, in, out, 2, body, options);
    pipeline<int>(rt, source_of(in), sink_to(sunk), 2, body, options);
    EXPECT_EQ(out, expected) << chunk_items;
    EXPECT_EQ(sunk, expected) << chunk_items;
  }
}

BACKEND_TEST(pipeline, changes_type_and_size_or_works_in_place) {
  ints data = iota(400'000);
  std::vector<std::int64_t> sums(4);
  pipeline(rt, data, sums, {100'000, 1},
           [&](const buffer<int>& in, const buffer<std::int64_t>& out) { copy(total_of(rt, in), out); },
           {.chunk_items = 1});
  for (std::size_t k = 0; k < 4; ++k) EXPECT_EQ(sums[k], 4'999'950'000 + k * 10'000'000'000);
  pipeline(rt, data, data, 1, plus_one, {.chunk_items = 70'000});
  EXPECT_TRUE(data == iota(400'000, 1));
}

BACKEND_TEST(pipeline, takes_a_mapped_file_larger_than_the_device) {
  constexpr index_t count = 6 << 20;
  const runtime small = make_runtime(on, {.memory_limit = 4 << 20});
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::tmpfile(), std::fclose);
  ints data = iota(count);
  ASSERT_EQ(std::fwrite(data.data(), sizeof(int), data.size(), file.get()), data.size());
  ASSERT_EQ(std::fflush(file.get()), 0);
  void* mapped = mmap(nullptr, count * sizeof(int), PROT_READ, MAP_SHARED, fileno(file.get()), 0);
  ASSERT_NE(mapped, MAP_FAILED);
  pipeline(small, std::span(static_cast<const int*>(mapped), count), data, 1, plus_one);
  munmap(mapped, count * sizeof(int));
  EXPECT_TRUE(data == iota(count, 1));
}

GPU_TEST(pipeline, takes_pinned_memory_straight) {
  constexpr index_t count = 5'000'011;
  const auto memory = make_pinned_ints(count);
  const std::span data(memory.get(), count);
  std::ranges::copy(iota(count), data.begin());
  pipeline(rt, data, data, 1, plus_one);
  EXPECT_TRUE(std::ranges::equal(data, iota(count, 1)));
  EXPECT_EQ(rt.stats().pinned_bytes, 0);
  EXPECT_EQ(most_chunks_under_way(rt, data.first(100)), 8);
}

BACKEND_TEST(staging, serves_large_copies_from_many_threads) {
  on_threads(on == target::cuda ? 20 : 2, [&](int thread) {
    const index_t count = 70'001 + 250'000 * thread;
    ints memory = iota(count, thread);
    const auto lent = borrow(rt, memory);
    const buffer<int> x(rt, memory);
    mix(lent, x, 0);
    assign_plus(lent, x, 1);
    EXPECT_TRUE(x.to_vector() == iota(count, thread));
    lent.wait();
    EXPECT_TRUE(memory == iota(count, thread + 1));
  });
}

BACKEND_TEST(pipeline, names_sizes_that_do_not_fit) {
  ints in(10);
  ints out(10);
  EXPECT_TRUE(throws([&] { pipeline(rt, in, out, 3, plus_one); }, {"pipeline at", __FILE__, "10 elements", "of 3"}));
  EXPECT_TRUE(throws([&] { pipeline(rt, in, out, {2, 1}, plus_one); }, {"5 items", "10 elements"}));
  EXPECT_TRUE(throws([&] { pipeline(rt, in, out, 0, plus_one); }, {"0 elements"}));
  EXPECT_TRUE(throws([&] { pipeline(rt, in, out, 1, plus_one, {.overlap_after = -1}); }, {"-1"}));
  EXPECT_TRUE(throws([&] { pipeline(rt, in, in, 1, plus_one, {.overlap_before = 1}); }, {"in place"}));
  EXPECT_TRUE(throws([&] { pipeline(rt, std::span(in).first(9), std::span(in).last(9), 1, plus_one); }, {"overlap"}));
  ints sunk;
  EXPECT_TRUE(throws([&] { pipeline<int>(rt, source_of(in), sink_to(sunk), 4, plus_one); },
                     {"after 2 whole items", "2 of an item's 4"}));
  EXPECT_EQ(sunk, ints(8, 1));
  EXPECT_TRUE(
      throws([&] { pipeline<int>(rt, [](std::span<int>) { return -1; }, sink_to(sunk), 1, plus_one); }, {"gave -1"}));
  pipeline<int>(rt, [](std::span<int>) { return 0; }, sink_to(sunk), 1, plus_one);
  EXPECT_EQ(sunk.size(), 8);
}

BACKEND_TEST(pipeline, drains_frees_and_rethrows) {
  const pipeline_options options{.chunk_items = 100};
  const ints in = iota(10'000);
  const auto endless = [](std::span<int> room) { return std::ranges::fill(room, 0), room.size(); };
  const auto throws_at_20 = [](const buffer<int>& from, const buffer<int>& to, chunk place) {
    if (place.first_item == 2000) throw std::domain_error("body");
    plus_one(from, to);
  };
  ints out(in.size());
  EXPECT_THROW(pipeline(rt, in, out, 1, throws_at_20, options), std::domain_error);
  EXPECT_TRUE(std::ranges::equal(std::span(out).first(2000), iota(2000, 1)));
  ints sunk;
  EXPECT_THROW(pipeline<int>(rt, endless, sink_to(sunk), 1, throws_at_20, options), std::domain_error);
  EXPECT_EQ(sunk, ints(2000, 1));

  std::atomic<bool> has_ended = false;
  const auto throws_with_a_task = [&](const buffer<int>&, const buffer<int>& to) {
    on_host([&](std::span<int>) { std::this_thread::sleep_for(std::chrono::milliseconds(5)), has_ended = true; }, to);
    throw std::domain_error("body");
  };
  EXPECT_THROW(pipeline(rt, in, out, 1, throws_with_a_task, options), std::domain_error);
  EXPECT_TRUE(has_ended);

  int calls = 0;
  const auto bad_source = [&](std::span<int> room) {
    return ++calls == 5 ? throw std::range_error("source") : endless(room);
  };
  sunk.clear();
  EXPECT_THROW(pipeline<int>(rt, bad_source, sink_to(sunk), 1, plus_one, options), std::range_error);
  EXPECT_EQ(sunk.size(), 400);
  const auto bad_sink = [&](std::span<const int>) { ++calls == 8 ? throw std::length_error("sink") : void(); };
  EXPECT_THROW(pipeline<int>(rt, endless, bad_sink, 1, plus_one, options), std::length_error);
  EXPECT_EQ(calls, 8);

  const auto failing_task = [](const buffer<int>&, const buffer<int>& to) {
    on_host([](std::span<int>) { throw std::runtime_error("planned"); }, to);
  };
  EXPECT_TRUE(throws([&] { pipeline(rt, in, out, 1, failing_task, options); }, {"on_host at", "planned"}));
  EXPECT_TRUE(throws([&] { pipeline<int>(rt, endless, sink_to(sunk), 1, failing_task, options); }, {"planned"}));
}

TEST(streaming_copy, moves_its_bytes_and_no_others_at_any_alignment) {
  const ints numbers = iota(20'000);
  const auto source = std::as_bytes(std::span(numbers));
  for (const std::size_t bytes : {0U, 1U, 63U, 16'383U, 16'384U, 16'447U, 32'768U, 70'001U}) {
    for (std::size_t shift = 0; shift < 130; shift += 7) {
      const auto from = source.subspan(shift / 3, bytes);
      std::vector<std::byte> got(bytes + 200, std::byte{0xA5});
      std::vector<std::byte> expected = got;
      std::ranges::copy(from, &expected[shift]);
      detail::streaming_copy(&got[shift], from.data(), bytes,
                             shift % 2 == 0 ? detail::copy_source::kept : detail::copy_source::demoted);
      ASSERT_TRUE(got == expected) << bytes << " bytes at " << shift;
    }
  }
}

}  // namespace
}  // namespace sluice::test
