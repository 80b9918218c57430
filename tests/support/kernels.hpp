// Small tasks, compiled once, so that most test files need no nvcc.
#pragma once

#include <cstdint>
#include <memory>
#include <sluice/sluice.hpp>

namespace sluice::test {

void add(const buffer<int>& x, int amount);
/// to[i] = from[i] + amount, without reading `to`.
void assign_plus(const buffer<int>& to, const buffer<const int>& from, int amount);
/// to[i] = mixed(to[i], from[i], salt)
void mix(const buffer<int>& to, const buffer<const int>& from, int salt);
void add_step(const buffer<int>& x, const scalar<index_t>& step);
/// done = x[0] >= wanted
void test_reached(const buffer<const int>& x, int wanted, const scalar<bool>& done);
void note_address(const buffer<const int>& x, const buffer<std::uintptr_t>& seen);
void add_up(const buffer<const int>& x, const scalar<std::int64_t>& total);
scalar<std::int64_t> total_of(const runtime& rt, const buffer<const int>& x);

/// A step whose result depends on the order of all steps before it.
SLUICE_FN inline int mixed(int to, int from, int salt) {
  return static_cast<int>(static_cast<unsigned>(to) * 31U + static_cast<unsigned>(from) * 7U +
                          static_cast<unsigned>(salt));
}

/// Pinned memory, which lasts until the last owner has gone.
std::shared_ptr<int[]> make_pinned_ints(index_t count);
/// What the driver has left.
index_t free_device_bytes();

/// Waits for a stream, which no graph can hold.
void synchronise(detail::stream_handle stream);

/// Two ints that host and GPU can both see at once; never freed.
int* make_mapped_flags();
/// A kernel on `x` that spins until `flags[0]` is set. After `seconds` it sets `flags[1]` and ends.
void spin_on_gpu(const buffer<int>& x, volatile int* flags, int seconds);

}  // namespace sluice::test
