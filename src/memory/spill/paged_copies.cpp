// Copies between the host's memory and pieces, wherever those are.
#include <cstring>

#include "base/host_reserve.hpp"
#include "memory/spill/paged_memory.hpp"
#include "memory/tuning.hpp"

namespace sluice::detail {

class paged_memory::visit {
 public:
  /// Takes the first of the bytes, and as many more as lie with them. Pieces that are visited cannot go, so they are
  /// few.
  visit(paged_memory& memory, const void* address, index_t bytes, bool writes) : memory_(memory), bytes_(bytes) {
    const must_allocate throughout;
    const auto begin = reinterpret_cast<index_t>(address);
    const index_t piece = memory.piece_bytes_;
    schedule::piece_table& table = memory.table();
    lock_type lock(memory.mutex_);
    if (!memory.addresses_.holds(begin)) return;
    first_ = memory.addresses_.piece_at(begin);
    memory.has_changed_.wait(lock, [&] { return !table.is_moving(first_) || !memory.fault_.empty(); });
    if (!memory.fault_.empty()) throw error(memory.fault_);
    if (!table.is_resident(first_)) find_host_bytes(begin % piece, writes);
    const std::size_t most = is_on_device_ ? table.capacity() / tuning::most_moves : 1;
    index_t reached = -(begin % piece);
    do {
      table.begin_visit(first_ + count_++, writes);
      reached += piece;
    } while (reached < bytes && count_ < most && table.is_resident(first_ + count_));
    bytes_ = std::min(bytes, reached);
  }
  visit(const visit&) = delete;
  visit& operator=(const visit&) = delete;
  ~visit() {
    const must_allocate throughout;
    const locked_residency open(memory_);
    for (schedule::piece_index k = 0; k < count_; ++k) memory_.table().end_visit(first_ + k);
  }

  [[nodiscard]] index_t bytes() const { return bytes_; }

  /// `copy` begins with the first of those bytes, and lies within them.
  void carry_out(row_copy copy, memory_kind to, memory_kind from) const {
    if (is_on_device_) {
      return copy.rows == 1 ? memory_.device_.copy_now(copy.first, to, from)
                            : memory_.device_.copy_rows_now(copy, to, from);
    }
    if (on_host_ == nullptr) return;  // Nothing has been written there
    to == memory_kind::device ? void(copy.first.to = on_host_) : void(copy.first.from = on_host_);
    for (index_t i = 0; i < copy.rows; ++i) {
      std::memcpy(copy.row(i).to, copy.row(i).from, static_cast<std::size_t>(copy.first.bytes));
    }
  }

 private:
  void find_host_bytes(index_t offset, bool writes) {
    is_on_device_ = false;
    char*& block = memory_.places_[first_].block;
    if (block == nullptr && writes) {
      if (!memory_.find_block()) throw error("out of memory: the host has no room for what has spilled");
      block = memory_.store_.take();
    }
    if (block != nullptr) on_host_ = block + offset;
  }

  paged_memory& memory_;
  index_t bytes_;
  schedule::piece_index first_ = 0;
  schedule::piece_index count_ = 0;
  bool is_on_device_ = true;
  char* on_host_ = nullptr;
};

void paged_memory::copy_now(const copy_arguments& copy, memory_kind to, memory_kind from) {
  const bool writes = to == memory_kind::device;
  if (!writes && from != memory_kind::device) return device_.copy_now(copy, to, from);
  for (index_t done = 0; done < copy.bytes;) {
    copy_arguments rest{.to = static_cast<char*>(copy.to) + done,
                        .from = static_cast<const char*>(copy.from) + done,
                        .bytes = copy.bytes - done};
    const visit part(*this, writes ? rest.to : rest.from, rest.bytes, writes);
    done += rest.bytes = part.bytes();
    part.carry_out({.first = rest, .rows = 1, .to_pitch = 0, .from_pitch = 0}, to, from);
  }
}

void paged_memory::copy_rows_now(const row_copy& copy, memory_kind to, memory_kind from) {
  const bool writes = to == memory_kind::device;
  if (!writes && from != memory_kind::device) return device_.copy_rows_now(copy, to, from);
  const index_t pitch = writes ? copy.to_pitch : copy.from_pitch;
  for (index_t done = 0; done < copy.rows;) {
    row_copy rest{
        .first = copy.row(done), .rows = copy.rows - done, .to_pitch = copy.to_pitch, .from_pitch = copy.from_pitch};
    if (rest.rows > 1 && pitch < piece_bytes_) {
      const visit part(*this, writes ? rest.first.to : rest.first.from, (rest.rows - 1) * pitch + rest.first.bytes,
                       writes);
      rest.rows = part.bytes() < rest.first.bytes ? 0 : (part.bytes() - rest.first.bytes) / pitch + 1;
      if (rest.rows != 0) part.carry_out(rest, to, from);
      done += rest.rows;
      if (rest.rows != 0) continue;
    }
    copy_now(copy.row(done++), to, from);
  }
}

}  // namespace sluice::detail
