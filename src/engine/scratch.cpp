// Device memory that lasts as long as a stream call's work.
#include <bit>

#include "engine/core.hpp"
#include "task/this_thread.hpp"

namespace sluice::detail {

void* take_scratch(std::size_t bytes) {
  const running_body* body = running_stream_call();
  if (body == nullptr) reject({"thrust_policy", {}}, "it works only inside on_stream and with_stream");
  task& call = *body->of;
  auto wanted = std::max<index_t>(static_cast<index_t>(bytes), 1);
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
