#include "task/allowance.hpp"

namespace sluice::detail {

void allowance::release() {
  auto* const address = &word;
  const int left = references_in(--word);
  if (left == 0) {
    delete this;
  } else if (left == most_tasks / 2) {
    futex_wake(address);
  }
}

}  // namespace sluice::detail
