// Compiles a kernel body for each back end that this compiler can serve.
#pragma once

#include <sluice/detail/draft.hpp>
#include <sluice/detail/gate.hpp>

namespace sluice::detail {

inline constexpr int warp_threads = 32;

/// Threads in a block of every kernel made here.
inline constexpr int block_threads = 256;

/// The most blocks in a cluster that every GPU with clusters allows.
inline constexpr int largest_cluster = 8;

/// Larger arguments are not copied into a table, so their tasks do not share launches.
inline constexpr std::size_t largest_table_row = 512;

struct alignas(16) table_word {
  unsigned long long low, high;
};

constexpr std::size_t table_words(std::size_t bytes) { return (bytes + sizeof(table_word) - 1) / sizeof(table_word); }

constexpr std::size_t row_bytes(const kernel_code& code) {
  return table_words(code.argument_bytes) * sizeof(table_word);
}

/// CUDA allows a kernel 32,764 bytes of parameters, of which its gate takes the last.
template <std::size_t Bytes>
constexpr bool fits_a_launch() {
  constexpr bool fits = round_up(Bytes, alignof(gate)) + size_of<gate> <= 32'764;
  static_assert(fits,
                "sluice: a task's function, captures and plain arguments exceed CUDA's limit of 32,764 bytes for a "
                "kernel's parameters; pass large data in a buffer");
  return fits;
}

/// Lists a kernel while the program starts, so that a new runtime loads it ahead of its first use.
/// Loading it later would stall the dispatcher behind running kernels.
class kernel_listing {
 public:
  explicit kernel_listing(const kernel_code& code) noexcept;
  kernel_listing(const kernel_listing&) = delete;
  kernel_listing& operator=(const kernel_listing&) = delete;
  ~kernel_listing();

 private:
  const kernel_code& code_;
};

/// `on_cpu(first, last)` runs those items. `on_gpu()` is run by every thread of a grid of any
/// length in x, and covers all items between them. It may take the launch's `block_counter`.
template <class Body>
concept kernel_body = requires(const Body& body, index_t item) { body.on_cpu(item, item); };

template <class Body>
concept brief_items = Body::has_brief_items;

inline namespace SLUICE_DETAIL_COMPILER {

#ifdef __CUDACC__
template <class Body>
__device__ void run_body(const Body& body, const gate& entrance) {
  if constexpr (requires { body.on_gpu(); }) {
    body.on_gpu();
  } else {
    body.on_gpu(entrance.counters[blockIdx.y]);
  }
}

template <class Body>
__global__ void __launch_bounds__(block_threads) run_one(const __grid_constant__ Body body, const gate entrance) {
  if (entrance.loop == nullptr || entrance.is_step_running(entrance.read_ahead())) run_body(body, entrance);
}

// The table may be in host memory: a block fetches its row once, with one wide read. The body hangs on a
// flag that is read after the wait, so that no compiler can move one of its loads ahead of that.
template <class Body>
__global__ void __launch_bounds__(block_threads) run_many(const table_word* table, const gate entrance) {
  constexpr auto words = static_cast<unsigned>((sizeof(Body) + sizeof(table_word) - 1) / sizeof(table_word));
  __shared__ table_word row[words];
  __shared__ volatile int is_wanted;
  gate::release_successor();
  if (threadIdx.x < words) row[threadIdx.x] = table[blockIdx.y * words + threadIdx.x];
  if (threadIdx.x == block_threads - 1) is_wanted = entrance.wanted == nullptr || entrance.wanted[blockIdx.y] ? 1 : 0;
  const loop_control known = entrance.read_ahead();
  __syncthreads();
  alignas(Body) unsigned char bytes[sizeof(Body)];
  memcpy(bytes, row, sizeof(Body));
  gate::await_predecessors();
  if (entrance.loop != nullptr ? entrance.is_step_running(known) : is_wanted != 0)
    run_body(*reinterpret_cast<const Body*>(bytes), entrance);
}
#endif

/// The base of a kernel whose `compile()` gives its forms. Each module that uses them lists them.
template <class Kernel>
class SLUICE_DETAIL_HIDDEN listed_kernel {
 public:
  static const kernel_code& code() {
    static_cast<void>(&listing);
    static const kernel_code forms = Kernel::compile();
    return forms;
  }

 private:
  friend Kernel;
  listed_kernel() = default;

  static const kernel_listing listing;
};

template <class Kernel>
const kernel_listing listed_kernel<Kernel>::listing{code()};

template <kernel_body Body>
class SLUICE_DETAIL_HIDDEN kernel : public listed_kernel<kernel<Body>> {
  friend listed_kernel<kernel>;

  static kernel_code compile() {
    kernel_code forms{.on_cpu = &on_cpu, .argument_bytes = sizeof(Body)};
#ifdef __CUDACC__
    forms.has_brief_items = brief_items<Body>;
    if constexpr (fits_a_launch<sizeof(Body)>()) forms.entry = reinterpret_cast<const void*>(&run_one<Body>);
    if constexpr (sizeof(Body) <= largest_table_row) {
      forms.table_entry = reinterpret_cast<const void*>(&run_many<Body>);
    }
#endif
    return forms;
  }

  static void on_cpu(const void* arguments, index_t first, index_t last) {
    static_cast<const Body*>(arguments)->on_cpu(first, last);
  }
};

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice::detail
