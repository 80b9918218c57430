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

bool overlap(const region& a, const region& b) {
  return a.memory == b.memory && std::max(a.offset, b.offset) < std::min(range_of(a).end, range_of(b).end);
}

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
  region sent = out;
  detail::storage_ref spare;
  if (sends && receives) {
    detail::mpi::check_data(at, out, in);
    if (detail::mpi::overlap(out, in)) {
      spare = detail::allocate(at, *out.memory->owner, out.bytes);
      sent = {.memory = spare.get(), .offset = 0, .bytes = out.bytes};
      detail::copy_bytes(at, out, sent);
    }
  }
  if (sends) {
    submit(*endpoint_, {.at = at, .what = verb::send, .peer = to, .data = sent, .given = {.end = sent.bytes}});
  }
  if (receives) {
    submit(*endpoint_, {.at = at, .what = verb::receive, .peer = from, .data = in, .given = {}, .is_written = true});
  }
}

void communicator::broadcast_bytes(const site& at, const region& data, int root) const {
  detail::mpi::check_caller(at);
  detail::mpi::check_rank(at, *endpoint_, root);
  const bool is_root = root == rank();
  submit(*endpoint_, {.at = at,
                      .what = verb::broadcast,
                      .peer = root,
                      .data = data,
                      .given = {.end = is_root ? data.bytes : 0},
                      .is_written = !is_root});
}

void communicator::reduce_bytes(const site& at, const region& mine, const region& result,
                                const detail::mpi::combiner& how) const {
  detail::mpi::check_caller(at);
  if (mine.bytes != result.bytes) {
    reject(at, "the source has {} elements, the result {}",
           {mine.bytes / how.element_bytes, result.bytes / how.element_bytes});
  }
  detail::copy_bytes(at, mine, result);
  submit(*endpoint_, {.at = at,
                      .what = verb::all_reduce,
                      .data = result,
                      .given = {.end = result.bytes},
                      .is_written = true,
                      .how = how});
}

void communicator::gather_bytes(const site& at, const region& mine, const region& all) const {
  detail::mpi::check_caller(at);
  if (all.bytes % size() != 0 || all.bytes / size() != mine.bytes) {
    reject(at, "{} ranks give {} bytes each, and the result has {}", {size(), mine.bytes, all.bytes});
  }
  const detail::byte_range own{.begin = rank() * mine.bytes, .end = (rank() + 1) * mine.bytes};
  detail::copy_bytes(at, mine, detail::mpi::bytes_within(all, own));
  submit(*endpoint_, {.at = at, .what = verb::all_gather, .data = all, .given = own, .is_written = true});
}

}  // namespace mpi
}  // namespace sluice
