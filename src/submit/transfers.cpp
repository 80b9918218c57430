// Copies and fills.
#include <cstring>

#include "base/site.hpp"
#include "memory/tuning.hpp"
#include "submit/across.hpp"
#include "submit/borrow_state.hpp"
#include "submit/fit.hpp"
#include "submit/ownership.hpp"
#include "submit/recorder.hpp"

namespace sluice::detail {

namespace {

bool is_mirrored(const region& data) { return borrow_of(data) != nullptr && borrow_of(data)->is_mirrored(); }

// A copy goes straight into borrowed host memory, unless that would take a worker for a few bytes.
side side_to_copy_to(const region& to) {
  const bool is_small_pageable = to.memory->kind == memory_kind::pageable && to.memory->bytes <= tuning::small_block;
  return is_mirrored(to) && !is_small_pageable && !is_recording() ? side::host : side::device;
}

void add_copy_now_or_later(chain& tasks, const region& from, const region& to, bool is_readable_now) {
  const bool to_device = to.memory->kind == memory_kind::device;
  task* upload =
      is_readable_now && to_device ? tasks.try_add_upload(address_of(to), address_of(from), to.bytes) : nullptr;
  if (upload == nullptr) {
    tasks.add_copy(from, to);
    return;
  }
  upload->add_access(from, access_mode::read);
  upload->add_access(to, access_mode::overwrite);
}

/// The pattern as one word, if repeating that word repeats the pattern.
std::optional<fill_arguments> as_word(const unsigned char* pattern, index_t bytes) {
  if (fill_arguments::word_bytes % bytes != 0 && !std::equal(pattern + 1, pattern + bytes, pattern)) return {};
  fill_arguments fill{};
  fill.pattern_bytes = bytes;
  for (index_t i = 0; i < fill_arguments::word_bytes; ++i) fill.word[i] = pattern[i % bytes];
  return fill;
}

}  // namespace

storage_ref allocate_copy(const site& at, core& owner, const void* from, index_t bytes) {
  storage_ref made = allocate(at, owner, bytes);
  if (bytes == 0) return made;
  const region to{.memory = made.get(), .offset = 0, .bytes = bytes};
  chain tasks(owner, at, owner.pending.enter());

  if (task* upload = tasks.try_add_upload(address_of(to), from, bytes)) {
    upload->add_access(to, access_mode::overwrite);
    tasks.post();
    return made;
  }
  // Each step of a loop starts from the original.
  const storage_ref original = is_recording() ? allocate(at, owner, bytes) : made;
  // No task knows of the new memory yet, so this waits for nothing but the copy.
  blaming(at, [&] {
    owner.runner.copy_now(at, {.to = original.get()->address, .from = from, .bytes = bytes}, memory_kind::device,
                          memory_kind::pageable);
  });
  if (owner.diagnostics) owner.diagnostics->on_initialised(*original.get());
  if (original.get() != made.get()) copy_bytes(at, {.memory = original.get(), .offset = 0, .bytes = bytes}, to);
  return made;
}

void copy_bytes(const site& at, const region& from, const region& to) {
  if (from.memory == nullptr && to.memory == nullptr && to.bytes == 0) return;
  if (from.memory != nullptr && to.memory != nullptr && from.memory->owner != to.memory->owner)
    return copy_across(at, from, to);
  const std::array<use, 2> uses{{{.data = from}, {.data = to}}};
  core& owner = owner_of(at, uses);
  const bool overlaps = overlap(from, to);
  if (to.bytes == 0 || (overlaps && is_same(from, to))) {
    const borrow_lock checks_expiry(at, uses);
    return;
  }

  const bool is_plain = !has_box(uses);  // Only the device can give bytes another layout
  const bool needs_detour = overlaps || (owner.paging && !is_recording() && !can_be_cut(from, to) &&
                                         footprint_of(at, *owner.paging, uses) > owner.paging->room() / 4);
  const storage_ref detour = needs_detour ? allocate(at, owner, to.bytes) : storage_ref();
  const side to_side = is_plain ? side_to_copy_to(to) : side::device;
  if (is_mirrored(to) && to_side == side::device) borrow_of(to)->mirror_address(at);
  const bool may_read_host = is_plain && is_mirrored(from) && !is_recording();
  if (is_mirrored(from) && !may_read_host) borrow_of(from)->mirror_address(at);

  chain tasks(owner, at, owner.pending.enter());
  const borrow_lock lock(at, uses);
  const side from_side = may_read_host && !borrow_of(from)->is_on_device(from) ? side::host : side::device;
  const bool is_readable_now = may_read_host && borrow_of(from)->is_readable_now(from);
  const region source = prepare(tasks, from, access_mode::read, from_side);
  const region target = prepare(tasks, to, access_mode::overwrite, to_side);
  if (needs_detour) {
    const region between{.memory = detour.get(), .offset = 0, .bytes = to.bytes};
    add_copy_now_or_later(tasks, source, between, is_readable_now);
    tasks.add_copy(between, target);
  } else {
    add_copy_now_or_later(tasks, source, target, is_readable_now);
  }
  if (is_mirrored(to)) record(to, access_mode::overwrite, to_side);
  tasks.post();
}

void upload_bytes(const site& at, const void* from, const region& to) {
  if (to.memory == nullptr && to.bytes == 0) return;
  const std::array<use, 1> uses{{{.data = to}}};
  core& owner = owner_of(at, uses);
  if (to.bytes != 0 && !to.is_box() && to.memory->kind == memory_kind::device) {
    chain tasks(owner, at, owner.pending.enter());
    if (task* upload = tasks.try_add_upload(address_of(to), from, to.bytes)) {
      const borrow_lock lock(at, uses);
      upload->add_access(prepare(tasks, to, access_mode::overwrite, side::device), access_mode::overwrite);
      return tasks.post();
    }
  }
  // Earlier tasks may still need what `to` holds.
  const storage_ref taken = allocate_copy(at, owner, from, to.bytes);
  copy_bytes(at, {.memory = taken.get(), .offset = 0, .bytes = to.bytes}, to);
}

void fill_bytes(const site& at, const region& to, const void* pattern, index_t pattern_bytes) {
  if (to.memory == nullptr && to.bytes == 0) return;
  const std::array<use, 1> uses{{{.data = to}}};
  core& owner = owner_of(at, uses);
  if (to.bytes == 0) {
    const borrow_lock checks_expiry(at, uses);
    return;
  }

  const auto word = as_word(static_cast<const unsigned char*>(pattern), pattern_bytes);
  const storage_ref uploaded = word ? storage_ref() : allocate_copy(at, owner, pattern, pattern_bytes);
  if (is_mirrored(to)) borrow_of(to)->mirror_address(at);

  chain tasks(owner, at, owner.pending.enter());
  const borrow_lock lock(at, uses);
  const task& fill =
      tasks.add_fill(prepare(tasks, to, access_mode::overwrite, side::device), word.value_or(fill_arguments{}),
                     {.memory = uploaded.get(), .offset = 0, .bytes = word ? 0 : pattern_bytes});
  record(to, access_mode::overwrite, side::device, &fill.accesses().back());
  tasks.post();
}

}  // namespace sluice::detail
