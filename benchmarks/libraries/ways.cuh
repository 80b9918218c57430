// Two ways to queue one step's calls and kernels, so that a baseline and Sluice run the same code.
#pragma once

#include <random>
#include <sluice/cublas.hpp>

#include "timed_runs.cuh"

namespace bench {

inline void check_library(int status) { require(status == 0, "a library's status"); }

inline constexpr unsigned threads_in_a_block = 256;

/// One stream and one handle, which are set up once.
class by_hand_on_a_stream {
 public:
  template <class T>
  using array = T*;

  template <class T>
  T* upload(const std::vector<T>& values) {
    T* made = static_cast<T*>(arrays_.emplace_back(make_device_array<T>(values.size()).release()).get());
    check(cudaMemcpy(made, values.data(), values.size() * sizeof(T), cudaMemcpyDefault));
    check(cudaDeviceSynchronize());
    return made;
  }

  template <class Function, class... Arguments>
  void call(Function function, Arguments... arguments) const {
    function(queue(), blas_, arguments...);
  }
  template <class Kernel, class... Arguments>
  void launch(unsigned blocks, Kernel kernel, Arguments... arguments) const {
    kernel<<<blocks, threads_in_a_block, 0, queue()>>>(arguments...);
  }

  [[nodiscard]] cudaStream_t queue() const { return queue_.get(); }
  [[nodiscard]] cublasHandle_t blas() const { return blas_; }

 private:
  stream queue_ = make_stream();
  sluice::detail::cublas_state state_;
  cublasHandle_t blas_ = state_.on(queue_.get());
  std::vector<device_array<void>> arrays_;
};

struct through_sluice {
  template <class T>
  using array = sluice::buffer<T>;

  template <class T>
  [[nodiscard]] sluice::buffer<T> upload(const std::vector<T>& values) const {
    return sluice::buffer<T>(rt, values);
  }

  template <class Function, class... Arguments>
  void call(Function function, const Arguments&... arguments) const {
    is_recordable ? sluice::on_stream(sluice::recordable(function), sluice::cublas, arguments...)
                  : sluice::on_stream(function, sluice::cublas, arguments...);
  }
  template <class Kernel, class... Arguments>
  static void launch(unsigned blocks, Kernel kernel, const Arguments&... arguments) {
    sluice::launch({blocks, threads_in_a_block}, kernel, arguments...);
  }

  bool is_recordable = true;
  sluice::runtime rt{};
};

inline std::vector<float> uniform_floats(int count, float bound, unsigned seed) {
  std::minstd_rand random(seed);
  std::uniform_real_distribution<float> any(-bound, bound);
  std::vector<float> values(static_cast<std::size_t>(count));
  for (float& each : values) each = any(random);
  return values;
}

}  // namespace bench
