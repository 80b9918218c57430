#pragma once

#include "task/backend.hpp"

namespace sluice::test {

/// Passes every call on to another back end. Tests override what they want to change.
class wrapped_backend : public detail::backend {
 public:
  using lane_index = detail::schedule::lane_index;
  using position = detail::schedule::position;
  using memory_kind = detail::memory_kind;

  explicit wrapped_backend(std::unique_ptr<backend> inner) : inner_(std::move(inner)) {}

  [[nodiscard]] detail::backend_traits traits() const override { return inner_->traits(); }
  void start(detail::backend_listener& listener) override { inner_->start(listener); }
  void stop() noexcept override { inner_->stop(); }
  void* allocate(memory_kind kind, index_t bytes) override { return inner_->allocate(kind, bytes); }
  void free(memory_kind kind, void* address, index_t bytes) noexcept override { inner_->free(kind, address, bytes); }
  void trim() noexcept override { inner_->trim(); }
  void with_allocation_stream(const std::function<void(detail::stream_handle)>& work) override {
    inner_->with_allocation_stream(work);
  }
  void await_allocation_stream() override { inner_->await_allocation_stream(); }
  std::unique_ptr<detail::stream_mark> mark(detail::stream_handle stream) override { return inner_->mark(stream); }
  [[nodiscard]] bool is_intact() const noexcept override { return inner_->is_intact(); }
  memory_kind classify(const void* address, index_t bytes) override { return inner_->classify(address, bytes); }
  void copy_now(const detail::copy_arguments& copy, memory_kind to, memory_kind from) override {
    inner_->copy_now(copy, to, from);
  }
  std::unique_ptr<detail::virtual_memory> make_virtual_memory() override { return inner_->make_virtual_memory(); }
  void allow_peer(int ordinal) noexcept override { inner_->allow_peer(ordinal); }
  void adopt_thread() override { inner_->adopt_thread(); }
  void copy_rows_now(const detail::row_copy& copy, memory_kind to, memory_kind from) override {
    inner_->copy_rows_now(copy, to, from);
  }
  void with_device(const std::function<void()>& work) override { inner_->with_device(work); }
  detail::recording_outcome record_call(detail::task& call) override { return inner_->record_call(call); }
  char* lane_scratch(lane_index lane) override { return inner_->lane_scratch(lane); }
  bool is_being_captured(lane_index lane) override { return inner_->is_being_captured(lane); }
  void call_on_lane(detail::task& call) override { inner_->call_on_lane(call); }
  void call_beside_lane(detail::task& call, detail::stream_handle stream) override {
    inner_->call_beside_lane(call, stream);
  }
  std::optional<std::string> try_queue_loop(detail::task& loop) override { return inner_->try_queue_loop(loop); }
  void read_on_lane(lane_index lane, const detail::copy_arguments& copy) override { inner_->read_on_lane(lane, copy); }
  void fill_on_lane(lane_index lane, const detail::fill_arguments& fill) override { inner_->fill_on_lane(lane, fill); }
  void await_lane(lane_index lane) override { inner_->await_lane(lane); }
  std::shared_ptr<detail::lane_stamp> stamp(lane_index lane) override { return inner_->stamp(lane); }
  void dispatch_here(const std::function<void()>& work) noexcept override { inner_->dispatch_here(work); }
  void run(lane_index lane, std::span<detail::task* const> tasks) override { inner_->run(lane, tasks); }
  bool try_replay(lane_index lane, const detail::schedule::pattern& shape,
                  std::span<detail::task* const> tasks) override {
    return inner_->try_replay(lane, shape, tasks);
  }
  void record_event(lane_index lane, position at) override { inner_->record_event(lane, at); }
  void wait(lane_index lane, lane_index other, position event) override { inner_->wait(lane, other, event); }
  position reached(lane_index lane) override { return inner_->reached(lane); }
  void fall_silent() override { inner_->fall_silent(); }
  void settle() noexcept override { inner_->settle(); }
  void forget_kernels() noexcept override { inner_->forget_kernels(); }
  void count(runtime_stats& stats) const override { inner_->count(stats); }

 private:
  std::unique_ptr<backend> inner_;
};

}  // namespace sluice::test
