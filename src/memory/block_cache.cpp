#include "memory/block_cache.hpp"

#include <algorithm>
#include <bit>

#include "base/host_memory.hpp"
#include "base/host_reserve.hpp"
#include "memory/tuning.hpp"

namespace sluice::detail {

namespace {

bool is_small(index_t bytes) { return bytes <= tuning::small_block; }

// Small sizes come in four steps to each doubling.
constexpr std::size_t class_of(index_t bytes) {
  const auto last_unit = static_cast<std::size_t>((bytes - 1) / block_alignment);
  const auto shift = static_cast<std::size_t>(std::max(static_cast<int>(std::bit_width(last_unit)), 3) - 3);
  return 4 * shift + (last_unit >> shift);
}

constexpr index_t bytes_of_class(std::size_t index) {
  const std::size_t shift = std::max<std::size_t>(index / 4, 1) - 1;
  return static_cast<index_t>((index - 4 * shift + 1) << shift) * block_alignment;
}

static_assert(class_of(tuning::small_block) == 35 && bytes_of_class(35) == tuning::small_block);

// Large sizes are rounded by at most a sixteenth, so that similar ones share blocks.
index_t large_size(index_t bytes) {
  const auto step = static_cast<index_t>(std::bit_floor(static_cast<std::uint64_t>(bytes)) / 16);
  return round_up(bytes, std::min(step, 2 * tuning::mib));
}

}  // namespace

void* block_cache::obtain(index_t bytes) {
  void* memory = source_.obtain(bytes);
  if (memory != nullptr) reserved_ += bytes;
  return memory;
}

void block_cache::surrender(const memory_block& memory) {
  source_.surrender(memory);
  reserved_ -= memory.bytes;
}

void* block_cache::take(index_t bytes) {
  if (is_small(bytes)) {
    size_class& blocks = classes_[class_of(bytes)];
    const std::scoped_lock lock(blocks.mutex);
    if (blocks.free.empty()) return nullptr;
    void* address = blocks.free.back();
    blocks.free.pop_back();
    return address;
  }
  const std::scoped_lock lock(large_mutex_);
  const auto found = std::find_if(large_.rbegin(), large_.rend(),
                                  [size = large_size(bytes)](const memory_block& each) { return each.bytes == size; });
  if (found == large_.rend()) return nullptr;
  void* address = found->address;
  large_bytes_ -= found->bytes;
  large_.erase(std::next(found).base());
  return address;
}

void* block_cache::grow(index_t bytes) {
  if (!is_small(bytes)) return obtain(large_size(bytes));
  // When thousands of threads miss at once, one of them fetches a slab and the rest share it.
  const std::scoped_lock one_at_a_time(grow_mutex_);
  if (void* address = take(bytes)) return address;
  const index_t step = bytes_of_class(class_of(bytes));
  const bool has_room = slab_bytes_ <= limit_ - tuning::slab_bytes || kind_ == memory_kind::pinned;
  const index_t size = has_room ? tuning::slab_bytes : step;
  auto* slab = static_cast<char*>(obtain(size));
  if (slab == nullptr) return nullptr;
  if (has_room) slab_bytes_ += size;
  size_class& blocks = classes_[class_of(bytes)];
  const must_allocate throughout;
  const std::scoped_lock lock(blocks.mutex);
  blocks.slabs.push_back({.address = slab, .bytes = size});
  for (index_t i = size / step - 1; i > 0; --i) blocks.free.push_back(slab + i * step);
  return slab;
}

void block_cache::give_back(std::span<const memory_block> blocks) {
  const must_allocate throughout;
  for (auto next = blocks.begin(); next != blocks.end();) {
    if (!is_small(next->bytes)) {
      keep_large({.address = next->address, .bytes = large_size(next->bytes)});
      ++next;
      continue;
    }
    const std::size_t index = class_of(next->bytes);
    const std::scoped_lock lock(classes_[index].mutex);
    for (; next != blocks.end() && class_of(next->bytes) == index; ++next) {
      classes_[index].free.push_back(static_cast<char*>(next->address));
    }
  }
}

void block_cache::keep_large(const memory_block& memory) {
  if (source_.is_shared()) return surrender(memory);
  const std::scoped_lock lock(large_mutex_);
  large_.push_back(memory);
  large_bytes_ += memory.bytes;
  while (large_bytes_ > limit_ / 4 || large_.size() > tuning::cached_large_blocks) {
    surrender(large_.front());
    large_bytes_ -= large_.front().bytes;
    large_.pop_front();
  }
}

void block_cache::trim() {
  const must_allocate throughout;
  for (std::size_t index = 0; index < classes_.size(); ++index) trim(classes_[index], bytes_of_class(index));
  std::deque<memory_block> unused;
  {
    const std::scoped_lock lock(large_mutex_);
    unused.swap(large_);
    large_bytes_ = 0;
  }
  for (const memory_block& each : unused) surrender(each);
}

void block_cache::trim(size_class& blocks, index_t block_bytes) {
  std::vector<memory_block> unused;
  {
    const std::scoped_lock lock(blocks.mutex);
    if (blocks.free.empty()) return;
    std::vector<char*> free = std::exchange(blocks.free, {});
    std::sort(free.begin(), free.end(), std::less<>());
    std::erase_if(blocks.slabs, [&](const memory_block& slab) {
      char* start = static_cast<char*>(slab.address);
      const auto first = std::lower_bound(free.begin(), free.end(), start, std::less<>());
      const auto last = std::lower_bound(first, free.end(), start + slab.bytes, std::less<>());
      const bool is_unused = last - first == slab.bytes / block_bytes;
      is_unused ? unused.push_back(slab) : void(blocks.free.insert(blocks.free.end(), first, last));
      return is_unused;
    });
  }
  for (const memory_block& slab : unused) {
    if (slab.bytes == tuning::slab_bytes) slab_bytes_ -= slab.bytes;
    surrender(slab);
  }
}

}  // namespace sluice::detail
