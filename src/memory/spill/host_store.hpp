#pragma once

#include <vector>

#include "task/backend.hpp"

namespace sluice::detail {

/// Pageable blocks for the pieces that leave the device. They are set aside when data is made, so that a shortage shows
/// there, and not once contents are at stake.
class host_store {
 public:
  host_store(backend& source, index_t block_bytes) : source_(source), block_bytes_(block_bytes) {}
  host_store(const host_store&) = delete;
  host_store& operator=(const host_store&) = delete;
  /// All blocks have been given back.
  ~host_store() { shrink_to(0); }

  /// Says whether it has so many blocks in all, or can have. If not, nothing changes.
  bool try_reserve(std::size_t blocks);
  /// Frees unused blocks beyond that number.
  void shrink_to(std::size_t blocks) noexcept;

  /// Whether `take` will give a block.
  bool has_block() { return !used_.empty() || !fresh_.empty() || try_reserve(blocks_ + 1); }
  char* take();
  void give_back(char* block) { used_.push_back(block); }

 private:
  backend& source_;
  index_t block_bytes_;
  std::vector<char*> used_;
  std::vector<char*> fresh_;  // The system does not count these yet
  std::size_t blocks_ = 0;
  std::size_t approved_ = 0;  // Further blocks that the host had room for, when it was last asked
};

}  // namespace sluice::detail
