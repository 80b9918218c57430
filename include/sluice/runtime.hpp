// Devices, runtimes, their options and their counters.
#pragma once

#include <concepts>
#include <optional>
#include <sluice/config.hpp>
#include <sluice/detail/module.hpp>
#include <sluice/detail/site.hpp>
#include <sluice/error.hpp>
#include <sluice/memory_resource.hpp>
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
  /// What the environment variable `SLUICE_DEVICE` names: `cpu`, `cuda` or `cuda:N`.
  ///
  /// If that is unset or empty, it is the first GPU or an MPI rank's own, or else the CPU, with one line on standard
  /// error.
  static const device automatic;
  /// All cores of the host.
  static const device cpu;
  /// The GPU with that number.
  static constexpr device cuda(int ordinal = 0) { return {family::cuda, ordinal}; }

  /// How many GPUs can be used: 0 without a driver, or in a build without CUDA.
  [[nodiscard]] static int cuda_count();

  /// Whether it is a GPU.
  [[nodiscard]] constexpr bool is_cuda() const { return family_ == family::cuda; }
  /// A GPU's number.
  [[nodiscard]] constexpr int ordinal() const { return ordinal_; }
  /// Compares the names: `automatic` equals only itself.
  friend constexpr bool operator==(device, device) = default;

 private:
  enum class family : std::uint8_t { automatic, cpu, cuda };
  constexpr device(family kind, int ordinal) : family_(kind), ordinal_(ordinal) {}

  family family_;
  int ordinal_;
};

inline constexpr device device::automatic{family::automatic, 0};
inline constexpr device device::cpu{family::cpu, 0};

/// How a runtime is set up.
struct runtime_options {
  /// Where tasks run.
  sluice::device device = sluice::device::automatic;
  /// How many chains of tasks can run side by side, 1 to 32. On a GPU each lane is a stream.
  int lanes = 8;
  /// The most bytes that data may hold on the device at once; 0 means all that it has.
  ///
  /// The cache may reserve more. After `trim()`, reserved memory is at most this limit plus the live blocks, each
  /// rounded up to 256 bytes and by a quarter at most. Between trims, free blocks add up to a quarter of the limit.
  index_t memory_limit = 0;
  /// With this many tasks unfinished, a thread that submits 64 more sleeps until there is room. A task's body goes on
  /// if none of its tasks ends for 250 ms.
  index_t pending_limit = 32768;
  /// Whether launches are gathered into graphs. If not, no graph is built, and loops for a GPU are driven from the
  /// host, as compute-sanitizer needs. Results and errors are the same either way.
  bool replay = true;
  /// How many FFT plans are kept, 1 or more. The least recently used goes, but lives until its tasks have ended. At
  /// twice this number, a call that needs a new plan sleeps until there is room, for a second at most.
  int fft_plans = 32;

  // Ways to find problems. Each can also be switched on by its environment variable.

  /// `SLUICE_REPORT=1`: says on standard error where the time went, when the runtime or the process ends.
  ///
  /// Only whole launches are timed. Tasks that share one, or a replay, get shares by their sizes. The time of a stream
  /// call or of a loop on a GPU includes the host's time to queue it.
  ///
  /// A parameter of up to 64 MiB is *sampled*: its contents are compared before and after some of its task's first
  /// runs. That shows what those runs wrote, and not what they read. Sampling holds the task's lane, and the report
  /// gives its time if that is over 5% of the run.
  ///
  /// Beyond 4,096 source lines, further ones count as "other lines". Beyond 16,384 pairs of lines with an edge, further
  /// ones are left out.
  bool report = false;
  /// `SLUICE_TRACE`: files to write when the runtime or the process ends, between commas.
  ///
  /// Each ends in `.json` for a timeline in Perfetto's format, `.svg` for a picture of it, or `.dot` for the task
  /// graph. A percent sign and `p` in a name stand for the process's number. A second runtime writes `run.2.json` for
  /// `run.json`, and so on. A file that cannot be written is an error when the runtime starts, and an older file is
  /// replaced only by a whole one.
  ///
  /// A timeline keeps the last 100,000 spans; totals count all. A GPU's clock is set against the host's once, so its
  /// rows may drift against the threads' in a long run.
  std::string trace{};
  /// `SLUICE_CHECK=1`: runs the device's tasks one at a time, and tells the handler of wrong accesses.
  ///
  /// With no shared launch or graph, a device fault names its task. These are reported once for each source line:
  ///
  /// - A write through a `const` parameter or `reads(x)`, unless of the value that was there. Host tasks still run side
  ///   by side, and it says when another task may be the writer.
  /// - A read of `no_init` memory that no task has written. It misses a read by a task that may also write those bytes,
  ///   as in `x[i] += 1`, and elements that such a task leaves alone.
  /// - Borrowed memory that was changed while Sluice held it. It misses memory on the device or over 1 GiB, and a
  ///   change to a const borrow after its last task unless `wait()` is called.
  bool check = false;
  /// `SLUICE_SHUFFLE`: the seed, 0 to 4294967295, of a random choice among the tasks that are ready. Timing also has a
  /// say, so a seed does not always give the same order.
  std::optional<std::uint32_t> shuffle{};

  /// Whether scans, selections, sorts and FFTs of up to 4 MiB are `recordable`, so that loops with them replay.
  ///
  /// They call CUB and cuFFT, which must be captured for that, and during a capture CUDA fails another thread's
  /// `cudaDeviceSynchronize`. A sort's comparison must be trivially copyable, which a functor is and a `SLUICE_FN`
  /// lambda is not.
  bool capture = false;

  /// `SLUICE_CPU_THREADS`: how many threads run the kernels of a runtime on the CPU, up to 1,024.
  ///
  /// With 0 there is one for each core that the process started with, within its cgroup's quota.
  int cpu_threads = 0;

  /// Where data and scratch get their memory, in place of a private pool: `{.memory = &pool}`.
  ///
  /// Blocks over 256 KiB go back to it as soon as their tasks have ended. Smaller ones are cut from slabs of 1 MiB,
  /// which go back at `trim()`. The lanes' own tables, a few MiB, do not come from it.
  memory_resource memory{};

  /// `SLUICE_SPILL=1`: data may exceed the device's memory, or `memory_limit`, as long as each task's own data fits.
  ///
  /// What the pending tasks need last moves to the host, and addresses stay the same. It moves in pieces of up to 16
  /// MiB, and a task needs each piece that it touches. A call throws if those cannot fit, or if the host could not hold
  /// new data. Borrowed device memory, imports and exports never move. It cannot be used with `memory`.
  bool spill = false;
};

/// Totals since the runtime was made, and what it holds now.
struct runtime_stats {
  index_t tasks = 0;              ///< Submitted, with Sluice's own copies and waits
  index_t pending_tasks = 0;      ///< Submitted and not finished
  index_t launches = 0;           ///< Kernels, copies, fills and graphs handed to the device
  index_t coalesced_tasks = 0;    ///< Tasks that shared a launch with others
  index_t replays = 0;            ///< Launches that held a sequence of tasks whose shape had repeated
  index_t replayed_tasks = 0;     ///< The tasks in those
  index_t graphs_built = 0;       ///< CUDA graphs, for replays and for `repeat_until`
  index_t cached_graphs = 0;      ///< Those that are kept, and the recordings of `recordable` calls
  index_t host_driven_loops = 0;  ///< Times that a loop for the GPU could not be a graph
  index_t fft_plans = 0;          ///< Kept, or evicted and still in use
  index_t lane_waits = 0;         ///< Times that one lane was made to wait for another
  index_t streams = 0;            ///< Compute streams
  index_t events = 0;             ///< Events, in use or kept for reuse
  index_t host_threads = 0;       ///< Workers for host tasks and stream calls
  index_t live_bytes = 0;         ///< Device memory that data or unfinished tasks hold, with any that has spilled
  index_t reserved_bytes = 0;     ///< What that takes on the device, with the cache
  index_t pinned_bytes = 0;       ///< Pinned host memory for staging small copies and messages
  index_t spilled_bytes = 0;      ///< What only the host holds now, with `spill`
  index_t evicted_bytes = 0;      ///< Copied to the host to make room
  index_t fetched_bytes = 0;      ///< Copied back
};

/// A device with its lanes, memory and threads. Copies are handles to the same runtime.
///
/// Any thread may use it. It may be destroyed at any time without waiting: its data keeps working, and it shuts down
/// once the last of that is gone. An idle runtime uses no CPU.
class runtime {
 public:
  /// A new runtime with the default options.
  runtime() : runtime(runtime_options{}) {}
  /// Pays the device's start-up cost. Throws if the device is absent or an option is out of range.
  explicit runtime(const runtime_options& options);
  /// Another handle to the same runtime.
  runtime(const runtime& other) noexcept;
  /// Rebinds the handle.
  runtime& operator=(const runtime& other) noexcept;
  ~runtime();

  /// Waits for every task submitted so far and for those that these submit to this runtime, and destroys their
  /// functions and arguments.
  ///
  /// Throws the oldest failure that still spoils data and that no wait has thrown yet. Also throws in a task of this
  /// runtime, where it could never end.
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

/// The runtime of data made without one, and of tasks without data. The first call makes it, on `device::automatic`.
runtime& default_runtime();

}  // namespace sluice
