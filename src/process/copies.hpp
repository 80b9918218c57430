// What static copies of Sluice in one process know of each other.
//
// The copies may be of different releases, so the layouts here never change. A copy refuses the data
// of another, but can let go of it.
#pragma once

#include <atomic>
#include <mutex>
#include <sluice/detail/region.hpp>

namespace sluice::detail {

/// The calls that cannot refuse.
struct library_copy {
  void (*drop)(storage* unreferenced) noexcept;
  void (*end_borrow)(storage* memory) noexcept;
  void (*close)(core* without_handles) noexcept;
};

/// The start of a `core`.
struct shared_core {
  const library_copy* const maker;
  std::atomic<index_t> handles = 1;
};

/// The start of a `storage`.
struct shared_storage {
  core* owner;
  std::atomic<index_t> references = 1;
};

/// Keeps this copy loaded for good, and introduces it to the others. Call it before it leaves anything behind.
void put_copy_to_use();

/// Whether a copy other than `own` is recording a loop on this thread. `own` must have been put to use.
bool is_another_copy_recording(const library_copy& own);

/// While it lasts, other copies refuse this thread's calls, which the loop would miss.
class recording_notice {
 public:
  explicit recording_notice(const library_copy& own);
  recording_notice(const recording_notice&) = delete;
  recording_notice& operator=(const recording_notice&) = delete;
  ~recording_notice();

 private:
  const void* outer_;
};

/// All of FFTW but executing a plan is for one thread of the process at a time.
std::mutex& fftw_mutex();

}  // namespace sluice::detail
