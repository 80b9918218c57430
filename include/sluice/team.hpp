// Reductions and scans nested inside a task.
#pragma once

#include <sluice/detail/algorithm/block_group.hpp>
#include <sluice/detail/bound.hpp>
#include <sluice/for_each.hpp>
#include <sluice/operators.hpp>
#include <vector>

SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice {

namespace detail {
/// On the CPU a team is one thread, which shares out steps of more items than this.
inline constexpr index_t team_piece_items = 16384;
inline constexpr index_t most_team_pieces = 256;

inline index_t team_piece_for(index_t count) { return greatest(team_piece_items, divide_up(count, most_team_pieces)); }
}  // namespace detail

inline namespace SLUICE_DETAIL_COMPILER {

/// The threads that run one call of a `for_each_team` function.
///
/// Each runs the whole function, and all must take the same steps with the same counts. Different teams may differ in
/// both. Write to data only inside a step. After a step every member has its result, and sees what it wrote. A step's
/// values must be smaller than 512 bytes, and small ones are faster. A step of no items gives `init`.
class team {
 public:
  /// @private
  SLUICE_FN explicit team(const detail::block_group& members) : members_(members) {}

  /// `init` and `item(i)` for each `i` below `count`, combined by an associative, commutative `op`.
  template <detail::accumulator T, class Op, class Item>
  SLUICE_FN T reduce(index_t count, T init, const Op& op, const Item& item) const {
    detail::partial<T> total;
#ifdef __CUDA_ARCH__
    members_.sync();
    detail::fold_into(total, members_.rank(), count, members_.size(), item, op);
    total = members_.total_of(total, op);
#else
    if (const index_t piece = detail::team_piece_for(count); count <= piece) {
      detail::fold_into(total, 0, count, 1, item, op);
    } else {
      std::vector<detail::partial<T>> parts(static_cast<std::size_t>(detail::divide_up(count, piece)));
      detail::share_out(std::ssize(parts), [&](index_t k) {
        detail::fold_into(parts[static_cast<std::size_t>(k)], k * piece, detail::least(count, (k + 1) * piece), 1, item,
                          op);
      });
      for (const detail::partial<T>& each : parts) total.take(each.value, op);
    }
#endif
    return total.has ? static_cast<T>(op(init, total.value)) : init;
  }

  /// For each `i` below `count`, calls `store(i, before, through)` with `init` and the items up to
  /// `i` combined in order by an associative `op`: without and with `item(i)`. Returns the total.
  template <detail::accumulator T, class Op, class Item, class Store>
  SLUICE_FN T scan(index_t count, T init, const Op& op, const Item& item, const Store& store) const {
    members_.sync();
    const auto unwrap = [&](index_t i, const detail::partial<T>& before, const T& through) {
      store(i, before.value, through);
    };
    const T total = detail::scan_with(members_, 0, count, detail::partial<T>{init, true}, item, op, unwrap).value;
    members_.sync();
    return total;
  }

  /// Calls `each(i)` for each `i` below `count`, in parallel.
  template <class Each>
  SLUICE_FN void for_each(index_t count, const Each& each) const {
#ifdef __CUDA_ARCH__
    members_.sync();
    for (index_t i = members_.rank(); i < count; i += members_.size()) each(i);
    members_.sync();
#else
    const index_t piece = detail::team_piece_for(count);
    detail::share_out(detail::divide_up(count, piece), [&](index_t k) {
      for (index_t i = k * piece, last = detail::least(count, i + piece); i < last; ++i) each(i);
    });
#endif
  }

  /// One member calls `action()`, and all get what it returns.
  template <class Action>
  SLUICE_FN auto once(const Action& action) const {  // NOLINT(modernize-use-nodiscard): the result may be unwanted
    using result = std::remove_cvref_t<decltype(action())>;
    members_.sync();
    if constexpr (std::is_void_v<result>) {
      if (members_.rank() == 0) action();
      members_.sync();
    } else {
      return members_.broadcast(members_.rank() == 0 ? action() : result{});
    }
  }

 private:
  detail::block_group members_;
};

}  // namespace SLUICE_DETAIL_COMPILER

namespace detail {

/// How many blocks each of `count` teams should have: enough to fill a GPU, if they have the work.
inline int group_blocks_for(index_t count, index_t width) {
  constexpr index_t blocks_to_fill_a_gpu = 2048;
  constexpr index_t items_per_block = 8192;
  const index_t blocks = greatest(1, least(width / items_per_block, blocks_to_fill_a_gpu / greatest(count, 1)));
  return static_cast<int>(blocks <= largest_cluster ? std::bit_floor(static_cast<std::uint64_t>(blocks))
                                                    : static_cast<std::uint64_t>(blocks));
}

inline namespace SLUICE_DETAIL_COMPILER {

template <class Bound>
struct team_work {
  Bound function;

  SLUICE_FN void operator()(const block_group& members, index_t k) const {
    team all(members);
    function(all, k);
  }
};

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace detail

inline namespace SLUICE_DETAIL_COMPILER {

/// Calls `f(team, k, args...)` for each `k` below `count`, and returns at once. Arguments bind as in `for_each`.
///
/// `width` is about how many items a team's steps will have; it affects only the speed and the rounding. From it and
/// `count`, a team on a GPU becomes part of a warp, a block, a cluster or many blocks. On the CPU it is a thread that
/// shares out long steps. The bits are the same at every run on one device.
template <detail::function_like F, class... A>
void for_each_team(detail::shape<1> count, detail::count width, F&& f, A&&... args) {
  using namespace detail;
  const site at("for_each_team", count.where);
  const index_t teams = checked_product(at, count.extents, 1, block_threads) / block_threads;
  checked_product(at, &width.value, 1, 1);
  check_index<parameters_of<F>, 1>(at, range(teams));
  core& owner = core_among(args...);
  const int blocks = is_gpu(owner) && teams > 0 ? group_blocks_for(teams, width.value) : 1;
  const workspace arrivals = blocks > 1 ? workspace(at, owner, teams, size_of<unsigned>) : workspace();
  const workspace slots = blocks > 1 ? workspace(at, owner, teams * blocks, block_slot_bytes) : workspace();
  const char zero = 0;
  fill_bytes(at, arrivals.all(), &zero, 1);

  const auto finish = [&]<class Bound>(draft& task, Bound function, const use* own) {
    using body = each_block_group<team_work<Bound>>;
    const int size = blocks > 1 ? block_threads : group_size_for(teams, width.value);
    task.set_arguments([&] {
      return body{team_work<Bound>{std::move(function)},
                  teams,
                  size,
                  blocks,
                  pointer_in<unsigned>(own[0]),
                  pointer_in<char>(own[1])};
    });
    if (blocks > 1) return task.submit_block_groups(kernel<body>::code(), teams * blocks, blocks);
    task.submit_items(kernel<body>::code(), task.is_for_gpu() ? teams * size : teams);
  };
  draft_bound<team&, index_t>(at, own_uses<2>{updating(arrivals.all()), overwriting(slots.all())}, finish,
                              std::forward<F>(f), std::forward<A>(args)...);
}

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice

SLUICE_DETAIL_DEVICE_CALLS_END
