#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>

#include "memory/memory_source.hpp"
#include "memory/spill/address_space.hpp"
#include "memory/spill/host_store.hpp"
#include "schedule/residency.hpp"
#include "task/hooks.hpp"

namespace sluice::detail {

/// Device memory whose pieces are now on the device, and now on the host. It carries out the moves that
/// `schedule::residency` chooses, on threads of its own. Any thread may call.
class paged_memory final : public memory_source, public copier {
 public:
  using offer_taker = std::function<void(std::vector<schedule::residency::user*>&)>;

  /// With a `limit` of 0 it takes most of what the device has free.
  paged_memory(backend& device, index_t limit);
  paged_memory(const paged_memory&) = delete;
  paged_memory& operator=(const paged_memory&) = delete;
  ~paged_memory() override;

  /// `take_offers` is called with the lock held, when the residency has any or a move has failed.
  void start(offer_taker take_offers, hooks* diagnostics);
  /// Returns when no move is under way, and none will be. Copies then throw with this cause, unless there was one.
  void stop(const std::string& cause);

  /// New pieces get frames at once, while there are any to spare. Throws if the host could not hold what may spill.
  void* obtain(index_t bytes) override;
  void surrender(const memory_block& memory) noexcept override;
  void trim() noexcept override;
  [[nodiscard]] bool is_shared() const override { return true; }

  /// These reach each piece where it is, and move none. One side is the host's.
  void copy_now(const copy_arguments& copy, memory_kind to, memory_kind from) override;
  void copy_rows_now(const row_copy& copy, memory_kind to, memory_kind from) override;

  [[nodiscard]] index_t piece_bytes() const { return piece_bytes_; }
  /// What the frames could hold at the start.
  [[nodiscard]] index_t capacity() const { return usable_bytes_ / piece_bytes_ * piece_bytes_; }
  /// Fills in what is on the device, and what has moved.
  void count(runtime_stats& stats);

  /// The residency, while this lasts. Afterwards, all that is due is set going.
  class locked_residency {
   public:
    explicit locked_residency(paged_memory& memory) : memory_(memory), lock_(memory.mutex_) {}
    locked_residency(const locked_residency&) = delete;
    locked_residency& operator=(const locked_residency&) = delete;
    ~locked_residency() { memory_.attend(); }

    [[nodiscard]] schedule::residency* operator->() const { return &memory_.residency_; }
    [[nodiscard]] schedule::piece_index piece_at(index_t address) const { return memory_.addresses_.piece_at(address); }
    /// Why nothing moves any more, or empty.
    [[nodiscard]] const std::string& fault() const { return memory_.fault_; }
    /// Waits for the next offer, move or fault.
    void await_change();
    template <std::invocable Work>
    void unlocked(const Work& work) {
      memory_.attend();
      lock_.unlock();
      work();
      lock_.lock();
    }

   private:
    paged_memory& memory_;
    std::unique_lock<std::mutex> lock_;
  };

 private:
  using lock_type = std::unique_lock<std::mutex>;

  struct place {
    std::optional<virtual_memory::frame> frame;
    char* block = nullptr;  // On the host. It may be out of date.
  };

  struct move_end {
    char* address;
    place* of;
  };

  /// A run of bytes that all lie on one side, and stay there while this lasts.
  class visit;

  [[nodiscard]] schedule::piece_table& table() { return residency_.pieces(); }
  [[nodiscard]] std::size_t blocks_to_reserve();
  bool find_block();
  void release_block(schedule::piece_index which);

  void attend() noexcept;
  void serve();
  /// Unlocks meanwhile. If it throws with a victim, contents may be lost.
  void carry_out(const schedule::piece_move& move, lock_type& lock);
  void pass_frame(const schedule::piece_move& move, const move_end& victim, const move_end& target);
  void note_full(const schedule::piece_move& failed);
  void end_move(const schedule::piece_move& done);
  void drop_frame(char* address, virtual_memory::frame mapped) noexcept;
  void fail(const std::string& cause);

  backend& device_;
  std::unique_ptr<virtual_memory> mappings_;
  index_t usable_bytes_;
  index_t piece_bytes_;
  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable has_changed_;
  address_space addresses_;
  host_store store_;
  schedule::residency residency_;
  std::deque<place> places_;
  offer_taker take_offers_;
  hooks* hooks_ = nullptr;
  std::vector<std::thread> movers_;
  std::size_t idle_movers_ = 0;
  bool is_waking_ = false;  // One of those will look soon
  std::string fault_;
  index_t stored_pieces_ = 0;
  index_t loaded_pieces_ = 0;
};

}  // namespace sluice::detail
