// Large and over-aligned elements in reductions, scans, selections and teams.
#include <algorithm>
#include <numeric>
#include <sluice/algorithm.hpp>
#include <sluice/team.hpp>

#include "algorithms/samples.hpp"

namespace sluice::test {
namespace {

/// Adds the keys, and keeps the payload of the later origin.
struct add_records {
  template <class Record>
  SLUICE_FN Record operator()(const Record& a, const Record& b) const {
    Record sum = a.payload[0] > b.payload[0] ? a : b;
    sum.key = a.key + b.key;
    return sum;
  }
};

/// The same with the right operand's payload, which is not commutative.
struct append_record {
  template <class Record>
  SLUICE_FN Record operator()(const Record& a, const Record& b) const {
    Record sum = b;
    sum.key += a.key;
    return sum;
  }
};

struct has_odd_key {
  template <class Record>
  SLUICE_FN bool operator()(const Record& each) const {
    return each.key % 2 == 1;
  }
};

summaries running_totals(summaries all) {
  for (std::size_t i = 1; i < all.size(); ++i) all[i].first += all[i - 1].first;
  return all;
}

template <class Record>
void check_reduction_and_scan(const runtime& rt) {
  for (const index_t size : {1, 5, 33, 700, 20'001}) {
    const std::vector<Record> records = random_records<Record>(size, 9);
    const summaries expected = running_totals(summaries_of(records));
    const buffer<Record> x(rt, records);
    EXPECT_EQ(sluice::reduce(x, Record::of(0, 0), add_records{}).get().summary(), expected.back());
    EXPECT_TRUE(summaries_of(sluice::inclusive_scan(x, append_record{}).to_vector()) == expected) << size;
  }
}

template <class Record>
void check_segments_and_extrema(const runtime& rt) {
  const std::vector<Record> records = random_records<Record>(9000, 9);
  const buffer<Record> x(rt, records);
  const std::vector<index_t> offsets{0, 0, 1, 40, 8000, 9000};
  const auto total_of = [&](index_t first, index_t last) {
    return std::accumulate(records.begin() + first, records.begin() + last, Record::of(0, 0), add_records{}).summary();
  };
  summaries expected;
  for (std::size_t k = 1; k < offsets.size(); ++k) expected.push_back(total_of(offsets[k - 1], offsets[k]));
  const segments cuts = segments::from_offsets(buffer<index_t>(rt, offsets));
  EXPECT_EQ(summaries_of(segmented_reduce(x, cuts, Record::of(0, 0), add_records{}).to_vector()), expected);
  EXPECT_EQ(sluice::max(x).get().summary(), std::max_element(records.begin(), records.end())->summary());
}

template <class Record>
void check_large_selections(const runtime& rt, index_t size) {
  std::vector<Record> records = random_records<Record>(size, 3);
  const buffer<Record> x(rt, records);
  summaries odd = summaries_of(records);
  std::erase_if(odd, [](const auto& each) { return each.first % 2 == 0; });
  EXPECT_TRUE(summaries_of(sluice::copy_if(x, has_odd_key{}).to_vector()) == odd);
  records.erase(std::unique(records.begin(), records.end()), records.end());
  EXPECT_TRUE(summaries_of(sluice::unique(x).to_vector()) == summaries_of(records));
}

template <class Record>
void check_large_runs(const runtime& rt) {
  const std::vector<Record> records = random_records<Record>(5000, 2);
  summaries expected;
  for (std::size_t i = 0; i < records.size(); ++i) {
    if (i == 0 || !(records[i] == records[i - 1])) expected.emplace_back(0, 0);
    expected.back() = {expected.back().first + records[i].key, static_cast<int>(i)};
  }
  const buffer<Record> x(rt, records);
  const auto [keys, totals, count] = reduce_by_key(x, x, append_record{});
  EXPECT_TRUE(summaries_of(counted{totals, count}.to_vector()) == expected);
}

struct scan_row {
  template <class Record>
  SLUICE_FN void operator()(const team& all, index_t /*k*/, view<Record> x) const {
    const Record total = all.reduce(x.size(), Record::of(0, 0), add_records{}, [&](index_t i) { return x[i]; });
    all.scan(
        x.size(), total, append_record{}, [&](index_t i) { return x[i]; },
        [&](index_t i, const Record& /*before*/, const Record& through) { x[i] = through; });
  }
};

template <class Record>
void check_large_teams(const runtime& rt) {
  for (const index_t size : {9, 700, 20'001, 90'000}) {
    const std::vector<Record> records = random_records<Record>(size, 9);
    summaries expected = running_totals(summaries_of(records));
    const int total = expected.back().first;
    for (auto& each : expected) each.first += total;
    const buffer<Record> x(rt, records);
    for_each_team(1, size, scan_row{}, x);
    EXPECT_TRUE(summaries_of(x.to_vector()) == expected) << size;
  }
}

using aligned_record = record<2, SLUICE_TEST_ALIGNMENT>;

BACKEND_TEST(aligned_elements, are_reduced_and_scanned) { check_reduction_and_scan<aligned_record>(rt); }
BACKEND_TEST(aligned_elements, work_in_segments_and_extrema) { check_segments_and_extrema<aligned_record>(rt); }
BACKEND_TEST(aligned_elements, are_reduced_by_key) { check_large_runs<aligned_record>(rt); }
BACKEND_TEST(aligned_elements, work_in_teams) { check_large_teams<aligned_record>(rt); }
BACKEND_TEST(large_elements, are_reduced_and_scanned) { check_reduction_and_scan<record<150, 4>>(rt); }
BACKEND_TEST(large_elements, are_selected) { check_large_selections<record<20'000, 256>>(rt, 50); }

}  // namespace
}  // namespace sluice::test
