// A pipeline from one range of host memory to another.
#include "features/pipeline/chunk_window.hpp"
#include "features/pipeline/tuning.hpp"
#include "submit/feature.hpp"

namespace sluice::detail {

namespace {

void check_counts(const pipeline_call& call, index_t in_count, index_t out_count) {
  if (in_count % call.sizes.in != 0) {
    reject(call.at, "the input's {} elements are no whole number of items of {}", {in_count, call.sizes.in});
  }
  if (out_count % call.sizes.out != 0 || out_count / call.sizes.out != in_count / call.sizes.in) {
    reject(call.at, "the input has {} items, and the output has {} elements, not {} for each",
           {in_count / call.sizes.in, out_count, call.sizes.out});
  }
}

/// Copies the bytes of `all` from `begin` on into new memory, with zeros for those that are not there.
storage_ref upload_padded(const pipeline_call& call, const region& all, index_t begin, index_t bytes) {
  storage_ref made = allocate(call.at, *call.owner, bytes);
  const index_t lead = std::max<index_t>(-begin, 0);
  const index_t present = std::min(begin + bytes, all.bytes) - (begin + lead);
  const auto part = [&](index_t offset, index_t count) {
    return region{.memory = made.get(), .offset = offset, .bytes = count};
  };
  const char zero = 0;
  copy_bytes(call.at, {.memory = all.memory, .offset = begin + lead, .bytes = present}, part(lead, present));
  fill_bytes(call.at, part(0, lead), &zero, 1);
  fill_bytes(call.at, part(lead + present, bytes - lead - present), &zero, 1);
  return made;
}

bool is_pinned(const region& data) { return data.memory != nullptr && data.memory->kind == memory_kind::pinned; }

template <class Byte>
borrowed<Byte> lend(const pipeline_call& call, Byte* first, index_t bytes) {
  return peer::make<borrowed<Byte>>(begin_borrow(call.at, *call.owner, first, bytes, !std::is_const_v<Byte>), bytes);
}

}  // namespace

void run_pipeline(const pipeline_call& call, const void* in, index_t in_count, void* out, index_t out_count) {
  const index_t items = in_count / std::max<index_t>(call.sizes.in, 1);
  chunk_layout layout(call, items);
  check_counts(call, in_count, out_count);
  const index_t in_bytes = items * layout.item_in;
  const bool is_in_place = in == out && items != 0;
  if (is_in_place && (layout.before != 0 || layout.item_out > layout.item_in)) {
    reject(call.at, "in place, a chunk's output would overwrite the next one's input");
  }

  const borrowed<char> target = lend(call, static_cast<char*>(out), is_in_place ? in_bytes : items * layout.item_out);
  const borrowed<const char> origin = lend(call, static_cast<const char*>(in), is_in_place ? 0 : in_bytes);
  const region from = is_in_place ? region_of(target) : region_of(origin);
  if (is_pinned(from) && is_pinned(region_of(target))) {
    layout.chunks_in_flight = std::min(layout.chunks_in_flight, tuning::pinned_chunks_in_flight);
  }
  chunk_window window(call, layout);
  for (index_t first = 0; first < items; first += layout.chunk_items) {
    const chunk place{.first_item = first, .items = std::min(layout.chunk_items, items - first)};
    window.make_room();
    const storage_ref result = window.work_on(
        upload_padded(call, from, first * layout.item_in - layout.before, layout.input_bytes(place.items)), place);
    const region to = region_of(target.slice(first * layout.item_out, place.items * layout.item_out));
    copy_bytes(call.at, first_bytes(result, to.bytes), to);
    window.add(to, place);
  }
  window.finish();
}

}  // namespace sluice::detail
