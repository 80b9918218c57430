#pragma once

#include <condition_variable>
#include <deque>

#include "backends/cuda/pinned_arena.hpp"
#include "task/backend.hpp"

namespace sluice::detail::cuda {

/// Copies between pageable memory and the device, in pieces of a slab. One thread cannot fill the
/// link, so the pieces of a long copy are shared out to several. Each has a few pinned slabs, and fills
/// or empties one while the others are on the link.
class staging_threads {
 public:
  explicit staging_threads(const context& gpu);
  staging_threads(const staging_threads&) = delete;
  staging_threads& operator=(const staging_threads&) = delete;
  ~staging_threads();

  /// Returns when the copy is done. Needs the context to be current.
  void copy_pageable(const copy_arguments& copy, bool is_upload);
  /// The same where neither side is pageable. Needs the context to be current.
  void copy_directly(const copy_arguments& copy);
  void copy_rows(const row_copy& copy);

 private:
  struct slot {
    pinned_arena::slab slab;
    event copied;
  };

  struct copy_stream {
    stream queue;
    std::vector<slot> slots;
  };

  struct job {
    copy_arguments copy;
    bool is_upload = false;
    index_t claimed = 0;  // Both in bytes
    index_t finished = 0;
    std::exception_ptr failure{};
    std::condition_variable ended{};
  };

  struct piece {
    job* of = nullptr;
    index_t offset = 0;
    index_t bytes = 0;
    bool is_one_way = false;  ///< It is a download, and no upload is under way
  };

  /// A piece on its way.
  struct transfer {
    piece what;
    slot* through = nullptr;
    std::exception_ptr failure;
  };

  using job_queue = std::deque<job*>;

  void serve();
  /// Works until the queue is empty.
  void work_through(job_queue& jobs);
  copy_stream* acquire();
  void release(copy_stream* own);
  piece claim(job_queue& jobs, bool prefers_upload, std::size_t downloads_ahead);
  [[nodiscard]] index_t next_bytes(const job& of, bool is_alone) const;
  static void begin(const piece& next, const slot& through, cudaStream_t queue);
  static void complete(const transfer& begun, cudaStream_t queue);
  void report(const piece& ended, std::exception_ptr failure);

  const context& gpu_;
  std::size_t most_threads_;
  std::mutex mutex_;
  std::condition_variable has_jobs_;
  std::condition_variable has_stream_;
  job_queue shared_;
  int uploads_ = 0;  // Unfinished ones that are shared out
  std::vector<std::unique_ptr<copy_stream>> streams_;
  std::vector<copy_stream*> idle_streams_;
  std::vector<std::thread> threads_;
  bool stopping_ = false;
};

}  // namespace sluice::detail::cuda
