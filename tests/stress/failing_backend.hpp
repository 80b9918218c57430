// A back end of which one call fails.
#pragma once

#include "support/counting_backend.hpp"

namespace sluice::test {

enum class call : std::uint8_t {
  allocate,
  allocate_nothing,
  classify,
  copy_now,
  stream,
  counter,
  stamp,
  launch,
  run,
  replay,
  record_event,
  wait,
  await,
  reached,
  // Only with spill.
  virtual_memory,
  reserve,
  reserve_nothing,
  make_frame,
  make_no_frame,
  map,
  unmap
};

struct fault {
  call kind;
  std::atomic<int> calls_before;
  std::atomic<bool> has_struck = false;

  bool strikes(call made) {
    if (made != kind || calls_before-- != 0) return false;
    has_struck = true;
    return true;
  }
  void maybe_throw(call made) {
    if (strikes(made)) throw error("injected");
  }
};

class failing_mappings final : public detail::virtual_memory {
 public:
  failing_mappings(std::unique_ptr<virtual_memory> inner, std::shared_ptr<backend_ledger> ledger, fault& planned)
      : inner_(std::move(inner)), ledger_(std::move(ledger)), fault_(planned) {}

  [[nodiscard]] index_t granularity() const override { return inner_->granularity(); }
  [[nodiscard]] index_t available() const override { return inner_->available(); }
  char* reserve(index_t bytes) override {
    fault_.maybe_throw(call::reserve);
    char* address = fault_.strikes(call::reserve_nothing) ? nullptr : inner_->reserve(bytes);
    if (address != nullptr) ledger_->bytes += bytes;
    return address;
  }
  void unreserve(char* address, index_t bytes) noexcept override {
    ledger_->bytes -= bytes;
    inner_->unreserve(address, bytes);
  }
  std::optional<frame> make_frame(index_t bytes) override {
    fault_.maybe_throw(call::make_frame);
    const std::optional<frame> made = fault_.strikes(call::make_no_frame) ? std::nullopt : inner_->make_frame(bytes);
    if (made) ++ledger_->bytes;
    return made;
  }
  void destroy_frame(frame unmapped) noexcept override {
    --ledger_->bytes;
    inner_->destroy_frame(unmapped);
  }
  void map(char* address, index_t bytes, frame unmapped) override {
    fault_.maybe_throw(call::map);
    inner_->map(address, bytes, unmapped);
  }
  void unmap(char* address, index_t bytes) override {
    fault_.maybe_throw(call::unmap);
    inner_->unmap(address, bytes);
  }

 private:
  std::unique_ptr<virtual_memory> inner_;
  std::shared_ptr<backend_ledger> ledger_;
  fault& fault_;
};

class failing_backend final : public counting_backend, detail::backend_listener {
 public:
  failing_backend(std::unique_ptr<backend> inner, std::shared_ptr<backend_ledger> ledger, fault& planned)
      : counting_backend(std::move(inner), ledger), ledger_(std::move(ledger)), fault_(planned) {}

  void start(backend_listener& listener) override {
    listener_ = &listener;
    counting_backend::start(*this);
  }
  void* allocate(memory_kind kind, index_t bytes) override {
    fault_.maybe_throw(call::allocate);
    return fault_.strikes(call::allocate_nothing) ? nullptr : counting_backend::allocate(kind, bytes);
  }
  std::unique_ptr<detail::virtual_memory> make_virtual_memory() override {
    fault_.maybe_throw(call::virtual_memory);
    return std::make_unique<failing_mappings>(counting_backend::make_virtual_memory(), ledger_, fault_);
  }
  memory_kind classify(const void* address, index_t bytes) override {
    fault_.maybe_throw(call::classify);
    return counting_backend::classify(address, bytes);
  }
  void copy_now(const detail::copy_arguments& copy, memory_kind to, memory_kind from) override {
    fault_.maybe_throw(call::copy_now);
    counting_backend::copy_now(copy, to, from);
  }
  void call_on_lane(detail::task& next) override {
    fault_.maybe_throw(call::stream);
    counting_backend::call_on_lane(next);
  }
  void call_beside_lane(detail::task& next, detail::stream_handle stream) override {
    fault_.maybe_throw(call::stream);
    counting_backend::call_beside_lane(next, stream);
  }
  std::optional<std::string> try_queue_loop(detail::task& loop) override {
    fault_.maybe_throw(call::stream);
    return counting_backend::try_queue_loop(loop);
  }
  void read_on_lane(lane_index lane, const detail::copy_arguments& copy) override {
    fault_.maybe_throw(call::counter);
    counting_backend::read_on_lane(lane, copy);
  }
  void fill_on_lane(lane_index lane, const detail::fill_arguments& fill) override {
    fault_.maybe_throw(call::counter);
    counting_backend::fill_on_lane(lane, fill);
  }
  void await_lane(lane_index lane) override {
    counting_backend::await_lane(lane);
    fault_.maybe_throw(call::await);
  }
  std::shared_ptr<detail::lane_stamp> stamp(lane_index lane) override {
    fault_.maybe_throw(call::stamp);
    return counting_backend::stamp(lane);
  }
  void run(lane_index lane, std::span<detail::task* const> tasks) override {
    fault_.maybe_throw(call::run);
    counting_backend::run(lane, tasks);
  }
  bool try_replay(lane_index lane, const detail::schedule::pattern& shape,
                  std::span<detail::task* const> tasks) override {
    fault_.maybe_throw(call::replay);
    return counting_backend::try_replay(lane, shape, tasks);
  }
  void record_event(lane_index lane, position at) override {
    fault_.maybe_throw(call::record_event);
    counting_backend::record_event(lane, at);
  }
  void wait(lane_index lane, lane_index other, position event) override {
    fault_.maybe_throw(call::wait);
    counting_backend::wait(lane, other, event);
  }
  position reached(lane_index lane) override {
    fault_.maybe_throw(call::reached);
    return counting_backend::reached(lane);
  }

 private:
  bool admit(detail::task& next) override {
    if (!listener_->admit(next)) return false;
    if (!fault_.strikes(call::launch)) return true;
    fail(next, "injected");
    return false;
  }
  void fail(detail::task& failed, std::string_view cause) override { listener_->fail(failed, cause); }
  void lane_moved() override { listener_->lane_moved(); }

  std::shared_ptr<backend_ledger> ledger_;
  fault& fault_;
  backend_listener* listener_ = nullptr;
};

}  // namespace sluice::test
