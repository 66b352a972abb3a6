#include "IndexMap.h"

using namespace topk;
using namespace topk::dsl;
using namespace topk::programs;

OptionalIntegers programs::declareInput(const char *name, Integers type) {
  if (type == Integers::None)
    return std::nullopt;
  return Matrix<Int>(name, elementType(type),
                     {.rows = kAnyExtent, .strided = true});
}

/// The row's element, or 0 without the input.
static Int readOrZero(const OptionalIntegers &input) {
  return input ? input->at(row(), 0, 0) : int32(0);
}

IndexMap::IndexMap(const SelectOptions &options)
    : options(options), offsets(declareInput("offsets", options.offsets)),
      table(declareInput("table", options.table)),
      tableRows(declareInput("table_rows", options.tableRows)),
      tableStarts(declareInput("table_starts", options.tableStarts)),
      tails(declareInput("tails", options.tails)) {}

Int IndexMap::readRequest() const {
  if (!tableRows)
    return row() / options.nextN;
  if (!options.tableRowsAreBounds)
    return tableRows->at(row(), 0, 0);
  return count(tableRows->load(0, 1).entries.filter(
      [](Entry<Int> bound) { return bound.score <= row(); }));
}

Int IndexMap::toIndexType(Int::Arg value) const {
  return options.indexType == ElementType::I64 ? int64(value) : int32(value);
}

std::function<Int(Int)> IndexMap::forRow(Int missing) const {
  Int offset = toIndexType(readOrZero(offsets));
  if (!table)
    return [=](Int raw) { return raw + offset; };

  Int request = readRequest(), start = int64(readOrZero(tableStarts));
  Bool hasRow = request >= 0 && request < table->rows();
  return [=, this, pages = *table](Int raw) {
    // Raw indices are never negative, and unsigned division is cheaper.
    Int page = asInt(asUInt(raw) / options.pageSize);
    Int column = start + page;
    Bool found = hasRow && asUInt(column) < asUInt(pages.columns());
    Int physical = toIndexType(pages.at(int32(request), int32(column), 0));
    return select(found, (physical - page) * options.pageSize + raw + offset,
                  missing);
  };
}

Int IndexMap::tailLength() const {
  return int32(max(readOrZero(tails), 0) % options.poolSize);
}
