#include "submit/ownership.hpp"

#include "engine/request.hpp"
#include "submit/borrow_state.hpp"
#include "submit/recorder.hpp"

namespace sluice::detail {

namespace {

void drop_own_storage(storage* memory) noexcept {
  core& owner = *memory->owner;
  if (owner.is_from_before_fork()) return;
  delete memory->borrow;
  if (memory->is_allocated) owner.pools[memory->kind].expect_free(memory->bytes);
  owner.queue.post({queue_entry::kind::dropped, memory});
}

void end_own_borrow(storage* memory) noexcept {
  const unrecorded at_once;
  if (!memory->owner->is_from_before_fork()) memory->borrow->end();
}

void close_own_runtime(core* runtime) noexcept {
  if (!runtime->is_from_before_fork()) request(request::kind::close).ask(runtime->queue);
}

constinit const library_copy own_calls{
    .drop = &drop_own_storage, .end_borrow = &end_own_borrow, .close = &close_own_runtime};

}  // namespace

const library_copy& this_copy() { return own_calls; }

void check_maker(const site& at, const core& runtime) {
  if (runtime.maker != &own_calls) {
    reject(at,
           "the data or runtime was made by another static copy of Sluice. Link every library and plug-in that "
           "shares it with sluice::shared");
  }
}

void check_usable(const site& at, const core& runtime) {
  check_maker(at, runtime);
  if (is_another_copy_recording(own_calls)) {
    reject(at,
           "it is in the body of a loop that another static copy of Sluice is recording. Link every library and "
           "plug-in that shares a loop with sluice::shared");
  }
  if (runtime.is_from_before_fork()) reject(at, "the runtime was made before fork, and cannot be used in the child");
}

void check_may_wait(const site& at) {
  if (const recorder* recording = this_thread().recording) {
    recording->refuse(at, "waits, and the body is only recorded. Keep the value in a scalar, or wait after the loop");
  }
  const running_body* body = this_thread().running;
  if (body != nullptr && !body->may_wait) {
    reject(at, body->lane_scratch_used != nullptr ? "a function that is being recorded cannot wait"
                                                  : "the function of a for_each cannot wait");
  }
}

core& owner_of(const site& at, std::span<const use> uses, const thread_state& self) {
  core* owner = nullptr;
  for (const use& each : uses) {
    if (each.data.memory == nullptr) {
      if (each.data.bytes != 0) reject(at, "a scalar or token was moved from, and names no data");
    } else if (owner == nullptr) {
      owner = each.data.memory->owner;
    } else if (owner != each.data.memory->owner) {
      check_maker(at, *owner);
      check_maker(at, *each.data.memory->owner);
      reject(at, "data of {} bytes belongs to another runtime than the data before it", {each.data.bytes});
    }
  }
  if (owner == nullptr) owner = &peer::core_of(default_runtime());
  check_usable(at, *owner);
  if (self.recording != nullptr) self.recording->check_owner(at, *owner);
  return *owner;
}

}  // namespace sluice::detail
