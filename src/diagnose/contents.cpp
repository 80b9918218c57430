#include "diagnose/contents.hpp"

#include "diagnose/tuning.hpp"

namespace sluice::detail {

bool memory_reader::is_in_host_memory(const storage& memory) const {
  return shares_host_memory_ || is_on_host(memory.kind);
}

bool is_written_otherwise(const task& by, const access& each) {
  return std::ranges::any_of(by.accesses(), [&](const access& other) {
    return &other != &each && other.writes() && other.memory == each.memory && other.bytes.overlaps(each.bytes);
  });
}

std::vector<std::size_t> memory_reader::digests(const storage& memory, byte_range part) const {
  constexpr index_t piece = 8 * tuning::mib;
  std::vector<std::size_t> made;
  std::string fetched;
  for (index_t at = part.begin; at < part.end; at += piece) {
    const index_t count = std::min(piece, part.end - at);
    std::string_view bytes(memory.address + at, static_cast<std::size_t>(count));
    if (!is_in_host_memory(memory)) {
      fetched.resize(bytes.size());
      device_.copy_now({.to = fetched.data(), .from = memory.address + at, .bytes = count}, memory_kind::pageable,
                       memory.kind);
      bytes = fetched;
    }
    for (std::size_t block = 0; block < bytes.size(); block += tuning::digest_bytes) {
      made.push_back(std::hash<std::string_view>()(bytes.substr(block, tuning::digest_bytes)));
    }
  }
  return made;
}

std::optional<byte_range> fingerprint::changed() const {
  const std::vector<std::size_t> now = reader_->digests(*memory_, bytes_);
  const index_t first = std::mismatch(now.begin(), now.end(), digests_.begin()).first - now.begin();
  if (first == std::ssize(now)) return {};
  const index_t last = now.rend() - std::mismatch(now.rbegin(), now.rend(), digests_.rbegin()).first;
  return byte_range{.begin = first * tuning::digest_bytes,
                    .end = std::min(last * tuning::digest_bytes, bytes_.end - bytes_.begin)};
}

}  // namespace sluice::detail
