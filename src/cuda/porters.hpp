#pragma once

#include <array>
#include <condition_variable>

#include "cuda/pinned_arena.hpp"
#include "runtime/backend.hpp"

namespace sluice::detail::cuda {

/// Copies between pageable memory and the device, on the calling thread. Each goes in chunks through
/// two pinned slabs, so that the CPU fills or empties one while the other is on the link.
class porters {
 public:
  explicit porters(const context& gpu) : gpu_(gpu) {}

  /// These need the context to be current.
  void upload(const copy_arguments& copy);
  void download(const copy_arguments& copy);

 private:
  static constexpr std::size_t most_porters = 8;

  struct porter {
    stream queue;
    std::array<pinned_arena::slab, 2> slabs;
    std::array<event, 2> copied;
  };

  struct returner {
    porters* all;
    void operator()(porter* used) const noexcept;
  };

  std::unique_ptr<porter, returner> hire();

  const context& gpu_;
  std::mutex mutex_;
  std::condition_variable came_back_;
  std::vector<std::unique_ptr<porter>> all_;
  std::vector<porter*> idle_;
};

}  // namespace sluice::detail::cuda
