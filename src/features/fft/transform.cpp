// Turns a call into tasks: planning, the transform, and the copies and scaling around it.
#include <cmath>
#include <sluice/fft.hpp>

#include "features/fft/hermitian.hpp"
#include "features/fft/widening.hpp"
#include "submit/feature.hpp"

namespace sluice::detail {

namespace {

std::string extents_text(const fft_side& side, int rank) {
  std::string text;
  for (int d = 0; d < rank; ++d) text += (d > 0 ? " x " : "") + std::to_string(side.extents[d]);
  return text;
}

void check_sizes(const fft_call& call) {
  const index_t batch = call.choices.batch.value;
  const fft_side& signal = call.is_inverse ? call.out : call.in;
  const fft_side& spectrum = call.is_inverse ? call.in : call.out;
  if (batch < 0 || (batch == 0 ? signal.extents[0] != 0 : signal.extents[0] % batch != 0)) {
    reject(call.at, "a first extent of {} is no whole number of transforms for a batch of {}",
           {signal.extents[0], batch});
  }
  fft_side needed = signal;
  if (index_t& last = needed.extents[call.rank - 1]; signal.is_real && last != 0) {
    last = call.rank == 1 ? batch * (last / batch / 2 + 1) : last / 2 + 1;
  }
  if (std::ranges::equal(needed.extents, spectrum.extents)) return;
  reject_text(call.at, extents_text(signal, call.rank) + (signal.is_real ? " real" : " complex") +
                           " numbers, in a batch of " + std::to_string(batch) + ", have a spectrum of " +
                           extents_text(needed, call.rank) + ", and the buffer has " +
                           extents_text(spectrum, call.rank));
}

/// How a call is carried out.
struct route {
  transform_shape shape;
  bool copies_in = false;
  bool copies_out = false;
};

transform_shape shape_of(const fft_call& call) {
  const fft_side& signal = call.is_inverse ? call.out : call.in;
  transform_shape shape{.is_double = call.is_double, .rank = 0, .batch = call.choices.batch.value};
  if (signal.is_real) shape.kind = call.is_inverse ? transform_kind::complex_to_real : transform_kind::real_to_complex;
  for (int d = 0; d < call.rank; ++d) {
    const index_t length = d == 0 ? signal.extents[d] / shape.batch : signal.extents[d];
    if (length != 1 || d + 1 == call.rank) shape.lengths.at(static_cast<std::size_t>(shape.rank++)) = length;
  }
  return shape;
}

route route_of(const fft_call& call, bool on_gpu) {
  route way{.shape = shape_of(call)};
  transform_shape& shape = way.shape;
  const region& in = call.in.data;
  const region& out = call.out.data;
  const bool is_complex = shape.kind == transform_kind::forward;
  const bool overlaps =
      in.memory == out.memory && in.offset < out.offset + out.bytes && out.offset < in.offset + in.bytes;
  const index_t alignment = (on_gpu ? 2 : 1) * shape.real_bytes();
  way.copies_in = !is_aligned(in, alignment) || shape.kind == transform_kind::complex_to_real ||
                  (overlaps && (!is_complex || in.offset != out.offset));
  way.copies_out = !is_aligned(out, alignment);
  if (on_gpu) return way;  // One plan of cuFFT's serves both directions, in place or not

  constexpr index_t vector_bytes = 16;
  const auto suits_vectors = [&](const region& data) {
    return is_aligned(data, vector_bytes) && (shape.batch == 1 || data.bytes / shape.batch % vector_bytes == 0);
  };
  shape.is_in_place = overlaps && !way.copies_in;
  shape.is_unaligned = !suits_vectors(in) || !suits_vectors(out);
  if (is_complex && call.is_inverse) shape.kind = transform_kind::inverse;
  shape.batch = 1;  // The back end's threads share the batch out
  return way;
}

double factor_of(const fft_call& call, index_t points) {
  if (call.choices.scale == fft::scaling::ortho) return 1 / std::sqrt(static_cast<double>(points));
  return call.is_inverse == (call.choices.scale == fft::scaling::backward) ? 1 / static_cast<double>(points) : 1;
}

struct execution {
  std::shared_ptr<plan_entry> entry;
  std::uint64_t plan_serial;  // A recording must not take another plan at that address for this one
  char* in;
  char* out;
  void* work;
  index_t bytes_in;  // Of the call on a GPU, and of one transform on the CPU
  index_t bytes_out;
  bool is_inverse;
  index_t in_a_step;

  static void on_cpu(const void* arguments, index_t first, index_t last) {
    const auto& self = *static_cast<const execution*>(arguments);
    for (index_t i = first; i < last; ++i) {
      self.entry->get()->execute(self.in + i * self.bytes_in, self.out + i * self.bytes_out, self.is_inverse, nullptr,
                                 nullptr);
    }
  }

  static void on_stream(void* arguments, stream_handle stream) {
    const auto& self = *static_cast<const execution*>(arguments);
    plan& made = *self.entry->get();
    const bool needs_work = self.work == nullptr && made.work_bytes() != 0;
    void* work = needs_work ? take_scratch(static_cast<std::size_t>(made.work_bytes())) : self.work;
    made.execute(self.in, self.out, self.is_inverse, work, stream);
    self.entry->is_warm(self.is_inverse, self.in == self.out).store(true, std::memory_order_relaxed);
  }

  [[nodiscard]] bool continues(const execution& before) const {
    return entry == before.entry && is_inverse == before.is_inverse && in == before.in + bytes_in &&
           out == before.out + bytes_out;
  }

  static std::size_t together(std::span<void* const> calls, stream_handle stream) {
    const auto& first = *static_cast<const execution*>(calls.front());
    plan* wide = first.entry->wide();
    const auto breaks = [](const void* a, const void* b) {
      return !static_cast<const execution*>(b)->continues(*static_cast<const execution*>(a));
    };
    if (wide != nullptr && std::ssize(calls) >= calls_in_a_wide_plan) {
      const std::span merged = calls.first(calls_in_a_wide_plan);
      if (std::ranges::adjacent_find(merged, breaks) == merged.end()) {
        wide->execute(first.in, first.out, first.is_inverse, nullptr, stream);
        return merged.size();
      }
    }
    on_stream(calls.front(), stream);
    return 1;
  }

  static schedule::task_traits traits(const task& call) {
    return batched_call_traits(call, static_cast<const execution*>(call.arguments)->in_a_step);
  }

  static constexpr kernel_code cpu_code{.on_cpu = &on_cpu};
  static constexpr operation by_dispatcher{.started_by = starter::dispatcher,
                                           .uses_lane = true,
                                           .may_own_data = false,
                                           .traits = &traits,
                                           .queue_calls = &together};
};

region whole(const storage_ref& memory, index_t bytes) {
  return {.memory = memory.get(), .offset = 0, .bytes = memory.get() != nullptr ? bytes : 0};
}

/// For how many calls in a row this thread has taken the slice after the last one.
index_t walk_to(const region& in) {
  constinit thread_local region expected;
  constinit thread_local index_t walked = 0;
  walked = in.memory == expected.memory && in.offset == expected.offset ? walked + 1 : 0;
  expected = {.memory = in.memory, .offset = in.offset + in.bytes};
  return walked;
}

/// How many calls like this one should go to a lane together. Asks for a wide plan once a thread
/// has walked through enough slices.
index_t calls_in_a_step(const fft_call& call, core& owner, const std::shared_ptr<plan_entry>& entry, const region& in,
                        const region& out, index_t walked) {
  constexpr index_t few = 4;  // They spare events, and still overlap with those on other lanes
  constexpr index_t many = 4 * calls_in_a_wide_plan;
  if (in.bytes + out.bytes > tuning::shareable_bytes) return 1;
  if (entry->wide() != nullptr) return walked > 0 ? many : few;
  if (walked >= many && entry->get()->work_bytes() == 0 && !entry->has_asked_for_wide.exchange(true)) {
    submit_widening(call.at, owner, entry, in.bytes, out.bytes);
  }
  return few;
}

void submit_execution(const fft_call& call, core& owner, plan_cache::lease found, const region& in, const region& out) {
  const bool on_gpu = is_gpu(owner);
  const index_t walked = walk_to(call.in.data);
  // Neighbouring slices gain more from a wide plan.
  const bool is_captured =
      on_gpu && walked == 0 && captures_own_call(owner, std::array<use, 2>{{{.data = in}, {.data = out}}});
  const std::uint64_t plan_serial = found.entry->serial();
  // A call that cannot block is made by the dispatcher, which spares a worker and an event.
  const plan* made = found.entry->get();
  const bool is_brief = on_gpu && !is_captured && !is_recording() && made != nullptr &&
                        found.entry->is_warm(call.is_inverse, in.memory == out.memory && in.offset == out.offset) &&
                        made->work_bytes() <= tuning::small_block;
  if (walked > 0 && in.bytes + out.bytes <= tuning::shareable_bytes) {
    make_remark(owner, call.at, {.what = remark::kind::neighbouring_transform});
  }
  const bool is_direct = in.memory == call.in.data.memory;
  const index_t in_a_step = is_brief ? calls_in_a_step(call, owner, found.entry, in, out, is_direct ? walked : 0) : 1;
  const storage_ref work =
      is_brief && made->work_bytes() != 0 ? allocate(call.at, owner, made->work_bytes()) : storage_ref();
  const bool is_destroyed = call.is_inverse && call.out.is_real;
  std::array<use, 4> uses{{{.data = in, .mode = is_destroyed ? access_mode::update : access_mode::read},
                           {.data = out, .mode = access_mode::overwrite},
                           {.data = whole(work, is_brief ? made->work_bytes() : 0), .mode = access_mode::overwrite},
                           {.data = whole(found.planned, 1)}}};
  draft task(call.at, on_gpu ? task_kind::stream_call : task_kind::portable_kernel, uses.data(), 4);
  const index_t parts = on_gpu ? 1 : call.choices.batch.value;
  task.set_arguments([&] {
    return execution{.entry = std::move(found.entry),
                     .plan_serial = plan_serial,
                     .in = static_cast<char*>(uses[0].address),
                     .out = static_cast<char*>(uses[1].address),
                     .work = uses[2].address,
                     .bytes_in = in.bytes / parts,
                     .bytes_out = out.bytes / parts,
                     .is_inverse = call.is_inverse,
                     .in_a_step = in_a_step};
  });
  if (!on_gpu) return task.submit_items(execution::cpu_code, parts);
  if (is_captured) return task.submit_recordable(&execution::on_stream);
  is_brief ? task.submit_as(execution::by_dispatcher) : task.submit_call(&execution::on_stream);
}

core& checked_owner(const fft_call& call) {
  check_sizes(call);
  const std::array<use, 2> uses{{{.data = call.in.data}, {.data = call.out.data}}};
  return owner_of(call.at, uses);
}

}  // namespace

void submit_fft(const fft_call& call) {
  core& owner = checked_owner(call);
  const region& in = call.in.data;
  const region& out = call.out.data;
  if (in.bytes == 0) return;
  const route way = route_of(call, is_gpu(owner));
  const storage_ref own_in = way.copies_in ? allocate(call.at, owner, in.bytes) : storage_ref();
  const storage_ref own_out = way.copies_out ? allocate(call.at, owner, out.bytes) : storage_ref();
  const region from = way.copies_in ? whole(own_in, in.bytes) : in;
  const region to = way.copies_out ? whole(own_out, out.bytes) : out;
  plan_cache::lease found = plan_cache::of(owner).find(call.at, way.shape);

  if (way.shape.kind == transform_kind::complex_to_real) {
    copy_hermitian_part(call.at, in, from, way.shape);
  } else if (way.copies_in) {
    copy_bytes(call.at, in, from);
  }
  note_value(call.choices.batch.value);
  note_value(call.is_inverse);
  submit_execution(call, owner, std::move(found), from, to);
  if (const double factor = factor_of(call, way.shape.points()); factor != 1)
    scale_reals(call.at, to, call.is_double, factor);
  if (way.copies_out) copy_bytes(call.at, to, out);
}

token plan_fft(const fft_call& call) {
  core& owner = checked_owner(call);
  storage_ref planned;
  if (call.in.data.bytes != 0)
    planned = plan_cache::of(owner).find(call.at, route_of(call, is_gpu(owner)).shape).planned;
  return peer::make<token>(planned.get() != nullptr ? std::move(planned) : allocate_token(owner));
}

}  // namespace sluice::detail
