#include "features/iterate/swaps.hpp"

#include <algorithm>
#include <numeric>

#include "features/iterate/kernels.hpp"

namespace sluice::detail {

swaps::swaps(const loop_program& program) : program_(program) {
  for (const stage_facts& stage : program.stages) {
    for (std::size_t k = 0; stage.rank == 0 && k < 2; ++k) {
      const region& data = program.uses[stage.first_use + k].data;
      if (data.bytes != 0 &&
          std::ranges::none_of(swapped_, [&](const region& known) { return is_same(known, data); })) {
        swapped_.push_back(data);
      }
    }
  }
  check_overlaps();

  holder_list holders(swapped_.size());
  std::iota(holders.begin(), holders.end(), 0);
  while (phases_.empty() || holders != phases_.front().holders) {
    phase& next = phases_.emplace_back(phase{.holders = holders, .uses = program.uses});
    for (const stage_facts& stage : program.stages) {
      const std::span own = std::span(next.uses).subspan(stage.first_use, stage.use_count);
      if (stage.rank != 0) {
        for (use& each : own) each.data = moved(holders, each.data);
        continue;
      }
      if (own[0].data.bytes != 0) std::swap(holders[number_of(own[0].data)], holders[number_of(own[1].data)]);
      own[0].data = own[1].data = {};
    }
  }
}

void swaps::check_overlaps() const {
  for (const region& whole : swapped_) {
    for (const use& each : program_.uses) {
      if (!overlap(whole, each.data) || contains(whole, each.data)) continue;
      reject(program_.at, "data of {} bytes lies only partly in a swapped buffer of {} bytes",
             {each.data.bytes, whole.bytes});
    }
  }
}

std::size_t swaps::number_of(const region& data) const {
  return static_cast<std::size_t>(
      std::ranges::find_if(swapped_, [&](const region& whole) { return contains(whole, data); }) - swapped_.begin());
}

region swaps::moved(const holder_list& holders, const region& data) const {
  const std::size_t own = number_of(data);
  if (own == swapped_.size()) return data;
  const region& holder = swapped_[holders[own]];
  region there = same_part_of(holder.memory, data);
  there.offset += holder.offset - swapped_[own].offset;
  return there;
}

bool swaps::needs_contents(const region& memory) const {
  for (const stage_facts& stage : program_.stages) {
    bool is_overwritten = false;
    for (const use& each : uses_at(0).subspan(stage.first_use, stage.use_count)) {
      if (!overlap(each.data, memory)) continue;
      if (each.mode != access_mode::overwrite || !contains(each.data, memory)) return true;
      is_overwritten = true;
    }
    if (is_overwritten) return false;
  }
  return true;
}

void swaps::restore(const region& steps) const {
  for (index_t left_over = 1; left_over < period(); ++left_over) restore_from(left_over, steps);
}

void swaps::restore_from(index_t steps, const region& only_if_so_many) const {
  holder_list holders = phase_at(steps).holders;
  for (std::size_t own = 0; own < holders.size(); ++own) {
    if (holders[own] == own) continue;
    exchange_bytes(program_.at, swapped_[own], swapped_[holders[own]],
                   {.steps = only_if_so_many, .period = period(), .phase = steps});
    std::swap(*std::ranges::find(holders, own), holders[own]);
  }
}

}  // namespace sluice::detail
