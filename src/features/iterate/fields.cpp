#include "features/iterate/fields.hpp"

#include "features/iterate/hazards.hpp"

namespace sluice::detail {

std::vector<char> covered_by_reaches(const loop_program& program) {
  std::vector<char> is_covered(program.uses.size());
  for (const stage_facts& stage : program.stages) {
    for (std::size_t k = stage.first_use; k < stage.first_use + stage.use_count; ++k) {
      const region& data = program.uses[k].data;
      const bool is_array = program.arrays[k].element_bytes != 0 && data.bytes != 0;
      is_covered[k] = is_array && (stage.reach.is_local || is_changed(program, data)) ? 1 : 0;
    }
  }
  return is_covered;
}

field_list::field_list(const loop_program& program, const swaps& moves) {
  const std::vector<char> is_covered = covered_by_reaches(program);
  for (const bool changes : {true, false}) {
    for (std::size_t k = 0; k < program.uses.size() && (changes || all.size() < most_fields); ++k) {
      const region& data = program.uses[k].data;
      if (is_covered[k] == 0 || is_changed(program, data) != changes || find(data, program.arrays[k]) >= 0) continue;
      all.push_back({.data = data, .array = program.arrays[k], .is_changed = changes});
    }
  }
  if (all.empty() || all.size() > most_fields || !all.front().is_changed || !holds_all_changes(program, moves))
    all.clear();
  for (index_t phase = 0; phase < moves.period(); ++phase) {
    for (std::size_t k = 0; k < program.uses.size(); ++k) {
      const region& data = moves.uses_at(phase)[k].data;
      numbers.push_back(is_covered[k] != 0 ? find(data, program.arrays[k]) : -1);
      if (numbers.back() < 0 && program.arrays[k].extents[0] != 0 && data.bytes != 0) has_other_arrays = true;
    }
  }
}

std::size_t field_list::number_of(const region& data) const {
  return static_cast<std::size_t>(
      std::ranges::find_if(all, [&](const field& each) { return is_same(each.data, data); }) - all.begin());
}

int field_list::find(const region& data, const array_facts& array) const {
  const auto found =
      std::ranges::find_if(all, [&](const field& each) { return each.array == array && is_same(each.data, data); });
  return found != all.end() ? static_cast<int>(found - all.begin()) : -1;
}

bool field_list::holds_all_changes(const loop_program& program, const swaps& moves) const {
  for (index_t phase = 0; phase < moves.period(); ++phase) {
    for (std::size_t k = 0; k < program.uses.size(); ++k) {
      const region& data = moves.uses_at(phase)[k].data;
      if (is_changed(program, data) && find(data, program.arrays[k]) < 0) return false;
    }
  }
  const auto is_apart = [this](const field& a) {
    return !a.is_changed ||
           std::ranges::none_of(all, [&](const field& b) { return &a != &b && overlap(a.data, b.data); });
  };
  return std::ranges::all_of(all, is_apart) &&
         std::ranges::all_of(moves.swapped(), [this](const region& each) { return number_of(each) < all.size(); });
}

}  // namespace sluice::detail
