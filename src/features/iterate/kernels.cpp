#include "features/iterate/kernels.hpp"

#include <sluice/for_each.hpp>

#include "submit/feature.hpp"

namespace sluice::detail {

namespace {

template <element T>
buffer<T> typed(const region& data) {
  return peer::make<buffer<T>>(share(data.memory), data.offset, shape<1>(data.bytes / size_of<T>));
}

template <std::integral Word>
struct exchange_words {
  SLUICE_FN void operator()(index_t i, Word* a, Word* b) const {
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
void exchange_as(const site& at, const region& a, const region& b) {
  sluice::for_each(domain<1>(a.bytes / size_of<Word>, at.where), exchange_words<Word>{}, typed<Word>(a),
                   typed<Word>(b));
}

}  // namespace

void exchange_bytes(const site& at, const region& a, const region& b) {
  const bool in_words = is_aligned(a, size_of<int>) && is_aligned(b, size_of<int>) && a.bytes % size_of<int> == 0;
  in_words ? exchange_as<int>(at, a, b) : exchange_as<char>(at, a, b);
}

void add_steps(const site& at, const region& total, const region& count, index_t scale) {
  sluice::for_each(domain<1>(1, at.where), add_scaled_count{}, typed<index_t>(total), typed<index_t>(count), scale);
}

}  // namespace sluice::detail
