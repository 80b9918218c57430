#include "features/mpi/point_to_point.hpp"

#include "features/mpi/tuning.hpp"

namespace sluice::detail::mpi {

bool point_to_point::window::admits(std::uint64_t number) const {
  return number - first_missing_ < tuning::message_tags;
}

// MPI keeps the order of one sender's messages, so this window is as the sender's was.
std::uint64_t point_to_point::window::number_of(int tag) const {
  const auto residue = static_cast<std::uint64_t>(tag - 1);
  return first_missing_ +
         (residue + tuning::message_tags - first_missing_ % tuning::message_tags) % tuning::message_tags;
}

void point_to_point::window::add(std::uint64_t number) {
  if (number != first_missing_) return void(ahead_.insert(number));
  while (ahead_.erase(++first_missing_) != 0) {
  }
}

void point_to_point::begin_send(message& send) {
  ++unended_;
  channel& to = channels_[send.terms.peer];
  to.held_back.emplace(send.number, &send);
  while (!to.held_back.empty() && to.sent.admits(to.held_back.begin()->first)) {
    message& next = *to.held_back.extract(to.held_back.begin()).mapped();
    to.sent.add(next.number);
    start_send(next);
  }
}

void point_to_point::start_send(message& send) {
  const byte_run run(send.terms.data.bytes);
  const int tag = 1 + static_cast<int>(send.number % tuning::message_tags);
  const char* bytes = send.lay_out();
  MPI_Request* request = all_.calls.add(send.terms.data.bytes, [this, &send] {
    send.finish();
    end(send);
  });
  check_mpi(MPI_Isend(bytes, run.count(), run.type(), send.terms.peer, tag, ranks_, request), "MPI_Isend");
}

void point_to_point::begin_receive(message& receive) {
  ++unended_;
  const key which(receive.terms.peer, receive.number);
  receives_.emplace(which, &receive);
  try_match(which);
}

void point_to_point::note_arrival(MPI_Message handle, const MPI_Status& status) {
  window& arrived = channels_[status.MPI_SOURCE].arrived;
  const key which(status.MPI_SOURCE, arrived.number_of(status.MPI_TAG));
  arrived.add(which.second);
  MPI_Count bytes = 0;
  check_mpi(MPI_Get_elements_x(&status, MPI_BYTE, &bytes), "MPI_Get_elements_x");
  arrivals_.emplace(which, arrival{.handle = handle, .bytes = bytes, .seen = clock::now(), .early = nullptr});
  by_age_.push_back(which);
  try_match(which);
}

void point_to_point::try_match(key which) {
  if (!receives_.contains(which) || !arrivals_.contains(which)) return;
  message& receive = *receives_[which];
  arrival& came = arrivals_[which];
  const index_t room = receive.terms.data.bytes;
  // A message of the wrong size must still be taken, or its sender would wait for ever.
  if (came.bytes != room && !came.early) take_early(which);
  if (came.early && !came.is_complete) return;

  if (came.early) {
    all_.early_bytes -= came.bytes;
    came.bytes == room ? receive.finish_with(came.early.get())
                       : receive.fail("rank " + std::to_string(which.first) + " sent " + std::to_string(came.bytes) +
                                      " bytes, and the data has " + std::to_string(room));
    end(receive);
  } else {
    const byte_run run(room);
    char* bytes = receive.lay_out();
    MPI_Request* request = all_.calls.add(room, [this, &receive] {
      receive.finish();
      end(receive);
    });
    check_mpi(MPI_Imrecv(bytes, run.count(), run.type(), &came.handle, request), "MPI_Imrecv");
  }
  receives_.erase(which);
  arrivals_.erase(which);
}

bool point_to_point::take_early_messages(clock::time_point now) {
  bool has_taken = false;
  for (; !by_age_.empty(); by_age_.pop_front()) {
    const auto found = arrivals_.find(by_age_.front());
    // While receives keep coming for older messages, the sender is only ahead.
    if (found == arrivals_.end()) older_was_matched_ = now;
    if (found == arrivals_.end() || found->second.early) continue;
    if (now < all_.time_to_take(std::max(found->second.seen, older_was_matched_), found->second.bytes)) break;
    take_early(found->first);
    all_.last_taken_early = now;
    has_taken = true;
  }
  return has_taken;
}

void point_to_point::take_early(key which) {
  arrival& came = arrivals_[which];
  came.early = std::make_unique_for_overwrite<char[]>(static_cast<std::size_t>(came.bytes));
  all_.early_bytes += came.bytes;
  const byte_run run(came.bytes);
  MPI_Request* request = all_.calls.add(came.bytes, [this, which] {
    arrivals_[which].is_complete = true;
    try_match(which);
  });
  check_mpi(MPI_Imrecv(came.early.get(), run.count(), run.type(), &came.handle, request), "MPI_Imrecv");
}

void point_to_point::end(message& done) {
  --unended_;
  all_.discard(done);
}

}  // namespace sluice::detail::mpi
