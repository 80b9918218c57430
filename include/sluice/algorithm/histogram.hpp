// Counts in equal bins.
//
// The rules of `<sluice/algorithm.hpp>` apply.
#pragma once

#include <cmath>
#include <sluice/atomic.hpp>
#include <sluice/detail/algorithm/even_bins.hpp>
#include <sluice/detail/algorithm/sequence.hpp>
#include <sluice/operators.hpp>
#include <string>

namespace sluice {

namespace detail {

inline namespace SLUICE_DETAIL_COMPILER {

/// Each share of the items is counted apart, where the bins are few enough, and then added in.
template <class T, bool AreUsual>
struct count_into_bins {
  static constexpr index_t local_bins = 4096;
  static constexpr index_t share = 16384;

  even_bins<T> bins;
  device_length items;
  const T* in;
  index_t* counts;

  template <class Local>
  SLUICE_FN void count(index_t first, index_t last, index_t stride, Local&& add_locally) const {
    for (index_t i = first; i < last; i += stride) {
      const index_t bin = bins.template of<AreUsual>(in[i]);
      if (bin < 0) continue;
      bins.count <= local_bins ? add_locally(bin) : static_cast<void>(atomic_add(counts[bin], 1));
    }
  }

  SLUICE_FN void add_in(const unsigned* local, index_t first, index_t stride) const {
    for (index_t bin = first; bins.count <= local_bins && bin < bins.count; bin += stride) {
      if (local[bin] != 0) atomic_add(counts[bin], local[bin]);
    }
  }

  void on_cpu(index_t first, index_t last) const {
    for (index_t k = first; k < last; ++k) {
      std::array<unsigned, local_bins> local{};
      count(k * share, least(items.get(), (k + 1) * share), 1, increment{local.data()});
      add_in(local.data(), 0, 1);
    }
  }

#ifdef __CUDACC__
  __device__ void on_gpu() const {
    __shared__ unsigned local[local_bins];
    const index_t total = items.get();
    for (index_t start = blockIdx.x * share; start < total; start += gridDim.x * share) {
      for (index_t bin = threadIdx.x; bin < least(bins.count, local_bins); bin += block_threads) local[bin] = 0;
      __syncthreads();
      count(start + threadIdx.x, least(total, start + share), block_threads, increment{local});
      __syncthreads();
      add_in(local, threadIdx.x, block_threads);
    }
  }
#endif

  struct increment {
    unsigned* local;
    SLUICE_FN void operator()(index_t bin) const {
#ifdef __CUDA_ARCH__
      atomicAdd(local + bin, 1U);
#else
      ++local[bin];
#endif
    }
  };
};

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace detail

inline namespace SLUICE_DETAIL_COMPILER {

/// Counts the elements in each of `bins` equal bins from `low` to `high`, and returns at once.
///
/// As in NumPy, the last bin includes `high`, and elements outside, infinities and NaN are not counted. Throws unless
/// there is a bin, the bounds are finite and `low < high`.
///
/// The edges are NumPy's: floats for elements that are floats or narrower, and otherwise doubles. An integer counts as
/// the nearest double. Where edges would overflow or coincide, they are doubles, or else are not rounded at all.
template <detail::sequence X, class T = detail::item_of<X>>
  requires detail::number<T>
buffer<index_t> histogram(X&& x, detail::count bins, double low, double high,
                          detail::result_for<buffer<index_t>> out = {}, detail::origin where = detail::origin::here()) {
  using namespace detail;
  refuse_temporary_borrows<X>();
  const site at("histogram", where);
  if (bins.value < 1) reject(at, "there must be a bin at least, and there are {}", {bins.value});
  if (!(low < high) || !std::isfinite(low) || !std::isfinite(high)) {
    reject(
        at,
        ("the range from " + std::to_string(low) + " to " + std::to_string(high) + " is empty or not finite").c_str());
  }
  const even_bins<T> edges(bins.value, low, high);
  core& owner = core_among(items_of(x), out.given().value_or(buffer<index_t>()));
  check_types<T>(at, owner);
  const buffer<index_t> counts = out.take(at, owner, shape<1>(bins));
  check_apart(at, region_of(items_of(x)), region_of(counts));

  const length items = length_of(x);
  own_uses<3> own{reading(items.count), reading(region_of(items_of(x))), updating(region_of(counts))};
  draft task(at, task_kind::portable_kernel, own.data(), 3);
  const index_t zero = 0;
  fill_bytes(at, region_of(counts), &zero, size_of<index_t>);
  const auto submit = [&]<class Body>(std::type_identity<Body> /*which*/) {
    task.set_arguments([&] {
      return Body{edges, device_length{items.bound, pointer_in<index_t>(own[0])}, pointer_in<T>(own[1]),
                  pointer_in<index_t>(own[2])};
    });
    task.submit_items(kernel<Body>::code(),
                      divide_up(items.bound, Body::share) * (task.is_for_gpu() ? block_threads : 1));
  };
  edges.are_usual() ? submit(std::type_identity<count_into_bins<T, true>>{})
                    : submit(std::type_identity<count_into_bins<T, false>>{});
  return counts;
}

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice
