#include "features/iterate/slab_plan.hpp"

#include <sluice/detail/iterate/loop_kernel.hpp>

#include "features/iterate/pass_plan.hpp"

namespace sluice::detail {

namespace {

constexpr index_t narrow_limit = index_t{1} << 31;
constexpr index_t place_alignment = 16;

bool has_narrow_indices(const stage_facts& stage) {
  index_t bits = stage.items();
  for (const range& each : stage.ranges) bits |= each.first | each.last;
  return bits >= 0 && bits < narrow_limit;
}

/// The indices of the array that a stage writes, unless it covers little of that.
stage_facts grid_of(const stage_visit& by) {
  const auto written =
      std::ranges::find_if(by.accesses, [](const stage_access& each) { return each.is_indexed && each.writes; });
  if (written == by.accesses.end()) return *by.stage;
  stage_facts whole = *by.stage;
  for (int d = 0; d < whole.rank; ++d) whole.ranges[d] = written->array.extents[d];
  return whole.items() / 4 <= by.stage->items() + loop_threads && has_narrow_indices(whole) ? whole : *by.stage;
}

/// Data that could be resident, with all that touches it.
struct tenant {
  const stage_access* sample;
  bool is_possible = true;
  bool is_changed = false;
  index_t reach = 0;
  index_t worth = 0;  ///< Trips to memory that it would save each cell
};

class slab_planner {
 public:
  slab_planner(const loop_program& program, const swaps& moves, index_t blocks, index_t chip_bytes)
      : program_(program), blocks_(blocks), room_(chip_bytes) {
    for (index_t phase = 0; phase < moves.period(); ++phase) steps_.push_back(visits_in(program, moves, phase));
    const std::size_t of_stages = steps_.size() * program.uses.size();
    made_.places.assign(of_stages + program.test_uses.size(), -1);
    find_grid();
    if (!tests_in_kernel(program, moves)) return;
    stage_visit test{.stage = nullptr, .work = 0, .accesses = {}};
    for (const use& each : program.test_uses) {
      test.accesses.push_back({.data = each.data,
                               .array = {.is_scalar = true},
                               .use = of_stages + test.accesses.size(),
                               .writes = each.mode != access_mode::read});
    }
    for (step_visits& step : steps_) step.push_back(test);
  }

  persistent_plan plan() && {
    const std::vector<tenant> found = tenants();
    place_scalars(found);
    lay_out_stages();
    place_fields(found);
    made_.shape.grid[0] = static_cast<unsigned>(blocks_);
    made_.shape.shared_bytes = static_cast<unsigned>(used_);
    made_.passes = plan_passes(std::move(steps_), made_);
    return std::move(made_);
  }

 private:
  /// The stages with a reach share the slabs of one grid.
  void find_grid() {
    const auto size = [](const stage_visit& each) { return each.stage->has_reach() ? each.stage->items() : -1; };
    const stage_visit& largest = *std::ranges::max_element(steps_.front(), {}, size);
    if (largest.stage->has_reach()) grid_ = grid_of(largest);
    for (step_visits& step : steps_) {
      for (stage_visit& each : step) {
        if (is_on_grid(*each.stage) && !is_serial(each)) continue;
        for (stage_access& own : each.accesses) own.is_indexed = false;
      }
    }
  }

  [[nodiscard]] bool is_on_grid(const stage_facts& stage) const {
    bool is_inside = stage.has_reach() && stage.rank == grid_.rank && stage.items() != 0;
    for (int d = 0; d < stage.rank; ++d) {
      is_inside =
          is_inside && stage.ranges[d].first >= grid_.ranges[d].first && stage.ranges[d].last <= grid_.ranges[d].last;
    }
    return is_inside;
  }

  [[nodiscard]] bool is_shaped_as_grid(const array_facts& array) const {
    for (int d = 0; d < grid_.rank; ++d) {
      if (grid_.ranges[d].first != 0 || grid_.ranges[d].last != array.extents[d]) return false;
    }
    return true;
  }

  template <std::invocable<const stage_visit&, const stage_access&> Use>
  void for_each_access(const Use& use_it) const {
    for (const step_visits& step : steps_) {
      for (const stage_visit& by : step) {
        for (const stage_access& each : by.accesses) use_it(by, each);
      }
    }
  }

  [[nodiscard]] std::vector<tenant> tenants() const {
    std::vector<tenant> found;
    for_each_access([&](const stage_visit& /*by*/, const stage_access& each) {
      const bool fits = each.array.is_scalar || (each.is_indexed && is_shaped_as_grid(each.array) &&
                                                 each.array.element_bytes % 4 == 0 && is_aligned(each.data, 4));
      const auto is_known = [&](const tenant& known) { return is_same(known.sample->data, each.data); };
      if (fits && each.data.bytes != 0 && std::ranges::none_of(found, is_known)) found.push_back(judged(each));
    });
    std::erase_if(found, [](const tenant& each) { return !each.is_possible; });
    std::ranges::sort(found, {}, [](const tenant& each) { return std::pair(-each.worth, each.sample->use); });
    return found;
  }

  [[nodiscard]] tenant judged(const stage_access& sample) const {
    tenant made{.sample = &sample};
    bool is_local = true;
    for_each_access([&](const stage_visit& by, const stage_access& each) {
      if (!overlap(each.data, sample.data)) return;
      made.is_changed = made.is_changed || each.writes;
      made.worth += each.writes ? 2 : 1;
      bool fits = is_same(each.data, sample.data) && each.array == sample.array;
      if (sample.array.is_scalar) {
        fits = fits && (!each.writes || is_in_meeting(by, each));
      } else if (each.is_indexed) {
        is_local = is_local && by.stage->reach.is_local;
        if (each.is_far) made.reach = std::max(made.reach, by.stage->reach.distance);
        fits = fits && (blocks_ == 1 || !each.is_far || !by.stage->reach.is_periodic());
      } else {
        fits = false;
      }
      made.is_possible = made.is_possible && fits;
    });
    // In memory, it would also need a barrier.
    if (made.is_changed && made.reach != 0) made.worth += 3 * std::ssize(steps_);
    made.is_possible = made.is_possible && (made.is_changed || (!sample.array.is_scalar && (is_local || blocks_ == 1)));
    return made;
  }

  int take_bytes(index_t bytes) {
    return static_cast<int>(std::exchange(used_, used_ + round_up(bytes, place_alignment)));
  }
  int take_packets(index_t count) {
    return static_cast<int>(std::exchange(made_.packets, made_.packets + (blocks_ > 1 ? count : 0)));
  }

  void settle(const tenant& each, int place) {
    for_each_access([&](const stage_visit& /*by*/, const stage_access& own) {
      if (overlap(own.data, each.sample->data)) made_.places[own.use] = place;
    });
  }

  void place_scalars(std::span<const tenant> found) {
    constexpr index_t most_bytes = 1024;
    residency& kept = made_.kept;
    used_ = size_of<unsigned>;
    for (const tenant& each : found) {
      const index_t bytes = each.sample->data.bytes;
      const index_t place = round_up(used_, std::min(bytes & -bytes, place_alignment));
      if (!each.sample->array.is_scalar || kept.scalar_count == most_scalars || place + bytes > most_bytes) continue;
      kept.scalars[kept.scalar_count++] = {
          .place = static_cast<int>(place), .element_bytes = static_cast<int>(bytes), .is_changed = true};
      settle(each, static_cast<int>(place));
      used_ = place + bytes;
    }
    kept.scalar_words = words_for(used_);
    used_ = round_up(used_, place_alignment);
    take_packets(packets_for(kept.scalar_words));
    kept.arrivals = take_packets(blocks_);
  }

  [[nodiscard]] slabs slabs_of(const stage_facts& box) const {
    const index_t cells = box.items();
    const auto length = [&](int d) { return d >= 0 ? box.ranges[d].last - box.ranges[d].first : 1; };
    slabs made{.cells = static_cast<unsigned>(cells),
               .share = static_cast<unsigned>(round_up(divide_up(cells, blocks_), warp_threads)),
               .columns = divisor(length(box.rank - 1), cells),
               .rows = divisor(length(box.rank - 2), cells)};
    for (int d = 0; d < box.rank; ++d) made.first[d] = static_cast<unsigned>(box.ranges[d].first);
    return made;
  }

  void lay_out_stages() {
    index_t share = 1;
    for (const stage_facts& stage : program_.stages) {
      if (stage.rank == 0) continue;
      stage_layout& own = made_.stages.emplace_back();
      own.over = slabs_of(is_on_grid(stage) ? grid_ : stage);
      share = std::max<index_t>(share, own.over.share);
      if (!stage.reduces()) continue;
      own.totals = take_bytes(loop_threads / warp_threads * stage.total_bytes);
      own.mailbox = take_packets(blocks_ * packets_for(words_for(stage.total_bytes)));
    }
    made_.shape.block[0] =
        static_cast<unsigned>(round_up(divide_up(share, divide_up(share, loop_threads)), warp_threads));
  }

  void place_fields(std::span<const tenant> found) {
    if (grid_.rank == 0) return;
    residency& kept = made_.kept;
    const slabs over = slabs_of(grid_);
    kept.cells = over.cells;
    kept.share = over.share;
    index_t corner = 0;  // How far the furthest neighbour lies
    for (int d = 0; d < grid_.rank; ++d) corner = corner * (d > 0 ? grid_.ranges[d].last : 0) + 1;
    for (const tenant& each : found) {
      const index_t element = each.sample->array.element_bytes;
      if (element == 0 || kept.field_count == most_fields || (blocks_ > 1 && each.reach > over.share / corner))
        continue;
      const index_t halo = blocks_ > 1 ? each.reach * corner : 0;
      const index_t bytes = (over.share + 2 * halo) * element;
      if (used_ + round_up(bytes, place_alignment) > room_) continue;
      const int place = take_bytes(bytes) + static_cast<int>(halo * element);
      const int packets = each.is_changed ? packets_for(words_for(halo * element)) : 0;
      kept.fields[kept.field_count++] = {.place = place,
                                         .element_bytes = static_cast<int>(element),
                                         .halo = static_cast<int>(halo),
                                         .packets = packets,
                                         .mailbox = take_packets(4 * blocks_ * packets),
                                         .is_changed = each.is_changed};
      settle(each, place);
    }
  }

  const loop_program& program_;
  index_t blocks_;
  index_t room_;
  index_t used_ = 0;
  std::vector<step_visits> steps_;
  stage_facts grid_{};
  persistent_plan made_;
};

}  // namespace

bool tests_in_kernel(const loop_program& program, const swaps& moves) {
  return program.has_serial_test && std::ranges::none_of(program.test_uses, [&](const use& each) {
           return std::ranges::any_of(moves.swapped(), [&](const region& whole) { return overlap(whole, each.data); });
         });
}

std::optional<persistent_plan> plan_persistent(const loop_program& program, const swaps& moves, index_t blocks,
                                               index_t chip_bytes) {
  if (!std::ranges::all_of(program.stages, has_narrow_indices) ||
      std::ranges::none_of(program.stages, &stage_facts::does_work)) {
    return std::nullopt;
  }
  persistent_plan made = slab_planner(program, moves, blocks, chip_bytes).plan();
  if (made.shape.shared_bytes > chip_bytes) return std::nullopt;
  return made;
}

}  // namespace sluice::detail
