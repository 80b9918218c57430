#include "submit/across.hpp"

#include "engine/bridge.hpp"
#include "submit/borrow_state.hpp"
#include "submit/ownership.hpp"

namespace sluice::detail {

namespace {

/// Data with gaps is packed, or unpacked, by its own runtime.
class packed_form {
 public:
  packed_form(const site& at, const region& data) : data_(data) {
    if (!has_gaps(data)) return;
    if (borrow_state* borrow = borrow_of(data); borrow != nullptr && borrow->is_mirrored()) borrow->mirror_address(at);
    memory_ = allocate(at, *data.memory->owner, data.bytes);
    data_ = {.memory = memory_.get(), .offset = 0, .bytes = data.bytes};
  }

  [[nodiscard]] bool is_apart() const { return memory_.get() != nullptr; }
  [[nodiscard]] const region& data() const { return data_; }

 private:
  region data_;
  storage_ref memory_;
};

void post_bridge(const site& at, const region& from, const region& to) {
  core& source = *from.memory->owner;
  core& target = *to.memory->owner;
  chain out(source, at, source.pending.enter());
  chain in(target, at, target.pending.enter());
  const std::array<use, 2> uses{{{.data = from}, {.data = to}}};
  const borrow_lock lock(at, uses);
  const borrow_state* lent = borrow_of(from);
  const side from_side = lent != nullptr && lent->is_mirrored() && lent->is_on_device(from) ? side::device : side::host;
  const auto joint = std::make_shared<bridge>(at, prepare(out, from, access_mode::read, from_side),
                                              prepare(in, to, access_mode::overwrite, side::host));
  joint->attach(out.add(bridge::op, 1, from.is_box()), bridge::side::source);
  joint->attach(in.add(bridge::op, 1, to.is_box()), bridge::side::target);
  record(to, access_mode::overwrite, side::host);
  joint->post([&] {
    out.post();
    in.post();
  });
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): its own copies are within one runtime
void copy_across(const site& at, const region& from, const region& to) {
  const std::array<use, 2> uses{{{.data = from}, {.data = to}}};
  for (const use& each : uses) owner_of(at, {&each, 1});
  borrow_lock(at, uses).unlock();
  if (to.bytes == 0) return;
  const packed_form source(at, from);
  const packed_form target(at, to);
  if (source.is_apart()) copy_bytes(at, from, source.data());
  post_bridge(at, source.data(), target.data());
  if (target.is_apart()) copy_bytes(at, target.data(), to);
}

}  // namespace sluice::detail
