#pragma once

#include <array>
#include <sluice/config.hpp>
#include <span>
#include <vector>

#include "base/sync.hpp"

namespace sluice::detail {

struct task;

/// Threads that share out ranges of items, by work stealing.
///
/// Each thread is given the same share of each range, whose data is then still in its core's cache. It takes that in
/// pieces, and afterwards steals pieces from the end of others' shares. No lock is taken while all are awake.
class thread_pool {
 public:
  /// Who is told about a range. Any of the pool's threads may call.
  class client {
   public:
    /// Called while the exception of a piece is being handled.
    virtual void fail() noexcept = 0;
    /// Follows all pieces. The slot may be started again from here.
    virtual void finish() noexcept = 0;

   protected:
    ~client() = default;
  };

  /// All that a thread needs to run a piece. It comes with its share, in one cache line.
  struct item_range {
    void (*run)(const void* context, index_t first, index_t last) = nullptr;
    const void* context = nullptr;
    index_t items = 0;
    /// Memory that the start of the next range will read. Each thread fetches it, as any may be the one to start that.
    const task* next_task = nullptr;
    const void* next_line = nullptr;
  };

  /// A slot holds one range at a time.
  using slot_index = std::size_t;

  /// `slots` is 32 at most.
  thread_pool(int threads, slot_index slots);
  thread_pool(const thread_pool&) = delete;
  thread_pool& operator=(const thread_pool&) = delete;
  ~thread_pool();

  /// Items of one `kind` are expected to take as long as they last did.
  void start(slot_index slot, client& owner, const item_range& range, const void* kind);
  /// For a slot that has finished, and is not about to be started again.
  void vacate(slot_index slot);
  /// Runs `piece(context, i)` for each `i` below `count`, with the help of any free threads, and throws what it throws.
  void share_out(index_t count, void (*piece)(const void*, index_t), const void* context, const void* kind);

  /// The pool that the calling thread belongs to, if any.
  static thread_pool* of_this_thread();

 private:
  /// Units from `first` up to `last`. Its own thread takes them from the front.
  struct alignas(8) share {
    std::uint16_t first;
    std::uint16_t last;
    std::uint32_t base;  ///< What those count from

    [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(last - first); }
    [[nodiscard]] bool has_begun() const { return first != 0; }
  };

  // Cores fetch lines in pairs.
  struct alignas(2 * cache_line) share_of_a_thread {
    std::atomic<share> left{};
    item_range range;  // With the next two, for whoever has taken a piece
    index_t unit_items = 0;
    std::uint32_t units = 0;
    std::atomic<std::uint16_t> piece_units = 1;
    std::atomic<std::uint16_t> first_piece_units = 1;
  };

  struct alignas(2 * cache_line) job {
    // These seldom change, and so stay in every core's cache.
    client* owner = nullptr;
    const void* kind = nullptr;
    std::vector<share_of_a_thread> shares;

    /// The units that are done, and above those the time that they took.
    alignas(2 * cache_line) std::atomic<std::uint64_t> progress = 0;
    std::atomic<int> most_threads = 0;  // That its pieces can hold at once
    /// Nothing is stolen meanwhile: the thief's own share may be on its way, and would then be stolen in turn.
    std::atomic<bool> is_being_dealt = false;
    double unit_ns = 0;  // As expected
  };

  struct alignas(cache_line) sleeper {
    std::atomic<std::uint32_t> is_asleep = 0;
  };

  struct item_time {
    std::atomic<const void*> kind = nullptr;
    std::atomic<float> nanoseconds = 0;
  };

  enum class theft : std::uint8_t { if_worthwhile, of_anything };

  void stop();
  void run_thread(std::size_t self);
  /// Says whether it found work in time. `has_stolen` says whether it did so the last time.
  bool look_out(std::size_t self, bool& has_stolen);
  bool try_own_shares(std::size_t self);
  bool try_own_share(job& of, std::size_t self, std::uint64_t alone);
  bool try_stealing(std::size_t self, theft how);
  bool try_stealing(job& from, std::size_t self, theft how);
  /// Returns its progress.
  std::uint64_t run_piece(job& of, const share_of_a_thread& from, std::uint32_t first, std::uint32_t units);
  void report(job& of, const share_of_a_thread& from, std::uint64_t progress);
  /// For a job whose units take far longer than was expected.
  void spread(job& of, double unit_ns);
  void learn(const void* kind, double item_ns);
  void sleep(std::size_t self);
  [[nodiscard]] bool has_open_pieces() const;

  static void deal(job& of, const item_range& range, double total_ns, std::span<const std::size_t> threads);
  void deal_among_sleepers(job& of, const item_range& range, double total_ns, int wanted);
  void wake_locked(std::size_t thread);
  void wake_all();
  item_time& time_of(const void* kind);

  std::vector<job> jobs_;
  std::vector<sleeper> beds_;
  std::vector<std::size_t> everyone_;
  std::vector<std::thread> threads_;
  std::array<item_time, 509> times_;
  alignas(2 * cache_line) std::atomic<std::uint64_t> occupied_ = 0;  // A bit for each slot
  std::atomic<std::uint64_t> spare_slots_;                           // For `share_out`
  std::atomic<int> sleepers_ = 0;
  std::atomic<bool> is_stopping_ = false;
  alignas(2 * cache_line) adaptive_mutex mutex_;  // For falling asleep and waking
  double burst_ns_ = 0;                           // The work that has lacked threads since all slept
  std::vector<std::size_t> chosen_;               // Scratch
};

}  // namespace sluice::detail
