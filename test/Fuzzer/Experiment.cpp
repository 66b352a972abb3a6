#include "Experiment.h"

#include "Calls.h"
#include "Extras.h"
#include "Scores.h"

#include "llvm/Support/FormatVariadic.h"

#include <numeric>

using namespace topk;
using namespace topk::fuzz;
using namespace topk::test;
using llvm::formatv;

Shape Experiment::shape() const {
  return std::visit(
      [](const auto &in) {
        return Shape{static_cast<int32_t>(in.rows.size()),
                     static_cast<int32_t>(in.rows.front().size()), in.k};
      },
      input);
}

const Plan &Experiment::plan() const {
  return *std::visit([](const auto &in) { return &*in.plan; }, input);
}

test::Trial Experiment::placeOn(Device &device) const {
  if (const auto *call = std::get_if<test::Call>(&input))
    return test::Trial::ofCall(device, *call);
  return {device, std::get<test::Case>(input)};
}

/// Leaves out a row that is too long to read.
static std::string describeRow(llvm::StringRef name, ElementType type,
                               const Row &row) {
  if (row.size() > 32)
    return "";
  std::string text = formatv("; {0}:", name);
  for (Bits element : row)
    text += " " + reference::formatScore(type, element);
  return text;
}

static std::string describeInputs(const Case &selection) {
  std::string text = formatv("; padIndex {0}", selection.padIndex);
  if (selection.rows.size() > 1)
    return text;
  for (int64_t start : selection.starts)
    text += formatv("; start {0}", start);
  for (int64_t limit : selection.limits)
    text += formatv("; limit {0}", limit);
  return text + describeRow("scores", selection.options.scoreType,
                            selection.rows.front());
}

static std::string describeInputs(const Call &call) {
  std::string text;
  for (const auto &[name, value] : call.scalars)
    text +=
        std::holds_alternative<double>(value)
            ? describeRow(name, ElementType::F32,
                          {encodeScore(ElementType::F32, get<double>(value))})
            : formatv("; {0}: {1}", name, get<int64_t>(value)).str();
  for (int32_t seam : call.seams)
    text += formatv("; seam at {0}", seam);
  if (call.rows.size() > 1)
    return text;
  for (const auto &[name, input] : call.inputs)
    text += describeRow(name, call.typeOf(name), input.rows.front());
  return text + describeRow(call.scoresName(), call.ordering().scoreType,
                            call.rows.front());
}

std::string Experiment::describe() const {
  auto [rows, columns, k] = shape();
  std::string text = formatv("{0} x {1}, k={2} clusterSize={3}", rows, columns,
                             k, plan().clusterSize);
  std::visit(
      [&](const auto &in) {
        for (auto [name, layout] : {std::pair{"scores", in.scoreLayout},
                                    {"results", in.resultLayout}})
          if (layout.rowStride)
            text +=
                formatv("; {0} at offset {1} with strides {2} and {3}", name,
                        layout.offset, *layout.rowStride, layout.columnStride);
        text += describeInputs(in);
      },
      input);
  return text;
}

//===----------------------------------------------------------------------===//
// Shapes
//===----------------------------------------------------------------------===//

static int32_t drawColumns(const Setup &setup, int32_t most, Dice &dice) {
  const Schedule &schedule = setup.plan.schedule;
  int32_t perRound = schedule.threads * schedule.loads * 16 /
                     byteSize(setup.options.scoreType);
  // Where a loop gains a round, or a buffer fills.
  int32_t edge = dice.pick({perRound, perRound * dice.between(2, 4),
                            schedule.capacity, 1 << dice.between(2, 14)});
  int32_t columns =
      dice.pick({dice.scaleFree(0, 512), dice.near(edge),
                 dice.scaleFree(128, 4096), dice.scaleFree(1024, most)});
  return std::clamp(columns, 0, most);
}

static int32_t drawK(const Schedule &schedule, int32_t columns, Dice &dice) {
  int32_t most = schedule.longSorts ? 1 << 20 : 4096;
  int32_t k = dice.scaleFree(1, std::clamp(columns, 1, most));
  if (dice.oneIn(4))
    k = dice.near(
        dice.pick({columns, columns / 2, columns + dice.scaleFree(1, 64),
                   std::min(schedule.capacity, columns),
                   std::min(schedule.sortCapacity, columns)}));
  return std::max(k, 1);
}

/// A few threads take too long over a long row.
static int32_t getMostColumns(const Schedule &schedule, const Budget &budget) {
  if (schedule.method == SelectMethod::Network)
    return 1024;
  return schedule.threads < 32 && !schedule.cpu ? 1024 * schedule.threads
                                                : budget.mostColumns;
}

static std::pair<Shape, Plan> drawShape(const Setup &setup,
                                        const Budget &budget, Dice &dice) {
  Plan plan = setup.plan;
  if (plan.schedule.cluster)
    plan.clusterSize =
        dice.oneIn(10) ? 1 : dice.scaleFree(2, setup.limits.maxClusterSize);
  if (plan.schedule.grid)
    plan.clusterSize =
        dice.oneIn(10) ? 1
                       : dice.scaleFree(2, std::clamp(budget.mostGridThreads /
                                                          plan.schedule.threads,
                                                      3, kMaxGridTeam));
  int32_t columns =
      drawColumns(setup, getMostColumns(plan.schedule, budget), dice);
  if (plan.schedule.grid && setup.options.windows && !dice.oneIn(3))
    columns = dice.between(kLongWindow, 3 * kLongWindow / 2);
  int32_t k = drawK(plan.schedule,
                    std::min(columns, budget.mostPerCase /
                                          budget.costOfResult(setup.options)),
                    dice);
  if (setup.fixed) {
    columns = setup.fixed->columns;
    k = setup.fixed->k;
  }
  auto mostRows = static_cast<int32_t>(std::clamp<int64_t>(
      budget.mostPerCase / budget.costOfRow(setup.options, plan, columns, k), 1,
      budget.mostRows));
  // The rows of a grid meet at the start, so even costly ones come in batches.
  if (plan.schedule.grid)
    mostRows = std::max(mostRows, 3);
  return {{dice.between(1, mostRows), columns, k}, plan};
}

/// Looks for another shape to which the planner gives the setup's kernel.
static std::pair<Shape, Plan>
drawPlannedShape(const Setup &setup, const Budget &budget, Dice &dice) {
  for (int attempt = 0; attempt < 1000; ++attempt) {
    Shape shape = drawShape(setup, budget, dice).first;
    Plan plan = setup.askPlanner(shape);
    if (plan.schedule == setup.plan.schedule)
      return {shape, plan};
  }
  return {*setup.planned, setup.plan};
}

Layout fuzz::drawLayout(int32_t columns, int64_t columnStride, Dice &dice) {
  int64_t rowStride = columns * std::abs(columnStride);
  if (dice.oneIn(2))
    rowStride += dice.scaleFree(1, 40);
  return {.offset = dice.oneIn(3) ? 0 : dice.between(0, 16),
          .rowStride = dice.oneIn(8) ? -rowStride : rowStride,
          .columnStride = columnStride};
}

//===----------------------------------------------------------------------===//
// Rows
//===----------------------------------------------------------------------===//

/// Raises k scores above the usual ones, and makes some of them equal. The
/// selection then ends exactly where a tie does.
static void raiseExactly(const SelectOptions &options, std::span<Bits> window,
                         int32_t k, Dice &dice) {
  std::vector<size_t> columns(window.size());
  std::iota(columns.begin(), columns.end(), 0);
  std::ranges::shuffle(columns, dice.engine);
  int32_t tied = dice.between(1, k);
  for (int32_t i = 0; i < k; ++i) {
    double merit = i < tied ? 256 : dice.between(512, 4096);
    window[columns[i]] =
        encodeScore(options.scoreType, options.largest ? merit : -merit);
  }
}

//===----------------------------------------------------------------------===//
// Windows
//===----------------------------------------------------------------------===//

/// Appends a row's bounds. Returns its window, unless they are wild.
static std::optional<std::pair<int32_t, int32_t>>
drawWindow(Case &selection, int32_t columns, bool hasStarts, bool hasLimits,
           Dice &dice) {
  int32_t begin = 0, end = columns;
  if (hasStarts)
    begin = dice.scaleFree(0, columns);
  if (hasLimits && dice.oneIn(6))
    end = std::min(begin + dice.pick({0, dice.near(selection.k)}), columns);
  else if (hasLimits)
    end -= dice.scaleFree(0, columns - begin);

  bool wild = false;
  auto append = [&](std::vector<int64_t> &bounds, int64_t bound) {
    if (dice.oneIn(12)) {
      bound = drawWildBound(selection.options.boundType, columns, dice);
      wild = true;
    }
    bounds.push_back(bound);
  };
  if (hasStarts)
    append(selection.starts, begin);
  if (hasLimits)
    append(selection.limits,
           selection.options.limitsAreEnds ? end : end - begin);
  return wild ? std::nullopt : std::optional(std::pair(begin, end));
}

Experiment fuzz::drawExperiment(const Setup &setup, const Budget &budget,
                                Dice &dice) {
  const SelectOptions &options = setup.options;
  auto [shape, plan] = setup.planned ? drawPlannedShape(setup, budget, dice)
                                     : drawShape(setup, budget, dice);
  int64_t columnStride =
      options.stridedColumns ? dice.pick({1, 2, 3, -1, -2}) : 1;
  Experiment experiment = {
      .input =
          Case{.options = options,
               .k = shape.k,
               .scoreLayout = drawLayout(shape.columns, columnStride, dice),
               .resultLayout =
                   drawLayout(Case{options, shape.k}.width(), 1, dice),
               .padIndex = dice.pick({-1, -1, 0, INT32_MIN, INT32_MAX}),
               .plan = plan},
      .capacitySeed = static_cast<uint32_t>(dice.engine())};

  Case &selection = std::get<Case>(experiment.input);
  const Layout &layout = selection.scoreLayout;
  bool hasStarts = options.windows && !dice.oneIn(4);
  bool hasLimits = options.windows && (!hasStarts || !dice.oneIn(4));
  for (int32_t row = 0; row < shape.rows; ++row) {
    auto window =
        drawWindow(selection, shape.columns, hasStarts, hasLimits, dice);
    std::optional<Bias> &bias = experiment.biases.emplace_back();
    if (!window || !dice.oneIn(3)) {
      selection.rows.push_back(drawRow(options.scoreType, shape.columns, dice));
      continue;
    }
    auto [begin, end] = *window;
    if (!dice.oneIn(3))
      bias = dice.pick({Bias::TooGood, Bias::TooBad});
    int64_t rowsBelow = *layout.rowStride < 0 ? shape.rows - 1 - row : row;
    Sampling sampling = {plan.schedule.threads, begin, end,
                         layout.offset +
                             rowsBelow * std::abs(*layout.rowStride)};
    Row &scores = selection.rows.emplace_back(
        bias ? misleading(options, shape.columns, sampling, *bias, dice.engine)
             : normal(options.scoreType, shape.columns, dice.engine));
    if ((!bias || dice.oneIn(3)) && shape.k < end - begin)
      raiseExactly(options, std::span(scores).subspan(begin, end - begin),
                   shape.k, dice);
  }
  drawExtraInputs(selection, dice);
  if (!setup.isSelection())
    experiment.input = drawCall(setup.program, std::move(selection), dice);
  return experiment;
}
