#include "backends/cpu/byte_kernels.hpp"

#include <algorithm>
#include <cstring>

#include "base/byte_box.hpp"
#include "task/byte_kernels.hpp"

namespace sluice::detail {

namespace {

void copy_part(const void* arguments, index_t first, index_t last) {
  const auto& copy = *static_cast<const copy_arguments*>(arguments);
  if (copy.form == copy_form::flagged) {
    for (index_t i = first; i < last; ++i) {
      static_cast<flagged_word*>(copy.to)[i / flagged_word::data_bytes].data[i % flagged_word::data_bytes] =
          static_cast<const unsigned char*>(copy.from)[i];
    }
    return;
  }
  std::memcpy(static_cast<char*>(copy.to) + first, static_cast<const char*>(copy.from) + first,
              static_cast<std::size_t>(last - first));
}

void fill_part(const void* arguments, index_t first, index_t last) {
  const auto& fill = *static_cast<const fill_arguments*>(arguments);
  const auto* pattern = fill.pattern != nullptr ? static_cast<const unsigned char*>(fill.pattern) : fill.word;
  const index_t period = fill.pattern != nullptr ? fill.pattern_bytes : fill_arguments::word_bytes;
  unsigned char* to = static_cast<unsigned char*>(fill.to) + first;
  const index_t bytes = last - first;
  if (std::equal(pattern + 1, pattern + period, pattern)) {
    std::memset(to, pattern[0], static_cast<std::size_t>(bytes));
    return;
  }
  const auto phase = fill.pattern != nullptr ? first : static_cast<index_t>(reinterpret_cast<std::uintptr_t>(to));
  index_t done = std::min(period, bytes);
  for (index_t i = 0; i < done; ++i) to[i] = pattern[(phase + i) % period];
  // Repeats what is there, in pieces that double for as long as their source stays in the cache.
  constexpr index_t cached = 8192;
  for (index_t piece = done; done < bytes;) {
    const index_t length = std::min(piece, bytes - done);
    std::memcpy(to + done, to, static_cast<std::size_t>(length));
    done += length;
    if (piece < cached) piece = done;
  }
}

void move_part_of_box(const void* arguments, index_t first, index_t last) {
  const auto& box = *static_cast<const box_arguments*>(arguments);
  fill_arguments fill{};
  std::ranges::copy(box.word, fill.word);
  const auto move_run = [&](byte_range from, index_t to) {
    fill.to = static_cast<char*>(box.to) + to;
    if (box.from == nullptr) return fill_part(&fill, 0, from.end - from.begin);
    std::memcpy(fill.to, static_cast<const char*>(box.from) + from.begin,
                static_cast<std::size_t>(from.end - from.begin));
  };
  visit_pairs({.layout = box.from_layout}, {.layout = box.to_layout}, {.begin = first, .end = last}, move_run);
}

}  // namespace

constinit const kernel_code cpu_copy_kernel{.on_cpu = &copy_part, .argument_bytes = sizeof(copy_arguments)};
constinit const kernel_code cpu_fill_kernel{.on_cpu = &fill_part, .argument_bytes = sizeof(fill_arguments)};
constinit const kernel_code cpu_box_kernel{.on_cpu = &move_part_of_box, .argument_bytes = sizeof(box_arguments)};

}  // namespace sluice::detail
