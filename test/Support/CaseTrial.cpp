// Places a selection's case on a device, and asks the oracle for its answer.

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

class Trial::CasePlacer {
public:
  CasePlacer(Trial &trial, const Case &description)
      : trial(trial), description(description), options(description.options),
        batch(trial.batch),
        distinct(description.table.empty()
                     ? std::min(batch, countListed(description))
                     : batch) {}

  void placeScores();
  void placeIntegers();
  void placeOutputs();
  void solve();

private:
  using Of = SelectArguments;

  void keep(MatrixRef Of::*member, GuardedMatrix &matrix) {
    trial.onDevice.*member = matrix.onDevice();
    onHost.*member = matrix.onHost();
  }
  const Row &scoresOf(int32_t row) const {
    return description.rows[row % distinct % description.rows.size()];
  }

  Trial &trial;
  const Case &description;
  const SelectOptions &options;
  int32_t batch;
  /// The period with which the batch's results repeat.
  int32_t distinct;
  /// All but the scores.
  SelectArguments onHost;
};

void Trial::CasePlacer::placeScores() {
  auto columns = static_cast<int32_t>(description.rows.front().size());
  ElementType type = options.scoreType;
  const Layout &layout = description.scoreLayout;
  int64_t stride = layout.rowStride.value_or(columns);
  int64_t elements = (batch - 1) * stride + columns;
  MatrixRef &scores = trial.onDevice.scores;
  if (elements <= kMostGuardedElements) {
    auto score = [&](int32_t row, int32_t at) { return scoresOf(row)[at]; };
    scores = trial
                 .placeInput("scores", type, batch, columns, layout,
                             bestScore(options), score)
                 .onDevice();
    return;
  }

  // Only the rows themselves are written, so the gaps need not be resident.
  Device &device = trial.device;
  size_t bytes = byteSize(type);
  std::byte *data = trial.hugeScores.emplace(device, elements * bytes).data();
  GuardedMatrix staging(device, type, 1, columns, {}, 0);
  for (int32_t first = 0; first < distinct; ++first) {
    for (int32_t column = 0; Bits score : scoresOf(first))
      staging.set(0, column++, score);
    for (int32_t row = first; row < batch; row += distinct)
      device.upload(data + row * stride * bytes, staging.onHost().data,
                    columns * bytes);
  }
  scores = {data, stride, 1, batch, columns};
  trial.addMatrix("scores", type, scores);
}

void Trial::CasePlacer::placeIntegers() {
  auto place = [&](const char *name, MatrixRef Of::*member, ElementType type,
                   int32_t rows, int32_t columns, auto element) {
    keep(member,
         trial.placeInput(name, type, rows, columns, {}, kPoison, element));
  };
  auto placeList = [&](const char *name, MatrixRef Of::*member,
                       ElementType type, const std::vector<int64_t> &list,
                       int32_t group = 1) {
    if (!list.empty())
      place(name, member, type, batch / group, 1, [&](int32_t row, int32_t) {
        return list[row * group % distinct / group % list.size()];
      });
  };
  placeList("starts", &Of::starts, options.boundType, description.starts);
  placeList("limits", &Of::limits, options.boundType, description.limits,
            options.nextN);
  placeList("ks", &Of::ks, elementType(options.ks), description.ks);
  placeList("offsets", &Of::offsets, elementType(options.offsets),
            description.offsets);
  placeList("table_starts", &Of::tableStarts, elementType(options.tableStarts),
            description.tableStarts);
  placeList("tails", &Of::tails, elementType(options.tails), description.tails);
  trial.onDevice.padIndex = onHost.padIndex = description.padIndex;
  trial.addArgument("pad_index", {.integer = description.padIndex});

  const auto &table = description.table;
  if (table.empty())
    return;
  auto height = static_cast<int32_t>(table.size());
  const std::vector<int64_t> &requests = description.tableRows;
  place("table", &Of::table, elementType(options.table),
        requests.empty() ? batch / options.nextN : height,
        static_cast<int32_t>(table[0].size()),
        [&](int32_t row, int32_t at) { return table[row % height][at]; });
  ElementType type = elementType(options.tableRows);
  if (options.tableRowsAreBounds)
    place("table_rows", &Of::tableRows, type, 1, height + 1,
          [&](int32_t, int32_t at) { return requests[at]; });
  else
    placeList("table_rows", &Of::tableRows, type, requests);
}

void Trial::CasePlacer::placeOutputs() {
  auto place = [&](const char *name, MatrixRef Of::*member, ElementType type,
                   int32_t columns, const Layout &layout = {}) {
    keep(member, trial.placeOutput(name, type, columns, layout));
  };
  int32_t width = description.width();
  const Layout &layout = description.resultLayout;
  if (options.mask == Mask::None) {
    place("indices", &Of::indices, options.indexType, width, layout);
  } else {
    trial.onDevice.indices = onHost.indices = denseMatrix(nullptr, 0, width);
    trial.addMatrix("indices", options.indexType, onHost.indices);
    trial.results.push_back({onHost.indices, options.indexType});
    place("masked", &Of::masked, options.scoreType,
          trial.onDevice.scores.columns, {.offset = layout.offset});
  }
  if (options.rawIndices)
    place("raw_indices", &Of::rawIndices, options.indexType, width, layout);
  if (options.kthScore)
    place("kth", &Of::kth, options.scoreType, 1);
  if (description.optionalOutputs && options.values)
    place("values", &Of::values, options.scoreType, width, layout);
  if (description.optionalOutputs && options.reports) {
    place("counts", &Of::counts, ElementType::I32, 1);
    place("trace", &Of::trace, ElementType::I32, kTraceColumns);
  }
}

void Trial::CasePlacer::solve() {
  std::vector<reference::RowResult> expected;
  SelectArguments arguments = onHost;
  for (int32_t row = 0; row < distinct; ++row) {
    arguments.scores = reference::viewWords(scoresOf(row), options.scoreType);
    expected.push_back(reference::selectRow(options, arguments, row));
  }
  trial.judge = [options = options, onHost = onHost,
                 expected = std::move(expected)](const Trial &, int32_t row) {
    return reference::compareRow(options, onHost, row,
                                 expected[row % expected.size()]);
  };
}

Trial::Trial(Device &device, const Case &description)
    : Trial(device, description.plan,
            description.batch.value_or(countListed(description))) {
  // The kernel has no part that would serve only an absent argument.
  SelectOptions options = description.options;
  options.windows = !description.starts.empty() || !description.limits.empty();
  options.values &= description.optionalOutputs;
  options.reports &= description.optionalOutputs;
  program = selectName(options);

  CasePlacer placer(*this, description);
  placer.placeScores();
  placer.placeIntegers();
  placer.placeOutputs();
  placer.solve();
}
