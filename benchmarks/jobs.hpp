// Many threads each run small jobs: allocate, upload 16 KiB from a vector, add 1 with each of three
// kernels, download, wait, free. An iteration is one job.
#pragma once

#include <array>
#include <vector>

#include "bench.hpp"

namespace bench {

inline constexpr int job_items = 4096;
inline constexpr int job_kernels = 3;
inline constexpr std::array job_threads{1, 16, 2000};

using job = std::function<void(int thread, std::vector<float>& host)>;

/// Times batches of about `batch` jobs, after one job on each thread, and checks every vector.
void run_jobs(benchmark::State& state, int threads, int batch, const job& one);

}  // namespace bench
