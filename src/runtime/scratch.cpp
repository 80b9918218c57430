// Device memory that lasts as long as a stream call's work.
#include "runtime/core.hpp"
#include "runtime/this_thread.hpp"

namespace sluice::detail {

namespace {

const running_body* running_stream_call() {
  const running_body* body = this_thread().running;
  return body != nullptr && body->of != nullptr && body->of->holds_lane() ? body : nullptr;
}

}  // namespace

void* take_scratch(std::size_t bytes) {
  const running_body* body = running_stream_call();
  if (body == nullptr) reject({"thrust_policy", {}}, "it works only inside on_stream and with_stream");
  task& call = *body->of;
  const auto wanted = std::max<index_t>(static_cast<index_t>(bytes), 1);
  if (!call.scratch) call.scratch = std::make_unique<std::vector<scratch_block>>();
  for (scratch_block& each : *call.scratch) {
    if (each.memory.bytes >= wanted && !std::exchange(each.is_in_use, true)) return each.memory.address;
  }
  memory_pool& pool = body->owner->pool(memory_kind::device);
  call.scratch->reserve(call.scratch->size() + 1);
  call.scratch->push_back({.memory = {.address = pool.allocate(call.at, wanted), .bytes = wanted}});
  pool.doom(wanted);
  return call.scratch->back().memory.address;
}

void return_all_scratch() noexcept {
  const running_body* body = running_stream_call();
  if (body == nullptr || !body->of->scratch) return;
  for (scratch_block& each : *body->of->scratch) each.is_in_use = false;
}

void return_scratch(void* address) noexcept {
  const running_body* body = running_stream_call();
  if (body == nullptr || !body->of->scratch) return;
  for (scratch_block& each : *body->of->scratch) {
    if (each.memory.address == address) each.is_in_use = false;
  }
}

}  // namespace sluice::detail
