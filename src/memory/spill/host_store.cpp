#include "memory/spill/host_store.hpp"

#include <utility>

#include "base/host_memory.hpp"
#include "memory/tuning.hpp"

namespace sluice::detail {

bool host_store::try_reserve(std::size_t blocks) {
  if (blocks <= blocks_) return true;
  const std::size_t more = blocks - blocks_;
  if (more > approved_) {
    const index_t left = host_memory_left();
    const index_t room = (left - left / tuning::host_margin_divisor) / block_bytes_ - std::ssize(fresh_);
    if (std::cmp_greater(more, room)) return false;
    approved_ = std::max(more, static_cast<std::size_t>(std::min(room, tuning::largest_piece / block_bytes_)));
  }
  approved_ -= more;
  const std::size_t before = blocks_;
  try {
    while (blocks_ < blocks) {
      void* block = source_.allocate(memory_kind::pageable, block_bytes_);
      if (block == nullptr) break;
      fresh_.push_back(static_cast<char*>(block));
      ++blocks_;
    }
  } catch (const error&) {
    approved_ = 0;
  }
  if (blocks_ == blocks) return true;
  shrink_to(before);
  return false;
}

void host_store::shrink_to(std::size_t blocks) noexcept {
  for (std::vector<char*>* spare : {&fresh_, &used_}) {
    for (; blocks_ > blocks && !spare->empty(); --blocks_, spare->pop_back()) {
      source_.free(memory_kind::pageable, spare->back(), block_bytes_);
    }
  }
}

char* host_store::take() {
  std::vector<char*>& spare = used_.empty() ? fresh_ : used_;
  char* block = spare.back();
  spare.pop_back();
  return block;
}

}  // namespace sluice::detail
