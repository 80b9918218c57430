#include "base/byte_box.hpp"

#include <numeric>
#include <sluice/detail/site.hpp>
#include <string_view>

namespace sluice::detail {

namespace {

box_axis outermost(const byte_box& box) { return box.is_range() ? box_axis{} : box.layout.axes[box.axis_count() - 1]; }

/// How many bytes two merged boxes share. It may stop counting at `enough`.
///
/// The box with the longer pitch is taken apart along that axis. Within its hull the other is periodic, so of the
/// layers that lie inside that hull, one period stands for all.
// NOLINTNEXTLINE(misc-no-recursion): each call takes an axis away
index_t shared_bytes(const byte_box& a, const byte_box& b, index_t enough) {
  const byte_range other = b.hull();
  if (!a.hull().overlaps(other)) return 0;
  const box_axis outer = outermost(a);
  const index_t pitch = outer.pitch;
  const index_t other_pitch = outermost(b).pitch;
  if (pitch < other_pitch) return shared_bytes(b, a, enough);
  if (pitch == 0) return std::min(a.hull().end, other.end) - std::max(a.begin, other.begin);

  byte_box layer = a;
  layer.layout.axes[a.axis_count() - 1] = {};
  const index_t span = layer.hull().end - layer.begin;
  const auto layers_before = [&](index_t place) {
    return place <= a.begin ? 0 : std::min(outer.count, divide_up(place - a.begin, pitch));
  };
  const index_t first = layers_before(other.begin - span + 1);
  const index_t last = layers_before(other.end);
  const index_t first_inside = layers_before(other.begin);
  const index_t last_inside = layers_before(other.end - span + 1);
  const index_t period = other_pitch == 0 ? 1 : other_pitch / std::gcd(pitch, other_pitch);

  index_t total = 0;
  for (index_t k = first; k < last && total < enough; ++k) {
    if (k == first_inside + period && k < last_inside) k = last_inside;
    if (k == last) break;
    layer.begin = a.begin + k * pitch;
    const index_t alike = k >= first_inside && k < last_inside ? divide_up(last_inside - k, period) : 1;
    total += alike * shared_bytes(layer, b, enough);
  }
  return total;
}

}  // namespace

byte_box byte_box::merged() const {
  byte_box made{.begin = begin, .layout = {.run = layout.run}};
  box_axis* last = nullptr;
  for (const box_axis& next : layout.axes) {
    if (next.count <= 1) continue;
    if (last == nullptr && next.pitch == made.layout.run) {
      made.layout.run *= next.count;
    } else if (last != nullptr && next.pitch == last->count * last->pitch) {
      last->count *= next.count;
    } else {
      last = last == nullptr ? made.layout.axes : last + 1;
      *last = next;
    }
  }
  return made;
}

index_t byte_box::widest_gap() const {
  index_t span = layout.run;
  index_t widest = 0;
  for (const box_axis& each : layout.axes) {
    if (each.count > 1) widest = std::max(widest, each.pitch - span);
    span += (each.count - 1) * each.pitch;
  }
  return widest;
}

bool byte_box::overlaps(const byte_box& other) const {
  if (!hull().overlaps(other.hull())) return false;
  return (is_range() && other.is_range()) || shared_bytes(merged(), other.merged(), 1) != 0;
}

bool byte_box::contains(const byte_box& other) const {
  return hull().contains(other.hull()) && bytes_shared_with(other) == other.bytes();
}

index_t byte_box::bytes_shared_with(const byte_box& other) const {
  return shared_bytes(merged(), other.merged(), other.bytes());
}

std::size_t byte_box_hash::operator()(const byte_box& box) const {
  static_assert(std::has_unique_object_representations_v<byte_box>);
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(&box), sizeof box});
}

box_cursor::box_cursor(const byte_box& box, index_t skipped)
    : layout_(box.merged().layout), run_begin_(box.begin), in_run_(skipped % layout_.run) {
  index_t runs = skipped / layout_.run;
  for (int k = 0; k < box_layout::most_axes && runs != 0 && layout_.axes[k].count != 0; ++k) {
    places_[k] = runs % layout_.axes[k].count;
    runs /= layout_.axes[k].count;
    run_begin_ += places_[k] * layout_.axes[k].pitch;
  }
}

}  // namespace sluice::detail
