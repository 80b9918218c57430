#include "stress/features.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <sluice/algorithm.hpp>
#include <sluice/loop.hpp>
#include <sluice/pipeline.hpp>
#include <sluice/team.hpp>

#include "support/kernels.hpp"

#if SLUICE_HAS_FFTW
#include <sluice/fft.hpp>
#endif
#ifdef __CUDACC__
#include <cuda_fp16.h>
#endif

namespace sluice::test {
namespace {

using ints = std::vector<int>;

SLUICE_FN int low_bits(int value) { return value & 255; }

struct to_low_bits {
  SLUICE_FN int operator()(int value) const { return low_bits(value); }
};

struct is_odd {
  SLUICE_FN bool operator()(int value) const { return (value & 1) != 0; }
};

struct mix_in_value {
  template <class T>
  SLUICE_FN void operator()(index_t i, view<int> x, const T& value) const {
    x[i] = mixed(x[i], static_cast<int>(value), 0);
  }
};

struct mix_in_table {
  template <class T>
  SLUICE_FN void operator()(index_t i, view<int> x, view<const T> table) const {
    x[i] = mixed(x[i], static_cast<int>(table[i % table.size()]), 0);
  }
};

void mix_in(ints& x, const ints& table) {
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = mixed(x[i], table[i % table.size()], 0);
}

ints low_bits_of(ints x) {
  std::ranges::transform(x, x.begin(), low_bits);
  return x;
}

/// `std::stable_sort` calls a deprecated function of libstdc++ 12, about which clang warns.
template <class Rank>
void sort_stably(std::span<int> x, const Rank& rank) {
  std::vector<std::tuple<int, std::size_t, int>> ranked;
  for (const int each : x) ranked.emplace_back(rank(each), ranked.size(), each);
  std::ranges::sort(ranked);
  std::ranges::transform(ranked, x.begin(), [](const auto& each) { return std::get<2>(each); });
}

namespace reductions {
void submit(const runtime& /*rt*/, const buffer<int>& x, int /*salt*/) {
  for_each(x.size(), mix_in_value{}, x, reads(sum(transform(x, to_low_bits{}))));
  for_each(x.size(), mix_in_value{}, x, reads(max(x)));
}
void expect(ints& x, int /*salt*/) {
  const ints low = low_bits_of(x);
  mix_in(x, {std::reduce(low.begin(), low.end())});
  mix_in(x, {std::ranges::max(x)});
}
}  // namespace reductions

namespace scans {
void submit(const runtime& /*rt*/, const buffer<int>& x, int /*salt*/) {
  transform(x, to_low_bits{}, x);
  inclusive_scan(x, x);
  add(x, 0);
}
void expect(ints& x, int /*salt*/) {
  x = low_bits_of(x);
  std::partial_sum(x.begin(), x.end(), x.begin());
}
}  // namespace scans

namespace sorts {
void submit(const runtime& /*rt*/, const buffer<int>& x, int /*salt*/) { sort(x); }
void expect(ints& x, int /*salt*/) { std::ranges::sort(x); }
}  // namespace sorts

namespace comparator_sorts {
struct by_bits {
  int mask;
  SLUICE_FN bool operator()(int a, int b) const { return (a & mask) > (b & mask); }
};
void submit(const runtime& /*rt*/, const buffer<int>& x, int salt) { sort(x, by_bits{salt}); }
void expect_part(std::span<int> x, int salt) {
  sort_stably(x, [salt](int each) { return -(each & salt); });
}
void expect(ints& x, int salt) { expect_part(x, salt); }
}  // namespace comparator_sorts

// Each of several threads sorts a part.
namespace concurrent_sorts {
constexpr int threads = 4;
index_t cut(index_t size, int k) { return size * k / threads; }
void submit(const runtime& /*rt*/, const buffer<int>& x, int salt) {
  on_threads(threads, [&](int k) {
    sort(x.slice(cut(x.size(), k), cut(x.size(), k + 1) - cut(x.size(), k)), comparator_sorts::by_bits{salt + k});
  });
}
void expect(ints& x, int salt) {
  for (int k = 0; k < threads; ++k) {
    comparator_sorts::expect_part({x.begin() + cut(std::ssize(x), k), x.begin() + cut(std::ssize(x), k + 1)}, salt + k);
  }
}
}  // namespace concurrent_sorts

// The keys are the low bits, of which the greatest become NaNs of either sign.
namespace narrow_floats {
#ifdef __CUDACC__
using key = __half;
#else
__extension__ using key = _Float16;
#endif
constexpr int first_nan = 240;
struct to_key {
  SLUICE_FN key operator()(int value) const {
    const float nan = low_bits(value) % 2 == 0 ? NAN : -NAN;
    return static_cast<key>(low_bits(value) < first_nan ? static_cast<float>(low_bits(value) - 100) : nan);
  }
};
struct mix_in_index {
  SLUICE_FN void operator()(index_t i, view<int> x, const located<key>& found) const {
    x[i] = mixed(x[i], static_cast<int>(found.index), 0);
  }
};
void submit(const runtime& /*rt*/, const buffer<int>& x, int /*salt*/) {
  const buffer<key> keys = transform(x, to_key{});
  sort_by_key(keys, x, std::greater<>());
  for_each(x.size(), mix_in_index{}, x, argmin(keys));
}
void expect(ints& x, int /*salt*/) {
  const auto rank = [](int value) { return low_bits(value) < first_nan ? -low_bits(value) : 1; };
  sort_stably(x, rank);
  mix_in(x, {static_cast<int>(std::ranges::max_element(x, {}, rank) - x.begin())});
}
}  // namespace narrow_floats

namespace large_elements {
struct alignas(SLUICE_TEST_ALIGNMENT) cell {
  int key;
  int value;
  SLUICE_FN friend bool operator<(const cell& a, const cell& b) { return a.key < b.key; }
};
struct to_cell {
  SLUICE_FN cell operator()(int value) const { return {low_bits(value), value}; }
};
struct add_keys {
  SLUICE_FN cell operator()(const cell& a, const cell& b) const { return {a.key + b.key, b.value}; }
};
struct from_cell {
  SLUICE_FN int operator()(const cell& each) const { return mixed(each.value, each.key, 0); }
};
index_t length_for(index_t size) { return std::min<index_t>(size, 5000); }
void submit(const runtime& /*rt*/, const buffer<int>& x, int /*salt*/) {
  const buffer<int> part = x.slice(0, length_for(x.size()));
  const buffer<cell> cells = transform(part, to_cell{});
  sort(cells);
  transform(inclusive_scan(cells, add_keys{}), from_cell{}, part);
}
void expect(ints& x, int /*salt*/) {
  const std::span part = std::span(x).first(static_cast<std::size_t>(length_for(std::ssize(x))));
  sort_stably(part, low_bits);
  int keys = 0;
  for (int& each : part) each = mixed(each, keys += low_bits(each), 0);
}
}  // namespace large_elements

namespace selections {
void submit(const runtime& /*rt*/, const buffer<int>& x, int /*salt*/) {
  const buffer<int> low = transform(x, to_low_bits{});
  for_each(x.size(), mix_in_value{}, x, reads(sum(copy_if(low, is_odd{}))));
  for_each(x.size(), mix_in_table{}, x, reads(histogram(low, 8, 0, 256)));
}
void expect(ints& x, int /*salt*/) {
  int total = 0;
  ints bins(8);
  for (const int each : low_bits_of(x)) {
    total += is_odd{}(each) ? each : 0;
    ++bins[static_cast<std::size_t>(each / 32)];
  }
  mix_in(x, {total});
  mix_in(x, bins);
}
}  // namespace selections

namespace segmented {
void submit(const runtime& rt, const buffer<int>& x, int salt) {
  const buffer<index_t> offsets(rt, std::vector<index_t>{0, salt % x.size(), x.size()});
  const buffer<int> largest = segmented_reduce(x, segments::from_offsets(offsets), salt, maximum{});
  for_each(x.size(), mix_in_table{}, x, reads(largest));
}
void expect(ints& x, int salt) {
  const auto cut = x.begin() + salt % std::ssize(x);
  mix_in(x, {std::reduce(x.begin(), cut, salt, maximum{}), std::reduce(cut, x.end(), salt, maximum{})});
}
}  // namespace segmented

namespace teams {
struct mix_in_row_maximum {
  SLUICE_FN void operator()(const team& all, index_t row, view<int, 2> x) const {
    const int largest = all.reduce(x.extent(1), 0, maximum{}, [&](index_t i) { return x(row, i); });
    all.for_each(x.extent(1), [&](index_t i) { x(row, i) = mixed(x(row, i), largest, 0); });
  }
};
void submit(const runtime& /*rt*/, const buffer<int>& x, int /*salt*/) {
  const index_t width = x.size() / 2;
  for_each_team(2, width, mix_in_row_maximum{}, x.slice(0, 2 * width).reshape(2, width));
}
void expect(ints& x, int /*salt*/) {
  const index_t width = std::ssize(x) / 2;
  for (const auto first : {x.begin(), x.begin() + width}) {
    const int largest = std::reduce(first, first + width, 0, maximum{});
    std::transform(first, first + width, first, [&](int each) { return mixed(each, largest, 0); });
  }
}
}  // namespace teams

namespace plain_loops {
int steps_for(index_t size, int salt) { return 2 * (salt % (size > 1000 ? 5 : 80)); }
void submit(const runtime& /*rt*/, const buffer<int>& x, int salt) {
  buffer<int> now = x;
  buffer<int> next = x.clone();
  for (int step = 0; step < steps_for(x.size(), salt); ++step, std::swap(now, next)) mix(next, now, step);
}
void expect(ints& x, int salt) {
  ints next = x;
  for (int step = 0; step < steps_for(std::ssize(x), salt); ++step, std::swap(x, next)) {
    for (std::size_t i = 0; i < x.size(); ++i) next[i] = mixed(next[i], x[i], step);
  }
}
}  // namespace plain_loops

namespace device_loops {
void submit(const runtime& rt, const buffer<int>& x, int salt) {
  const scalar<bool> done(rt);
  const buffer<int> counter(rt, 1);
  const scalar<index_t> steps = repeat_until(done, 6, [&](const scalar<index_t>& step) {
    for_each(x.size(), mix_in_value{}, x, reads(step));
    add(counter, 1);
    test_reached(counter, salt % 9, done);
  });
  for_each(x.size(), mix_in_value{}, x, reads(steps));
}
void expect(ints& x, int salt) {
  const int steps = std::clamp(salt % 9, 1, 6);
  for (int step = 0; step <= steps; ++step) mix_in(x, {step});
}
}  // namespace device_loops

namespace on_chip {
struct blend {
  SLUICE_FN void operator()(index_t i, view<const int> in, view<int> out) const {
    out[i] = mixed(in[i - 1], in[i + 1], in[i]);
  }
};
void submit(const runtime& /*rt*/, const buffer<int>& x, int salt) {
  const buffer<int> other = x.clone();
  const auto sweep = stage(range(1, x.size() - 1), blend{}, x, other);
  salt % 2 == 0 ? iterate(salt % 13, sweep, swap_stage(x, other))
                : iterate(salt % 13, stage(range(1, x.size() - 1), blend{}, x, other).reach(1), swap_stage(x, other));
}
void expect(ints& x, int salt) {
  ints other = x;
  for (int step = 0; step < salt % 13; ++step, std::swap(x, other)) {
    for (std::size_t i = 1; i + 1 < x.size(); ++i) other[i] = mixed(x[i - 1], x[i + 1], x[i]);
  }
}
}  // namespace on_chip

namespace pipelines {
void submit(const runtime& rt, const buffer<int>& x, int salt) {
  const ints in = x.to_vector();
  ints out(in.size());
  const auto body = [salt](const buffer<int>& from, const buffer<int>& to) { assign_plus(to, from, salt); };
  pipeline(rt, in, out, 1, body, {.chunk_items = 1 + x.size() / (1 + salt % 11)});
  copy(buffer<int>(rt, out), x);
}
void expect(ints& x, int salt) {
  for (int& each : x) each = static_cast<int>(static_cast<unsigned>(each) + static_cast<unsigned>(salt));
}
}  // namespace pipelines

namespace nested_tasks {
struct add_atomically {
  SLUICE_FN void operator()(index_t i, view<const unsigned> x, unsigned& total) const { atomic_add(total, x[i]); }
};
void submit(const runtime& rt, const buffer<int>& x, int salt) {
  const task_name named(salt % 2 == 0 ? "even" : "odd");
  const token order(rt);
  const auto total = std::make_shared<int>();
  const auto add_up_inside = [rt, total](std::span<const int> values) {
    const scalar<unsigned> inside(rt);
    for_each(std::ssize(values), add_atomically{}, buffer<int>(rt, values).as<unsigned>(), inside);
    *total = static_cast<int>(inside.get());
  };
  on_host(add_up_inside, x, order);
  on_host([total](std::span<int> values) { values[0] = *total; }, x, also(reads(order)));
  if (salt % 5 == 0) rt.trim();
}
void expect(ints& x, int /*salt*/) {
  x[0] = static_cast<int>(
      std::accumulate(x.begin(), x.end(), 0U, [](unsigned a, int b) { return a + static_cast<unsigned>(b); }));
}
}  // namespace nested_tasks

#if SLUICE_HAS_FFTW
// Transforming twice gives the signal backwards, times its length.
namespace transforms {
struct to_point {
  SLUICE_FN complex<double> operator()(int value) const { return {static_cast<double>(low_bits(value)), 0}; }
};
struct mix_in_point {
  SLUICE_FN void operator()(index_t i, view<int> x, view<const complex<double>> points) const {
    x[i] = mixed(x[i], static_cast<int>(lround(points[i].re)), 0);
  }
};
index_t length_for(index_t size, int salt) { return std::min<index_t>(size, 2 + salt % 3); }
void submit(const runtime& /*rt*/, const buffer<int>& x, int salt) {
  const index_t length = length_for(x.size(), salt);
  const buffer<complex<double>> points = transform(x.slice(0, length), to_point{});
  fft::forward(points, points);
  fft::inverse(points, points, {.scale = fft::scaling::forward});
  fft::forward(points, points, {.scale = fft::scaling::forward});
  fft::forward(points, points);
  for_each(length, mix_in_point{}, x, points);
}
void expect(ints& x, int salt) {
  const auto length = static_cast<std::size_t>(length_for(std::ssize(x), salt));
  const ints low = low_bits_of(x);
  for (std::size_t i = 0; i < length; ++i) x[i] = mixed(x[i], static_cast<int>(length) * low[(length - i) % length], 0);
}
}  // namespace transforms
#endif

#ifdef __CUDACC__
namespace streams {
constexpr int repeats = 8;
__global__ void mix_in_salt(int* x, int count, int salt) {
  for (auto i = static_cast<int>(threadIdx.x); i < count; i += 256) x[i] = mixed(x[i], salt, 0);
}
void submit(const runtime& /*rt*/, const buffer<int>& x, int salt) {
  const auto count = static_cast<int>(x.size());
  launch({1, 256}, mix_in_salt, x, count, salt);
  on_stream([=](cudaStream_t stream, int* values) { mix_in_salt<<<1, 256, 0, stream>>>(values, count, 1); }, x);
  const auto again = [](cudaStream_t stream, int* values, int size) {
    mix_in_salt<<<1, 256, 0, stream>>>(values, size, 3);
  };
  for (int i = 0; i < repeats; ++i) on_stream(recordable(again), x, count);
  with_stream(
      cudaStreamPerThread, [=](int* values) { mix_in_salt<<<1, 256, 0, cudaStreamPerThread>>>(values, count, 2); }, x);
}
void expect(ints& x, int salt) {
  for (const int each : {salt, 1}) mix_in(x, {each});
  for (int i = 0; i < repeats; ++i) mix_in(x, {3});
  mix_in(x, {2});
}
}  // namespace streams
#endif

constexpr feature all_features[] = {
    {"reductions", reductions::submit, reductions::expect},
    {"scans", scans::submit, scans::expect},
    {"sorts", sorts::submit, sorts::expect},
    {"comparator sorts", comparator_sorts::submit, comparator_sorts::expect},
    {"concurrent sorts", concurrent_sorts::submit, concurrent_sorts::expect},
    {"16-bit floats", narrow_floats::submit, narrow_floats::expect},
    {"large elements", large_elements::submit, large_elements::expect},
    {"selections", selections::submit, selections::expect},
    {"segments", segmented::submit, segmented::expect},
    {"teams", teams::submit, teams::expect},
    {"plain loops", plain_loops::submit, plain_loops::expect},
    {"repeat_until", device_loops::submit, device_loops::expect},
    {"iterate", on_chip::submit, on_chip::expect},
    {"pipeline", pipelines::submit, pipelines::expect, true},
    {"nested tasks", nested_tasks::submit, nested_tasks::expect},
#if SLUICE_HAS_FFTW
    {"transforms", transforms::submit, transforms::expect},
#endif
#ifdef __CUDACC__
    {"streams", streams::submit, streams::expect, true, true},
#endif
};

}  // namespace

std::span<const feature> features() { return all_features; }

}  // namespace sluice::test
