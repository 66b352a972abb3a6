#include "IndexMap.h"

using namespace topk;
using namespace topk::dsl;
using namespace topk::programs;

/// The row's element, or 0 without the input.
static Int readOrZero(const OptionalIntegers &input) {
  return input ? input->at(row(), 0, 0) : int32(0);
}

IndexMap::IndexMap(const SelectOptions &options, const Signature &signature)
    : options(options), offsets(declare(signature, "offsets")),
      table(declare(signature, "table")),
      tableRows(declare(signature, "table_rows")),
      tableStarts(declare(signature, "table_starts")),
      tails(declare(signature, "tails")) {}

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

/// How many integers from 0 up a signed type holds.
static uint64_t countNaturals(ElementType type) {
  return uint64_t{1} << (8 * byteSize(type) - 1);
}

std::function<Int(Int)> IndexMap::forRow(Int missing) const {
  Int offset = toIndexType(readOrZero(offsets));
  if (!table)
    return [=](Int raw) { return raw + offset; };

  Int request = readRequest(), start = int64(readOrZero(tableStarts));
  Bool hasRow = request >= 0 && request < table->rows();
  // Engines mark a page that is not there with -1. Compared as unsigned, that
  // lies past the last page whose slots fit both types.
  uint64_t lastPage =
      std::min(countNaturals(options.indexType) / options.pageSize,
               countNaturals(elementType(options.table))) -
      1;
  return [=, this, pages = *table](Int raw) {
    // Raw indices are never negative, and unsigned division is cheaper.
    Int page = asInt(asUInt(raw) / options.pageSize);
    Int column = start + page;
    Int physical = pages.at(int32(request), int32(column), 0);
    Bool found = hasRow && asUInt(column) < asUInt(pages.columns()) &&
                 asUInt(physical) <= lastPage;
    Int slot = (toIndexType(physical) - page) * options.pageSize + raw;
    return select(found, slot + offset, missing);
  };
}

Int IndexMap::tailLength() const {
  return int32(max(readOrZero(tails), 0) % options.poolSize);
}
