// Checks the calls of a communicator, and makes their tasks.
#include <sluice/mpi/communicator.hpp>

#include "base/environment.hpp"
#include "features/mpi/progress_thread.hpp"
#include "submit/feature.hpp"

namespace sluice {

namespace detail::mpi {
namespace {

region bytes_within(const region& data, byte_range part) {
  return {.memory = data.memory, .offset = data.offset + part.begin, .bytes = part.end - part.begin};
}

/// A body runs when its data is ready, so its messages would take their places in an order that no rank can know.
void check_caller(const site& at) {
  if (is_inside_a_task()) reject(at, "a task's body cannot submit a message. Submit it after the task");
}

void submit(endpoint& port, const message_terms& terms) {
  const index_t written = terms.is_written ? terms.data.bytes : terms.given.end;
  std::array<use, 3> uses{
      {{.data = bytes_within(terms.data, {.begin = 0, .end = terms.given.begin}), .mode = access_mode::overwrite},
       {.data = bytes_within(terms.data, terms.given),
        .mode = terms.is_written ? access_mode::update : access_mode::read},
       {.data = bytes_within(terms.data, {.begin = terms.given.end, .end = written}), .mode = access_mode::overwrite}}};
  draft task(terms.at, task_kind::deferred_call, uses.data(), static_cast<int>(uses.size()));
  progress_thread::instance().submit(
      task, std::make_unique<message>(port, terms, task.owner(), uses[0].address, port.is_cuda_aware));
}

/// Throws for bad data now, so that a call of several tasks submits all or none.
void check_data(const site& at, const region& first, const region& second) {
  const std::array<use, 2> uses{{{.data = first}, {.data = second}}};
  checked_owner_of(at, uses);
}

void check_rank(const site& at, const endpoint& port, int rank) {
  if (rank < 0 || rank >= port.size) reject(at, "there is no rank {} among {}", {rank, port.size});
}

/// MPI is given bytes that follow each other. Those of a box go through memory of their own.
class packed {
 public:
  packed(const site& at, const region& data, bool must_be_apart = false) : at_(at), data_(data) {
    if (!data.is_box() && !must_be_apart) return;
    check_data(at, data, data);
    spare_ = allocate(at, *data.memory->owner, data.bytes);
  }

  [[nodiscard]] region bytes() const {
    return spare_.get() != nullptr ? region{.memory = spare_.get(), .offset = 0, .bytes = data_.bytes} : data_;
  }
  void pack() const {
    if (spare_.get() != nullptr) copy_bytes(at_, data_, bytes());
  }
  void unpack() const {
    if (spare_.get() != nullptr) copy_bytes(at_, bytes(), data_);
  }

 private:
  site at_;
  region data_;
  storage_ref spare_;
};

std::shared_ptr<endpoint> join(const site& at, MPI_Comm ranks) {
  check_ranks(at, ranks);
  const bool is_cuda_aware = !is_switched_on(at, "SLUICE_MPI_STAGING") && supports_cuda();
  const int on_node = rank_on_node(ranks);
  std::shared_ptr<endpoint> port = progress_thread::instance().open(at, ranks, is_cuda_aware);
  set_rank_on_node(at, on_node);  // It may throw on some ranks only, so the collective calls come first
  return port;
}

}  // namespace
}  // namespace detail::mpi

namespace mpi {

using detail::mpi::packed;
using detail::mpi::submit;
using detail::mpi::verb;

communicator::communicator(MPI_Comm ranks, origin where)
    : endpoint_(detail::mpi::join({"mpi::communicator", where}, ranks)) {}

int communicator::rank() const { return endpoint_->rank; }
int communicator::size() const { return endpoint_->size; }
bool communicator::is_cuda_aware() const { return endpoint_->is_cuda_aware; }

void communicator::transfer(const site& at, const region& out, int to, const region& in, int from) const {
  detail::mpi::check_caller(at);
  const bool sends = to != MPI_PROC_NULL;
  const bool receives = from != MPI_PROC_NULL;
  if (sends) detail::mpi::check_rank(at, *endpoint_, to);
  if (receives) detail::mpi::check_rank(at, *endpoint_, from);
  if (sends && receives) detail::mpi::check_data(at, out, in);
  const packed sent(at, sends ? out : region(), sends && receives && detail::overlap(out, in));
  const packed received(at, receives ? in : region());
  if (sends) {
    sent.pack();
    submit(*endpoint_, {.at = at, .what = verb::send, .peer = to, .data = sent.bytes(), .given = {.end = out.bytes}});
  }
  if (receives) {
    submit(*endpoint_,
           {.at = at, .what = verb::receive, .peer = from, .data = received.bytes(), .given = {}, .is_written = true});
    received.unpack();
  }
}

void communicator::broadcast_bytes(const site& at, const region& data, int root) const {
  detail::mpi::check_caller(at);
  detail::mpi::check_rank(at, *endpoint_, root);
  const bool is_root = root == rank();
  const packed message(at, data);
  if (is_root) message.pack();
  submit(*endpoint_, {.at = at,
                      .what = verb::broadcast,
                      .peer = root,
                      .data = message.bytes(),
                      .given = {.end = is_root ? data.bytes : 0},
                      .is_written = !is_root});
  if (!is_root) message.unpack();
}

void communicator::reduce_bytes(const site& at, const region& mine, const region& result,
                                const detail::mpi::combiner& how) const {
  detail::mpi::check_caller(at);
  if (mine.bytes != result.bytes) {
    reject(at, "the source has {} elements, the result {}",
           {mine.bytes / how.element_bytes, result.bytes / how.element_bytes});
  }
  const packed message(at, result);
  detail::copy_bytes(at, mine, message.bytes());
  submit(*endpoint_, {.at = at,
                      .what = verb::all_reduce,
                      .data = message.bytes(),
                      .given = {.end = result.bytes},
                      .is_written = true,
                      .how = how});
  message.unpack();
}

void communicator::gather_bytes(const site& at, const region& mine, const region& all) const {
  detail::mpi::check_caller(at);
  if (all.bytes % size() != 0 || all.bytes / size() != mine.bytes) {
    reject(at, "{} ranks give {} bytes each, and the result has {}", {size(), mine.bytes, all.bytes});
  }
  const detail::byte_range own{.begin = rank() * mine.bytes, .end = (rank() + 1) * mine.bytes};
  const packed message(at, all);
  detail::copy_bytes(at, mine, detail::mpi::bytes_within(message.bytes(), own));
  submit(*endpoint_, {.at = at, .what = verb::all_gather, .data = message.bytes(), .given = own, .is_written = true});
  message.unpack();
}

}  // namespace mpi
}  // namespace sluice
