#include "features/iterate/pass_plan.hpp"

namespace sluice::detail {

namespace {

bool any_conflict(const stage_visit& a, const stage_visit& b) {
  return std::ranges::any_of(a.accesses, [&](const stage_access& mine) {
    return std::ranges::any_of(b.accesses, [&](const stage_access& theirs) { return conflict(mine, theirs); });
  });
}

/// The condition joins the last meeting of its step, unless a later stage is in its way.
void hoist_test(step_visits& step) {
  if (step.back().stage != nullptr) return;
  for (auto before = step.rbegin() + 1; before != step.rend(); ++before) {
    if (is_serial(*before) || before->stage->reduces()) {
      std::rotate(before.base(), step.end() - 1, step.end());
      return;
    }
    if (any_conflict(*before, step.back())) return;
  }
}

/// All visits of all phases, as a cycle. What follows each is a `stage_pass` that as yet has no stages.
class pass_planner {
 public:
  pass_planner(std::vector<step_visits> steps, const persistent_plan& plan)
      : plan_(plan), has_blocks_(plan.shape.grid[0] > 1) {
    for (step_visits& step : steps) {
      hoist_test(step);
      std::ranges::move(step, std::back_inserter(visits_));
      after_.resize(visits_.size());
      after_.back().ends_step = true;
    }
    for (std::size_t k = 0; k < visits_.size(); ++k) {
      if (is_serial(visits_[k]) && (after_[k].ends_step || !is_serial(visits_[k + 1]))) after_[k].syncs = true;
    }
    for (std::size_t k = 0; k < visits_.size(); ++k) {
      if (!is_serial(visits_[k]) && visits_[k].stage->reduces()) await_result(k);
    }
    // Near hazards leave least choice, and far ones can then use the same waits.
    for (std::size_t distance = 1; distance <= visits_.size(); ++distance) {
      for (std::size_t k = 0; k < visits_.size(); ++k) separate(k, distance);
    }
  }

  [[nodiscard]] std::vector<stage_pass> passes() const {
    std::vector<stage_pass> made;
    std::size_t first = 0;
    for (std::size_t k = 0; k < visits_.size(); ++k) {
      if (!after_[k].syncs && !after_[k].ends_step) continue;
      stage_pass& pass = made.emplace_back(after_[k]);
      for (; first <= k; ++first) add_to(pass, visits_[first]);
    }
    return made;
  }

 private:
  [[nodiscard]] bool is_near(const stage_access& each) const { return plan_.places[each.use] >= 0; }

  [[nodiscard]] std::uint8_t bit_of_field(const stage_access& each) const {
    const auto* fields = plan_.kept.fields;
    const auto* own = std::ranges::find(fields, fields + most_fields, plan_.places[each.use], &resident_data::place);
    return static_cast<std::uint8_t>(1U << (own - fields));
  }

  void add_to(stage_pass& pass, const stage_visit& next) const {
    if (next.stage == nullptr) {
      pass.tests = true;
    } else {
      const std::uint64_t bit = std::uint64_t{1} << next.work;
      if (!is_serial(next)) pass.sweeps |= bit;
      if (is_serial(next) || next.stage->reduces()) pass.in_meeting |= bit;
    }
    const auto shares_memory = [&](const stage_access& each) {
      return is_in_meeting(next, each) && !is_near(each) && is_shared(each);
    };
    if (has_blocks_ && std::ranges::any_of(next.accesses, shares_memory)) pass.has_barrier = pass.is_fenced = true;
  }

  /// With the threads outside meetings.
  [[nodiscard]] bool is_shared(const stage_access& own) const {
    return std::ranges::any_of(visits_, [&](const stage_visit& other) {
      return std::ranges::any_of(
          other.accesses, [&](const stage_access& each) { return !is_in_meeting(other, each) && conflict(own, each); });
    });
  }

  /// Its meeting comes as late in the step as it can, so that other reductions may share it.
  void await_result(std::size_t reduction) {
    const stage_access& result = visits_[reduction].accesses.back();
    const auto needs_it = [&](const stage_visit& later) {
      return std::ranges::any_of(later.accesses, [&](const stage_access& each) {
        return !is_in_meeting(later, each) && conflict(result, each);
      });
    };
    std::size_t last = reduction;
    while (!after_[last].syncs && !after_[last].ends_step && !needs_it(visits_[last + 1])) ++last;
    after_[last].syncs = true;
  }

  void separate(std::size_t from, std::size_t distance) {
    const stage_visit& earlier = visits_[from];
    const stage_visit& later = visits_[(from + distance) % visits_.size()];
    if (is_serial(earlier) || is_serial(later)) return;
    for (const stage_access& a : earlier.accesses) {
      for (const stage_access& b : later.accesses) {
        if (a.is_result || b.is_result || !conflict_across_cells(a, b)) continue;
        const bool needs_barrier = has_blocks_ && !is_near(a);
        const std::uint8_t field = has_blocks_ && is_near(a) && a.writes && b.is_far ? bit_of_field(a) : 0;
        wait_between(from, distance, needs_barrier, field);
      }
    }
  }

  /// Uses a wait that is there already, if it can.
  void wait_between(std::size_t from, std::size_t distance, bool needs_barrier, std::uint8_t field) {
    stage_pass* chosen = &after_[(from + distance - 1) % after_.size()];
    for (std::size_t k = 0; k < distance; ++k) {
      stage_pass& each = after_[(from + k) % after_.size()];
      if (!each.syncs) continue;
      if ((each.has_barrier || !needs_barrier) && (each.exchanged & field) == field) return;
      chosen = &each;
    }
    chosen->syncs = true;
    chosen->has_barrier = chosen->has_barrier || needs_barrier;
    chosen->exchanged |= field;
  }

  const persistent_plan& plan_;
  bool has_blocks_;
  std::vector<stage_visit> visits_;
  std::vector<stage_pass> after_;
};

}  // namespace

std::vector<stage_pass> plan_passes(std::vector<step_visits> steps, const persistent_plan& plan) {
  return pass_planner(std::move(steps), plan).passes();
}

}  // namespace sluice::detail
