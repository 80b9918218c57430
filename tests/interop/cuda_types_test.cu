// libcu++'s types in place of Sluice's.
#include <cuda/std/complex>
#include <cuda/std/mdspan>
#include <cuda/stream_ref>
#include <sluice/complex.hpp>
#include <sluice/loop.hpp>

#include "support/gate.hpp"

namespace sluice::test {
namespace {

template <class T, class Layout = cuda::std::layout_right, class Index = index_t>
using matrix = cuda::std::mdspan<T, cuda::std::dextents<Index, 2>, Layout>;
template <class T>
using strided = matrix<T, cuda::std::layout_stride>;

struct transpose {
  SLUICE_FN void operator()(index_t i, index_t j, matrix<const int> from, strided<int> to) const {
    to(j, i) = from(i, j) + 100 * static_cast<int>(to.extent(0));
  }
};

struct add_one {
  SLUICE_FN void operator()(index_t i, index_t j, matrix<const int> from, matrix<int> to) const {
    to(i, j) = from(i, j) + 1;
  }
};

__global__ void negate_row(matrix<int, cuda::std::layout_right, int> x) { x(1, threadIdx.x) *= -1; }

BACKEND_TEST(mdspan, binds_to_buffers_and_blocks) {
  const auto x = buffer<int>(rt, iota(6)).reshape(2, 3);
  const buffer<int, 2> y(rt, {3, 3});
  for_each({2, 3}, transpose{}, x, y.block({0, 3}, {1, 3}));
  on_host([](strided<int> corner) { corner(1, 0) = 9; }, y.block({1, 3}, {0, 1}));
  EXPECT_EQ(y.to_vector(), (std::vector{0, 300, 303, 0, 301, 304, 9, 302, 305}));
}

BACKEND_TEST(mdspan, of_const_only_reads) {
  const buffer<int, 2> x(rt, {2, 2});
  const gate held;
  on_host([wait = held.passage()](matrix<const int> /*x*/) { wait(); }, x);
  EXPECT_EQ(x.to_vector(), std::vector<int>(4));
  EXPECT_TRUE(held.is_shut());
}

BACKEND_TEST(mdspan, follows_the_swaps_of_iterate) {
  const buffer<int, 2> x(rt, {40, 50});
  const buffer<int, 2> y(rt, {40, 50});
  iterate(101, stage({40, 50}, add_one{}, x, y).reach(0), swap_stage(x, y));
  EXPECT_EQ(x.to_vector(), std::vector<int>(2000, 101));
}

BACKEND_TEST(mdspan, that_cannot_describe_the_data_is_refused) {
  const buffer<int, 2> x(rt, {20, 30});
  using fixed = cuda::std::mdspan<int, cuda::std::extents<int, 20, 31>>;
  EXPECT_TRUE(throws([&] { on_host([](fixed) {}, x); }, {"dimension 1", "30", "31"}));
  EXPECT_TRUE(throws([&] { on_host([](matrix<int>) {}, x.block({0, 2}, {0, 2})); }, {"stride 30", "layout_stride"}));
  EXPECT_TRUE(throws([&] { on_host([](matrix<int, cuda::std::layout_left>) {}, x); }, {"layout_stride"}));
  EXPECT_TRUE(throws([&] { on_host([](matrix<int, cuda::std::layout_right, signed char>) {}, x); }, {"8-bit"}));
  on_host([](strided<int> none) { EXPECT_EQ(none.size(), 0); }, x.block({3, 3}, {0, 30}));
}

GPU_TEST(mdspan, is_a_kernels_parameter) {
  const auto x = buffer<int>(rt, iota(4)).reshape(2, 2);
  launch({1, 2}, negate_row, x);
  EXPECT_EQ(x.to_vector(), (std::vector{0, 1, -2, -3}));
}

GPU_TEST(stream_ref, serves_wherever_a_stream_does) {
  const buffer<int> x(rt, iota(3, 1));
  on_stream([](cuda::stream_ref stream, int* p) { cudaMemsetAsync(p, 0, sizeof(int), stream.get()); }, x);
  const cuda::stream_ref own(cudaStreamPerThread);
  with_stream(own, [&](int* p) { cudaMemsetAsync(p + 2, 0, sizeof(int), own.get()); }, x);
  with_stream(0, [](int* /*p*/) {}, x);  // NOLINT(modernize-use-nullptr): as programs write it
  with_stream({}, [](int* /*p*/) {}, x);
  EXPECT_EQ(x.to_vector(), (std::vector{0, 2, 0}));
}

BACKEND_TEST(complex, converts_to_and_from_cudas) {
  const scalar<complex<float>> z(rt, {1, 2});
  for_each(
      1,
      [] SLUICE_FN(index_t /*i*/, complex<float> & own) {
        const cuda::std::complex<float> theirs = own;
        own = to_complex(theirs * theirs);
      },
      z);
  EXPECT_TRUE(z.get() == (complex<float>{-3, 4}));
}

}  // namespace
}  // namespace sluice::test
