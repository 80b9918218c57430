#pragma once

#include <span>

#include "runtime/recorder.hpp"
#include "runtime/this_thread.hpp"

namespace sluice::detail {

/// The runtime that a call with these uses runs on: theirs, or else the default one. Throws if
/// there are two, or if the call cannot be made at all.
inline core& owner_of(const site& at, std::span<const use> uses) {
  core* owner = nullptr;
  for (const use& each : uses) {
    if (each.data.memory == nullptr) {
      if (each.data.bytes != 0) reject(at, "a scalar or token was moved from, and names no data");
    } else if (owner == nullptr) {
      owner = each.data.memory->owner;
    } else if (owner != each.data.memory->owner) {
      reject(at, "data of {} bytes belongs to another runtime than the data before it", {each.data.bytes});
    }
  }
  const recorder* recording = this_thread().recording;
  if (owner == nullptr) owner = &peer::core_of(default_runtime());
  if (recording != nullptr) recording->check_owner(at, *owner);
  owner->check_process(at);
  return *owner;
}

}  // namespace sluice::detail
