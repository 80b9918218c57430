#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>

namespace sluice::detail {

/// A vector that holds its first `Inline` items without allocating: most tasks have few edges.
template <class T, std::uint32_t Inline>
  requires std::is_trivially_copyable_v<T>
class small_vector {
 public:
  small_vector() = default;
  small_vector(const small_vector& other) { *this = other; }
  small_vector& operator=(const small_vector& other) {
    if (this == &other) return *this;
    clear();
    for (const T& item : other) push_back(item);
    return *this;
  }
  small_vector(small_vector&& other) noexcept { swap(other); }
  small_vector& operator=(small_vector&& other) noexcept {
    swap(other);
    return *this;
  }
  ~small_vector() { delete[] spilled_; }

  [[nodiscard]] T* begin() { return spilled_ != nullptr ? spilled_ : local_.data(); }
  [[nodiscard]] T* end() { return begin() + size_; }
  [[nodiscard]] const T* begin() const { return spilled_ != nullptr ? spilled_ : local_.data(); }
  [[nodiscard]] const T* end() const { return begin() + size_; }
  [[nodiscard]] std::uint32_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] bool full() const { return size_ == capacity_; }

  void push_back(T item) {
    if (full()) reserve(std::max(2 * capacity_, 16U));
    begin()[size_++] = item;
  }

  void reserve(std::uint32_t capacity) {
    if (capacity <= capacity_) return;
    T* larger = new T[capacity];
    std::copy(begin(), end(), larger);
    delete[] spilled_;
    spilled_ = larger;
    capacity_ = capacity;
  }

  /// Also gives up any heap memory, so that one wide task leaves no lasting cost.
  void clear() {
    delete[] spilled_;
    spilled_ = nullptr;
    size_ = 0;
    capacity_ = Inline;
  }

  void erase_from(const T* first) { size_ = static_cast<std::uint32_t>(first - begin()); }

  template <std::predicate<const T&> Unwanted>
  void erase_if(Unwanted unwanted) {
    erase_from(std::remove_if(begin(), end(), unwanted));
  }

 private:
  void swap(small_vector& other) noexcept {
    std::swap(spilled_, other.spilled_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
    std::swap(local_, other.local_);
  }

  T* spilled_ = nullptr;
  std::uint32_t size_ = 0;
  std::uint32_t capacity_ = Inline;
  std::array<T, Inline> local_;
};

}  // namespace sluice::detail
