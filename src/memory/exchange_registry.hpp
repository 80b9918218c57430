#pragma once

#include <array>
#include <condition_variable>
#include <map>
#include <sluice/detail/exchange.hpp>
#include <unordered_map>

#include "task/storage.hpp"

namespace sluice::detail {

/// The memory that this process's runtimes have imported or exported, so that the same bytes are always one storage.
///
/// A storage stays here until it is freed. If it is imported again after its last handle has gone, it begins another
/// life, and is dropped once more.
class exchange_registry {
 public:
  /// The storage that holds these bytes, which are counted from address 0: a known one, or else `fresh`. If it must
  /// wait for tasks and `may_wait` is false, or if the bytes cannot be tracked, it throws.
  storage_ref add_import(const site& at, const byte_box& bytes, bool is_writable, storage_ref fresh, bool may_wait);
  /// Returns an owner that is no longer needed, if any.
  foreign_owner keep_owner(storage& memory, foreign_owner owner);
  void add_export(storage& memory);

  // For the dispatcher.

  void end_life(storage& memory);
  /// False if it has begun another life. Otherwise its owner is released later.
  bool try_remove(storage& memory);

  /// For `fork`.
  std::mutex& mutex() { return mutex_; }
  void clear_locked();

 private:
  struct part {
    storage* memory;
    byte_box bytes;
    bool is_writable;
  };
  using part_map = std::multimap<index_t, part>;  // By their first bytes

  struct record {
    int lives = 1;
    bool wants_owner = true;  // At the start of a life
    std::array<foreign_owner, 2>
        owners;  // Of the first life and the last. An earlier tensor may have been a mere view.
    std::vector<part_map::iterator> parts;
  };

  [[nodiscard]] std::vector<part> overlapping(const byte_box& bytes) const;
  void begin_life(storage& memory);
  void add_part(const part& made);

  std::mutex mutex_;
  std::condition_variable removed_;
  std::map<int, part_map> parts_;  // By the bit width of their hulls' sizes
  std::unordered_map<const storage*, record> records_;
};

exchange_registry& exchanges();

}  // namespace sluice::detail
