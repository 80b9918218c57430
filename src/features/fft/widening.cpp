#include "features/fft/widening.hpp"

#include <random>
#include <sluice/sluice.hpp>

namespace sluice::detail {

namespace {

template <std::floating_point T>
storage_ref random_numbers(const site& at, core& owner, index_t bytes) {
  std::vector<T> numbers(static_cast<std::size_t>(bytes / size_of<T>));
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): any numbers will do
  std::uniform_real_distribution<T> between(-1, 1);
  for (T& each : numbers) each = between(random);
  return allocate_copy(at, owner, numbers.data(), bytes);
}

struct widening {
  site at;
  core* owner;
  std::shared_ptr<plan_entry> entry;
  index_t in_bytes;
  index_t out_bytes;

  [[nodiscard]] std::vector<char> result_of(plan& used, index_t calls, bool is_inverse, bool is_in_place) const {
    const auto whole = [](storage_ref memory, index_t bytes) {
      return peer::make<buffer<char>>(std::move(memory), 0, shape<1>(bytes));
    };
    const index_t all_in = calls_in_a_wide_plan * in_bytes;
    const index_t all_out = calls_in_a_wide_plan * out_bytes;
    const buffer<char> in = whole(entry->shape().is_double ? random_numbers<double>(at, *owner, all_in)
                                                           : random_numbers<float>(at, *owner, all_in),
                                  all_in);
    const buffer<char> out = is_in_place ? in : whole(allocate(at, *owner, all_out), all_out);
    on_stream(
        [&](stream_handle stream, char* from, char* to) {
          for (index_t k = 0; k < calls; ++k)
            used.execute(from + k * in_bytes, to + k * out_bytes, is_inverse, nullptr, stream);
        },
        in, out);
    return out.to_vector();
  }

  [[nodiscard]] bool gives_same_bits(plan& wide) const {
    const int ways = entry->shape().kind == transform_kind::forward ? 4 : 1;
    for (int way = 0; way < ways; ++way) {
      const bool is_inverse = way % 2 == 1;
      const bool is_in_place = way >= 2;
      if (result_of(wide, 1, is_inverse, is_in_place) !=
          result_of(*entry->get(), calls_in_a_wide_plan, is_inverse, is_in_place))
        return false;
    }
    return true;
  }

  static void run(void* arguments, stream_handle /*stream*/) {
    const auto& self = *static_cast<widening*>(arguments);
    transform_shape wider = self.entry->shape();
    wider.batch *= calls_in_a_wide_plan;
    try {
      std::unique_ptr<plan> wide = make_cufft_plan(wider, *self.owner);
      if (wide->work_bytes() == 0 && self.gives_same_bits(*wide)) self.entry->set_wide(std::move(wide));
    } catch (const error&) {
      return;  // The calls go on one by one
    }
  }
};

}  // namespace

void submit_widening(const site& at, core& owner, const std::shared_ptr<plan_entry>& entry, index_t in_bytes,
                     index_t out_bytes) {
  const storage_ref on_this_runtime = allocate_token(owner);
  use named{.data = {.memory = on_this_runtime.get(), .offset = 0, .bytes = 1}, .is_passed = false};
  draft task(at, task_kind::host_call, &named, 1);
  task.set_arguments([&] { return widening{at, &owner, entry, in_bytes, out_bytes}; });
  task.submit_call(&widening::run);
}

}  // namespace sluice::detail
