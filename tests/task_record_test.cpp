// The room that a task's record gives to its accesses and arguments.
#include <gtest/gtest.h>

#include <algorithm>

#include "task/task.hpp"

namespace sluice::detail::test {
namespace {

// The sizes pass from the record itself to another of the pool, and on to the heap.
TEST(task_record, gives_aligned_room_of_any_size_that_nothing_else_has) {
  for (const std::size_t alignment : {1U, 8U, 16U, 64U, 256U}) {
    for (std::size_t bytes = 1; bytes < 2 * sizeof(task); ++bytes) {
      task* record = make_task({}, operations::kernel);
      std::array<std::span<char>, 3> rooms;
      for (char mark = 0; std::span<char>& each : rooms) {
        each = {static_cast<char*>(record->reserve(bytes, alignment)), bytes};
        std::ranges::fill(each, ++mark);
      }
      for (char mark = 0; const std::span<char> each : rooms) {
        EXPECT_EQ(reinterpret_cast<std::uintptr_t>(each.data()) % alignment, 0U);
        EXPECT_EQ(std::ranges::count(each, ++mark), std::ssize(each));
      }
      recycle(record);
    }
  }
}

}  // namespace
}  // namespace sluice::detail::test
