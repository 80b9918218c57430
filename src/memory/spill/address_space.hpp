#pragma once

#include <map>
#include <set>
#include <vector>

#include "schedule/piece_table.hpp"
#include "task/virtual_memory.hpp"

namespace sluice::detail {

/// Hands out addresses that have no memory of their own, and numbers their pieces. It grows by segments, and keeps
/// them.
class address_space {
 public:
  address_space(virtual_memory& device, index_t piece_bytes) : device_(device), piece_bytes_(piece_bytes) {}
  address_space(const address_space&) = delete;
  address_space& operator=(const address_space&) = delete;
  ~address_space();

  /// Null if there are none. A range of a piece or more has its pieces to itself.
  char* allocate(index_t bytes);
  /// Returns the pieces in which nothing is left.
  std::vector<schedule::piece_index> free(const char* address, index_t bytes);

  [[nodiscard]] bool holds(index_t address) const;
  /// For an address that it holds.
  [[nodiscard]] schedule::piece_index piece_at(index_t address) const;
  [[nodiscard]] char* address_of(schedule::piece_index which) const { return pieces_[which].address; }
  [[nodiscard]] std::size_t size() const { return pieces_.size(); }
  [[nodiscard]] bool is_in_use(schedule::piece_index which) const { return pieces_[which].ranges != 0; }
  /// Pieces that hold part of a range.
  [[nodiscard]] std::size_t in_use() const { return in_use_; }

 private:
  struct segment {
    char* reserved;
    index_t reserved_bytes;
    schedule::piece_index first;
    index_t pieces;
  };

  struct piece {
    char* address;
    int ranges = 0;
  };

  [[nodiscard]] index_t rounded(index_t bytes) const;
  bool try_growing(index_t pieces);
  void add_gap(index_t begin, index_t bytes);
  void remove_gap(index_t begin);

  virtual_memory& device_;
  index_t piece_bytes_;
  std::map<index_t, segment> segments_;  // By the address of their first piece
  std::vector<piece> pieces_;
  std::map<index_t, index_t> gaps_;  // Their sizes, by address
  std::set<std::pair<index_t, index_t>> gaps_by_size_;
  std::size_t in_use_ = 0;
};

}  // namespace sluice::detail
