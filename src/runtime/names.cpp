#include "runtime/names.hpp"

#include <array>
#include <atomic>
#include <bit>
#include <memory>
#include <sluice/task_name.hpp>

#include "runtime/this_thread.hpp"
#include "runtime/tuning.hpp"

namespace sluice {

namespace detail {

namespace {

constexpr name_index one_name_too_many = 1;
constexpr name_index first_name = 2;

// At most half full, and without a lock, so that a fork cannot catch it held.
constinit std::array<std::atomic<const std::string*>, 2 * tuning::most_names> known_names{};
constinit std::atomic<std::size_t> name_count = 0;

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

name_index intern(std::string_view given) {
  if (given.empty()) return no_name;
  const std::string text = printable(given.substr(0, tuning::longest_name));
  for (std::size_t slot = std::hash<std::string>()(text) % known_names.size();;
       slot = (slot + 1) % known_names.size()) {
    const std::string* found = known_names[slot].load(std::memory_order_acquire);
    if (found == nullptr) {
      if (name_count.fetch_add(1) >= tuning::most_names) return one_name_too_many;
      auto made = std::make_unique<const std::string>(text);
      if (known_names[slot].compare_exchange_strong(found, made.get())) found = made.release();
    }
    if (*found == text) return first_name + static_cast<name_index>(slot);
  }
}

}  // namespace

const char* name_text(name_index name) {
  if (name < first_name) return name == no_name ? "" : "(too many names)";
  return known_names[name - first_name].load(std::memory_order_acquire)->c_str();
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

}  // namespace detail

task_name::task_name(std::string_view text) : outer_(std::exchange(detail::this_thread().name, detail::intern(text))) {}

task_name::~task_name() { detail::this_thread().name = outer_; }

}  // namespace sluice
