#pragma once

#include <unordered_map>

#include "diagnose/checks/complaints.hpp"
#include "diagnose/contents.hpp"

namespace sluice::detail {

/// Keeps a copy of borrowed host memory for as long as it is Sluice's, and so notices when anything
/// else changes it. Any thread may call, with any storage: what is no such borrow is ignored.
class borrow_watch {
 public:
  borrow_watch(const memory_reader& reader, complaints& to) : reader_(reader), complaints_(to) {}

  /// A call is about to submit a task on these bytes.
  void lend(const region& data, const site& at);
  /// A wait for the bytes has been submitted, and then has ended. Those lent again in between stay lent.
  void begin_return(const region& data);
  void end_return(const region& data, const site& at, bool compares);

  /// Around each time that a task, or Sluice itself, may write the bytes.
  void begin_write(const region& data, const site& at);
  void end_write(const region& data);

  void compare(const region& data, const site& at);
  void forget(const storage& memory);

 private:
  enum class custody : std::uint8_t { caller, lent, returning };

  struct shadow {
    std::unique_ptr<char[]> bytes;
    interval_map<custody> held;
    interval_map<bool> is_being_written;

    [[nodiscard]] std::vector<byte_range> parts(const region& data, custody who) const;
    void refresh(const storage& memory, byte_range part) const;
  };

  template <std::invocable<shadow&> Use>
  void with_shadow(const region& data, const Use& use);
  void compare(const shadow& kept, const region& data, const site& at);

  const memory_reader& reader_;
  complaints& complaints_;
  std::mutex mutex_;
  std::unordered_map<const storage*, shadow> shadows_;
};

}  // namespace sluice::detail
