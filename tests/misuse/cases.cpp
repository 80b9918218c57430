// Misuse that must not compile. Each `#ifdef` is a test: with its macro defined there must be one error, which
// matches the comment. With none defined the file is the control: every mistake is put right, and it must compile.
#include <sluice/algorithm.hpp>
#include <sluice/fft.hpp>
#include <sluice/loop.hpp>
#include <sluice/sluice.hpp>
#include <sluice/team.hpp>

namespace sluice::test {
namespace {

struct parameters {
  float* values;
  int count;
};

void kernel(float* /*values*/, int /*count*/) {}
void function(index_t /*i*/, float* /*values*/) {}
constexpr auto writes = [](index_t, view<float>) {};

void cases(const buffer<float>& x, const buffer<const float>& fixed, buffer<int>& whole, std::vector<int>& host) {
  auto lent = borrow(host);

#ifdef TOO_FEW_ARGUMENTS  // another number of arguments
  for_each(1, writes);
#else
  for_each(1, writes, x);
#endif

#ifdef TOO_MANY_ARGUMENTS  // another number of arguments
  launch({1, 1}, kernel, x, 1, 2);
#else
  launch({1, 1}, kernel, x, 1);
#endif

#ifdef OTHER_ELEMENT_TYPE  // data does not fit its parameter
  for_each(1, writes, whole);
#else
  for_each(1, writes, whole.as<float>());
#endif

#ifdef LOCAL_WITHOUT_A_REACH  // local and periodic follow a reach
  iterate(1, stage(1, writes, x).local());
#else
  iterate(1, stage(1, writes, x).reach(0).local());
#endif

#ifdef REDUCE_STAGE_WITHOUT_INTO  // the last argument of reduce_stage is into
  iterate(1, reduce_stage(1, 0, plus{}, [](index_t) { return 1; }));
#else
  iterate(1, reduce_stage(1, 0, plus{}, [](index_t) { return 1; }, into(scalar<int>())));
#endif

#ifdef STEP_OUTSIDE_A_STAGE  // an argument of a stage only
  for_each(1, [](index_t, index_t) {}, current_step);
#else
  iterate(1, stage(1, [](index_t, index_t) {}, current_step));
#endif

#ifdef REAL_SPECTRUM  // a spectrum is complex
  fft::forward(x, x);
#else
  fft::forward(x, x.as<complex<float>>());
#endif

#ifdef MIXED_PRECISION  // the same precision
  fft::forward(x, x.as<complex<double>>());
#else
  fft::forward(x.as<double>(), x.as<complex<double>>());
#endif

#ifdef OTHER_RANK  // data does not fit its parameter
  for_each(1, writes, x.reshape(1, 1));
#else
  for_each(1, writes, x.reshape(1));
#endif

#ifdef SPAN_ON_THE_DEVICE  // data does not fit its parameter
  for_each(1, [](index_t, std::span<float>) {}, x);
#else
  on_host([](std::span<float>) {}, x);
#endif

#ifdef WRITE_TO_READ_ONLY  // read-only data needs a const parameter
  for_each(1, writes, fixed);
#else
  for_each(1, writes, reads(fixed));
#endif

#ifdef DISCARD_FOR_A_READER  // needs a parameter that can write
  for_each(1, [](index_t, view<const float>) {}, discard(x));
#else
  for_each(1, writes, discard(x));
#endif

#ifdef DISCARD_OF_READ_ONLY  // read-only data cannot be discarded
  on_host([] {}, also(discard(fixed)));
#else
  on_host([] {}, also(discard(x)));
#endif

#ifdef VALUE_TO_REFERENCE  // cannot bind to a reference
  on_host([](int&) {}, host.front());
#else
  on_host([](int&) {}, scalar<int>(host.front()));
#endif

#ifdef VALUE_OF_OTHER_TYPE  // does not convert to its parameter
  launch({1, 1}, kernel, x, "one");
#else
  launch({1, 1}, kernel, x, x.size());
#endif

#ifdef NULL_FOR_A_POINTER  // argument 1 after the function: .*write nullptr
  launch({1, 1}, kernel, NULL, 1);
#else
  launch({1, 1}, kernel, nullptr, 1);
#endif

#ifdef THIRD_OF_OTHER_TYPE  // argument 3 after the function: .*the element types differ
  on_host([](int, float*) {}, 1, also(x), whole);
#else
  on_host([](int, int*) {}, 1, also(x), whole);
#endif

#ifdef BLOCK_TO_A_SPAN  // a block has gaps
  on_host([](std::span<float>) {}, x.reshape(2, 2).block({0, 2}, {0, 1}));
#else
  on_host([](view<float, 2>) {}, x.reshape(2, 2).block({0, 2}, {0, 1}));
#endif

#ifdef RECORDABLE_THAT_CAPTURES  // a recordable function cannot capture
  on_stream(recordable([count = host.size()](detail::stream_handle) {}));
#else
  on_stream(recordable([](detail::stream_handle, std::size_t) {}), host.size());
#endif

#ifdef VECTOR_TO_A_RECORDABLE  // known by the bytes of its arguments
  on_stream(recordable([](detail::stream_handle, const std::vector<int>&) {}), host);
#else
  on_stream([](detail::stream_handle, const std::vector<int>&) {}, host);
#endif

#ifdef LANE_OBJECT_ON_THE_HOST  // argument 1 after the function: per_lane<T> binds to T&
  on_host([](int&) {}, per_lane<int>());
#else
  on_stream([](detail::stream_handle, int&) {}, per_lane<int>());
#endif

#ifdef VECTOR_TO_A_KERNEL  // owns host memory cannot go to a kernel
  for_each(1, [](index_t, const std::vector<int>&) {}, host);
#else
  on_host([](const std::vector<int>&) {}, host);
#endif

#ifdef PACK_OUT_OF_ORDER  // arguments of pack do not fit
  on_host([](parameters) {}, pack<parameters>(1, x));
#else
  on_host([](parameters) {}, pack<parameters>(x, 1));
#endif

#ifdef MUTABLE_FUNCTION  // cannot be called with these arguments
  for_each(1, [sum = index_t{0}](index_t i) mutable { sum += i; });
#else
  for_each(1, [](index_t i, index_t& sum) { atomic_add(sum, i); }, scalar<index_t>());
#endif

#ifdef NO_STREAM_PARAMETER  // cannot be called with these arguments
  on_stream([](int, float*) {}, x);
#else
  on_stream([](CUstream_st*, float*) {}, x);
#endif

#ifdef FUNCTION_POINTER  // takes a lambda or functor
  for_each(1, function, x);
#else
  for_each(1, [](index_t i, float* p) { function(i, p); }, x);
#endif

#ifdef COPY_TO_READ_ONLY  // copy cannot write to read-only data
  copy(x, fixed);
#else
  copy(fixed, x);
#endif

#ifdef COPY_ACROSS_TYPES  // copy needs the same element type
  copy(whole, x);
#else
  copy(whole.as<float>(), x);
#endif

#ifdef FILL_OF_READ_ONLY  // fill cannot write to read-only data
  fill(fixed, 1);
#else
  fill(x, 1);
#endif

#ifdef SUBSCRIPT  // no match for 'operator|not provide a subscript operator
  (void)x[0];
#else
  (void)x.to_vector()[0];
#endif

#ifdef DATA_POINTER  // no member named 'data'
  (void)x.data();
#else
  (void)x.size();
#endif

#ifdef TEMPORARY_BORROW  // a temporary borrow is no task argument
  on_host([](int*) {}, borrow(host));
#else
  on_host([](int*) {}, lent);
#endif

#ifdef TEMPORARY_BORROW_IN_A_MARK  // a temporary borrow is no task argument
  on_host([](int*) {}, discard(borrow(host)));
#else
  on_host([](int*) {}, discard(lent));
#endif

#ifdef TEMPORARY_BORROW_IN_A_COPY  // a temporary borrow is no task argument
  copy(whole, borrow(host));
#else
  copy(whole, lent);
#endif

#ifdef BORROW_OF_A_TEMPORARY  // no matching function for call to 'borrow
  (void)borrow(std::vector<int>(1));
#else
  (void)borrow(std::span(host));
#endif

#ifdef BUFFER_FROM_A_TEMPORARY_BORROW  // deleted (function|constructor)
  const buffer<int> handle = borrow(host);
#else
  const buffer<int> handle = lent;
#endif

#ifdef BUFFER_ASSIGNED_A_TEMPORARY_BORROW  // deleted (function|operator)
  whole = borrow(host);
#else
  whole = handle;
#endif

#ifdef COPY_OF_A_BORROW  // deleted (function|constructor)
  const borrowed<int> owner = lent;
#else
  const borrowed<int> owner = std::move(lent);
#endif
}

template <int Count>
struct sums {
  double parts[Count];
};

template <int Count>
struct shares_in_a_team {
  void operator()(const team& all, index_t /*k*/) const {
    all.once([] { return sums<Count>{}; });
  }
};

void element_types(const buffer<parameters>& plain, const buffer<float>& x) {
#ifdef SORT_WITHOUT_AN_ORDER  // need an operator <
  sort(plain);
#else
  sort(plain, [](const parameters& a, const parameters& b) { return a.count < b.count; });
#endif

#ifdef ARGMAX_WITHOUT_AN_ORDER  // need an operator <
  argmax(plain);
#else
  argmax(x);
#endif

#ifdef UNIQUE_WITHOUT_EQUALITY  // need an operator ==
  unique(plain);
#else
  unique(x);
#endif

#ifdef SUM_WITHOUT_ADDITION  // needs an operator [+]
  sum(plain);
#else
  sum(x);
#endif

#ifdef HISTOGRAM_OF_STRUCTS  // no matching function for call to 'histogram
  histogram(plain, 1, 0, 1);
#else
  histogram(x, 1, 0, 1);
#endif

#ifdef LARGE_VALUE_IN_A_TEAM  // smaller than 512 bytes
  for_each_team(1, 1, shares_in_a_team<65>{});
#else
  for_each_team(1, 1, shares_in_a_team<63>{});
#endif
}

}  // namespace
}  // namespace sluice::test
