// Single values in device memory.
#pragma once

#include <bit>
#include <sluice/detail/recording.hpp>

namespace sluice {

/// A shared handle to one value that stays on the device. Tasks take it by value, reference or pointer.
///
/// Copies name the same value. The rules of `buffer` for element types, threads and lifetimes apply.
template <detail::element T>
  requires(!std::is_const_v<T>)
class scalar {
  using origin = detail::origin;

 public:
  /// `T`.
  using element_type = T;
  /// `T`.
  using value_type = T;

#if defined(__NVCC__) && __CUDACC_VER_MAJOR__ < 13
  // nvcc 12.4 crashes on a struct with a tuple of scalars, if this asks for the caller's line.
  scalar() : scalar(default_runtime(), T{}) {}
#else
  /// `T{}`, on the default runtime.
  scalar(origin at = origin::here()) : scalar(default_runtime(), T{}, at) {}
#endif
  /// `value`, on the default runtime.
  explicit scalar(const T& value, origin at = origin::here()) : scalar(default_runtime(), value, at) {}
  /// `value`, on `rt`. Returns at once.
  explicit scalar(const runtime& rt, const T& value = T{}, origin at = origin::here())
      : memory_(detail::allocate({"scalar", at}, detail::peer::core_of(rt), detail::size_of<T>)) {
    detail::note_value(value);
    detail::fill_bytes({"scalar", at}, bytes(), &value, detail::size_of<T>);
  }

  /// Waits for the tasks that write the value, and returns it. Throws if it is spoiled.
  [[nodiscard]] T get(origin at = origin::here()) const {
    struct {
      unsigned char bytes[sizeof(T)];
    } raw = {};
    detail::read_bytes({"get", at}, bytes(), raw.bytes);
    return std::bit_cast<T>(raw);
  }

  /// Whether every task that writes the value has ended, well or not. Never waits.
  [[nodiscard]] bool ready(origin at = origin::here()) const { return detail::is_ready({"ready", at}, bytes()); }

  /// Waits for the tasks that read or write the value. Throws if it is spoiled.
  void wait(origin at = origin::here()) const { detail::wait_for({"wait", at}, bytes()); }

 private:
  friend detail::peer;
  scalar(detail::peer /*key*/, detail::storage_ref unwritten) : memory_(std::move(unwritten)) {}
  [[nodiscard]] detail::region bytes() const { return {memory_.get(), 0, detail::size_of<T>}; }

  detail::storage_ref memory_;
};

}  // namespace sluice
