// Sorts with comparisons, and of every kind of key and value.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <sluice/algorithm.hpp>

#include "algorithms/samples.hpp"

namespace sluice::test {
namespace {

struct by_high_bits {
  SLUICE_FN bool operator()(unsigned a, unsigned b) const { return a >> 1U > b >> 1U; }
};

/// Writes each number below a power of two once.
struct write_shuffled {
  SLUICE_FN void operator()(index_t i, view<unsigned> x, unsigned salt) const {
    const auto mask = static_cast<unsigned>(x.size() - 1);
    const unsigned mixed = (static_cast<unsigned>(i) * 2654435761U + salt) & mask;
    x[i] = 2 * (mixed ^ (mixed >> 7U));
  }
};

struct count_misplaced {
  SLUICE_FN void operator()(index_t i, view<const unsigned> x, index_t& wrong) const {
    if (x[i] != 2 * (x.size() - 1 - i)) atomic_add(wrong, 1);
  }
};

// SLUICE_TEST_SORTS sets how many.
BACKEND_TEST(sort, with_a_comparison_is_right_on_eight_threads_at_once) {
  const unsigned sorts = setting("SLUICE_TEST_SORTS", on == target::cuda ? 8000 : 16);
  const unsigned sizes = on == target::cuda || sorts > 16 ? 7 : 3;
  std::atomic<unsigned> next = 0;
  on_threads(8, [&](int /*thread*/) {
    const scalar<index_t> wrong(rt);
    for (unsigned k = next++; k < sorts; k = next++) {
      const buffer<unsigned> x(rt, 1U << (14 + k % sizes), no_init);
      sluice::for_each(x.size(), write_shuffled{}, x, k);
      sluice::sort(x, by_high_bits{});
      sluice::for_each(x.size(), count_misplaced{}, x, wrong);
      ASSERT_NO_THROW(ASSERT_EQ(wrong.get(), 0) << "sort " << k);
    }
  });
}

struct plain_less {
  SLUICE_FN bool operator()(float a, float b) const { return a < b; }
};

BACKEND_TEST(sort, loses_nothing_to_a_comparison_that_is_no_order) {
  for (const index_t size : {100, 3000, 300'000}) {
    for (const int rarity : {3, 100, 20'000}) {
      std::vector<float> values;
      for (const int each : random_ints(size, 1 << 20))
        values.push_back(each % rarity == 0 ? NAN : static_cast<float>(each));
      const buffer<float> keys(rt, values);
      const buffer<int> order(rt, iota(size));
      sort_by_key(keys, order, plain_less{});
      std::vector<int> origins = order.to_vector();
      const auto bits_at = [&](int at) { return std::bit_cast<unsigned>(values.at(static_cast<std::size_t>(at))); };
      EXPECT_TRUE(std::ranges::equal(keys.as<unsigned>().to_vector(), origins, {}, {}, bits_at));
      std::ranges::sort(origins);
      EXPECT_TRUE(origins == iota(size)) << size << ", one NaN in " << rarity;
    }
  }
}

template <class Record>
summaries sorted_summaries(const std::vector<Record>& records) {
  summaries all = summaries_of(records);
  std::ranges::sort(all);
  return all;
}

template <class Record>
void check_records_as_keys(const runtime& rt, std::initializer_list<index_t> sizes) {
  for (const index_t size : sizes) {
    const std::vector<Record> records = random_records<Record>(size, 50);
    const buffer<Record> keys(rt, records);
    const buffer<int> order(rt, iota(size));
    sort_by_key(keys, order);
    const summaries expected = sorted_summaries(records);
    EXPECT_TRUE(summaries_of(keys.to_vector()) == expected) << size << " of " << sizeof(Record);
    EXPECT_TRUE(std::ranges::equal(order.to_vector(), expected, {}, {}, &std::pair<int, int>::second));
  }
}

BACKEND_TEST(sort, takes_keys_of_any_size) {
  // On both sides of a thread's share, a tile, and odd and even numbers of passes.
  check_records_as_keys<record<1, 4>>(rt, {1, 9, 10, 2303, 2304, 2305, 4608, 4609, 9217, 70'001});
  check_records_as_keys<record<15, 64>>(rt, {2, 256, 257, 5000});
  check_records_as_keys<record<40, 256>>(rt, {2, 5000});
  check_records_as_keys<record<20'000, 4>>(rt, {50});
}

template <class Record>
void check_records_as_values(const runtime& rt, index_t size) {
  const std::vector<Record> records = random_records<Record>(size, 50);
  std::vector<float> numbers;
  numbers.reserve(records.size());
  for (const Record& each : records) numbers.push_back(static_cast<float>(each.key));
  numbers[0] = -NAN;
  summaries expected = summaries_of(records);
  std::rotate(expected.begin(), expected.begin() + 1, expected.end());
  std::sort(expected.begin(), expected.end() - 1);
  const buffer<Record> values(rt, records);
  sort_by_key(buffer<float>(rt, numbers), values);
  EXPECT_TRUE(summaries_of(values.to_vector()) == expected) << sizeof(Record);
}

BACKEND_TEST(sort, takes_values_of_any_size) {
  check_records_as_values<record<31, 4>>(rt, 20'000);
  check_records_as_values<record<40, 256>>(rt, 20'000);
  check_records_as_values<record<20'000, 4>>(rt, 50);
}

template <class T>
void check_sorts_to(const runtime& rt, std::initializer_list<T> ascending) {
  const buffer<T> x(rt, std::span(ascending).size(), no_init);
  for (index_t i = 0; i < x.size(); ++i) fill(x.slice(x.size() - 1 - i, 1), ascending.begin()[i]);
  sluice::sort(x);
  EXPECT_TRUE(std::ranges::equal(x.to_vector(), ascending));
}

enum class level : std::int8_t { low = -100, middle = 0, high = 100 };

BACKEND_TEST(sort, takes_every_kind_of_integer) {
  check_sorts_to<bool>(rt, {false, false, true});
  check_sorts_to<char8_t>(rt, {0, 127, 255});
  check_sorts_to<wchar_t>(rt, {WCHAR_MIN, L'a', WCHAR_MAX});
  check_sorts_to<level>(rt, {level::low, level::middle, level::high});
  constexpr detail::int128 large = detail::int128{1} << 100;
  check_sorts_to<detail::int128>(rt, {-large, -1, 1, large, large + 1});
}

}  // namespace
}  // namespace sluice::test
