#pragma once

#include <concepts>
#include <sluice/config.hpp>
#include <type_traits>

namespace sluice {

/// What a task sees of a buffer: row-major elements, valid while the task runs.
/// `view<const T, N>` declares a read; `view<T, N>` a read and a write.
template <class T, int N = 1>
  requires(N >= 1 && N <= 3)
class view {
 public:
  using element_type = T;
  using value_type = std::remove_cv_t<T>;

  view() = default;

  template <std::integral... Extent>
    requires(sizeof...(Extent) == N)
  SLUICE_FN constexpr view(T* data, Extent... extents) : data_(data), extents_{static_cast<index_t>(extents)...} {}

  template <class U>
    requires(std::same_as<const U, T> && !std::same_as<U, T>)
  SLUICE_FN constexpr view(const view<U, N>& other) : data_(other.data()) {
    for (int d = 0; d < N; ++d) extents_[d] = other.extent(d);
  }

  SLUICE_FN constexpr T& operator[](index_t i) const
    requires(N == 1)
  {
    return data_[i];
  }
  SLUICE_FN constexpr T& operator()(index_t i) const
    requires(N == 1)
  {
    return data_[i];
  }
  SLUICE_FN constexpr T& operator()(index_t i, index_t j) const
    requires(N == 2)
  {
    return data_[i * extents_[1] + j];
  }
  SLUICE_FN constexpr T& operator()(index_t i, index_t j, index_t k) const
    requires(N == 3)
  {
    return data_[(i * extents_[1] + j) * extents_[2] + k];
  }

  [[nodiscard]] SLUICE_FN constexpr index_t extent(int d) const { return extents_[d]; }
  [[nodiscard]] SLUICE_FN constexpr index_t size() const {
    index_t total = 1;
    for (int d = 0; d < N; ++d) total *= extents_[d];
    return total;
  }
  [[nodiscard]] SLUICE_FN constexpr bool empty() const { return size() == 0; }

  [[nodiscard]] SLUICE_FN constexpr T* data() const { return data_; }
  [[nodiscard]] SLUICE_FN constexpr T* begin() const { return data_; }
  [[nodiscard]] SLUICE_FN constexpr T* end() const { return data_ + size(); }

 private:
  T* data_ = nullptr;
  index_t extents_[N] = {};
};

}  // namespace sluice
