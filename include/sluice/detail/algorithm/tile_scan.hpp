// A scan in three kernels: each tile's total, a scan of those, and each tile again after its carry.
// It serves the CPU, and on a GPU users' operators, which CUB's scans also call on padding.
#pragma once

#include <sluice/detail/algorithm/sequence.hpp>
#include <sluice/detail/algorithm/thread_group.hpp>

namespace sluice::detail {

/// What comes before a scan's first item. Unlike a bulky `partial`, it can be copied as a kernel's argument.
template <class T>
struct scan_start {
  T value{};
  bool has = false;

  [[nodiscard]] SLUICE_FN partial<T> get() const { return {value, has}; }
};

inline namespace SLUICE_DETAIL_COMPILER {

/// `Job` has a `state`, an `op`, a `scan_start` named `first`, `load(i)` and `store(i, before, through)`.
template <class Job>
struct scan_tiles {
  using state = typename Job::state;
  enum class phase : std::uint8_t { totals, carries, items };
  static constexpr index_t tile = 4096;
  static constexpr int group_size = block_threads;

  Job job;
  index_t items;
  partial<state>* carries;  ///< Null if there is one tile
  phase now;

  SLUICE_FN void operator()(const thread_group& all, index_t k) const {
    if (now == phase::carries) {
      scan_with(
          all, 0, divide_up(items, tile), job.first.get(), [&](index_t i) { return carries[i].value; }, job.op,
          [&](index_t i, const partial<state>& before, const state& /*through*/) { carries[i] = before; });
      return;
    }
    const bool stores = now == phase::items;
    const partial<state> carry = !stores ? partial<state>{} : (carries == nullptr ? job.first.get() : carries[k]);
    const partial<state> total = scan_with(
        all, k * tile, least(items, (k + 1) * tile), carry, [&](index_t i) { return job.load(i); }, job.op,
        [&](index_t i, const partial<state>& before, const state& through) {
          if (stores) job.store(i, before, through);
        });
    if (!stores && all.is_leader()) carries[k] = total;
  }
};

/// `make(uses with their addresses)` gives the job.
template <std::size_t Count, class Make>
void scan_in_tiles(const site& at, core& owner, index_t items, const own_uses<Count>& given, const Make& make) {
  using work = scan_tiles<decltype(make(given.data()))>;
  using phase = typename work::phase;
  using carry = partial<typename work::state>;
  const index_t tiles = divide_up(items, work::tile);
  const workspace carries = tiles > 1 ? workspace(at, owner, tiles, size_of<carry>) : workspace();
  for (const phase now : {phase::totals, phase::carries, phase::items}) {
    if (tiles <= 1 && now != phase::items) continue;
    own_uses<Count + 1> own;
    for (std::size_t i = 0; i < Count; ++i) {
      if (now == phase::items || given[i].mode == access_mode::read) own[i] = given[i];
    }
    own[Count] = updating(carries.all());
    draft task(at, task_kind::portable_kernel, own.data(), Count + 1);
    submit_thread_groups(task, now == phase::carries ? 1 : tiles, block_threads,
                         work{make(own.data()), items, pointer_in<carry>(own[Count]), now});
  }
}

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice::detail
