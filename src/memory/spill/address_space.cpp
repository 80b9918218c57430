#include "memory/spill/address_space.hpp"

#include <bit>
#include <sluice/detail/site.hpp>
#include <span>
#include <utility>

#include "memory/tuning.hpp"

namespace sluice::detail {

address_space::~address_space() {
  for (const auto& [begin, each] : segments_) device_.unreserve(each.reserved, each.reserved_bytes);
}

// A smaller range is a power of two, at a multiple of that, and so lies within one piece.
index_t address_space::rounded(index_t bytes) const {
  if (bytes >= piece_bytes_) return round_up(bytes, piece_bytes_);
  return static_cast<index_t>(std::bit_ceil(static_cast<std::uint64_t>(bytes)));
}

// What is left over keeps segments apart, so that no range lies in two.
bool address_space::try_growing(index_t pieces) {
  const index_t bytes = (pieces + 1) * piece_bytes_;
  char* reserved = device_.reserve(bytes);
  if (reserved == nullptr) return false;
  const index_t begin = round_up(reinterpret_cast<index_t>(reserved), piece_bytes_);
  const auto first = static_cast<schedule::piece_index>(pieces_.size());
  segments_.emplace(begin, segment{.reserved = reserved, .reserved_bytes = bytes, .first = first, .pieces = pieces});
  char* aligned = reserved + (begin - reinterpret_cast<index_t>(reserved));
  for (index_t k = 0; k < pieces; ++k) pieces_.push_back({.address = aligned + k * piece_bytes_});
  add_gap(begin, pieces * piece_bytes_);
  return true;
}

void address_space::add_gap(index_t begin, index_t bytes) {
  if (bytes == 0) return;
  gaps_.emplace(begin, bytes);
  gaps_by_size_.emplace(bytes, begin);
}

void address_space::remove_gap(index_t begin) { gaps_by_size_.erase({gaps_.extract(begin).mapped(), begin}); }

char* address_space::allocate(index_t bytes) {
  const index_t size = rounded(bytes);
  const index_t alignment = std::min(size, piece_bytes_);
  const auto find_gap = [&] {
    auto found = gaps_by_size_.lower_bound({size, 0});
    const bool fits =
        found != gaps_by_size_.end() && round_up(found->second, alignment) + size <= found->second + found->first;
    return fits ? found : gaps_by_size_.lower_bound({size + alignment, 0});
  };
  if (find_gap() == gaps_by_size_.end()) {
    const index_t needed = divide_up(size, piece_bytes_) + 1;
    const index_t ample = std::max({needed, std::ssize(pieces_) / 2, tuning::pieces_on_a_device / 4});
    if (!try_growing(ample) && !try_growing(needed)) return nullptr;
  }
  const auto [room, start] = *find_gap();
  const index_t begin = round_up(start, alignment);
  remove_gap(start);
  add_gap(start, begin - start);
  add_gap(begin + size, start + room - begin - size);
  const std::size_t first = piece_at(begin);
  for (piece& each : std::span(pieces_).subspan(first, static_cast<std::size_t>(divide_up(size, piece_bytes_)))) {
    if (each.ranges++ == 0) ++in_use_;
  }
  return pieces_[first].address + begin % piece_bytes_;
}

std::vector<schedule::piece_index> address_space::free(const char* address, index_t bytes) {
  auto begin = reinterpret_cast<index_t>(address);
  index_t end = begin + rounded(bytes);
  std::vector<schedule::piece_index> emptied;
  schedule::piece_index which = piece_at(begin);
  for (index_t at = begin; at < end; at += piece_bytes_, ++which) {
    if (--pieces_[which].ranges == 0) emptied.push_back(which);
  }
  in_use_ -= emptied.size();
  if (const auto after = gaps_.find(end); after != gaps_.end()) remove_gap(std::exchange(end, end + after->second));
  if (auto before = gaps_.lower_bound(begin); before != gaps_.begin()) {
    --before;
    if (before->first + before->second == begin) remove_gap(begin = before->first);
  }
  add_gap(begin, end - begin);
  return emptied;
}

schedule::piece_index address_space::piece_at(index_t address) const {
  const auto& [begin, own] = *std::prev(segments_.upper_bound(address));
  return own.first + static_cast<schedule::piece_index>((address - begin) / piece_bytes_);
}

bool address_space::holds(index_t address) const {
  const auto after = segments_.upper_bound(address);
  return after != segments_.begin() &&
         address - std::prev(after)->first < std::prev(after)->second.pieces * piece_bytes_;
}

}  // namespace sluice::detail
