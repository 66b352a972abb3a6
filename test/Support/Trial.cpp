// Places a case on a device, launches it, and compares it with the oracle.

#include "Trial.h"

#include "topk/Reference/Compare.h"

#include <algorithm>
#include <limits>

using namespace topk;
using namespace topk::test;

/// Scores that span more elements than this get no image on the host.
constexpr int64_t kMostGuardedElements = int64_t{1} << 26;

static int32_t countListed(const Case &description) {
  const SelectOptions &options = description.options;
  size_t group = options.nextN;
  size_t longest =
      std::max({description.rows.size(), description.starts.size(),
                description.limits.size() * group, description.ks.size(),
                description.offsets.size(), description.tableStarts.size(),
                description.tails.size(),
                options.tableRowsAreBounds ? 0 : description.tableRows.size()});
  return static_cast<int32_t>((longest + group - 1) / group * group);
}

static Bits bestScore(const SelectOptions &options) {
  if (isFloat(options.scoreType) &&
      options.largest == (options.nan == NanOrder::High))
    return encodeScore(options.scoreType,
                       std::numeric_limits<double>::quiet_NaN());
  return reference::paddingScore(options.scoreType, !options.largest);
}

Trial::Trial(Device &device, const Case &description)
    : device(device), options(description.options), plan(description.plan),
      batch(description.batch.value_or(countListed(description))),
      distinct(description.table.empty()
                   ? std::min(batch, countListed(description))
                   : batch) {
  onDevice.padIndex = onHost.padIndex = description.padIndex;
  placeScores(description);
  placeIntegers(description);
  placeOutputs(description);
  solve(description);
}

void Trial::solve(const Case &description) {
  SelectArguments arguments = onHost;
  for (int32_t row = 0; row < distinct; ++row) {
    const Row &scores = pick(description.rows, row);
    arguments.scores = reference::viewWords(scores, options.scoreType);
    expected.push_back(reference::selectRow(options, arguments, row));
  }
}

void Trial::placeOutputs(const Case &description) {
  int32_t width = description.width();
  const Layout &layout = description.resultLayout;
  if (options.mask == Mask::None) {
    placeOutput("indices", &SelectArguments::indices, options.indexType, width,
                layout);
  } else {
    onDevice.indices = onHost.indices = denseMatrix(nullptr, 0, width);
    placeOutput("masked", &SelectArguments::masked, options.scoreType,
                onDevice.scores.columns, {.offset = layout.offset});
  }
  if (options.rawIndices)
    placeOutput("rawIndices", &SelectArguments::rawIndices, options.indexType,
                width, layout);
  if (options.kthScore)
    placeOutput("kth", &SelectArguments::kth, options.scoreType, 1);
  if (description.optionalOutputs && options.values)
    placeOutput("values", &SelectArguments::values, options.scoreType, width,
                layout);
  if (description.optionalOutputs && options.reports) {
    placeOutput("counts", &SelectArguments::counts, ElementType::I32, 1);
    placeOutput("trace", &SelectArguments::trace, ElementType::I32,
                kTraceColumns);
  }
}

void Trial::placeScores(const Case &description) {
  auto columns = static_cast<int32_t>(description.rows.front().size());
  auto fill = [&](GuardedMatrix &matrix, int32_t to, int32_t from) {
    const Row &scores = pick(description.rows, from);
    for (int32_t column = 0; column < columns; ++column)
      matrix.set(to, column, scores[column]);
  };

  const Layout &layout = description.scoreLayout;
  int64_t stride = layout.rowStride.value_or(columns);
  int64_t elements = (batch - 1) * stride + columns;
  if (elements <= kMostGuardedElements) {
    GuardedMatrix &scores = inputs.emplace_back(
        device, options.scoreType, batch, columns, layout, bestScore(options));
    for (int32_t row = 0; row < batch; ++row)
      fill(scores, row, row);
    scores.upload();
    onDevice.scores = scores.onDevice();
    return;
  }

  // Only the rows themselves are written, so the gaps need not be resident.
  size_t scoreBytes = byteSize(options.scoreType);
  std::byte *data = hugeScores.emplace(device, elements * scoreBytes).data();
  GuardedMatrix staging(device, options.scoreType, 1, columns, {}, 0);
  for (int32_t first = 0; first < distinct; ++first) {
    fill(staging, 0, first);
    for (int32_t row = first; row < batch; row += distinct)
      device.upload(data + row * stride * scoreBytes, staging.onHost().data,
                    columns * scoreBytes);
  }
  onDevice.scores = {data, stride, 1, batch, columns};
}

void Trial::placeIntegers(const Case &description) {
  auto placeList = [&](Member member, ElementType type,
                       const std::vector<int64_t> &list, int32_t group = 1) {
    if (!list.empty())
      placeInput(member, type, batch / group, 1, [&](int32_t row, int32_t) {
        return list[row * group % distinct / group % list.size()];
      });
  };
  using Of = SelectArguments;
  placeList(&Of::starts, options.boundType, description.starts);
  placeList(&Of::limits, options.boundType, description.limits, options.nextN);
  placeList(&Of::ks, elementType(options.ks), description.ks);
  placeList(&Of::offsets, elementType(options.offsets), description.offsets);
  placeList(&Of::tableStarts, elementType(options.tableStarts),
            description.tableStarts);
  placeList(&Of::tails, elementType(options.tails), description.tails);

  const auto &table = description.table;
  if (table.empty())
    return;
  auto height = static_cast<int32_t>(table.size());
  const std::vector<int64_t> &requests = description.tableRows;
  placeInput(&Of::table, elementType(options.table),
             requests.empty() ? batch / options.nextN : height,
             static_cast<int32_t>(table[0].size()),
             [&](int32_t row, int32_t at) { return table[row % height][at]; });
  if (options.tableRowsAreBounds)
    placeInput(&Of::tableRows, elementType(options.tableRows), 1, height + 1,
               [&](int32_t, int32_t at) { return requests[at]; });
  else
    placeList(&Of::tableRows, elementType(options.tableRows), requests);
}

void Trial::placeInput(
    Member member, ElementType type, int32_t rows, int32_t columns,
    const std::function<int64_t(int32_t, int32_t)> &element) {
  GuardedMatrix &matrix =
      inputs.emplace_back(device, type, rows, columns, Layout{}, kPoison);
  for (int32_t row = 0; row < rows; ++row)
    for (int32_t column = 0; column < columns; ++column)
      matrix.set(row, column, static_cast<Bits>(element(row, column)));
  matrix.upload();
  onDevice.*member = matrix.onDevice();
  onHost.*member = matrix.onHost();
}

void Trial::placeOutput(const char *name, Member member, ElementType type,
                        int32_t columns, const Layout &layout) {
  GuardedMatrix &matrix =
      outputs.add(name, device, type, batch, columns, layout);
  onDevice.*member = matrix.onDevice();
  onHost.*member = matrix.onHost();
}

std::optional<std::string> Trial::run(Selector &selector,
                                      std::optional<int32_t> capacity) {
  poisonOutputs();
  launch(selector, nullptr, capacity);
  return findFault();
}

void Trial::launch(Selector &selector, Stream stream,
                   std::optional<int32_t> capacity) const {
  selector.select(options, onDevice, stream, {plan, capacity});
}

std::optional<std::string> Trial::findFault(Stream stream) {
  device.synchronize(stream);
  if (std::optional<std::string> damage = outputs.download())
    return damage;
  for (int32_t row = 0; row < batch; ++row)
    if (std::optional<std::string> difference =
            reference::compareRow(options, onHost, row, pick(expected, row)))
      return difference;
  return findUnwrittenTrace(onHost.trace);
}

std::vector<int64_t> Trial::indices(int32_t row) const {
  std::vector<int64_t> result(onHost.indices.columns);
  for (int32_t slot = 0; slot < onHost.indices.columns; ++slot)
    result[slot] =
        reference::loadInteger(onHost.indices, options.indexType, row, slot);
  return result;
}
