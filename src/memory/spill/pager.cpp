#include "memory/spill/pager.hpp"

#include <algorithm>

#include "base/host_reserve.hpp"
#include "memory/spill/footprint.hpp"
#include "task/loop_plan.hpp"

namespace sluice::detail {

namespace {

using role = schedule::residency::role;

bool has_paged_data(const task& of) {
  return std::ranges::any_of(of.accesses(), [](const access& each) { return may_spill(*each.memory); });
}

}  // namespace

index_t pager::footprint(std::span<const byte_box> boxes) const {
  const index_t piece = memory_.piece_bytes();
  std::vector<byte_range> spans;
  for (const byte_box& each : boxes) visit_spans(each.merged(), piece, [&](byte_range span) { spans.push_back(span); });
  std::ranges::sort(spans, {}, &byte_range::begin);
  index_t total = 0;
  index_t reached = 0;
  for (const byte_range each : spans) {
    const index_t begin = std::max(each.begin / piece * piece, reached);
    reached = std::max(round_up(each.end, piece), reached);
    total += reached - begin;
  }
  return total;
}

bool pager::needs_frames(const operation& op) const {
  return op.uses_lane || (is_host_memory_ && op.is_host_call() && !op.is_transfer);
}

void pager::start(std::function<void()> nudge, hooks* diagnostics) {
  nudge_ = std::move(nudge);
  memory_.start([this](std::vector<user*>& offered) { take_offers(offered); }, diagnostics);
}

std::vector<pager::offer> pager::stop(const std::string& cause) {
  std::vector<offer> waiting;
  if (std::exchange(is_stopped_, true)) return waiting;
  memory_.stop(cause);
  const locked_residency open(memory_);
  waiting = std::exchange(offers_, {});
  for (const task_record& each : tasks_) {
    if (each.is_pending) waiting.push_back({static_cast<task*>(each.own.payload)->id, {}});
  }
  return waiting;
}

std::string pager::lack_of_room(std::size_t pieces) const {
  return "out of memory: it needs " + std::to_string(static_cast<index_t>(pieces) * memory_.piece_bytes()) +
         " bytes on the device at once, and no room could be made in its " + std::to_string(room()) +
         ". Exports, and tasks that wait, keep their data there";
}

void pager::take_offers(std::vector<user*>& offered) {
  for (const user* each : offered) {
    if (each->what == role::claim) continue;
    offers_.push_back({static_cast<task*>(each->payload)->id, each->is_refused() ? lack_of_room(each->pieces()) : ""});
  }
  if (!has_news_.exchange(true)) nudge_();
}

std::string pager::take_news(std::vector<offer>& offers) {
  const locked_residency open(memory_);
  has_news_ = false;
  offers = std::exchange(offers_, {});
  return open.fault();
}

void pager::list_needs(const locked_residency& open, const byte_box& bytes, access_mode mode) {
  const index_t piece = memory_.piece_bytes();
  const bool may_overwrite = mode == access_mode::overwrite && bytes.merged().is_range();
  const index_t first = bytes.begin / piece;
  const schedule::piece_index base = open.piece_at(bytes.begin);
  visit_pieces(bytes, piece, [&](index_t number) {
    const bool is_covered = may_overwrite && bytes.hull().contains({number * piece, (number + 1) * piece});
    needs_.push_back({.piece = base + static_cast<schedule::piece_index>(number - first),
                      .writes = mode != access_mode::read,
                      .overwrites = is_covered});
  });
}

void pager::merge_needs() {
  std::ranges::sort(needs_, {}, &schedule::piece_need::piece);
  std::size_t kept = 0;
  for (const schedule::piece_need each : needs_) {
    if (kept == 0 || needs_[kept - 1].piece != each.piece) {
      needs_[kept++] = each;
    } else {
      needs_[kept - 1].writes |= each.writes;
      needs_[kept - 1].overwrites &= each.overwrites;
    }
  }
  needs_.resize(kept);
}

const std::vector<schedule::piece_need>& pager::needs_of(const locked_residency& open, const byte_box& bytes,
                                                         access_mode mode) {
  needs_.clear();
  list_needs(open, bytes, mode);
  merge_needs();
  return needs_;
}

// A stream call with no data may still take scratch.
void pager::accept(task& next, bool is_nested) {
  const bool is_call = next.holds_lane() && next.op->started_by != starter::dispatcher;
  if (next.op->started_by == starter::nobody || !(is_call || has_paged_data(next))) return;
  const locked_residency open(memory_);
  needs_.clear();
  // A task that a body waits for is left out if that wait could never end. What it would overwrite then stays sound.
  const bool may_do_nothing = next.is_nested || (next.op->is_loop && loop_plan::of(next).may_take_no_step());
  for (const access& each : next.accesses()) {
    const access_mode mode = may_do_nothing && each.writes() ? access_mode::update : each.mode;
    if (may_spill(*each.memory)) list_needs(open, absolute(*each.memory, each.box()), mode);
  }
  merge_needs();
  if (next.id.slot >= tasks_.size()) tasks_.resize(next.id.slot + 1);
  task_record& made = tasks_[next.id.slot];
  made.is_pending = true;
  made.own.payload = &next;
  made.own.what = !needs_frames(*next.op) ? role::copier : (is_call ? role::call : role::task);
  made.own.source = next.source;
  made.own.is_nested = is_nested;
  open->add(made.own, needs_);
}

pager::task_record* pager::record_of(const task& of) {
  return of.id.slot < tasks_.size() && tasks_[of.id.slot].is_pending ? &tasks_[of.id.slot] : nullptr;
}

bool pager::try_start(void* payload, bool is_ready) {
  const task& next = *static_cast<task*>(payload);
  task_record* known = record_of(next);
  if (known == nullptr || next.is_cancelled || is_stopped_) return true;
  const locked_residency open(memory_);
  if (known->own.what == role::call && known->own.is_idle()) {
    const auto seen = takes_scratch_.find(next.body);
    if (seen != takes_scratch_.end() && !seen->second) known->own.what = role::task;
  }
  return open->try_start(known->own, is_ready);
}

void pager::withdraw(void* payload) {
  if (task_record* known = record_of(*static_cast<task*>(payload))) locked_residency(memory_)->withdraw(known->own);
}

void pager::end(const task& done) {
  task_record* known = record_of(done);
  if (known == nullptr) return;
  const locked_residency open(memory_);
  // Loops have no body to be known by.
  if (known->own.what == role::call && known->own.is_granted() && done.body != nullptr)
    takes_scratch_.try_emplace(done.body, false);
  open->remove(known->own);
  for (user& each : known->scratch) open->remove(each);
  known->scratch.clear();
  known->is_pending = false;
}

void pager::set_blocked(const task& running, bool is_blocked) {
  const locked_residency open(memory_);
  if (task_record* known = record_of(running)) open->set_blocked(known->own, is_blocked);
}

void pager::add_claim(const locked_residency& open, user& holder, const byte_box& bytes, bool writes) {
  holder.what = role::claim;
  holder.is_nested = true;
  open->add(holder, needs_of(open, bytes, writes ? access_mode::update : access_mode::read));
}

// `beside` counts the pieces that the same task holds already.
void pager::await_claim(locked_residency& open, user& holder, std::size_t beside, wait_notice notice) {
  const auto is_settled = [&] { return open->try_start(holder, true) || holder.is_refused() || !open.fault().empty(); };
  if (holder.pieces() <= frames() && !is_settled()) {
    open.unlocked([&] { notice(true); });
    while (!is_settled()) open.await_change();
    open.unlocked([&] { notice(false); });
  }
  if (holder.is_granted()) return;
  const std::size_t needed = holder.pieces() + beside;
  open->remove(holder);
  throw error(open.fault().empty() ? lack_of_room(needed) : open.fault());
}

void pager::hold_scratch(const task& running, const memory_block& scratch, wait_notice notice) {
  const must_allocate throughout;
  const auto begin = reinterpret_cast<index_t>(scratch.address);
  locked_residency open(memory_);
  task_record& known = tasks_.at(running.id.slot);
  takes_scratch_[running.body] = true;
  known.scratch.emplace_back().scratch_of = &known.own;
  add_claim(open, known.scratch.back(), byte_box::of({begin, begin + scratch.bytes}), true);
  await_claim(open, known.scratch.back(), known.own.pieces(), notice);
}

void pager::await_tasks_crowded_by(const byte_box& bytes) {
  locked_residency open(memory_);
  const std::vector<schedule::piece_need> claim = needs_of(open, bytes, access_mode::read);  // Kept across waits
  const schedule::use_order last = open->last_order();
  const auto is_crowded = [&](const task_record& each) {
    return each.is_pending && each.own.what != role::copier && each.own.order() <= last &&
           open->is_crowded(each.own, claim);
  };
  for (std::size_t slot = 0; slot < tasks_.size() && claim.size() <= frames(); ++slot) {
    while (is_crowded(tasks_[slot]) && open.fault().empty()) open.await_change();
  }
}

void pager::hold_export(const byte_box& bytes, bool is_writable, wait_notice notice) {
  const must_allocate throughout;
  std::list<user> holder(1);
  locked_residency open(memory_);
  add_claim(open, holder.front(), bytes, is_writable);
  await_claim(open, holder.front(), 0, notice);
  std::list<user>& alike = exports_[bytes];
  alike.splice(alike.end(), holder);
}

void pager::release_export(const byte_box& bytes) noexcept {
  const must_allocate throughout;
  const locked_residency open(memory_);
  const auto found = exports_.find(bytes);
  open->remove(found->second.back());
  found->second.pop_back();
  if (found->second.empty()) exports_.erase(found);
}

}  // namespace sluice::detail
