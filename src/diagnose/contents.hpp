#pragma once

#include <optional>
#include <vector>

#include "runtime/storage.hpp"

namespace sluice::detail {

/// Digests of what some bytes held when this was made. No task may be writing them at either call.
class fingerprint {
 public:
  explicit fingerprint(const access& of) : memory_(of.memory), bytes_(of.bytes), digests_(digests()) {}

  /// From the first block that now differs to the last, counted from the start of the access.
  [[nodiscard]] std::optional<byte_range> changed() const;

 private:
  [[nodiscard]] std::vector<std::size_t> digests() const;

  storage* memory_;
  byte_range bytes_;
  std::vector<std::size_t> digests_;
};

/// Tokens have none.
inline bool has_contents(const access& each) { return each.memory->address != nullptr; }

/// Whether the host can read the memory where it is.
bool is_in_host_memory(const storage& memory);

/// Whether another access of the task may write some of these bytes.
bool is_written_otherwise(const task& by, const access& each);

}  // namespace sluice::detail
