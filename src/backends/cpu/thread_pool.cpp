#include "backends/cpu/thread_pool.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "backends/cpu/tuning.hpp"
#include "base/host_reserve.hpp"
#include "base/threads.hpp"
#include "task/task.hpp"

namespace sluice::detail {

namespace {

constexpr int unit_bits = 24;
constexpr std::uint64_t unit_mask = (std::uint64_t{1} << unit_bits) - 1;
constexpr index_t most_units_in_a_share = 8192;
static_assert(most_units_in_a_share * tuning::most_cpu_threads <= unit_mask);

struct pool_member {
  thread_pool* pool = nullptr;
  std::size_t number = 0;
};

constinit thread_local pool_member own_place;

constexpr std::uint64_t bit_of(std::size_t slot) { return std::uint64_t{1} << slot; }
std::size_t lowest_of(std::uint64_t slots) { return static_cast<std::size_t>(std::countr_zero(slots)); }

void fetch_ahead(const thread_pool::item_range& range) {
  if (range.next_task != nullptr) prefetch_to_read(range.next_task, sizeof(task));
  if (range.next_line != nullptr) prefetch_to_read(range.next_line, cache_line);
}

class parallel_for final : public thread_pool::client {
 public:
  parallel_for(void (*piece)(const void*, index_t), const void* context) : piece_(piece), context_(context) {}

  static void run(const void* context, index_t first, index_t last) {
    const auto& self = *static_cast<const parallel_for*>(context);
    for (index_t i = first; i < last; ++i) self.piece_(self.context_, i);
  }
  void fail() noexcept override {
    if (!has_thrown_.exchange(true)) thrown_ = std::current_exception();
  }
  void finish() noexcept override { is_done_.store(true, std::memory_order_release); }

  void await() const {
    while (!spin_until(tuning::waiter_spin, [&] { return is_done_.load(std::memory_order_acquire); })) {
      std::this_thread::sleep_for(tuning::waiter_spin);
    }
  }
  void rethrow() const {
    if (thrown_) std::rethrow_exception(thrown_);
  }

 private:
  void (*piece_)(const void*, index_t);
  const void* context_;
  std::atomic<bool> is_done_ = false;
  std::atomic<bool> has_thrown_ = false;
  std::exception_ptr thrown_;
};

}  // namespace

thread_pool::thread_pool(int threads, slot_index slots)
    : jobs_(slots + tuning::nested_ranges),
      beds_(static_cast<std::size_t>(threads)),
      everyone_(beds_.size()),
      spare_slots_((bit_of(tuning::nested_ranges) - 1) << slots) {
  for (job& each : jobs_) each.shares = std::vector<share_of_a_thread>(beds_.size());
  std::iota(everyone_.begin(), everyone_.end(), 0);
  chosen_.reserve(beds_.size());
  threads_.reserve(beds_.size());
  try {
    for (const std::size_t k : everyone_) threads_.push_back(start_thread("sluice-cpu", [this, k] { run_thread(k); }));
  } catch (...) {
    stop();
    throw;
  }
}

thread_pool::~thread_pool() { stop(); }

void thread_pool::stop() {
  is_stopping_ = true;
  wake_all();
  for (std::thread& thread : threads_) thread.join();
}

thread_pool* thread_pool::of_this_thread() { return own_place.pool; }

thread_pool::item_time& thread_pool::time_of(const void* kind) {
  return times_[reinterpret_cast<std::uintptr_t>(kind) % times_.size()];
}

void thread_pool::start(slot_index slot, client& owner, const item_range& range, const void* kind) {
  job& next = jobs_[slot];
  if (next.owner != &owner) next.owner = &owner;
  if (next.kind != kind) next.kind = kind;
  next.progress.store(0, std::memory_order_relaxed);
  const index_t items = range.items;
  const item_time& known = time_of(kind);
  const auto all = static_cast<double>(beds_.size());
  const double total_ns = known.kind.load(std::memory_order_relaxed) == kind
                              ? known.nanoseconds.load(std::memory_order_relaxed) * static_cast<double>(items)
                              : all * tuning::pieces_in_a_share * tuning::shortest_piece_ns;
  const double useful = total_ns < tuning::least_shared_ns ? 1 : total_ns / tuning::shortest_share_ns;
  const auto wanted = static_cast<int>(std::min({useful, all, static_cast<double>(items)}));
  if ((occupied_.load(std::memory_order_relaxed) & bit_of(slot)) == 0) occupied_ |= bit_of(slot);
  if (sleepers_ != 0) return deal_among_sleepers(next, range, total_ns, wanted);

  const bool keeps_it = wanted == 1 && own_place.pool == this;
  deal(next, range, total_ns,
       std::span(everyone_).subspan(keeps_it ? own_place.number : 0, static_cast<std::size_t>(wanted)));
  // One that fell asleep meanwhile may have missed its share.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (sleepers_ != 0) wake_all();
}

void thread_pool::vacate(slot_index slot) { occupied_ &= ~bit_of(slot); }

// The job may end, and its slot be started again, as soon as the last share is out.
void thread_pool::deal(job& of, const item_range& range, double total_ns, std::span<const std::size_t> threads) {
  const index_t count = std::ssize(threads);
  const index_t in_a_share = divide_up(range.items, count);
  index_t unit_items = divide_up(in_a_share, most_units_in_a_share);
  if (in_a_share >= 64 * tuning::vector_run) unit_items = round_up(unit_items, tuning::vector_run);
  const index_t units = divide_up(range.items, unit_items);
  of.unit_ns = total_ns / static_cast<double>(units);
  const double piece_ns = std::clamp(total_ns / static_cast<double>(count) / tuning::pieces_in_a_share,
                                     tuning::shortest_piece_ns, tuning::longest_piece_ns);
  const auto piece = static_cast<std::uint16_t>(std::clamp<double>(piece_ns / of.unit_ns, 1, most_units_in_a_share));
  // Where some threads get no share, a short first piece tests the estimate.
  const auto first_piece =
      static_cast<std::uint16_t>(threads.size() < of.shares.size() ? least(piece, units / count / 16 + 1) : piece);
  of.most_threads.store(static_cast<int>(least(units / piece + 2 * count, units)), std::memory_order_relaxed);

  of.is_being_dealt.store(true, std::memory_order_relaxed);
  index_t dealt = 0;
  index_t base = 0;
  for (const std::size_t k : threads) {
    const index_t end = units * ++dealt / count;
    share_of_a_thread& own = of.shares[k];
    own.range = range;
    own.unit_items = unit_items;
    own.units = static_cast<std::uint32_t>(units);
    own.piece_units.store(piece, std::memory_order_relaxed);
    own.first_piece_units.store(first_piece, std::memory_order_relaxed);
    if (dealt == count) of.is_being_dealt.store(false, std::memory_order_release);
    own.left.store(
        {.first = 0, .last = static_cast<std::uint16_t>(end - base), .base = static_cast<std::uint32_t>(base)},
        std::memory_order_release);
    base = end;
  }
}

// Other jobs may hold the threads that are awake for any time, so those do not count.
void thread_pool::deal_among_sleepers(job& of, const item_range& range, double total_ns, int wanted) {
  const std::scoped_lock lock(mutex_);
  const int awake = static_cast<int>(beds_.size()) - sleepers_;
  int free = awake;
  for (std::uint64_t left = occupied_; left != 0; left &= left - 1) {
    if (const job& other = jobs_[lowest_of(left)]; &other != &of) free -= other.most_threads;
  }
  free = std::max(free, 0);
  if (wanted > free) burst_ns_ += total_ns;
  const auto affordable = static_cast<int>(std::clamp<double>(burst_ns_ / tuning::waking_ns, 1, wanted));
  int to_wake = std::clamp<int>(affordable - free, 0, sleepers_);
  int to_keep = std::min(wanted - to_wake, awake);

  chosen_.clear();
  if (wanted == 1 && to_keep == 1 && own_place.pool == this) {
    chosen_.push_back(own_place.number);
  } else {
    for (const std::size_t k : everyone_) {
      if (int& left = beds_[k].is_asleep != 0 ? to_wake : to_keep; left-- > 0) chosen_.push_back(k);
    }
  }
  deal(of, range, total_ns, chosen_);
  for (const std::size_t k : chosen_) wake_locked(k);
}

void thread_pool::wake_locked(std::size_t thread) {
  std::atomic<std::uint32_t>& is_asleep = beds_[thread].is_asleep;
  if (is_asleep == 0) return;
  is_asleep = 0;
  --sleepers_;
  futex_wake(&is_asleep);
}

void thread_pool::wake_all() {
  const std::scoped_lock lock(mutex_);
  for (const std::size_t k : everyone_) wake_locked(k);
}

void thread_pool::run_thread(std::size_t self) {
  const body_scope scope(nullptr, nullptr, false);
  own_place = {.pool = this, .number = self};
  bool has_stolen = false;
  for (bool has_slept = false; !is_stopping_.load(std::memory_order_relaxed);) {
    if (try_own_shares(self) || (std::exchange(has_slept, false) && try_stealing(self, theft::of_anything))) continue;
    if (look_out(self, has_stolen)) continue;
    sleep(self);
    has_slept = true;
  }
}

// The threads of a job that is running need each other soon, however busy the machine is.
bool thread_pool::look_out(std::size_t self, bool& has_stolen) {
  constexpr int polls_for_a_clock = 8;
  const clock::time_point began = clock::now();
  for (clock::duration next_theft = std::exchange(has_stolen, false) ? tuning::delay_of_next_theft
                                                                     : tuning::delay_of_theft;
       ;) {
    for (int poll = 0; poll < polls_for_a_clock; ++poll, cpu_relax()) {
      if (try_own_shares(self)) return true;
    }
    const clock::time_point now = clock::now();
    if (now - began < next_theft) continue;
    const bool is_late = now - began >= tuning::delay_of_any_theft;
    if (const theft how = is_late ? theft::of_anything : theft::if_worthwhile; try_stealing(self, how)) {
      while (!try_own_shares(self) && try_stealing(self, how)) {
      }
      return has_stolen = true;
    }
    next_theft = now - began + tuning::delay_of_theft;
    const bool is_idle = occupied_.load(std::memory_order_relaxed) == 0;
    if (now - began >= tuning::pool_spin || (is_idle && !spinning_pays(now))) return false;
    if (is_late || is_idle) std::this_thread::yield();
  }
}

void thread_pool::sleep(std::size_t self) {
  std::atomic<std::uint32_t>& is_asleep = beds_[self].is_asleep;
  {
    const std::scoped_lock lock(mutex_);
    const auto all = static_cast<std::size_t>(++sleepers_);
    if (is_stopping_ || has_open_pieces()) {
      --sleepers_;
      return;
    }
    if (all == beds_.size()) burst_ns_ = 0;
    is_asleep = 1;
  }
  while (is_asleep != 0) futex_wait(is_asleep, 1);
}

bool thread_pool::has_open_pieces() const {
  const auto is_open = [](const share_of_a_thread& each) { return each.left.load().size() != 0; };
  for (std::uint64_t left = occupied_; left != 0; left &= left - 1) {
    if (std::ranges::any_of(jobs_[lowest_of(left)].shares, is_open)) return true;
  }
  return false;
}

// A piece of each job in turn, so that a long one holds up no other.
bool thread_pool::try_own_shares(std::size_t self) {
  bool has_run = false;
  for (std::uint64_t left = occupied_.load(std::memory_order_relaxed); left != 0; left &= left - 1) {
    has_run = try_own_share(jobs_[lowest_of(left)], self, bit_of(lowest_of(left))) || has_run;
  }
  return has_run;
}

// While the occupied slots are `alone`, it takes piece after piece, and reports them together.
bool thread_pool::try_own_share(job& of, std::size_t self, std::uint64_t alone) {
  share_of_a_thread& own = of.shares[self];
  std::uint64_t progress = 0;
  for (share seen = own.left.load(std::memory_order_relaxed); seen.size() != 0;) {
    std::uint32_t units = (seen.has_begun() ? own.piece_units : own.first_piece_units).load(std::memory_order_relaxed);
    if (units + units / 2 >= seen.size()) units = seen.size();
    const share rest{.first = static_cast<std::uint16_t>(seen.first + units), .last = seen.last, .base = seen.base};
    if (!own.left.compare_exchange_weak(seen, rest, std::memory_order_acquire, std::memory_order_relaxed)) continue;
    if (!seen.has_begun()) fetch_ahead(own.range);
    progress += run_piece(of, own, seen.base + seen.first, units);
    if (occupied_.load(std::memory_order_relaxed) != alone) break;
    seen = rest;
  }
  if (progress != 0) report(of, own, progress);
  return progress != 0;
}

bool thread_pool::try_stealing(std::size_t self, theft how) {
  bool has_run = false;
  for (std::uint64_t left = occupied_.load(std::memory_order_relaxed); left != 0; left &= left - 1) {
    has_run = try_stealing(jobs_[lowest_of(left)], self, how) || has_run;
  }
  return has_run;
}

bool thread_pool::try_stealing(job& from, std::size_t self, theft how) {
  const std::size_t count = from.shares.size();
  for (std::size_t k = 1; k <= count; ++k) {
    share_of_a_thread& other = from.shares[(self + k) % count];
    for (share seen = other.left.load(std::memory_order_relaxed); seen.size() != 0;) {
      const std::uint32_t units =
          std::min<std::uint32_t>(other.piece_units.load(std::memory_order_relaxed), seen.size());
      if (how == theft::if_worthwhile && seen.has_begun() && seen.size() <= 2 * units) break;
      if (from.is_being_dealt.load(std::memory_order_acquire)) return false;
      if (k < count && from.shares[self].left.load(std::memory_order_relaxed).size() != 0)
        return try_own_share(from, self, 0);
      const share rest{.first = seen.first, .last = static_cast<std::uint16_t>(seen.last - units), .base = seen.base};
      if (other.left.compare_exchange_weak(seen, rest, std::memory_order_acquire, std::memory_order_relaxed)) {
        report(from, other, run_piece(from, other, rest.base + rest.last, units));
        return true;
      }
    }
  }
  return false;
}

// The time wraps round after 18 minutes, which only spoils an estimate.
std::uint64_t thread_pool::run_piece(job& of, const share_of_a_thread& from, std::uint32_t first, std::uint32_t units) {
  const clock::time_point began = clock::now();
  try {
    const must_allocate users_code(false);
    from.range.run(from.range.context, first * from.unit_items,
                   least((first + units) * from.unit_items, from.range.items));
  } catch (...) {
    of.owner->fail();
  }
  const auto took = static_cast<double>(std::chrono::nanoseconds(clock::now() - began).count() + 1);
  if (took > 2 * tuning::waking_ns && took > 8 * of.unit_ns * units && units < from.units) spread(of, took / units);
  return static_cast<std::uint64_t>(took) << unit_bits | units;
}

void thread_pool::report(job& of, const share_of_a_thread& from, std::uint64_t progress) {
  const std::uint32_t all = from.units;
  const std::uint64_t total = of.progress.fetch_add(progress, std::memory_order_acq_rel) + progress;
  if ((total & unit_mask) != all) return;
  learn(of.kind, static_cast<double>((total >> unit_bits) + 1) / static_cast<double>(from.range.items));
  of.owner->finish();
}

void thread_pool::spread(job& of, double unit_ns) {
  for (share_of_a_thread& each : of.shares) {
    each.piece_units = static_cast<std::uint16_t>(std::clamp<double>(tuning::waking_ns / unit_ns, 1, each.piece_units));
  }
  of.most_threads = static_cast<int>(beds_.size());
  if (sleepers_ != 0 && has_open_pieces()) wake_all();
}

// All cores read the entry, so it is written only when it is far off.
void thread_pool::learn(const void* kind, double item_ns) {
  item_time& known = time_of(kind);
  const double ratio = known.nanoseconds.load(std::memory_order_relaxed) / item_ns;
  if (known.kind.load(std::memory_order_relaxed) == kind && ratio > 0.7 && ratio < 1.4) return;
  known.nanoseconds.store(static_cast<float>(item_ns), std::memory_order_relaxed);
  known.kind.store(kind, std::memory_order_relaxed);
}

void thread_pool::share_out(index_t count, void (*piece)(const void*, index_t), const void* context, const void* kind) {
  std::uint64_t spare = count > 1 ? spare_slots_.load() : 0;
  while (spare != 0 && !spare_slots_.compare_exchange_weak(spare, spare & (spare - 1))) {
  }
  parallel_for range(piece, context);
  if (spare == 0) return parallel_for::run(&range, 0, count);
  const slot_index slot = lowest_of(spare);
  const std::size_t self = own_place.pool == this ? own_place.number : 0;
  start(slot, range, {.run = &parallel_for::run, .context = &range, .items = count}, kind);
  while (try_own_share(jobs_[slot], self, occupied_) || try_stealing(jobs_[slot], self, theft::of_anything)) {
  }
  range.await();
  vacate(slot);
  spare_slots_ |= bit_of(slot);
  range.rethrow();
}

}  // namespace sluice::detail
