// Tasks that call CUB's device algorithms.
#pragma once

#include <functional>
#include <sluice/detail/bound.hpp>
#include <sluice/operators.hpp>
#include <string>

namespace sluice::detail {

/// Whether this is addition of numbers, which does no harm to the padding that CUB passes it.
template <class Op, class T>
concept adds_numbers = std::is_arithmetic_v<T> && !std::same_as<T, bool> &&
                       (std::same_as<Op, plus> || std::same_as<Op, std::plus<>> || std::same_as<Op, std::plus<T>>);

#ifdef __CUDACC__

inline void check_cuda(cudaError_t status) {
  if (status != cudaSuccess)
    throw error(std::string(cudaGetErrorString(status)) + " (" + cudaGetErrorName(status) + ")");
}

/// Calls `algorithm(scratch, bytes)` to learn the size, and again with scratch from the runtime.
template <std::invocable<void*, std::size_t&> Algorithm>
void with_scratch(const Algorithm& algorithm) {
  std::size_t bytes = 0;
  check_cuda(algorithm(nullptr, bytes));
  check_cuda(algorithm(take_scratch(bytes), bytes));
}

/// A worker calls `body(uses with their addresses, stream)` at the task's turn.
template <std::size_t Count, class Body>
void submit_stream_call(const site& at, own_uses<Count> own, Body body) {
  struct stored {
    Body body;
    own_uses<Count> placed;
  };
  draft task(at, task_kind::stream_call, own.data(), Count);
  task.set_arguments([&] { return stored{std::move(body), own}; });
  task.submit_call([](void* arguments, stream_handle stream) {
    const auto& self = *static_cast<stored*>(arguments);
    self.body(self.placed.data(), stream);
  });
}

#endif

}  // namespace sluice::detail
