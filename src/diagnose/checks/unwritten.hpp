#pragma once

#include <unordered_map>

#include "diagnose/checks/complaints.hpp"
#include "task/storage.hpp"

namespace sluice::detail {

/// Where unwritten bytes were allocated. Written ones have no file.
struct birth {
  const char* file = nullptr;
  int line = 0;

  friend bool operator==(const birth&, const birth&) = default;
};

/// The bytes that no task has declared a write of. A copy passes that state on, and any other read
/// of them is a flaw. Any thread may call.
class unwritten_memory {
 public:
  explicit unwritten_memory(complaints& to) : complaints_(to) {}

  void add(const storage& made, const site& at);
  void forget(const storage& memory);
  /// Takes each task in the order submitted.
  void follow(const task& next);

 private:
  void follow_one(const task& next);
  void check_read(const task& by, const access& each);
  void carry(const access& from, const access& to);
  void assign(const storage* memory, const byte_box& bytes, birth made);

  complaints& complaints_;
  std::mutex mutex_;
  std::unordered_map<const storage*, interval_map<birth>> unwritten_;
};

}  // namespace sluice::detail
