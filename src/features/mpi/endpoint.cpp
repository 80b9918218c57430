#include "features/mpi/endpoint.hpp"

#include <cstdio>

namespace sluice::detail::mpi {

namespace {

constexpr int final_counts_tag = 0;

int ask_of(MPI_Comm ranks, int (*question)(MPI_Comm, int*)) {
  int answer = 0;
  check_mpi(question(ranks, &answer), "asking MPI about its ranks");
  return answer;
}

MPI_Comm duplicate(MPI_Comm ranks) {
  MPI_Comm made = MPI_COMM_NULL;
  check_mpi(MPI_Comm_dup(ranks, &made), "MPI_Comm_dup");
  check_mpi(MPI_Comm_set_errhandler(made, MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
  return made;
}

}  // namespace

endpoint::endpoint(traffic& all, MPI_Comm ranks, bool takes_device_memory)
    : rank(ask_of(ranks, MPI_Comm_rank)),
      size(ask_of(ranks, MPI_Comm_size)),
      is_cuda_aware(takes_device_memory),
      all_(all),
      for_data_(duplicate(ranks)),
      for_terms_(duplicate(ranks)),
      peers_(static_cast<std::size_t>(size)) {}

void endpoint::note_submitted(message& next) {
  const auto count_in = [&](calls_made& made) {
    next.number = made.count++;
    made.last = next.terms.at;
  };
  ++not_begun_;
  if (next.terms.what == verb::send || next.terms.what == verb::receive) {
    peer_record& other = peer_at(next.terms.peer);
    count_in(next.terms.what == verb::send ? other.sends : other.receives);
    return check_against(next.terms.peer);
  }
  count_in(collectives_);
  if (first_to_close_) check_against(*first_to_close_);
  groups_.note_submitted(next);
}

void endpoint::begin(message& ready) {
  --not_begun_;
  ready.begin(all_.staging);
  all_.note_begun(ready);
  if (ready.terms.what == verb::send) return pairs_.begin_send(ready);
  ready.terms.what == verb::receive ? pairs_.begin_receive(ready) : groups_.advance();
}

bool endpoint::poll(clock::time_point now) {
  if (closes_at_ && now >= *closes_at_ && !has_closed_) send_final_counts();
  int has_come = 0;
  MPI_Message handle = MPI_MESSAGE_NULL;
  MPI_Status status;
  check_mpi(MPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, for_data_, &has_come, &handle, &status), "MPI_Improbe");
  if (has_come == 0) return pairs_.take_early_messages(now);
  status.MPI_TAG == final_counts_tag ? receive_final_counts(handle, status.MPI_SOURCE)
                                     : pairs_.note_arrival(handle, status);
  pairs_.take_early_messages(now);
  return true;
}

void endpoint::close(clock::time_point when, bool is_by_exception) {
  closes_at_ = std::min(when, closes_at_.value_or(when));
  is_by_exception_ = is_by_exception_ || is_by_exception;
}

void endpoint::send_final_counts() {
  has_closed_ = true;
  std::fflush(nullptr);  // A peer may answer by ending the job
  for (int to = 0; to < size; ++to) {
    peer_record& other = peer_at(to);
    other.mine = {.sends = other.sends.count,
                  .receives = other.receives.count,
                  .collectives = collectives_.count,
                  .is_by_exception = is_by_exception_ ? 1U : 0U};
    ++counts_under_way_;
    MPI_Request* request = all_.calls.add(0, [this] { --counts_under_way_; });
    check_mpi(MPI_Isend(&other.mine, sizeof(final_counts), MPI_BYTE, to, final_counts_tag, for_data_, request),
              "MPI_Isend");
  }
}

void endpoint::receive_final_counts(MPI_Message handle, int from) {
  final_counts& heard = peer_at(from).theirs.emplace();
  check_mpi(MPI_Mrecv(&heard, sizeof heard, MPI_BYTE, &handle, MPI_STATUS_IGNORE), "MPI_Mrecv");
  ++counts_received_;
  if (!first_to_close_) first_to_close_ = from;
  check_against(from);
}

void endpoint::check_against(int peer) {
  const peer_record& other = peer_at(peer);
  if (!other.theirs) return;
  const final_counts theirs = *other.theirs;
  const auto check = [&](const calls_made& mine, std::uint64_t matching, const char* call) {
    if (mine.count <= matching) return;
    throw error(describe(mine.last) + " can never be matched: rank " + std::to_string(peer) + " has left" +
                (theirs.is_by_exception != 0 ? " through an exception" : "") + ", and made " +
                std::to_string(matching) + " of the " + std::to_string(mine.count) + " " + call + " needed" +
                (theirs.is_by_exception != 0 ? ". To see its message, catch it before MPI_Finalize" : ""));
  };
  check(other.sends, theirs.receives, "receives");
  check(other.receives, theirs.sends, "sends");
  check(collectives_, theirs.collectives, "collectives");
}

bool endpoint::try_end() {
  if (!has_told_peers() || counts_received_ < size || not_begun_ > 0 || !pairs_.is_idle() || !groups_.is_idle()) {
    return false;
  }
  check_mpi(MPI_Comm_free(&for_data_), "MPI_Comm_free");
  check_mpi(MPI_Comm_free(&for_terms_), "MPI_Comm_free");
  return true;
}

}  // namespace sluice::detail::mpi
