#include "features/pipeline/chunk_window.hpp"

#include "features/pipeline/tuning.hpp"
#include "submit/feature.hpp"

namespace sluice::detail {

chunk_layout::chunk_layout(const pipeline_call& call, std::optional<index_t> items) {
  const pipeline_options& options = *call.options;
  check_usable(call.at, *call.owner);
  check_may_wait(call.at);
  if (call.sizes.in < 1 || call.sizes.out < 1) {
    reject(call.at, "an item has {} elements going in and {} coming out, and needs 1 or more",
           {call.sizes.in, call.sizes.out});
  }
  if (std::min({options.chunk_items, options.overlap_before, options.overlap_after}) < 0) {
    reject(call.at, "chunk_items is {} and the overlaps are {} and {}; none may be negative",
           {options.chunk_items, options.overlap_before, options.overlap_after});
  }
  // With room to spare, so that their sum cannot overflow.
  const auto bytes_of = [&](index_t count, index_t each) {
    const index_t factors[] = {count, each};
    return checked_product(call.at, factors, 2, 4) / 4;
  };
  item_in = bytes_of(call.sizes.in, call.in_bytes);
  item_out = bytes_of(call.sizes.out, call.out_bytes);
  before = bytes_of(options.overlap_before, call.in_bytes);
  after = bytes_of(options.overlap_after, call.in_bytes);

  // A quarter of the memory for the chunks, which leaves the rest to the body.
  const index_t item = std::max(item_in, item_out);
  const index_t budget = pools_of(*call.owner)[memory_kind::device].room() / 4;
  index_t wanted = std::min(tuning::chunk_bytes, budget / (2 * tuning::chunks_in_flight));
  if (items && *items < wanted / item * tuning::fewest_chunks) {
    wanted = std::min(wanted, std::max(*items * item / tuning::fewest_chunks, tuning::slab_bytes));
  }
  chunk_items =
      options.chunk_items != 0 ? options.chunk_items : std::max<index_t>(std::max(wanted, before + after) / item, 1);
  if (items) chunk_items = std::clamp<index_t>(*items, 1, chunk_items);
  const index_t chunk_bytes = before + after + bytes_of(chunk_items, item) + chunk_items * std::min(item_in, item_out);
  chunks_in_flight = static_cast<std::size_t>(std::clamp<index_t>(budget / chunk_bytes, 1, tuning::chunks_in_flight));
}

// The first failure is on its way to the caller. Waiting for the others keeps them from the handler.
void chunk_window::drain(const region& data) const noexcept {
  try {
    wait_for(call_.at, data);
  } catch (const std::exception&) {
    return;
  }
}

chunk_window::~chunk_window() {
  for (const under_way& each : chunks_) drain(each.last);
}

storage_ref chunk_window::work_on(const storage_ref& in, chunk place) const {
  storage_ref out = allocate(call_.at, *call_.owner, place.items * layout_.item_out);
  try {
    call_.body(in, layout_.input_bytes(place.items) / call_.in_bytes, out, place);
  } catch (...) {
    drain(first_bytes(in, layout_.input_bytes(place.items)));
    drain(first_bytes(out, place.items * layout_.item_out));
    throw;
  }
  return out;
}

void chunk_window::add(const region& last, chunk place) {
  chunks_.push_back({.memory = share(last.memory), .last = last, .items_done = place.first_item + place.items});
}

void chunk_window::wait_until_at_most(std::size_t count) {
  for (; chunks_.size() > count; chunks_.pop_front()) {
    wait_for(call_.at, chunks_.front().last);
    if (call_.options->progress) call_.options->progress(chunks_.front().items_done);
  }
}

}  // namespace sluice::detail
