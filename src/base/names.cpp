#include "base/names.hpp"

#include <array>
#include <atomic>
#include <bit>
#include <memory>
#include <optional>

#include "base/tuning.hpp"

namespace sluice::detail {

namespace {

constexpr name_index one_name_too_many = 1;
constexpr name_index first_name = 2;

/// Texts that are kept for good. At most half full, and without a lock, so that a fork cannot catch it held.
class text_table {
 public:
  /// None if the table is full.
  std::optional<std::size_t> slot_of(std::string_view text) {
    for (std::size_t slot = std::hash<std::string_view>()(text) % slots_.size();; slot = (slot + 1) % slots_.size()) {
      const std::string* found = slots_[slot].load(std::memory_order_acquire);
      if (found == nullptr) {
        if (count_.fetch_add(1) >= tuning::most_names) return std::nullopt;
        auto made = std::make_unique<const std::string>(text);
        if (slots_[slot].compare_exchange_strong(found, made.get())) found = made.release();
      }
      if (*found == text) return slot;
    }
  }

  [[nodiscard]] const char* text_in(std::size_t slot) const {
    return slots_[slot].load(std::memory_order_acquire)->c_str();
  }

 private:
  std::array<std::atomic<const std::string*>, 2 * tuning::most_names> slots_{};
  std::atomic<std::size_t> count_ = 0;
};

constinit text_table known_names;
constinit text_table known_files;

/// The bytes of the first character, or 0 if it is malformed, a control, or one that XML forbids.
std::size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7F ? 1 : 0;
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  std::uint32_t code = lead & (0x7FU >> length);
  for (const char each : text.substr(1, length - 1)) {
    if ((static_cast<unsigned char>(each) & 0xC0U) != 0x80) return 0;
    code = code << 6U | (static_cast<unsigned char>(each) & 0x3FU);
  }
  constexpr std::array<std::uint32_t, 3> lowest{0xA0, 0x800, 0x10000};
  const bool is_reserved = (code >= 0xD800 && code < 0xE000) || code == 0xFFFE || code == 0xFFFF || code > 0x10FFFF;
  return code >= lowest.at(length - 2) && !is_reserved ? length : 0;
}

}  // namespace

name_index intern_name(std::string_view given) {
  if (given.empty()) return no_name;
  const auto slot = known_names.slot_of(printable(given.substr(0, tuning::longest_name)));
  return slot ? first_name + static_cast<name_index>(*slot) : one_name_too_many;
}

const char* name_text(name_index name) {
  if (name < first_name) return name == no_name ? "" : "(too many names)";
  return known_names.text_in(name - first_name);
}

origin lasting(origin where) {
  const auto slot = known_files.slot_of(where.file);
  return {.file = slot ? known_files.text_in(*slot) : "(too many files)", .line = where.line};
}

std::string printable(std::string_view text) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string made;
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    const auto byte = static_cast<unsigned char>(text.front());
    made += length != 0 ? std::string(text.substr(0, length))
                        : std::string{'\\', 'x', digits[byte / 16], digits[byte % 16]};
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return made;
}

}  // namespace sluice::detail
