#include <algorithm>
#include <sluice/mpi/row_split.hpp>

namespace sluice::mpi {

row_split::row_split(const communicator& ranks, detail::count rows, const split_options& options, origin where)
    : ranks_(ranks), rows_(rows.value), halo_(options.halo.value), is_periodic_(options.periodic) {
  const detail::site at{"mpi::row_split", where};
  if (halo_ < 0) reject(at, "the halo is {}, which is negative", {halo_});
  if (const index_t needed = std::max<index_t>(halo_, 1); rows_ / ranks.size() < needed) {
    reject(at, "{} rows are too few for {} ranks, which need {} each", {rows_, ranks.size(), needed});
  }
}

range row_split::share_of(int rank, origin where) const {
  const int size = ranks_.size();
  if (rank < 0 || rank >= size) detail::reject({"share_of", where}, "there is no rank {} among {}", {rank, size});
  const auto start_of = [&](index_t each) { return each * (rows_ / size) + std::min(each, rows_ % size); };
  return {start_of(rank), start_of(rank + 1)};
}

void row_split::check_field(const detail::site& at, const rows_of_bytes& field) const {
  if (field.rows == field_rows()) return;
  reject(at, "the field has {} rows, and not this rank's {} with two halos of {}",
         {field.rows, own().last - own().first, halo_});
}

void row_split::exchange_rows(const detail::site& at, const rows_of_bytes& field) const {
  check_field(at, field);
  if (halo_ == 0) return;
  const auto neighbour = [&](int step) {
    const int other = ranks_.rank() + step;
    if (is_periodic_) return (other + ranks_.size()) % ranks_.size();
    return other >= 0 && other < ranks_.size() ? other : MPI_PROC_NULL;
  };
  const auto halo_from = [&](index_t first) { return field.part({first, first + halo_}); };
  const auto [first, last] = own();
  ranks_.transfer(at, halo_from(last - halo_), neighbour(1), halo_from(0), neighbour(-1));
  ranks_.transfer(at, halo_from(first), neighbour(-1), halo_from(last), neighbour(1));
}

// The shares may differ in size, which all_gather does not allow.
void row_split::gather_rows(const detail::site& at, const rows_of_bytes& field, const rows_of_bytes& whole) const {
  check_field(at, field);
  if (whole.rows != rows_ || whole.row_bytes() != field.row_bytes()) {
    reject(at, "the grid has {} rows of {} bytes, and the result {} rows in {} bytes",
           {rows_, field.row_bytes(), whole.rows, whole.all.bytes});
  }
  if (rows_ % ranks_.size() == 0) return ranks_.gather_bytes(at, field.part(own()), whole.all);
  detail::copy_bytes(at, field.part(own()), whole.part(share()));
  for (int root = 0; root < ranks_.size(); ++root) ranks_.broadcast_bytes(at, whole.part(share_of(root)), root);
}

}  // namespace sluice::mpi
