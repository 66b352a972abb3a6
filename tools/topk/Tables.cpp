// The tables of results and of traces.

#include "Tables.h"

#include "Spellings.h"
#include "topk/Reference/Elements.h"

#include <algorithm>
#include <cstring>
#include <iomanip>
#include <ostream>

using namespace topk;
using namespace topk::command;
using std::setw;

/// A table with more lines than this may show only its first rows and entries.
constexpr int64_t kMostLines = 5000;
constexpr int32_t kAbridgedRows = 10;
constexpr int32_t kAbridgedEntries = 20;

constexpr int kRowWidth = 5;
constexpr int kNumberWidth = 12;

static MatrixRef view(const Result &result,
                      const std::vector<std::byte> &data) {
  return denseMatrix(const_cast<std::byte *>(data.data()), result.rows,
                     result.width);
}

static void printRow(std::ostream &out, const Result &result, int32_t row,
                     int32_t mostEntries) {
  ElementType type = result.options.scoreType;
  auto line = [&](const auto &index) -> std::ostream & {
    return out << setw(kRowWidth) << row << setw(kNumberWidth) << index << "  ";
  };

  int32_t count = 0;
  for (; count < result.width; ++count) {
    int64_t index = reference::loadInteger(view(result, result.indices),
                                           ElementType::I32, row, count);
    if (index < 0)
      break;
    if (count < mostEntries)
      line(index) << reference::formatScore(
                         type, reference::loadBits(view(result, result.values),
                                                   type, row, count))
                  << '\n';
  }
  if (count > mostEntries)
    line("...") << count - mostEntries << " more\n";
  if (count < result.k)
    line(-1) << reference::formatScore(
                    type, reference::paddingScore(type, result.options.largest))
             << " (padding x " << result.k - count << ")\n";
}

void command::printResults(std::ostream &out, const Result &result,
                           bool mayAbridge) {
  bool abridged = mayAbridge &&
                  int64_t{result.rows} * std::max(result.width, 1) > kMostLines;
  int32_t rows = abridged ? std::min(result.rows, kAbridgedRows) : result.rows;
  out << setw(kRowWidth) << "row" << setw(kNumberWidth) << "index"
      << "  value\n";
  for (int32_t row = 0; row < rows; ++row)
    printRow(out, result, row, abridged ? kAbridgedEntries : result.width);
  if (abridged)
    out << "Abridged: -o saves all " << result.rows << " x " << result.k
        << " indices.\n";
}

void command::printTraces(std::ostream &out, const Result &result) {
  auto line = [&](const auto &row, const auto &path, const auto &...numbers) {
    out << setw(kRowWidth) << row << "  " << std::left << setw(kNumberWidth)
        << path << std::right;
    ((out << setw(kNumberWidth) << numbers), ...);
    out << '\n';
  };
  line("row", "path", "candidates", "overflows", "reads");
  for (size_t row = 0; row < result.trace.size() / sizeof(RowTrace); ++row) {
    RowTrace trace;
    std::memcpy(&trace, &result.trace[row * sizeof(RowTrace)], sizeof trace);
    line(row, spell(kPaths, static_cast<SelectPath>(trace.label)),
         trace.candidates, trace.overflows, trace.reads);
  }
}
