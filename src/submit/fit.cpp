#include "submit/fit.hpp"

#include "submit/borrow_state.hpp"

namespace sluice::detail {

namespace {

bool is_paged(const region& data) { return data.bytes != 0 && may_spill(*data.memory); }

index_t hull_bytes(const region& data) { return range_of(data).end - data.offset; }

/// The part of a merged box after so many bytes, which are whole layers, and with so many.
byte_box cut(byte_box box, index_t skipped, index_t bytes) {
  if (box.is_range()) return byte_box::of({.begin = box.begin + skipped, .end = box.begin + skipped + bytes});
  box_axis& outer = box.layout.axes[box.axis_count() - 1];
  const index_t layer = box.bytes() / outer.count;
  box.begin += skipped / layer * outer.pitch;
  outer.count = bytes / layer;
  return box.merged();
}

index_t layer_bytes(const byte_box& box) {
  return box.is_range() ? 1 : box.bytes() / box.layout.axes[box.axis_count() - 1].count;
}

}  // namespace

index_t footprint_of(const site& at, const pager& paging, std::span<const use> uses, index_t spare) {
  std::vector<byte_box> boxes;
  for (const use& each : uses) {
    borrow_state* borrow = each.data.bytes != 0 ? borrow_of(each.data) : nullptr;
    if (borrow != nullptr && borrow->is_mirrored()) {
      boxes.push_back(box_of(each.data));
      boxes.back().begin += reinterpret_cast<index_t>(borrow->mirror_address(at));
    } else if (is_paged(each.data)) {
      boxes.push_back(absolute(*each.data.memory, box_of(each.data)));
    }
  }
  return paging.footprint(boxes) + spare * paging.piece_bytes();
}

void check_fit(const site& at, core& owner, std::span<const use> uses, index_t spare) {
  if (!owner.paging) return;
  const pager& paging = *owner.paging;
  index_t most = spare * paging.piece_bytes();
  for (const use& each : uses) most += hull_bytes(each.data) + 2 * paging.piece_bytes();
  if (most <= paging.room()) return;
  if (const index_t needed = footprint_of(at, paging, uses, spare); needed > paging.room()) {
    reject(
        at,
        "out of memory: its own data takes {} bytes on the device, in pieces of {}, and the device has {}. Even with "
        "spill, that must fit: give it slices or blocks",
        {needed, paging.piece_bytes(), paging.room()});
  }
}

bool is_too_large(const core& owner, const region& from, const region& to) {
  if (!owner.paging) return false;
  const pager& paging = *owner.paging;
  // Several parts fit at once, so that one moves while another is copied.
  const index_t most = std::max(paging.room() / 4, (from.bytes != 0 ? 4 : 2) * paging.piece_bytes());
  if (hull_bytes(from) + hull_bytes(to) + 4 * paging.piece_bytes() <= most) return false;
  std::vector<byte_box> boxes;
  for (const region* each : {&from, &to}) {
    if (is_paged(*each)) boxes.push_back(absolute(*each->memory, box_of(*each)));
  }
  return paging.footprint(boxes) > most;
}

bool can_be_cut(const region& from, const region& to) {
  const box_layout source = box_of(from).merged().layout;
  const box_layout target = box_of(to).merged().layout;
  return !has_gaps(from) || !has_gaps(to) ||
         (source.run == target.run &&
          std::ranges::equal(source.axes, target.axes, {}, &box_axis::count, &box_axis::count));
}

// NOLINTNEXTLINE(misc-no-recursion): each call halves it
void visit_parts(const core& owner, const region& from, const region& to, index_t unit,
                 const std::function<void(const region&, const region&)>& each) {
  if (to.bytes <= unit || !is_too_large(owner, from, to)) return each(from, to);
  const byte_box source = box_of(from).merged();
  const byte_box target = box_of(to).merged();
  index_t step = std::max({layer_bytes(source), layer_bytes(target), unit});
  // A part that covers whole pieces need not have them fetched first.
  if (const index_t piece = owner.paging->piece_bytes(); piece % step == 0 && to.bytes >= 2 * piece) step = piece;
  const index_t half = to.bytes / step / 2 * step;
  const auto visit = [&](index_t skipped, index_t bytes) {  // NOLINT(misc-no-recursion)
    const region part = from.bytes != 0 ? part_of(from.memory, cut(source, skipped, bytes)) : from;
    visit_parts(owner, part, part_of(to.memory, cut(target, skipped, bytes)), unit, each);
  };
  visit(0, half);
  visit(half, to.bytes - half);
}

}  // namespace sluice::detail
