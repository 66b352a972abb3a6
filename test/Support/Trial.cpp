// Places a case on a device, launches it, and compares it with the oracle.

#include "Trial.h"

#include "topk/Reference/Compare.h"

#include <algorithm>
#include <cstring>
#include <limits>

using namespace topk;
using namespace topk::test;

/// Negative as an index, a count and a field of a trace.
constexpr Bits kPoison = 0xA5A5'A5A5'A5A5'A5A5;

/// Scores that span more elements than this get no image on the host.
constexpr int64_t kMostGuardedElements = int64_t{1} << 26;

/// Views 64-bit words as a row of a narrower type, which sits in the low bytes.
template <typename Word>
static MatrixRef viewWords(const Word *words, size_t count, ElementType type) {
  return {const_cast<Word *>(words), 0,
          static_cast<int64_t>(sizeof(Word)) / byteSize(type), 1,
          static_cast<int32_t>(count)};
}

static std::vector<reference::RowResult> solve(const Case &description) {
  const SelectOptions &options = description.options;
  std::vector<reference::RowResult> results(
      std::max({description.rows.size(), description.starts.size(),
                description.limits.size()}));
  for (size_t row = 0; row < results.size(); ++row) {
    auto bound = [&](const std::vector<int64_t> &bounds) {
      return bounds.empty() ? MatrixRef{}
                            : viewWords(&bounds[row % bounds.size()], 1,
                                        options.boundType);
    };
    const Row &scores = description.rows[row % description.rows.size()];
    results[row] = reference::selectRow(
        options,
        {.scores = viewWords(scores.data(), scores.size(), options.scoreType),
         .starts = bound(description.starts),
         .limits = bound(description.limits),
         .indices = denseMatrix(nullptr, 1, description.k)},
        0);
  }
  return results;
}

static Bits bestScore(const SelectOptions &options) {
  if (options.largest == (options.nan == NanOrder::High))
    return encodeScore(options.scoreType,
                       std::numeric_limits<double>::quiet_NaN());
  return reference::paddingScore(options.scoreType, !options.largest);
}

Trial::Trial(Device &device, const Case &description)
    : device(device), options(description.options), plan(description.plan),
      expected(solve(description)),
      batch(description.batch.value_or(static_cast<int32_t>(expected.size()))) {
  onDevice.padIndex = onHost.padIndex = description.padIndex;
  placeScores(description);
  placeBounds(&SelectArguments::starts, description.starts);
  placeBounds(&SelectArguments::limits, description.limits);

  placeOutput("indices", &SelectArguments::indices, options.indexType,
              description.k, description.resultLayout);
  if (options.kthScore)
    placeOutput("kth", &SelectArguments::kth, options.scoreType, 1);
  if (description.optionalOutputs && options.values)
    placeOutput("values", &SelectArguments::values, options.scoreType,
                description.k, description.resultLayout);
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
  auto distinct = static_cast<int32_t>(expected.size());
  for (int32_t first = 0; first < distinct; ++first) {
    fill(staging, 0, first);
    for (int32_t row = first; row < batch; row += distinct)
      device.upload(data + row * stride * scoreBytes, staging.onHost().data,
                    columns * scoreBytes);
  }
  onDevice.scores = {data, stride, 1, batch, columns};
}

void Trial::placeBounds(Member member, const std::vector<int64_t> &bounds) {
  if (bounds.empty())
    return;
  GuardedMatrix &matrix = inputs.emplace_back(device, options.boundType, batch,
                                              1, Layout{}, kPoison);
  for (int32_t row = 0; row < batch; ++row)
    matrix.set(row, 0, static_cast<Bits>(pick(bounds, row)));
  matrix.upload();
  onDevice.*member = matrix.onDevice();
}

void Trial::placeOutput(const char *name, Member member, ElementType type,
                        int32_t columns, const Layout &layout) {
  outputs.push_back({name, {device, type, batch, columns, layout, kPoison}});
  onDevice.*member = outputs.back().matrix.onDevice();
  onHost.*member = outputs.back().matrix.onHost();
}

std::optional<std::string> Trial::run(Selector &selector,
                                      std::optional<int32_t> capacity) {
  poisonOutputs();
  launch(selector, nullptr, capacity);
  return findFault();
}

void Trial::poisonOutputs() {
  for (Output &output : outputs) {
    output.matrix.clear();
    output.matrix.upload();
  }
}

void Trial::launch(Selector &selector, Stream stream,
                   std::optional<int32_t> capacity) const {
  selector.select(options, onDevice, stream, {plan, capacity});
}

std::optional<std::string> Trial::findFault(Stream stream) {
  device.synchronize(stream);
  for (Output &output : outputs)
    output.matrix.download();
  for (const Output &output : outputs)
    if (std::optional<int64_t> distance = output.matrix.findDamage())
      return "a write went outside " + std::string(output.name) + ", " +
             std::to_string(*distance) + " elements from its first";
  for (int32_t row = 0; row < batch; ++row)
    if (std::optional<std::string> difference =
            reference::compareRow(options, onHost, row, pick(expected, row)))
      return difference;
  return findUnwrittenTrace();
}

std::optional<std::string> Trial::findUnwrittenTrace() const {
  for (int32_t row = 0; row < onHost.trace.rows; ++row)
    for (int column = 0; column < kTraceColumns; ++column)
      if (reference::loadInteger(onHost.trace, ElementType::I32, row, column) <
          0)
        return "row " + std::to_string(row) + ": field " +
               std::to_string(column) +
               " of the trace is unwritten or negative";
  return std::nullopt;
}

std::vector<int64_t> Trial::indices(int32_t row) const {
  std::vector<int64_t> result(onHost.indices.columns);
  for (int32_t slot = 0; slot < onHost.indices.columns; ++slot)
    result[slot] =
        reference::loadInteger(onHost.indices, options.indexType, row, slot);
  return result;
}

std::vector<RowTrace> Trial::traces() const {
  std::vector<RowTrace> result(onHost.trace.rows);
  if (!result.empty())
    std::memcpy(result.data(), onHost.trace.data,
                result.size() * sizeof(RowTrace));
  return result;
}
