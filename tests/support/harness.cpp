#include "support/harness.hpp"

#include <numeric>
#include <thread>

#include "api/start.hpp"
#include "backends/backends.hpp"
#include "support/wrapped_backend.hpp"

namespace sluice::test {

namespace {

/// Host memory behind the rules of a GPU.
class staged_backend final : public wrapped_backend {
 public:
  using wrapped_backend::wrapped_backend;

  [[nodiscard]] detail::backend_traits traits() const override {
    detail::backend_traits posed = wrapped_backend::traits();
    posed.shares_host_memory = false;
    return posed;
  }
  detail::memory_kind classify(const void* /*address*/, index_t /*bytes*/) override {
    return detail::memory_kind::pageable;
  }
};

bool is_gpu(target on) { return on == target::cuda || on == target::cuda_slow; }

class backend_test : public testing::Test {
 public:
  backend_test(target on, void (*body)(target, const runtime&)) : on_(on), body_(body) {}

 private:
  void TestBody() override {
    if (is_gpu(on_) && device::cuda_count() == 0) GTEST_SKIP() << "there is no GPU";
    const runtime rt = make_runtime(on_);
    const error_log unseen(rt);
    body_(on_, rt);
    rt.wait();
    EXPECT_EQ(unseen.texts(), std::vector<std::string>{});
    EXPECT_EQ(rt.stats().live_bytes, 0);
  }

  target on_;
  void (*body_)(target, const runtime&);
};

}  // namespace

std::unique_ptr<detail::backend> make_backend(target on, int lanes) {
  if (is_gpu(on)) return detail::make_cuda_backend(0, lanes);
  auto cpu = detail::make_cpu_backend(lanes);
  return on == target::staged ? std::make_unique<staged_backend>(std::move(cpu)) : std::move(cpu);
}

runtime make_runtime(target on, runtime_options options) {
  options.replay = options.replay && uses_graphs();
  if (on == target::staged) return detail::start_runtime(make_backend(on, options.lanes), options);
  options.device = is_gpu(on) ? device::cuda(0) : device::cpu;
  return runtime(options);
}

bool register_test(const char* suite, const char* name, const char* file, int line,
                   std::initializer_list<target> targets, void (*body)(target, const runtime&)) {
  constexpr std::array prefixes{"cpu/", "staged/", "cuda/", "cuda_slow/"};
  for (const target on : targets) {
    const std::string full = prefixes.at(static_cast<std::size_t>(on)) + std::string(suite);
    testing::RegisterTest(full.c_str(), name, nullptr, nullptr, file, line, [=] { return new backend_test(on, body); });
  }
  return true;
}

testing::AssertionResult throws(const std::function<void()>& call, std::initializer_list<std::string> parts) {
  try {
    call();
  } catch (const error& thrown) {
    const std::string text = thrown.what();
    for (const std::string& part : parts) {
      if (text.find(part) == std::string::npos)
        return testing::AssertionFailure() << "no '" << part << "' in: " << text;
    }
    return testing::AssertionSuccess() << text;
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

struct error_log::state {
  std::mutex mutex;
  std::vector<std::string> texts;
};

error_log::error_log(const runtime& rt) : state_(std::make_shared<state>()) {
  rt.on_error([shared = state_](const error& failure) {
    const std::scoped_lock lock(shared->mutex);
    shared->texts.emplace_back(failure.what());
  });
}

std::vector<std::string> error_log::texts() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->texts;
}

void on_threads(int count, const std::function<void(int)>& body) {
  std::vector<std::jthread> threads;
  threads.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) threads.emplace_back(std::cref(body), i);
}

bool uses_graphs() { return std::getenv("SLUICE_TEST_NO_GRAPHS") == nullptr; }

unsigned setting(const char* name, unsigned usual) {
  const char* wanted = std::getenv(name);
  return wanted != nullptr ? static_cast<unsigned>(std::stoul(wanted)) : usual;
}

unsigned random_programs(unsigned usual) { return setting("SLUICE_TEST_PROGRAMS", usual); }

std::vector<int> iota(index_t count, int first) {
  std::vector<int> values(static_cast<std::size_t>(count));
  std::iota(values.begin(), values.end(), first);
  return values;
}

}  // namespace sluice::test
