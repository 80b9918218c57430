#include "memory/spill/paged_memory.hpp"

#include <bit>

#include "base/environment.hpp"
#include "base/host_memory.hpp"
#include "base/host_reserve.hpp"
#include "base/threads.hpp"
#include "memory/tuning.hpp"

namespace sluice::detail {

namespace {

using schedule::piece_index;
using schedule::piece_move;

index_t usable_bytes(const backend& device, const virtual_memory& mappings, index_t limit) {
  const index_t least = std::max(tuning::least_spill_limit, tuning::fewest_frames * mappings.granularity());
  const index_t bytes = limit != 0 ? std::min(limit, device.traits().capacity) : mappings.available();
  if (bytes >= least) return bytes;
  throw error("spill needs " + std::to_string(least) + " bytes of the device or more, and has " +
              std::to_string(bytes));
}

index_t piece_for(index_t usable, index_t granularity) {
  const auto share =
      static_cast<index_t>(std::bit_floor(static_cast<std::uint64_t>(usable / tuning::pieces_on_a_device)));
  return std::max(std::min(share, tuning::largest_piece), granularity);
}

schedule::eviction chosen_policy() {
  return is_switched_on({"runtime", {}}, "SLUICE_TEST_LRU") ? schedule::eviction::least_recent
                                                            : schedule::eviction::needed_last;
}

}  // namespace

paged_memory::paged_memory(backend& device, index_t limit)
    : device_(device),
      mappings_(device.make_virtual_memory()),
      usable_bytes_(usable_bytes(device, *mappings_, limit)),
      piece_bytes_(piece_for(usable_bytes_, mappings_->granularity())),
      addresses_(*mappings_, piece_bytes_),
      store_(device, piece_bytes_),
      residency_(static_cast<std::size_t>(usable_bytes_ / piece_bytes_), chosen_policy()) {}

paged_memory::~paged_memory() {
  stop("the runtime has ended");
  for (piece_index which = 0; which < places_.size(); ++which) {
    release_block(which);
    if (const auto frame = places_[which].frame) drop_frame(addresses_.address_of(which), *frame);
  }
}

void paged_memory::drop_frame(char* address, virtual_memory::frame mapped) noexcept {
  try {
    mappings_->unmap(address, piece_bytes_);
  } catch (const error&) {  // NOLINT(bugprone-empty-catch): the device is lost, and the frame goes all the same
  }
  mappings_->destroy_frame(mapped);
}

void paged_memory::start(offer_taker take_offers, hooks* diagnostics) {
  take_offers_ = std::move(take_offers);
  hooks_ = diagnostics;
}

void paged_memory::stop(const std::string& cause) {
  lock_type lock(mutex_);
  take_offers_ = nullptr;
  fail(cause);
  std::vector<std::thread> leaving = std::exchange(movers_, {});
  lock.unlock();
  for (std::thread& each : leaving) each.join();
}

void paged_memory::fail(const std::string& cause) {
  if (fault_.empty()) fault_ = cause;
  has_work_.notify_all();
  has_changed_.notify_all();
  if (take_offers_) take_offers_(residency_.offers());
}

// A block is in use for each piece that is not on the device, and for each that is on its way there.
std::size_t paged_memory::blocks_to_reserve() {
  const std::size_t capacity = table().capacity();
  return addresses_.in_use() > capacity ? addresses_.in_use() - capacity + 2 * tuning::most_moves : 0;
}

void* paged_memory::obtain(index_t bytes) {
  const must_allocate throughout;
  lock_type lock(mutex_);
  if (!fault_.empty()) throw error(fault_);
  char* address = bytes - usable_bytes_ <= host_memory_bytes() ? addresses_.allocate(bytes) : nullptr;
  table().grow(addresses_.size() - places_.size());
  places_.resize(addresses_.size());
  try {
    if (address == nullptr || !store_.try_reserve(blocks_to_reserve())) {
      throw error("out of memory: " + std::to_string(bytes) + " bytes were asked for, and the host has no room for " +
                  "what would spill from the device's " + std::to_string(usable_bytes_));
    }
    const auto begin = reinterpret_cast<index_t>(address);
    for (index_t at = begin; at < begin + bytes; at += piece_bytes_) {
      if (const auto move = table().begin_filling(addresses_.piece_at(at))) carry_out(*move, lock);
    }
  } catch (...) {
    attend();
    lock.unlock();
    if (address != nullptr) surrender({.address = address, .bytes = bytes});
    throw;
  }
  attend();
  return address;
}

void paged_memory::surrender(const memory_block& memory) noexcept {
  const must_allocate throughout;
  const std::scoped_lock lock(mutex_);
  for (const piece_index which : addresses_.free(static_cast<char*>(memory.address), memory.bytes)) {
    if (table().is_moving(which)) continue;
    table().discard(which);
    release_block(which);
  }
}

void paged_memory::trim() noexcept {
  const must_allocate throughout;
  lock_type lock(mutex_);
  store_.shrink_to(blocks_to_reserve());
  try {
    while (const auto move = fault_.empty() ? table().begin_emptying() : std::nullopt) carry_out(*move, lock);
  } catch (const error& cause) {
    fail(cause.what());
  }
  attend();
}

void paged_memory::release_block(piece_index which) {
  if (char* block = std::exchange(places_[which].block, nullptr)) store_.give_back(block);
}

// A piece on the device can do without its copy.
bool paged_memory::find_block() {
  for (piece_index which = 0; !store_.has_block(); ++which) {
    while (which < places_.size() && (places_[which].block == nullptr || !table().is_resident(which))) ++which;
    if (which == places_.size()) return false;
    table().forget_copy(which);
    release_block(which);
  }
  return true;
}

void paged_memory::attend() noexcept {
  const must_allocate throughout;
  if (!residency_.offers().empty()) {
    has_changed_.notify_all();
    if (take_offers_) take_offers_(residency_.offers());
    residency_.offers().clear();
  }
  if (!residency_.is_busy() || !fault_.empty()) return;
  if (idle_movers_ != 0) return std::exchange(is_waking_, true) ? void() : has_work_.notify_one();
  if (movers_.size() == tuning::most_moves) return;
  try {
    movers_.push_back(start_thread("sluice-spill", [this] { serve(); }));
    ++idle_movers_;
  } catch (const std::system_error& cause) {
    if (movers_.empty()) fail(std::string("no thread could be started to spill: ") + cause.what());
  }
}

void paged_memory::serve() {
  lock_type lock(mutex_);
  while (fault_.empty()) {
    is_waking_ = false;
    const bool may_store = residency_.is_busy() && find_block();
    const std::optional<piece_move> move = residency_.plan(clock::now().time_since_epoch(), may_store);
    if (!move) {
      if (!residency_.offers().empty()) attend();
      residency_.is_busy() ? void(has_work_.wait_for(lock, tuning::look_at_waiting_users)) : has_work_.wait(lock);
      continue;
    }
    --idle_movers_;
    attend();
    try {
      carry_out(*move, lock);
    } catch (const std::exception& cause) {
      fail(std::string("spilling failed: ") + cause.what());
    }
    ++idle_movers_;
  }
}

void paged_memory::pass_frame(const piece_move& move, const move_end& victim, const move_end& target) {
  if (move.stores) {
    device_.copy_now({.to = victim.of->block, .from = victim.address, .bytes = piece_bytes_}, memory_kind::pageable,
                     memory_kind::device);
  }
  if (move.victim) mappings_->unmap(victim.address, piece_bytes_);
  const auto frame = move.victim ? std::exchange(victim.of->frame, std::nullopt) : mappings_->make_frame(piece_bytes_);
  if (!frame) return;
  if (!move.target) return mappings_->destroy_frame(*frame);
  try {
    mappings_->map(target.address, piece_bytes_, *frame);
  } catch (...) {
    mappings_->destroy_frame(*frame);
    throw;
  }
  target.of->frame = frame;
  if (move.loads) {
    device_.copy_now({.to = target.address, .from = target.of->block, .bytes = piece_bytes_}, memory_kind::device,
                     memory_kind::pageable);
  }
}

void paged_memory::carry_out(const piece_move& move, lock_type& lock) {
  place nowhere;
  const auto end_at = [&](std::optional<piece_index> which) {
    return which ? move_end{.address = addresses_.address_of(*which), .of = &places_[*which]}
                 : move_end{.address = nullptr, .of = &nowhere};
  };
  const move_end victim = end_at(move.victim);
  const move_end target = end_at(move.target);
  if (move.stores && victim.of->block == nullptr) victim.of->block = store_.take();
  const site at = move.user != nullptr ? static_cast<const task*>(move.user)->at : site();
  const clock::time_point began = clock::now();

  // Nobody else looks at a piece that is moving.
  lock.unlock();
  try {
    pass_frame(move, victim, target);
  } catch (...) {
    const auto mapped = move.victim ? std::nullopt : std::exchange(target.of->frame, std::nullopt);
    if (mapped) drop_frame(target.address, *mapped);
    lock.lock();
    if (!move.victim) table().undo_move(move, false);
    has_changed_.notify_all();
    throw;
  }
  const bool is_full = move.target && !target.of->frame;
  if (hooks_ != nullptr && !is_full && (move.stores || move.loads)) {
    hooks_->on_remark(at, {.what = move.is_repeat ? remark::kind::repeated_move : remark::kind::move,
                           .cost = clock::now() - began,
                           .stored_bytes = move.stores ? piece_bytes_ : 0,
                           .loaded_bytes = move.loads ? piece_bytes_ : 0});
  }
  lock.lock();
  is_full ? note_full(move) : end_move(move);
  has_changed_.notify_all();
}

void paged_memory::note_full(const piece_move& failed) {
  table().undo_move(failed, true);
  store_.try_reserve(blocks_to_reserve());
}

void paged_memory::end_move(const piece_move& done) {
  stored_pieces_ += done.stores ? 1 : 0;
  loaded_pieces_ += done.loads ? 1 : 0;
  residency_.end_move(done);
  for (const std::optional<piece_index> each : {done.victim, done.target}) {
    if (!each) continue;
    if (!addresses_.is_in_use(*each)) table().discard(*each);
    if (!table().has_copy(*each)) release_block(*each);
  }
}

void paged_memory::count(runtime_stats& stats) {
  const std::scoped_lock lock(mutex_);
  stats.reserved_bytes = static_cast<index_t>(table().frames()) * piece_bytes_;
  stats.spilled_bytes = static_cast<index_t>(table().spilled()) * piece_bytes_;
  stats.evicted_bytes = stored_pieces_ * piece_bytes_;
  stats.fetched_bytes = loaded_pieces_ * piece_bytes_;
}

void paged_memory::locked_residency::await_change() {
  memory_.attend();
  if (fault().empty()) memory_.has_changed_.wait_for(lock_, tuning::look_at_waiting_users);
}

}  // namespace sluice::detail
