#pragma once

#include <optional>
#include <sluice/config.hpp>

namespace sluice::detail {

/// A device's addresses, apart from the memory behind them. Any thread may call, and calls report failure by throwing.
class virtual_memory {
 public:
  /// Memory with no address.
  enum class frame : std::uint64_t {};

  virtual ~virtual_memory() = default;

  /// A power of two, of which all sizes and mapped addresses are multiples.
  [[nodiscard]] virtual index_t granularity() const = 0;
  /// What frames may take now, and still leave the rest of the program some.
  [[nodiscard]] virtual index_t available() const = 0;

  /// Null if there are no such addresses.
  virtual char* reserve(index_t bytes) = 0;
  virtual void unreserve(char* address, index_t bytes) noexcept = 0;
  /// Nothing if the device is full.
  virtual std::optional<frame> make_frame(index_t bytes) = 0;
  virtual void destroy_frame(frame unmapped) noexcept = 0;
  virtual void map(char* address, index_t bytes, frame unmapped) = 0;
  /// No queued work uses it.
  virtual void unmap(char* address, index_t bytes) = 0;
};

}  // namespace sluice::detail
