// A program with a shared library or plug-ins. Each scenario prints what it found.
#include <dlfcn.h>
#include <unistd.h>

#include <filesystem>
#include <future>
#include <sluice/loop.hpp>
#include <thread>

#include "modules/work.hpp"
#include "support/scenario.hpp"

// Defined only where the program is linked with the library.
extern "C" __attribute__((weak)) const work* linked_work();

namespace sluice::test {
namespace {

using ints = work::ints;

std::string path_of(int amount) {
  const char* stem = std::getenv("PLUG_INS");  // NOLINT(concurrency-mt-unsafe): nothing sets it
  return (stem != nullptr ? stem : "") + std::to_string(amount) + ".so";
}

class plug_in {
 public:
  explicit plug_in(const std::string& path) : handle_(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr) throw std::runtime_error(dlerror());  // NOLINT(concurrency-mt-unsafe): glibc's is safe
    offered_ = reinterpret_cast<decltype(&work_of_module)>(dlsym(handle_, "work_of_module"))();
  }
  explicit plug_in(int amount) : plug_in(path_of(amount)) {}
  plug_in(const plug_in&) = delete;
  plug_in& operator=(const plug_in&) = delete;
  ~plug_in() { dlclose(handle_); }

  const work* operator->() const { return offered_; }
  const work& operator*() const { return *offered_; }

 private:
  void* handle_;
  const work* offered_;
};

struct triple {
  SLUICE_FN void operator()(index_t i, view<int> x) const { x[i] *= 3; }
};

template <std::invocable Call>
void print_failure_of(const Call& call) {
  try {
    call();
    std::puts("no error");
  } catch (const error& cause) {
    std::puts(cause.what());
  }
}

void share_with(const work& other) {
  const ints x(32);
  for (int round = 0; round < 3; ++round) {
    other.add(x);
    for_each(x.size(), triple{}, x);
  }
  std::printf("in order %d\n", x.to_vector()[31]);
  fill(x, 0);
  repeat_until(scalar<bool>(), 4, [&] {
    other.add(x);
    for_each(x.size(), triple{}, x);
  });
  std::printf("in one loop %d\n", x.to_vector()[31]);
  fill(x, 0);
  other.add_in_every_way(x);
  default_runtime().device().is_cuda() ? launch({1, 32}, other.kernel, x) : other.add(x);
  std::printf("in every way %d\n", x.to_vector()[31]);
  const ints theirs = other.make(5);
  copy(theirs, x.slice(0, 4));
  std::printf("on one runtime %d\n", x.to_vector()[3]);
}

void uses_a_library() { share_with(*linked_work()); }
void shares_with_a_plug_in() { share_with(*plug_in(1)); }

void sees_a_librarys_error() {
  const ints x(32);
  linked_work()->fail_on_stream(x);
  print_failure_of([&] { x.wait(); });
}

// The failed data is never dropped, so only the exit reports the failure.
void exits_with_a_failure() {
  static const ints* const kept = new ints(1);
  default_runtime().on_error([](const error& cause) { std::printf("handled %s\n", cause.what()); });
  static_cast<void>(linked_work()->transforms_ones());
  on_host([](int*) { throw std::runtime_error("no luck"); }, *kept);
}

// Neither is loaded or unloaded by the main thread, and one is unloaded while the other works.
void runs_two_plug_ins() {
  const auto run = [](int amount, int rounds) {
    int total = 0;
    for (int round = 0; round < rounds; ++round) {
      auto loaded = std::make_unique<plug_in>(amount);
      total += (*loaded)->count_alone(1000);
      std::jthread([&] { loaded.reset(); }).join();
    }
    return total;
  };
  auto first = std::async(std::launch::async, run, 1, 5);
  auto second = std::async(std::launch::async, run, 7, 3);
  std::printf("%d and %d\n", first.get(), second.get());
}

void transforms_in_two_plug_ins() {
  const auto run = [](int amount) { return plug_in(amount)->transforms_ones(); };
  auto first = std::async(std::launch::async, run, 1);
  auto second = std::async(std::launch::async, run, 7);
  std::puts(first.get() && second.get() && run(1) ? "all right" : "wrong");
}

// Both builds have the same path in turn, and so most likely the same addresses.
void reloads_a_plug_in() {
  const std::filesystem::path path = std::filesystem::absolute("reloaded_" + std::to_string(getpid()) + ".so");
  const ints x(32);
  for (const int amount : {1, 7, 1, 7}) {
    static_cast<void>(default_runtime().stats());  // It calls all that the last plug-in has left with the runtime
    std::filesystem::copy_file(path_of(amount), path);
    const plug_in loaded(path);
    std::filesystem::remove(path);
    loaded->add_in_every_way(x);
    x.wait();
  }
  std::printf("%d amounts\n", x.to_vector()[0] / work::every_way);
  std::printf("%d left over\n", x.to_vector()[0] % work::every_way);
}

// An unrelated task is pending too, and the plug-in's borrow, data and handler outlast it.
void unloads_with_work_pending() {
  std::promise<void> unloaded;
  on_host([is_unloaded = unloaded.get_future()] { is_unloaded.wait(); });
  std::vector<int> memory(4, 1);
  ints x;
  borrowed<int> lent;
  {
    const plug_in loaded(7);
    loaded->ignore_errors();
    x = loaded->make(5);
    lent = loaded->lend(memory);
    loaded->add_late(x);
    loaded->add(x);
    loaded->add(lent);
  }
  unloaded.set_value();
  lent = {};
  std::printf("%d and %d\n", x.to_vector()[0], memory[0]);
  static_cast<void>(std::fflush(stdout));
  on_host([](int*) { throw std::runtime_error("no luck"); }, ints(1));
  default_runtime().wait();
}

void meets_another_copy() {
  const plug_in other(1);
  const ints mine(4);
  std::vector<int> memory(4);
  print_failure_of([&] { other->add(mine); });
  print_failure_of([&] { static_cast<void>(other->make(5).to_vector()); });
  print_failure_of([&] { copy(mine, other->make(5)); });
  print_failure_of([&] { const ints made(other->default_runtime(), 4); });
  print_failure_of([&] { other->default_runtime().wait(); });
  const ints theirs = other->make(5);
  print_failure_of([&] { repeat_until(scalar<bool>(), 4, [&] { other->add(theirs); }); });
  {
    const borrowed<int> lent = other->lend(memory);
    other->add_late(lent);
  }
  std::printf("then %d and %d\n", memory[0], other->count_alone(3));
}

}  // namespace
}  // namespace sluice::test

int main(int argc, char** argv) {
  using namespace sluice::test;
  return run_scenario(argc, argv,
                      {{"library", uses_a_library},
                       {"library_error", sees_a_librarys_error},
                       {"exit", exits_with_a_failure},
                       {"plug_in", shares_with_a_plug_in},
                       {"two_plug_ins", runs_two_plug_ins},
                       {"two_transforms", transforms_in_two_plug_ins},
                       {"reload", reloads_a_plug_in},
                       {"unload", unloads_with_work_pending},
                       {"another_copy", meets_another_copy}});
}
