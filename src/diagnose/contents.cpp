#include "diagnose/contents.hpp"

#include "diagnose/tuning.hpp"
#include "runtime/core.hpp"

namespace sluice::detail {

bool is_in_host_memory(const storage& memory) {
  return memory.owner->traits.shares_host_memory || memory.kind == memory_kind::pinned ||
         memory.kind == memory_kind::pageable;
}

bool is_written_otherwise(const task& by, const access& each) {
  return std::ranges::any_of(by.accesses(), [&](const access& other) {
    return &other != &each && other.writes() && other.memory == each.memory && other.bytes.begin < each.bytes.end &&
           each.bytes.begin < other.bytes.end;
  });
}

std::vector<std::size_t> fingerprint::digests() const {
  constexpr index_t piece = 8 * tuning::mib;
  std::vector<std::size_t> made;
  std::string fetched;
  for (index_t at = bytes_.begin; at < bytes_.end; at += piece) {
    const index_t count = std::min(piece, bytes_.end - at);
    std::string_view bytes(memory_->address + at, static_cast<std::size_t>(count));
    if (!is_in_host_memory(*memory_)) {
      fetched.resize(bytes.size());
      memory_->owner->device->copy_now({.to = fetched.data(), .from = memory_->address + at, .bytes = count},
                                       memory_kind::pageable, memory_->kind);
      bytes = fetched;
    }
    for (std::size_t block = 0; block < bytes.size(); block += tuning::digest_bytes) {
      made.push_back(std::hash<std::string_view>()(bytes.substr(block, tuning::digest_bytes)));
    }
  }
  return made;
}

std::optional<byte_range> fingerprint::changed() const {
  const std::vector<std::size_t> now = digests();
  const index_t first = std::mismatch(now.begin(), now.end(), digests_.begin()).first - now.begin();
  if (first == std::ssize(now)) return {};
  const index_t last = now.rend() - std::mismatch(now.rbegin(), now.rend(), digests_.rbegin()).first;
  return byte_range{.begin = first * tuning::digest_bytes,
                    .end = std::min(last * tuning::digest_bytes, bytes_.end - bytes_.begin)};
}

}  // namespace sluice::detail
