// Numbers as short text, in no locale.
#pragma once

#include <array>
#include <charconv>
#include <sluice/config.hpp>
#include <string>

#include "base/sync.hpp"

namespace sluice::detail {

inline std::string fixed_text(double value, int decimals) {
  std::array<char, 64> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), value, std::chars_format::fixed, decimals).ptr};
}

inline std::string three_digits(double value) { return fixed_text(value, value < 10 ? 2 : (value < 100 ? 1 : 0)); }

inline double microseconds_in(clock::duration time) { return std::chrono::duration<double, std::micro>(time).count(); }

inline std::string time_text(clock::duration time) {
  const double us = microseconds_in(time);
  return us < 1e3 ? three_digits(us) + " us"
                  : (us < 1e6 ? three_digits(us / 1e3) + " ms" : three_digits(us / 1e6) + " s");
}

inline std::string bytes_text(index_t bytes) {
  const double kib = static_cast<double>(bytes) / 1024;
  return kib < 1024 ? three_digits(kib) + " KiB" : three_digits(kib / 1024) + " MiB";
}

inline std::string percent_text(clock::duration part, clock::duration whole) {
  return fixed_text(whole.count() > 0 ? 100 * microseconds_in(part) / microseconds_in(whole) : 0, 0) + "%";
}

/// "1 task", "2 tasks"
inline std::string count_text(index_t count, const char* one, const char* many = nullptr) {
  return std::to_string(count) + " " + (count == 1 ? one : (many != nullptr ? many : std::string(one) + "s"));
}

}  // namespace sluice::detail
