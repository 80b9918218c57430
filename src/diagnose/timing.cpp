#include "diagnose/timing.hpp"

namespace sluice::detail {

// A step without its times is left out of the profile. If the device has failed, the next call says so.
std::shared_ptr<lane_stamp> timed_step::stamp() const noexcept {
  try {
    return owner_.device->stamp(lane_);
  } catch (const std::exception&) {
    return nullptr;
  }
}

void timed_step::begin() noexcept {
  first_ = stamp();
  began_ = clock::now();
}

void timed_step::end() noexcept {
  const clock::time_point now = clock::now();
  owner_.watcher->note_step(lane_, tasks_, what,
                            {.begin = std::move(first_), .end = stamp(), .issuing = now - began_, .issued = now});
}

void timed_copy(core& owner, const site& at, const copy_arguments& copy, memory_kind to, memory_kind from) {
  const auto is_on_host = [](memory_kind kind) { return kind == memory_kind::pageable || kind == memory_kind::pinned; };
  const bool crosses = !owner.traits.shares_host_memory && is_on_host(to) != is_on_host(from);
  const timed_activity copying(owner, {.what = activity::host_copy,
                                       .at = at,
                                       .link_bytes = crosses ? copy.bytes : 0,
                                       .is_pinned = to == memory_kind::pinned || from == memory_kind::pinned});
  owner.device->copy_now(copy, to, from);
}

void note_host_driven(const task& loop, std::string_view reason) {
  if (observer* watcher = this_thread().running->owner->watcher.get()) {
    watcher->note(loop.at, [&](source_line& totals) {
      ++totals.host_driven;
      totals.refusal = printable(reason);
    });
  }
}

}  // namespace sluice::detail
