// A training step of a network with one hidden layer. Its rate changes, and its loss is read, at each step.
#include <array>
#include <cub/block/block_reduce.cuh>

#include "ways.cuh"

namespace bench::train {
namespace {

constexpr int samples = 128;
constexpr int inputs = 64;
constexpr int units = 128;
constexpr int outputs = 16;
constexpr int steps = 1000;
constexpr int runs = 4;

__device__ unsigned own_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void rectify(float* hidden) { hidden[own_index()] = fmaxf(hidden[own_index()], 0); }

__global__ void mask(const float* hidden, float* slope) {
  if (hidden[own_index()] <= 0) slope[own_index()] = 0;
}

/// For one block.
__global__ void compare(const float* wanted, float* out, float* loss) {
  float squares = 0;
  for (unsigned i = threadIdx.x; i < samples * outputs; i += blockDim.x) {
    out[i] -= wanted[i];
    squares += out[i] * out[i];
  }
  squares = cub::BlockReduce<float, threads_in_a_block>().Sum(squares);
  if (threadIdx.x == 0) *loss = squares / samples;
}

__global__ void descend(float rate, const float* first_slope, const float* second_slope, float* first, float* second) {
  const unsigned i = own_index();
  first[i] -= rate * first_slope[i];
  if (i < units * outputs) second[i] -= rate * second_slope[i];
}

/// Stored by columns: c, of m x n, is a b, with an inner length of k.
void product(cudaStream_t /*stream*/, cublasHandle_t blas, bool turns_a, bool turns_b, int m, int n, int k,
             const float* a, const float* b, float* c) {
  const float one = 1;
  const float zero = 0;
  check_library(cublasSgemm(blas, turns_a ? CUBLAS_OP_T : CUBLAS_OP_N, turns_b ? CUBLAS_OP_T : CUBLAS_OP_N, m, n, k,
                            &one, a, turns_a ? k : m, b, turns_b ? n : k, &zero, c, m));
}

float rate_at(int step) { return 0.02F / samples / (1 + static_cast<float>(step) / steps); }

template <class Way>
struct network {
  using array = typename Way::template array<float>;

  void queue_slopes() const {
    way.call(product, false, false, units, samples, inputs, first, x, hidden);
    way.launch(units * samples / threads_in_a_block, rectify, hidden);
    way.call(product, false, false, outputs, samples, units, second, hidden, miss);
    way.launch(1, compare, wanted, miss, loss);
    way.call(product, false, true, outputs, units, samples, miss, hidden, second_slope);
    way.call(product, true, false, units, samples, outputs, second, miss, hidden_slope);
    way.launch(units * samples / threads_in_a_block, mask, hidden, hidden_slope);
    way.call(product, false, true, units, inputs, samples, hidden_slope, x, first_slope);
  }
  void queue_descent(float rate) const {
    way.launch(units * inputs / threads_in_a_block, descend, rate, first_slope, second_slope, first, second);
  }
  array zeros(int count) { return way.upload(std::vector<float>(static_cast<std::size_t>(count))); }

  Way way;
  array x = way.upload(uniform_floats(inputs * samples, 1, 1));
  array wanted = way.upload(uniform_floats(outputs * samples, 1, 2));
  array first = way.upload(uniform_floats(units * inputs, 0.2F, 3));
  array second = way.upload(uniform_floats(outputs * units, 0.1F, 4));
  array hidden = zeros(units * samples);
  array miss = zeros(outputs * samples);
  array hidden_slope = zeros(units * samples);
  array first_slope = zeros(units * inputs);
  array second_slope = zeros(outputs * units);
  array loss = zeros(1);
};

struct by_hand : network<by_hand_on_a_stream> {
  void queue_read() const { check(cudaMemcpyAsync(pinned.get(), loss, sizeof(float), cudaMemcpyDefault, way.queue())); }
  [[nodiscard]] float read() const {
    synchronize(way.queue());
    return *pinned;
  }
  [[nodiscard]] float step(int number) const {
    queue_slopes();
    queue_descent(rate_at(number));
    queue_read();
    return read();
  }

  pinned_array<float> pinned = make_pinned_array<float>(1);
};

/// `step` is given its number, and returns the loss.
template <std::invocable<int> Step>
void time_steps(benchmark::State& state, const Step& step) {
  std::vector<float> losses;
  time_runs(state, steps, [&] {
    return seconds_for([&] {
      for (int k = 0; k < steps; ++k) losses.push_back(step(static_cast<int>(losses.size())));
    });
  });
  const by_hand reference;
  for (int k = 0; const float each : losses) require(std::abs(each / reference.step(k++) - 1) < 1e-3, "the loss");
  require(losses.back() < losses.front() / 2, "the fall of the loss");
}

void on_stream(benchmark::State& state) {
  const by_hand net;
  time_steps(state, [&](int number) { return net.step(number); });
}

void as_graph(benchmark::State& state) {
  const by_hand net;
  net.queue_slopes();
  cudaGraphNode_t descent = nullptr;
  const graph source = capture(net.way.queue(), [&] {
    net.queue_slopes();
    net.queue_descent(0);
    cudaStreamCaptureStatus status{};
    const cudaGraphNode_t* last = nullptr;
    std::size_t count = 0;
#if CUDART_VERSION >= 13000
    const cudaGraphEdgeData* edges = nullptr;
    check(cudaStreamGetCaptureInfo(net.way.queue(), &status, nullptr, nullptr, &last, &edges, &count));
#else
    check(cudaStreamGetCaptureInfo(net.way.queue(), &status, nullptr, nullptr, &last, &count));
#endif
    descent = *last;
    net.queue_read();
  });
  const executable step = instantiate(source);
  cudaKernelNodeParams parameters{};
  check(cudaGraphKernelNodeGetParams(descent, &parameters));
  float rate = 0;
  std::array<void*, 5> arguments{};
  std::copy_n(parameters.kernelParams, arguments.size(), arguments.begin());
  arguments[0] = &rate;
  parameters.kernelParams = arguments.data();
  time_steps(state, [&](int number) {
    rate = rate_at(number);
    check(cudaGraphExecKernelNodeSetParams(step.get(), descent, &parameters));
    check(cudaGraphLaunch(step.get(), net.way.queue()));
    return net.read();
  });
}

void with_sluice(benchmark::State& state) {
  const network<through_sluice> net{};
  time_steps(state, [&](int number) {
    net.queue_slopes();
    net.queue_descent(rate_at(number));
    return net.loss.to_vector().front();
  });
  count_replays(state, net.way.rt);
}

const registrar cases([] {
  add_runs("train/small/stream", runs, steps, on_stream);
  add_runs("train/small/graph", runs, steps, as_graph);
  add_runs("train/small/sluice", runs, steps, with_sluice);
});

}  // namespace
}  // namespace bench::train
