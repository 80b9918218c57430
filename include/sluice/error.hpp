// The exception that Sluice throws.
#pragma once

#include <stdexcept>

namespace sluice {

/// Bad input, thrown by the call that got it, or a failed task, thrown by a wait on its data.
///
/// Bad input names the call and the value, submits nothing, and leaves the runtime usable. It is:
///
/// - a negative or overflowing size, a slice out of range, or sizes that do not match;
/// - an integer too large for its narrower parameter;
/// - an expired or overlapping borrow;
/// - data of two runtimes in one task other than `copy`, or of another static copy of Sluice;
/// - a kernel or stream without a GPU, or a `for_each` compiled without nvcc on a GPU runtime;
/// - no memory left on the device or the host;
/// - an environment variable whose value is not understood;
/// - use, after `fork`, of a runtime or data from before it;
/// - a wait that could never end.
///
/// A task that fails *spoils* the bytes that it writes. Tasks that need those do not run, and spoil their own output. A
/// wait on spoiled data throws, with the source line and cause of the first failure. After a fatal device fault, every
/// task and wait of that runtime fails, and none hangs.
class error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace sluice
