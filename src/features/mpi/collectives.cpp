#include "features/mpi/collectives.hpp"

#include "features/mpi/tuning.hpp"

namespace sluice::detail::mpi {

namespace {

/// A user's operator as MPI knows it.
class reduction {
 public:
  explicit reduction(const combiner& how) {
    check_mpi(MPI_Type_contiguous(static_cast<int>(how.element_bytes), MPI_BYTE, &element), "MPI_Type_contiguous");
    check_mpi(MPI_Type_commit(&element), "MPI_Type_commit");
    check_mpi(MPI_Op_create(how.function, how.commutes ? 1 : 0, &op), "MPI_Op_create");
  }
  reduction(const reduction&) = delete;
  reduction& operator=(const reduction&) = delete;
  ~reduction() {
    MPI_Op_free(&op);
    MPI_Type_free(&element);
  }

  MPI_Datatype element = MPI_DATATYPE_NULL;
  MPI_Op op = MPI_OP_NULL;
};

std::string name_of(verb collective) {
  if (collective == verb::broadcast) return "broadcast";
  return collective == verb::all_reduce ? "all_reduce" : "all_gather";
}

}  // namespace

void collectives::note_submitted(message& next) {
  const auto what = static_cast<std::int64_t>(next.terms.what);
  const std::int64_t bytes = next.terms.data.bytes;
  const std::int64_t root = next.terms.peer;
  const std::int64_t element = next.terms.how.element_bytes;
  waiting_.push_back({.of = &next, .terms = {what, -what, bytes, -bytes, root, -root, element, -element}});
  advance();
}

void collectives::advance() {
  while (!waiting_.empty() && waiting_.front().is_compared && waiting_.front().of->has_begun()) {
    message& next = *waiting_.front().of;
    const std::string disagreement = disagreement_on(waiting_.front());
    waiting_.pop_front();
    --comparisons_;
    if (disagreement.empty() && next.terms.data.bytes != 0) {
      start(next);
    } else {
      disagreement.empty() ? next.finish() : next.fail(disagreement);
      all_.discard(next);
    }
  }
  while (comparisons_ < std::min(waiting_.size(), tuning::comparisons_ahead)) compare(waiting_[comparisons_++]);
}

void collectives::compare(entry& next) {
  MPI_Request* request = all_.calls.add(0, [this, &next] {
    next.is_compared = true;
    advance();
  });
  check_mpi(MPI_Iallreduce(MPI_IN_PLACE, next.terms.data(), static_cast<int>(next.terms.size()), MPI_INT64_T, MPI_MAX,
                           for_terms_, request),
            "MPI_Iallreduce");
}

std::string collectives::disagreement_on(const entry& compared) {
  constexpr std::array names{"", "sizes in bytes", "roots", "elements' sizes"};
  for (std::size_t k = 0; k < names.size(); ++k) {
    const std::int64_t most = compared.terms.at(2 * k);
    const std::int64_t least = -compared.terms.at(2 * k + 1);
    if (least == most) continue;
    if (k == 0) {
      return "at this point some ranks call " + name_of(static_cast<verb>(least)) + ", and others " +
             name_of(static_cast<verb>(most));
    }
    return std::string("the ranks disagree: their ") + names.at(k) + " run from " + std::to_string(least) + " to " +
           std::to_string(most);
  }
  return {};
}

void collectives::start(message& next) {
  const message_terms& terms = next.terms;
  const index_t bytes = terms.data.bytes;
  char* data = next.lay_out();
  const auto how = terms.what == verb::all_reduce ? std::make_shared<reduction>(terms.how) : nullptr;
  const auto pieces_left = std::make_shared<index_t>(0);
  const auto add_piece = [&] {
    ++*pieces_left;
    return all_.calls.add(bytes, [this, &next, pieces_left, how] {
      if (--*pieces_left > 0) return;
      next.finish();
      --under_way_;
      all_.discard(next);
    });
  };
  ++under_way_;

  if (terms.what == verb::all_gather) {
    const byte_run part(terms.given.end - terms.given.begin);
    return check_mpi(
        MPI_Iallgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, data, part.count(), part.type(), ranks_, add_piece()),
        "MPI_Iallgather");
  }
  const index_t unit = terms.how.element_bytes;
  const index_t piece = round_up(tuning::message_piece, unit);
  for (index_t offset = 0; offset < bytes; offset += piece) {
    const auto count = static_cast<int>(std::min(piece, bytes - offset) / unit);
    if (how) {
      check_mpi(MPI_Iallreduce(MPI_IN_PLACE, data + offset, count, how->element, how->op, ranks_, add_piece()),
                "MPI_Iallreduce");
    } else {
      check_mpi(MPI_Ibcast(data + offset, count, MPI_BYTE, terms.peer, ranks_, add_piece()), "MPI_Ibcast");
    }
  }
}

}  // namespace sluice::detail::mpi
