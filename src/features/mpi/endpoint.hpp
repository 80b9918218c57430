#pragma once

#include "features/mpi/collectives.hpp"
#include "features/mpi/point_to_point.hpp"

namespace sluice::detail::mpi {

/// This rank's end of one communicator. But for its constants, it belongs to the progress thread.
///
/// When it closes, it tells each peer how many calls it has made. So a call that can never be matched
/// ends the job, and does not hang it.
class endpoint {
 public:
  /// All of `ranks` call this together.
  endpoint(traffic& all, MPI_Comm ranks, bool takes_device_memory);

  void note_submitted(message& next);
  void begin(message& ready);
  /// Says whether anything happened.
  bool poll(clock::time_point now);

  /// Nothing more will be submitted. The earliest time to tell the peers counts.
  void close(clock::time_point when, bool is_by_exception);
  [[nodiscard]] bool is_closing() const { return closes_at_.has_value(); }
  [[nodiscard]] bool has_told_peers() const { return has_closed_ && counts_under_way_ == 0; }
  /// Gives MPI its communicators back, if every rank has closed and all is done.
  bool try_end();

  const int rank;
  const int size;
  const bool is_cuda_aware;

 private:
  struct calls_made {
    std::uint64_t count = 0;
    site last;
  };

  struct final_counts {
    std::uint64_t sends = 0;
    std::uint64_t receives = 0;
    std::uint64_t collectives = 0;
    std::uint64_t is_by_exception = 0;
  };

  struct peer_record {
    calls_made sends;
    calls_made receives;
    final_counts mine;
    std::optional<final_counts> theirs;
  };

  peer_record& peer_at(int which) { return peers_[static_cast<std::size_t>(which)]; }
  void send_final_counts();
  void receive_final_counts(MPI_Message handle, int from);
  void check_against(int peer);

  traffic& all_;
  MPI_Comm for_data_;
  MPI_Comm for_terms_;
  point_to_point pairs_{all_, for_data_};
  collectives groups_{all_, for_data_, for_terms_};
  std::vector<peer_record> peers_;
  calls_made collectives_;
  index_t not_begun_ = 0;

  std::optional<clock::time_point> closes_at_;
  bool is_by_exception_ = false;
  bool has_closed_ = false;
  int counts_under_way_ = 0;
  int counts_received_ = 0;
  std::optional<int> first_to_close_;
};

}  // namespace sluice::detail::mpi
