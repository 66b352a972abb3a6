// What `kth` and `quantile` share. Each row has several *queries*, such as its
// values of q. A query asks for a place in the row's order, and fills one
// column, its *slot*, of every output.

#ifndef TOPK_LIB_PROGRAMS_ORDERSTATISTICS_QUERIES_H
#define TOPK_LIB_PROGRAMS_ORDERSTATISTICS_QUERIES_H

#include "../ScoreMatrix.h"
#include "topk/Support/Options.h"

namespace topk::programs {

/// What a query has found.
struct Located {
  dsl::Int slot;
  /// The columns of the entries in its place and in the next, or -1 for a place
  /// that the row does not have.
  dsl::Int column, next;
};

class Queries {
public:
  /// How the row is ordered, and which places the queries ask for.
  struct Search {
    dsl::Set<dsl::Float> entries;
    std::function<dsl::UInt(dsl::Entry<dsl::Float>)> key;
    Ties ties;
    /// A slot's place, counting from 0.
    std::function<dsl::Int(dsl::Int slot)> placeOf;
  };

  /// Declares the queries as their option says: a matrix of that name, or the
  /// scalars `name`0, `name`1 and so on. `type` is a scalar's, and the default
  /// for the matrix. With `sorted=yes`, it also declares the input `sorted`.
  Queries(const Options &options, const std::string &name, ElementType type,
          const ScoreMatrix &scores);

  /// The layout of an output.
  dsl::Layout results() const { return {.columns = columns}; }

  /// The row's query in a slot, as a double.
  dsl::Float at(dsl::Int slot) const;

  /// Answers every query. `writeAll(write)` must call `write(matrix, element)`
  /// for each output, where `element` is a function of a Located.
  template <typename WriteAll>
  void answer(const Search &search, WriteAll writeAll) const {
    if (sorted)
      return writeAll([&](const auto &matrix, auto element) {
        matrix.store(dsl::range(size()).map([&](dsl::Entry<dsl::Int> slot) {
          return element(lookUp(search, slot.index));
        }));
      });
    forEachPass(search, [&](const std::vector<Located> &pass) {
      writeAll([&](const auto &matrix, auto element) {
        for (const Located &found : pass)
          matrix.write(found.slot, element(found));
      });
    });
  }

private:
  dsl::Int size() const;
  Located lookUp(const Search &search, dsl::Int slot) const;
  void forEachPass(
      const Search &search,
      const std::function<void(const std::vector<Located> &)> &finish) const;

  /// How many there are, or 0 if only the kernel knows.
  int count;
  Extent columns;
  ScoreType meaning;
  std::vector<dsl::Float> scalars;
  std::optional<ScoreMatrix> matrix;
  /// The row of `matrix` that serves the kernel's row.
  dsl::Int ownRow = 0;
  /// Each row's columns in its order, if the caller has them.
  std::optional<dsl::Matrix<dsl::Int>> sorted;
};

} // namespace topk::programs

#endif // TOPK_LIB_PROGRAMS_ORDERSTATISTICS_QUERIES_H
