#pragma once

#include <deque>
#include <map>
#include <set>

#include "features/mpi/traffic.hpp"

namespace sluice::detail::mpi {

/// The sends and receives of one communicator.
///
/// A message's number is its tag, so each goes as soon as its own data is ready. A receive is posted
/// only when its message has come, and so its size is known.
class point_to_point {
 public:
  point_to_point(traffic& all, MPI_Comm ranks) : all_(all), ranks_(ranks) {}

  void begin_send(message& send);
  void begin_receive(message& receive);
  /// For a message that a probe has matched.
  void note_arrival(MPI_Message handle, const MPI_Status& status);

  /// Takes in messages that have waited long for their receives, which may in turn wait for the senders.
  /// Says whether there were any.
  bool take_early_messages(clock::time_point now);

  [[nodiscard]] bool is_idle() const { return unended_ == 0 && arrivals_.empty(); }

 private:
  /// Numbers that come nearly in order. Tags are reused, so none may run a whole round ahead.
  class window {
   public:
    [[nodiscard]] bool admits(std::uint64_t number) const;
    [[nodiscard]] std::uint64_t number_of(int tag) const;
    void add(std::uint64_t number);

   private:
    std::uint64_t first_missing_ = 0;
    std::set<std::uint64_t> ahead_;
  };

  struct channel {
    window sent;
    window arrived;
    std::map<std::uint64_t, message*> held_back;
  };

  using key = std::pair<int, std::uint64_t>;  // The peer, and the number

  struct arrival {
    MPI_Message handle = MPI_MESSAGE_NULL;
    index_t bytes = 0;
    clock::time_point seen;
    std::unique_ptr<char[]> early;
    bool is_complete = false;
  };

  void start_send(message& send);
  void try_match(key which);
  void take_early(key which);
  void end(message& done);

  traffic& all_;
  MPI_Comm ranks_;
  std::unordered_map<int, channel> channels_;
  std::map<key, arrival> arrivals_;
  std::deque<key> by_age_;  // Holds all arrivals that are still with MPI
  clock::time_point older_was_matched_;
  std::map<key, message*> receives_;
  index_t unended_ = 0;
};

}  // namespace sluice::detail::mpi
