#include "Queries.h"

using namespace topk;
using namespace topk::dsl;
using namespace topk::programs;

/// A program has at most 30 arguments.
constexpr int kMostCounted = 16;
/// Each query of a pass has a buffer. With more than five, those of a long row
/// no longer fit the chip. A loop is as fast with three, and compiles sooner.
constexpr int kMostInOnePass = 5, kInEachRound = 3;

Queries::Queries(const Options &options, const std::string &name,
                 ElementType type, const ScoreMatrix &scores)
    : count(options.has("count") ? options.integer("count", 1, kMostCounted)
                                 : 0),
      meaning(type) {
  if (options.is(name, "scalar")) {
    count = std::max(count, 1);
    for (int slot = 0; slot < count; ++slot) {
      std::string own = name + std::to_string(slot);
      scalars.push_back(
          isFloat(type) ? argument<Float>(own, type)
                        : toFloat(argument<Int>(own, type), ElementType::F64));
    }
  }
  columns = count == 0 ? Extent("queries") : Extent(count);
  if (scalars.empty()) {
    if (options.has(name))
      type = isFloat(type) ? options.type(name) : options.integerType(name);
    meaning = ScoreType(type);
    matrix.emplace(name, type,
                   Layout{">= 1", columns, options.flag("strided")});
    ownRow = row() / ((scores.rows() - 1) / matrix->rows() + 1);
  }
  if (options.flag("sorted"))
    sorted.emplace("sorted", ElementType::I32, Layout{.columns = "n"});
}

Int Queries::size() const { return matrix ? matrix->columns() : int32(count); }

Float Queries::at(Int slot) const {
  if (matrix)
    return meaning.toDouble(matrix->at(ownRow, slot, meaning.missing()));
  Float query = scalars.back();
  for (int other = 0; other < count - 1; ++other)
    query = select(slot == other, scalars[other], query);
  return query;
}

Located Queries::lookUp(const Search &search, Int slot) const {
  Int place = search.placeOf(slot);
  return {slot, sorted->at(row(), place, -1), sorted->at(row(), place + 1, -1)};
}

void Queries::forEachPass(
    const Search &search,
    const std::function<void(const std::vector<Located> &)> &finish) const {
  int inPass = count != 0 && count <= kMostInOnePass ? count : kInEachRound;
  auto pass = [&](Int first) {
    // The compiler drops a `kth` whose result no output uses.
    auto columnAt = [&](Int n) {
      return kth(search.entries, n, search.key, search.ties).index;
    };
    std::vector<Located> found;
    for (int i = 0; i < inPass; ++i) {
      Int place = search.placeOf(first + i);
      found.push_back({first + i, columnAt(place + 1), columnAt(place + 2)});
    }
    finish(found);
    return first + inPass;
  };
  if (count == inPass)
    pass(0);
  else
    loop(0, [&](Int first) { return asUInt(first) < asUInt(size()); }, pass);
}
