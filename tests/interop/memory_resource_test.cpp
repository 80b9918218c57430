#include <map>

#include "support/gate.hpp"
#include "task/backend.hpp"

namespace sluice::test {
namespace {

/// Takes its memory from a back end of its own, and keeps accounts.
struct ledger {
  explicit ledger(target on) : source(make_backend(on, 1)) {}

  void* allocate(detail::stream_handle /*stream*/, std::size_t bytes, std::size_t alignment) {
    EXPECT_EQ(alignment, 256);
    if (spoils != nullptr) spoils();
    auto* address = static_cast<char*>(source->allocate(detail::memory_kind::device, static_cast<index_t>(bytes)));
    const std::scoped_lock lock(mutex);
    blocks[address + skew] = bytes;
    return address + skew;
  }
  void deallocate(detail::stream_handle /*stream*/, void* address, std::size_t bytes, std::size_t /*alignment*/) {
    const std::scoped_lock lock(mutex);
    EXPECT_EQ(blocks.extract(address).mapped(), bytes);
    source->free(detail::memory_kind::device, static_cast<char*>(address) - skew, static_cast<index_t>(bytes));
  }
  std::size_t count() {
    const std::scoped_lock lock(mutex);
    return blocks.size();
  }

  std::unique_ptr<detail::backend> source;
  std::mutex mutex;
  std::map<void*, std::size_t> blocks;
  void (*spoils)() = nullptr;
  int skew = 0;
};

struct older_ledger {
  ledger* inner;

  [[nodiscard]] void* allocate_async(std::size_t bytes, std::size_t alignment, detail::stream_handle stream) const {
    return inner->allocate(stream, bytes, alignment);
  }
  void deallocate_async(void* address, std::size_t bytes, std::size_t alignment, detail::stream_handle stream) const {
    inner->deallocate(stream, address, bytes, alignment);
  }
};

BACKEND_TEST(memory_resource, gives_the_memory_and_gets_it_back_after_its_tasks) {
  ledger books(on);
  for (const memory_resource& each : {memory_resource(&books), memory_resource(older_ledger{&books})}) {
    {
      const runtime own = make_runtime(on, {.memory = each});
      const buffer<int> small(own, 10);
      const gate held;
      {
        const buffer<int> large(own, 1 << 20);
        held.hold(large);
        add(large, 3);
        assign_plus(small, large.slice(5, 10), 1);
      }
      EXPECT_EQ(books.count(), 2);
      held.open();
      EXPECT_EQ(small.to_vector(), std::vector<int>(10, 4));
      own.wait();
      EXPECT_EQ(books.count(), 1);
    }
    EXPECT_EQ(books.count(), 0);
  }
}

BACKEND_TEST(memory_resource, is_kept_alive_by_data_that_outlives_the_runtime) {
  auto books = std::make_shared<ledger>(on);
  const std::weak_ptr<ledger> watched = books;
  const buffer<int> x(make_runtime(on, {.memory = std::move(books)}), 5);
  add(x, 2);
  EXPECT_EQ(x.to_vector(), std::vector<int>(5, 2));
  EXPECT_EQ(watched.lock()->count(), 1);
  EXPECT_FALSE(memory_resource(std::shared_ptr<ledger>()));
}

BACKEND_TEST(memory_resource, that_fails_gives_an_error_and_loses_nothing) {
  ledger books(on);
  const runtime own = make_runtime(on, {.memory = &books});
  const auto allocate = [&] { return buffer<int>(own, 1 << 20); };
  books.spoils = [] { throw std::bad_alloc(); };
  EXPECT_TRUE(throws(allocate, {"out of memory"}));
  books.spoils = [] { throw std::runtime_error("no luck"); };
  EXPECT_TRUE(throws(allocate, {"memory resource", "no luck"}));
  books.spoils = nullptr;
  books.skew = 4;
  EXPECT_TRUE(throws(allocate, {"not aligned"}));
  EXPECT_EQ(books.count(), 0);
  books.skew = 0;
  EXPECT_EQ(allocate().slice(0, 2).to_vector(), std::vector<int>(2));
  own.wait();
}

}  // namespace
}  // namespace sluice::test
