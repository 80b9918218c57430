// Grids whose rows are shared out among ranks, with halos.
#pragma once

#include <sluice/mpi/communicator.hpp>
#include <sluice/range.hpp>

namespace sluice::mpi {

/// What a rank needs of its neighbours.
struct split_options {
  /// How many of each neighbour's rows a rank keeps a copy of.
  detail::count halo = 1;
  /// Whether the first rank and the last are neighbours.
  bool periodic = false;
};

/// Shares the rows of a grid out among ranks, in order and as evenly as can be.
///
/// A rank's *field* is a buffer of `field_rows()` rows: a halo, its own rows, and another halo.
/// The rows of a 1-D buffer are its elements, and those of a 3-D one its planes.
class row_split {
  using origin = detail::origin;

 public:
  /// Sends nothing. Throws if a rank would have no row, or fewer than a halo.
  row_split(const communicator& ranks, detail::count rows, const split_options& options = {},
            origin where = origin::here());

  /// Where a rank's own rows lie in the whole grid.
  [[nodiscard]] range share_of(int rank, origin where = origin::here()) const;
  /// Where this rank's own rows lie in the whole grid.
  [[nodiscard]] range share() const { return share_of(ranks_.rank()); }

  /// Where this rank's own rows lie in its field.
  [[nodiscard]] range own() const { return {halo_, halo_ + share().last - share().first}; }
  /// The rows of this rank's field, with both halos.
  [[nodiscard]] index_t field_rows() const { return own().last + halo_; }

  /// Fills the halos from the neighbours' own rows, and returns at once. A halo with no neighbour keeps its values, so
  /// it can hold a wall.
  template <detail::buffer_data Field>
  void exchange_halos(Field&& field, origin where = origin::here()) const {
    exchange_rows({"exchange_halos", where}, {detail::mpi::destination<Field>(field), field.extent(0)});
  }

  /// Fills `whole`, which has the rows of the grid and no halo, on every rank. Returns at once.
  template <detail::buffer_data Field, detail::buffer_data Whole>
  void gather(Field&& field, Whole&& whole, origin where = origin::here()) const {
    static_assert(std::same_as<detail::value_of<Field>, detail::value_of<Whole>>,
                  "sluice: gather needs one element type");
    gather_rows({"gather", where}, {detail::mpi::source<Field>(field), field.extent(0)},
                {detail::mpi::destination<Whole>(whole), whole.extent(0)});
  }

 private:
  struct rows_of_bytes {
    detail::region all;
    index_t rows;

    [[nodiscard]] index_t row_bytes() const { return all.bytes / rows; }
    [[nodiscard]] detail::region part(range which) const {
      return {all.memory, all.offset + which.first * row_bytes(), (which.last - which.first) * row_bytes()};
    }
  };

  void check_field(const detail::site& at, const rows_of_bytes& field) const;
  void exchange_rows(const detail::site& at, const rows_of_bytes& field) const;
  void gather_rows(const detail::site& at, const rows_of_bytes& field, const rows_of_bytes& whole) const;

  communicator ranks_;
  index_t rows_;
  index_t halo_;
  bool is_periodic_;
};

}  // namespace sluice::mpi
