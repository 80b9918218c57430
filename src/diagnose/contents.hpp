#pragma once

#include <optional>
#include <vector>

#include "task/storage.hpp"

namespace sluice::detail {

/// Reads data wherever it is. Any thread may call.
class memory_reader {
 public:
  memory_reader(copier& copies, bool shares_host_memory, bool spills)
      : copies_(copies), shares_host_memory_(shares_host_memory), spills_(spills) {}

  /// Whether the host can read the memory where it is.
  [[nodiscard]] bool is_in_host_memory(const storage& memory) const;
  /// One for each block of `tuning::digest_bytes`.
  [[nodiscard]] std::vector<std::size_t> digests(const storage& memory, const byte_box& part) const;

 private:
  copier& copies_;
  bool shares_host_memory_;
  bool spills_;
};

/// Digests of what some bytes held when this was made. No task may be writing them at either call.
class fingerprint {
 public:
  fingerprint(const memory_reader& reader, const access& of)
      : reader_(&reader), memory_(of.memory), bytes_(of.box()), digests_(reader.digests(*memory_, bytes_)) {}

  /// From the first block that now differs to the last, counted from the start of the access.
  [[nodiscard]] std::optional<byte_range> changed() const;

 private:
  const memory_reader* reader_;
  storage* memory_;
  byte_box bytes_;
  std::vector<std::size_t> digests_;
};

/// Tokens have none.
inline bool has_contents(const access& each) { return each.memory->address != nullptr; }

/// Whether another access of the task may write some of these bytes.
bool is_written_otherwise(const task& by, const access& each);

}  // namespace sluice::detail
