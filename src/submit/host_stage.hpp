#pragma once

#include <vector>

#include "submit/chain.hpp"

namespace sluice::detail {

/// Host copies of the device memory that a host task is passed. Uses that overlap share one copy,
/// so that they alias as they do on the device. A box keeps its pitches, and only its runs are copied.
class host_stage {
 public:
  static bool is_needed_for(const use& data);

  /// Sets the addresses of the uses that need a copy.
  host_stage(core& owner, const site& at, std::span<use> uses);

  void add_downloads(chain& tasks) const;
  /// The task needs room for one more access for each use.
  void add_accesses(task& call) const;
  void add_uploads(chain& tasks) const;

 private:
  struct staged {
    const use* original;
    region copy;
  };

  std::vector<storage_ref> copies_;
  std::vector<staged> uses_;
};

}  // namespace sluice::detail
