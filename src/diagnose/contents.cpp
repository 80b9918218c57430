#include "diagnose/contents.hpp"

#include "diagnose/tuning.hpp"

namespace sluice::detail {

bool memory_reader::is_in_host_memory(const storage& memory) const {
  return (shares_host_memory_ && !(spills_ && memory.is_allocated)) || is_on_host(memory.kind);
}

bool is_written_otherwise(const task& by, const access& each) {
  return std::ranges::any_of(
      by.accesses(), [&](const access& other) { return &other != &each && other.writes() && other.overlaps(each); });
}

std::vector<std::size_t> memory_reader::digests(const storage& memory, const byte_box& part) const {
  std::vector<std::size_t> made;
  const auto digest = [&](std::string_view bytes) {
    for (std::size_t at = 0; at < bytes.size(); at += tuning::digest_bytes) {
      made.push_back(std::hash<std::string_view>()(bytes.substr(at, tuning::digest_bytes)));
    }
  };
  std::string fetched;
  if (const byte_box box = part.merged(); !box.is_range()) {
    fetched.resize(static_cast<std::size_t>(box.bytes()));
    visit_planes(fetched.data(), memory.address + box.begin, box.layout, true,
                 [&](const row_copy& rows) { copies_.copy_rows_now(rows, memory_kind::pageable, memory.kind); });
    digest(fetched);
    return made;
  }
  constexpr index_t piece = 8 * tuning::mib;
  for (index_t at = part.begin; at < part.hull().end; at += piece) {
    const index_t count = std::min(piece, part.hull().end - at);
    std::string_view bytes(memory.address + at, static_cast<std::size_t>(count));
    if (!is_in_host_memory(memory)) {
      fetched.resize(bytes.size());
      copies_.copy_now({.to = fetched.data(), .from = memory.address + at, .bytes = count}, memory_kind::pageable,
                       memory.kind);
      bytes = fetched;
    }
    digest(bytes);
  }
  return made;
}

std::optional<byte_range> fingerprint::changed() const {
  const std::vector<std::size_t> now = reader_->digests(*memory_, bytes_);
  const index_t first = std::mismatch(now.begin(), now.end(), digests_.begin()).first - now.begin();
  if (first == std::ssize(now)) return {};
  const index_t last = now.rend() - std::mismatch(now.rbegin(), now.rend(), digests_.rbegin()).first;
  return byte_range{.begin = first * tuning::digest_bytes,
                    .end = std::min(last * tuning::digest_bytes, bytes_.bytes())};
}

}  // namespace sluice::detail
