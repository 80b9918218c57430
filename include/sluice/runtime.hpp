#pragma once

#include <concepts>
#include <optional>
#include <sluice/config.hpp>
#include <sluice/detail/site.hpp>
#include <sluice/error.hpp>
#include <string>
#include <type_traits>
#include <utility>

namespace sluice {

namespace detail {
class core;
struct peer;

/// An owned function of an error, without the compile time of <functional>.
struct error_handler {
  void* state;
  void (*call)(void* state, const error&);
  void (*destroy)(void* state);
};
}  // namespace detail

/// Where tasks run.
class device {
 public:
  /// What `SLUICE_DEVICE` names; if it is unset, the first GPU, or else the CPU.
  static const device automatic;
  static const device cpu;
  static constexpr device cuda(int ordinal = 0) { return {family::cuda, ordinal}; }

  /// How many GPUs can be used: 0 without a driver, or in a build without CUDA.
  [[nodiscard]] static int cuda_count();

  [[nodiscard]] constexpr bool is_cuda() const { return family_ == family::cuda; }
  [[nodiscard]] constexpr int ordinal() const { return ordinal_; }
  friend constexpr bool operator==(device, device) = default;

 private:
  enum class family : std::uint8_t { automatic, cpu, cuda };
  constexpr device(family kind, int ordinal) : family_(kind), ordinal_(ordinal) {}

  family family_;
  int ordinal_;
};

inline constexpr device device::automatic{family::automatic, 0};
inline constexpr device device::cpu{family::cpu, 0};

struct runtime_options {
  sluice::device device = sluice::device::automatic;
  /// How many chains of tasks can run side by side, 1 to 32. On a GPU each lane is a stream.
  int lanes = 8;
  /// The most bytes that data may hold at once; 0 means all the device has.
  index_t memory_limit = 0;
  /// With this many tasks unfinished, a thread that submits 64 more sleeps until there is room.
  index_t pending_limit = 32768;
  /// Whether work that repeats is issued as graphs. If not, loops for a GPU are driven from the host, as
  /// some debugging tools need. The results are the same either way.
  bool replay = true;
  /// How many FFT plans are kept.
  int fft_plans = 32;

  // Ways to find problems. Each can also be switched on by its environment variable.

  /// `SLUICE_REPORT`: says where the time went, when the runtime or the process ends.
  bool report = false;
  /// `SLUICE_TRACE`: files to write then, between commas. Each ends in .json, .svg or .dot.
  std::string trace{};
  /// `SLUICE_CHECK`: runs the device's tasks one at a time, and tells the handler of wrong accesses.
  bool check = false;
  /// `SLUICE_SHUFFLE`: the seed of a random legal order.
  std::optional<std::uint32_t> shuffle{};
};

/// Totals since the runtime was made, and what it holds now.
struct runtime_stats {
  index_t tasks = 0;              ///< Submitted, with Sluice's own copies and waits
  index_t pending_tasks = 0;      ///< Submitted and not finished
  index_t launches = 0;           ///< Kernels, copies, fills and replays handed to the device
  index_t coalesced_tasks = 0;    ///< Tasks that shared a launch with others
  index_t replays = 0;            ///< Launches that held a stretch of tasks whose shape had repeated
  index_t replayed_tasks = 0;     ///< The tasks in those
  index_t graphs_built = 0;       ///< CUDA graphs, for replays and for `repeat_until`
  index_t cached_graphs = 0;      ///< Those that are kept
  index_t host_driven_loops = 0;  ///< Times that a loop for the GPU could not be a graph
  index_t fft_plans = 0;          ///< Kept, or evicted and still in use
  index_t lane_waits = 0;         ///< Times that one lane was made to wait for another
  index_t streams = 0;            ///< Compute streams
  index_t events = 0;             ///< Events, in use or kept for reuse
  index_t host_threads = 0;       ///< Workers for host tasks and stream calls
  index_t live_bytes = 0;         ///< Device memory that data or unfinished tasks hold
  index_t reserved_bytes = 0;     ///< The same, with the cache
  index_t pinned_bytes = 0;       ///< Pinned host memory for staging small copies
};

/// A device with its lanes, memory and threads. Copies are handles to the same runtime.
///
/// Any thread may use it. It may be destroyed at any time without waiting: its data keeps working,
/// and it shuts down once the last of that is gone.
class runtime {
 public:
  runtime() : runtime(runtime_options{}) {}
  /// Pays the device's start-up cost. Throws if the device is absent or an option is out of range.
  explicit runtime(const runtime_options& options);
  runtime(const runtime& other) noexcept;
  runtime& operator=(const runtime& other) noexcept;
  ~runtime();

  /// Waits for every task submitted so far and for those that these submit, and destroys their
  /// functions and arguments. Throws the oldest failure that still spoils data and that no wait has thrown yet.
  void wait(detail::origin where = detail::origin::here()) const;

  /// The report on the tasks that have ended so far. Throws without the option `report`.
  [[nodiscard]] std::string report() const;

  /// Writes the traces of the tasks that have ended so far. Throws without the option `trace`.
  void write_trace() const;

  /// Counts all that was submitted before the call, without waiting for it.
  [[nodiscard]] runtime_stats stats() const;

  /// Hands cached memory back to the system. Does not wait for tasks.
  void trim() const;

  /// The CPU or a GPU; never `device::automatic`.
  [[nodiscard]] sluice::device device() const;

  /// Replaces what happens to a failure that no wait has thrown and none can throw any more. By
  /// default it is printed to standard error. `handler` runs on a worker or at exit, one call at a time.
  template <std::invocable<const error&> F>
  void on_error(F handler) const {
    set_handler({.state = new F(std::move(handler)),
                 .call = [](void* state, const error& failure) { (*static_cast<F*>(state))(failure); },
                 .destroy = [](void* state) { delete static_cast<F*>(state); }});
  }

 private:
  friend detail::peer;
  explicit runtime(detail::core* adopted) : core_(adopted) {}
  void set_handler(detail::error_handler handler) const;

  detail::core* core_;
};

/// The runtime of data made without one. The first call makes it.
runtime& default_runtime();

}  // namespace sluice
