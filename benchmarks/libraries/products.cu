// Steps of four small cuBLAS products, each followed by a kernel. An iteration is one step.
#include "ways.cuh"

namespace bench::products {
namespace {

constexpr int side = 128;
constexpr int cells = side * side;
constexpr int steps_in_a_round = 16;
constexpr int rounds = 16;
constexpr int runs = 80;

__global__ void squash(float* x) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  x[i] = tanhf(x[i]);
}

void multiply(cudaStream_t /*stream*/, cublasHandle_t blas, const float* weights, const float* in, float* out) {
  const float scale = 0.16F;
  const float zero = 0;
  check_library(
      cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, side, side, side, &scale, weights, side, in, side, &zero, out, side));
}

template <class Way>
struct layers {
  void queue_round() {
    for (int k = 0; k < 4 * steps_in_a_round; ++k, std::swap(a, b)) {
      way.call(multiply, weights, a, b);
      way.launch(cells / threads_in_a_block, squash, b);
    }
  }

  Way way;
  typename Way::template array<float> weights = way.upload(uniform_floats(cells, 1, 1));
  typename Way::template array<float> a = way.upload(std::vector<float>(cells));
  typename Way::template array<float> b = way.upload(std::vector<float>(cells));
};

template <std::invocable Round>
void run_by_hand(layers<by_hand_on_a_stream>& net, const Round& round) {
  check(cudaMemcpyAsync(net.a, net.weights, sizeof(float) * cells, cudaMemcpyDefault, net.way.queue()));
  for (int k = 0; k < rounds; ++k) round();
  synchronize(net.way.queue());
}

void check_result(const std::vector<float>& got) {
  layers<by_hand_on_a_stream> net;
  run_by_hand(net, [&] { net.queue_round(); });
  require(got == download(net.a, got.size()), "the last layer");
}

void by_hand(benchmark::State& state, bool is_frozen) {
  layers<by_hand_on_a_stream> net;
  net.queue_round();
  const executable round = instantiate(capture(net.way.queue(), [&] { net.queue_round(); }));
  const auto queue_round = [&] {
    is_frozen ? check(cudaGraphLaunch(round.get(), net.way.queue())) : net.queue_round();
  };
  time_runs(state, rounds * steps_in_a_round, [&] { return seconds_for([&] { run_by_hand(net, queue_round); }); });
  check_result(download(net.a, cells));
}

void with_sluice(benchmark::State& state, bool is_recordable) {
  layers<through_sluice> net{.way = {.is_recordable = is_recordable}};
  time_runs(state, rounds * steps_in_a_round, [&] {
    return seconds_for([&] {
      sluice::copy(net.weights, net.a);
      for (int k = 0; k < rounds; ++k) net.queue_round();
      net.way.rt.wait();
    });
  });
  count_replays(state, net.way.rt);
  check_result(net.a.to_vector());
}

void add_variant(const char* name, void (*way)(benchmark::State&, bool), bool choice) {
  add_runs(name, runs, rounds * steps_in_a_round, [=](benchmark::State& state) { way(state, choice); });
}

const registrar cases([] {
  add_variant("library/128/frozen_graph", by_hand, true);
  add_variant("library/128/sluice", with_sluice, true);
  add_variant("library_plain/128/stream", by_hand, false);
  add_variant("library_plain/128/sluice", with_sluice, false);
});

}  // namespace
}  // namespace bench::products
