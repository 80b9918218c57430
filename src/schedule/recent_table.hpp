#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <optional>

namespace sluice::detail::schedule {

/// Values by hash, in a fixed size: it forgets those stored longest ago. Hashes that share a place each keep a
/// value, up to four. With one, two kernels of a loop would evict each other for ever, in runs where their addresses
/// happened to collide.
template <std::semiregular Value, std::size_t Size>
  requires(std::has_single_bit(Size) && Size >= 8)
class recent_table {
 public:
  /// The high bits of a hash must depend on all that it stands for.
  [[nodiscard]] std::optional<Value> find(std::uint64_t hash) const {
    const set& place = sets_[index(hash)];
    const auto found = std::ranges::find(place, tag_of(hash), &entry::tag);
    return found != place.end() ? std::optional(found->value) : std::nullopt;
  }

  /// Gives the value that the hash had before.
  std::optional<Value> store(std::uint64_t hash, const Value& value) {
    entry moving{.tag = tag_of(hash), .value = value};
    for (entry& each : sets_[index(hash)]) {
      std::swap(each, moving);
      if (moving.tag == tag_of(hash)) return moving.value;
    }
    return std::nullopt;
  }

  void forget(std::uint64_t hash) {
    set& place = sets_[index(hash)];
    std::ranges::fill(std::ranges::remove(place, tag_of(hash), &entry::tag), entry{});
  }

 private:
  struct entry {
    std::uint64_t tag = 0;
    Value value{};
  };
  static constexpr std::size_t ways = 4;
  using set = std::array<entry, ways>;  // The newest first

  static std::uint64_t tag_of(std::uint64_t hash) { return hash | 1U; }
  static std::size_t index(std::uint64_t hash) { return hash >> (64 - std::countr_zero(Size / ways)); }

  std::array<set, Size / ways> sets_{};
};

}  // namespace sluice::detail::schedule
