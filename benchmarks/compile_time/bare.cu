namespace {
__global__ void add_one(float* x) { x[threadIdx.x] += 1; }
}  // namespace

int main() {
  float* x = nullptr;
  float result = 0;
  cudaMalloc(&x, 256 * sizeof(float));
  cudaMemset(x, 0, 256 * sizeof(float));
  add_one<<<1, 256>>>(x);
  cudaMemcpy(&result, x, sizeof result, cudaMemcpyDefault);
  return result == 1 ? 0 : 1;
}
