#include "features/iterate/kernels.hpp"

#include <chrono>
#include <sluice/for_each.hpp>

#include "submit/feature.hpp"

namespace sluice::detail {

namespace {

template <element T>
buffer<T> typed(const region& data) {
  if (data.memory == nullptr) return {};
  return peer::make<buffer<T>>(share(data.memory), data.offset, shape<1>(data.bytes / size_of<T>));
}

template <std::integral Word>
struct exchange_words {
  SLUICE_FN void operator()(index_t i, Word* a, Word* b, const index_t* steps, index_t period, index_t phase) const {
    if (steps != nullptr && *steps % period != phase) return;
    const Word kept = a[i];
    a[i] = b[i];
    b[i] = kept;
  }
};

struct add_scaled_count {
  SLUICE_FN void operator()(index_t /*only*/, index_t* total, const index_t* count, index_t scale) const {
    *total += *count * scale;
  }
};

template <std::integral Word>
struct copy_frame_words {
  frame cells;
  index_t words;  ///< In an element

  SLUICE_FN void operator()(index_t cell, const Word* from, Word* to) const {
    if (from == nullptr) return;
    index_t at[3];
    cells.locate(cell, at);
    const index_t first = ((at[0] * cells.extents[1] + at[1]) * cells.extents[2] + at[2]) * words;
    for (index_t k = first; k < first + words; ++k) to[k] = from[k];
  }
};

struct write_time {
  SLUICE_FN void operator()(index_t i, index_t* stamps, const bool* has_held) const {
#ifdef __CUDA_ARCH__
    index_t now = 0;  // NOLINT(misc-const-correctness): the assembler writes it
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
#else
    const index_t now = std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
#endif
    stamps[i] = has_held != nullptr && *has_held ? no_time : now;
  }
};

struct flag_slower {
  trial_sheet sheet;

  SLUICE_FN void operator()(index_t way, const index_t* stamps, bool* flags) const {
    way_times times;
    sheet.add_to(times, stamps);
    flags[way] = way != times.fastest();
  }
};

/// Calls `submit` with the type of the widest words that these regions, and elements of this size, are made of.
template <class Submit>
void with_words(const region& a, const region& b, index_t bytes, const Submit& submit) {
  is_aligned(a, size_of<int>) && is_aligned(b, size_of<int>) && bytes % size_of<int> == 0 ? submit(int{})
                                                                                          : submit(char{});
}

}  // namespace

void exchange_bytes(const site& at, const region& a, const region& b, const phase_guard& only_if) {
  with_words(a, b, a.bytes, [&]<class Word>(Word /*type*/) {
    sluice::for_each(domain<1>(a.bytes / size_of<Word>, at.where), exchange_words<Word>{}, typed<Word>(a),
                     typed<Word>(b), typed<index_t>(only_if.steps), only_if.period, only_if.phase);
  });
}

void copy_frame(const site& at, const frame& cells, index_t element_bytes, const region& from, const region& to,
                bool is_needed) {
  with_words(from, to, element_bytes, [&]<class Word>(Word /*type*/) {
    sluice::for_each(domain<1>(cells.cells(), at.where), copy_frame_words<Word>{cells, element_bytes / size_of<Word>},
                     typed<Word>(is_needed ? from : region()), discard(typed<Word>(to)));
  });
}

void take_stamp(const site& at, const region& stamps, index_t number, const region& has_held) {
  sluice::for_each(domain<1>(range(number, number + 1), at.where), write_time{}, typed<index_t>(stamps),
                   typed<bool>(has_held));
}

void rule_out_slower(const site& at, const trial_sheet& sheet, const region& stamps, const region& flags) {
  sluice::for_each(domain<1>(flags.bytes, at.where), flag_slower{sheet}, typed<index_t>(stamps),
                   discard(typed<bool>(flags)));
}

void add_steps(const site& at, const region& total, const region& count, index_t scale) {
  sluice::for_each(domain<1>(1, at.where), add_scaled_count{}, typed<index_t>(total), typed<index_t>(count), scale);
}

}  // namespace sluice::detail
