// Sends, receives and collectives as tasks.
#pragma once

#include <mpi.h>

#include <cstring>
#include <memory>
#include <sluice/copy.hpp>
#include <sluice/operators.hpp>

namespace sluice {

namespace detail::mpi {

class endpoint;

/// MPI calls an operator with no context, so it can have no state.
template <class Operator, class T>
concept stateless_operator = std::is_empty_v<Operator> && std::default_initializable<Operator> &&
                             std::is_invocable_r_v<T, const Operator&, const T&, const T&>;

/// How `all_reduce` combines elements.
struct combiner {
  MPI_User_function* function = nullptr;
  index_t element_bytes = 1;
  bool commutes = false;
};

/// MPI's scratch memory need not be aligned for `T`.
template <class T>
T load_unaligned(const char* from) {
  struct {
    unsigned char bytes[sizeof(T)];
  } raw = {};
  std::memcpy(raw.bytes, from, sizeof(T));
  return std::bit_cast<T>(raw);
}

template <class T, stateless_operator<T> Operator>
// NOLINTNEXTLINE(readability-non-const-parameter): MPI sets the signature
void combine(void* lower_ranks, void* higher_ranks, int* count, MPI_Datatype* /*type*/) {
  const auto* left = static_cast<const char*>(lower_ranks);
  auto* right = static_cast<char*>(higher_ranks);
  for (int left_to_do = *count; left_to_do > 0; --left_to_do, left += sizeof(T), right += sizeof(T)) {
    const T result = Operator{}(load_unaligned<T>(left), load_unaligned<T>(right));
    std::memcpy(right, &result, sizeof(T));
  }
}

template <typed_data To>
region destination(const std::remove_reference_t<To>& to) {
  refuse_temporary_borrows<To>();
  static_assert(!read_only_data<To>, "sluice: a message cannot write to read-only data");
  return region_of(to);
}

template <typed_data From>
region source(const std::remove_reference_t<From>& from) {
  refuse_temporary_borrows<From>();
  return region_of(from);
}

}  // namespace detail::mpi

namespace mpi {

class row_split;

/// Submits messages as tasks, on the runtime of their data. Each call returns at once.
///
/// Data is a buffer, slice, block, borrow or scalar of any size, also over 2 GiB. A block travels row by row, through a
/// temporary buffer, and meets any data of its size. Copies are handles to the same communicator. Any thread may use
/// one, but no task's body and no body of a `repeat_until`. Threads with no order between them need a communicator
/// each.
///
/// **Matching.** A rank's nth send to a peer meets that peer's nth receive from it, and its nth collective meets every
/// rank's nth, whichever task is ready first. There are no tags or wildcards. At most 32,766 sends to one peer pass an
/// earlier one; further ones wait for it.
///
/// **Progress.** One progress thread in each process makes all calls to MPI, so a pending message holds no lane or
/// worker. It counts towards `runtime_options::pending_limit`. A send does not need its receive to be ready: the
/// receiving rank takes the message into host memory after some milliseconds. With over 1 GiB taken in, it takes one
/// every 250 ms.
///
/// **Errors.** A call throws, and submits nothing, if MPI has not started, has been finalised or lacks
/// `MPI_THREAD_MULTIPLE`, if there is no such rank, or if sizes on this rank do not fit. A collective on whose kind,
/// size or root the ranks disagree fails on every rank; where it writes nothing, the failure goes to the handler. A
/// rank prints the cause and **ends the job** if:
///
/// - a message needs spoiled data, or its device is lost;
/// - a call can never be matched, as the peer has dropped its communicator, finalised or exited;
/// - a message has been unmatched for 5 s after `main` has ended, or while an exception waits at the end of a borrow.
///
/// `MPI_Finalize` waits for the messages. Under MPICH, `sluice::mpi` defines it weakly, to finish them before MPICH
/// stops locking, and then calls the next definition. In a plug-in that is not seen, and MPICH may print a mutex error
/// at the end.
class communicator {
  using origin = detail::origin;

 public:
  /// All ranks of `ranks` call this together, after `MPI_Init_thread` with `MPI_THREAD_MULTIPLE`. It works on
  /// duplicates, so the program's own messages never meet Sluice's.
  ///
  /// From the first one on, `device::automatic` is the GPU numbered as the rank is on its node, modulo the GPUs there.
  /// `SLUICE_DEVICE=cpu` or `cuda:N` overrides that.
  explicit communicator(MPI_Comm ranks, origin where = origin::here());

  /// This process's rank.
  [[nodiscard]] int rank() const;
  /// The number of ranks.
  [[nodiscard]] int size() const;
  /// Whether a GPU's memory goes straight to MPI.
  ///
  /// It does if `MPIX_Query_cuda_support` says so, unless `SLUICE_MPI_STAGING=1`, and never for `all_reduce` or managed
  /// memory. Otherwise it is staged on the host: in pinned memory up to 16 MiB a message and 64 MiB in all, and beyond
  /// that in pageable memory.
  [[nodiscard]] bool is_cuda_aware() const;

  /// Sends `data` to the rank `to`. `MPI_PROC_NULL` leaves the message out.
  template <detail::typed_data From>
  void send(From&& data, int to, origin where = origin::here()) const {
    transfer({"send", where}, detail::mpi::source<From>(data), to, {}, MPI_PROC_NULL);
  }

  /// Receives into `data` from the rank `from`. `MPI_PROC_NULL` leaves the message out.
  ///
  /// If the message has another size, it fails with both sizes and spoils `data`. Later messages still match.
  template <detail::typed_data To>
  void receive(To&& data, int from, origin where = origin::here()) const {
    transfer({"receive", where}, {}, MPI_PROC_NULL, detail::mpi::destination<To>(data), from);
  }

  /// A send and a receive. `out` and `in` may overlap. `MPI_PROC_NULL` leaves that direction out.
  template <detail::typed_data From, detail::typed_data To>
  void exchange(From&& out, int to, To&& in, int from, origin where = origin::here()) const {
    transfer({"exchange", where}, detail::mpi::source<From>(out), to, detail::mpi::destination<To>(in), from);
  }

  /// Gives every rank the `data` of the rank `root`.
  template <detail::typed_data To>
  void broadcast(To&& data, int root, origin where = origin::here()) const {
    broadcast_bytes({"broadcast", where}, detail::mpi::destination<To>(data), root);
  }

  /// Combines the ranks' elements, index by index. `Op` is `plus`, `minimum`, `maximum`, or any associative functor
  /// without state. It runs on the host.
  template <detail::typed_data From, detail::typed_data To, detail::mpi::stateless_operator<detail::value_of<To>> Op>
  void all_reduce(From&& mine, To&& result, Op /*combine*/, origin where = origin::here()) const {
    using type = detail::value_of<To>;
    static_assert(std::same_as<detail::value_of<From>, type>, "sluice: all_reduce needs one element type");
    reduce_bytes(
        {"all_reduce", where}, detail::mpi::source<From>(mine), detail::mpi::destination<To>(result),
        {&detail::mpi::combine<type, Op>, detail::size_of<type>, std::same_as<Op, plus> && std::is_arithmetic_v<type>});
  }

  /// The same in place.
  template <detail::typed_data To, detail::mpi::stateless_operator<detail::value_of<To>> Op>
  void all_reduce(To&& data, Op combine, origin where = origin::here()) const {
    detail::refuse_temporary_borrows<To>();
    all_reduce(data, data, combine, where);
  }

  /// Fills `all` with every rank's `mine`, in the order of the ranks. `mine` may be a slice of `all`.
  template <detail::typed_data From, detail::typed_data To>
  void all_gather(From&& mine, To&& all, origin where = origin::here()) const {
    static_assert(std::same_as<detail::value_of<From>, detail::value_of<To>>,
                  "sluice: all_gather needs one element type");
    gather_bytes({"all_gather", where}, detail::mpi::source<From>(mine), detail::mpi::destination<To>(all));
  }

  /// Another handle to the same communicator. Moving also copies, so that no handle is ever empty.
  communicator(const communicator&) = default;
  /// Rebinds the handle.
  communicator& operator=(const communicator&) = default;
  ~communicator() = default;

 private:
  friend row_split;
  friend detail::peer;
  using region = detail::region;
  using site = detail::site;

  communicator(detail::peer /*key*/, std::shared_ptr<detail::mpi::endpoint> port) : endpoint_(std::move(port)) {}

  void transfer(const site& at, const region& out, int to, const region& in, int from) const;
  void broadcast_bytes(const site& at, const region& data, int root) const;
  void reduce_bytes(const site& at, const region& mine, const region& result, const detail::mpi::combiner& how) const;
  void gather_bytes(const site& at, const region& mine, const region& all) const;

  std::shared_ptr<detail::mpi::endpoint> endpoint_;
};

}  // namespace mpi
}  // namespace sluice
