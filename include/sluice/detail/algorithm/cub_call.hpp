// Tasks that queue kernels on a stream: CUB's device algorithms, and the sorts.
#pragma once

#include <functional>
#include <sluice/detail/bound.hpp>
#include <sluice/operators.hpp>
#include <string>

#ifdef __CUDACC__
#include <cub/version.cuh>
#endif

namespace sluice::detail {

/// Whether this is addition of numbers, which does no harm to the padding that CUB passes it.
template <class Op, class T>
concept adds_numbers = std::is_arithmetic_v<T> && !one_of<T, bool, long double> &&
                       (std::same_as<Op, plus> || std::same_as<Op, std::plus<>> || std::same_as<Op, std::plus<T>>);

#ifdef __CUDACC__

inline void check_cuda(cudaError_t status) {
  if (status != cudaSuccess) throw error(cuda_failure_text(status));
}

/// Whether CUB's scans and selections take so many items. Before CUDA 12.9, some count in an `int`.
constexpr bool suits_cub(index_t items) {
  return items > 0 && (CUB_VERSION >= 200800 || items <= std::numeric_limits<int>::max() / 2);
}

template <class T>
T* scratch_for(index_t count) {
  return static_cast<T*>(take_scratch(static_cast<std::size_t>(count) * sizeof(T)));
}

/// Unlike `<<<...>>>`, this reports its own failure and no other.
template <class... P>
void launch_blocks(void (*entry)(P...), index_t blocks, cudaStream_t stream, std::type_identity_t<P>... arguments) {
  void* addresses[] = {static_cast<void*>(__builtin_addressof(arguments))...};
  check_cuda(cudaLaunchKernel(reinterpret_cast<const void*>(entry), static_cast<unsigned>(blocks), block_threads,
                              addresses, 0, stream));
}

/// Calls `algorithm(scratch, bytes)` to learn the size, and again with scratch from the runtime.
template <std::invocable<void*, std::size_t&> Algorithm>
void with_scratch(const Algorithm& algorithm) {
  std::size_t bytes = 0;
  check_cuda(algorithm(nullptr, bytes));
  check_cuda(algorithm(take_scratch(bytes), bytes));
}

/// Whether the bytes of a function are all that its work depends on. Those of an extended lambda hold a host address.
template <class F>
concept known_by_bytes = std::is_trivially_copyable_v<F>;

/// A worker calls `body(uses with only their addresses, stream)` at the task's turn.
template <std::size_t Count, class Body>
void submit_stream_call(const site& at, own_uses<Count> own, Body body) {
  struct stored {
    Body body;
    std::array<void*, Count> addresses;
  };
  draft task(at, task_kind::stream_call, own.data(), Count);
  stored& made = task.set_arguments([&] { return stored{std::move(body), {}}; });
  for (std::size_t i = 0; i < Count; ++i) made.addresses[i] = own[i].address;
  const call_body run = [](void* arguments, stream_handle stream) {
    const auto& self = *static_cast<stored*>(arguments);
    own_uses<Count> placed{};
    for (std::size_t i = 0; i < Count; ++i) placed[i].address = self.addresses[i];
    self.body(placed.data(), stream);
  };
  clear_padding(made);
  known_by_bytes<Body>&& captures_own_call(task.owner(), own) ? task.submit_recordable(run) : task.submit_call(run);
}

#endif

}  // namespace sluice::detail
