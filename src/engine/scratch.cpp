// Device memory that lasts as long as a stream call's work.
#include <bit>

#include "base/site.hpp"
#include "engine/core.hpp"
#include "engine/waiting/nested_wait.hpp"
#include "task/this_thread.hpp"
#include "task/tuning.hpp"

namespace sluice::detail {

namespace {

void* take_lane_scratch(const running_body& body, index_t bytes) {
  constexpr index_t alignment = 256;
  index_t& used = *body.lane_scratch_used;
  if (bytes > tuning::lane_scratch_bytes - used) {
    throw error("it needs more than " + std::to_string(tuning::lane_scratch_bytes / tuning::mib) + " MiB of scratch");
  }
  return body.owner->device->lane_scratch(body.of->lane) + std::exchange(used, used + round_up(bytes, alignment));
}

}  // namespace

void* take_scratch(std::size_t bytes) { return take_scratch({"thrust_policy", {}}, static_cast<index_t>(bytes)); }

void* take_scratch(const site& at, index_t bytes) {
  const running_body* body = running_stream_call();
  if (body == nullptr) reject(at, "it works only inside on_stream and with_stream");
  if (bytes < 0) reject(at, "the size {} is negative", {bytes});
  task& call = *body->of;
  auto wanted = std::max<index_t>(bytes, 1);
  if (body->lane_scratch_used != nullptr) return take_lane_scratch(*body, wanted);
  if (!call.scratch) call.scratch = std::make_unique<std::vector<scratch_block>>();
  for (scratch_block& each : *call.scratch) {
    if (each.memory.bytes >= wanted && !std::exchange(each.is_in_use, true)) return each.memory.address;
  }
  // Without this, requests that keep growing a little would each add a block.
  if (constexpr std::size_t few_blocks = 8; call.scratch->size() >= few_blocks) {
    wanted = round_up(wanted, static_cast<index_t>(std::bit_floor(static_cast<std::size_t>(wanted) / 4 + 1)));
  }
  memory_pool& pool = body->owner->pools[memory_kind::device];
  call.scratch->reserve(call.scratch->size() + 1);
  call.scratch->push_back({.memory = {.address = pool.allocate(call.at, wanted), .bytes = wanted}});
  pool.expect_free(wanted);
  if (pager* paging = body->owner->paging.get()) {
    try {
      paging->hold_scratch(call, call.scratch->back().memory, &note_bodies_waiting);
    } catch (const error& cause) {
      pool.give_back({&call.scratch->back().memory, 1});
      call.scratch->pop_back();
      reject_text(call.at, cause.what());
    }
  }
  return call.scratch->back().memory.address;
}

void return_scratch(void* address) noexcept {
  const running_body* body = running_stream_call();
  if (body == nullptr || !body->of->scratch) return;
  for (scratch_block& each : *body->of->scratch) {
    if (each.memory.address == address) each.is_in_use = false;
  }
}

}  // namespace sluice::detail
