#include "Shrink.h"

#include "Support/StatisticsCall.h"
#include "topk/Support/Error.h"

using namespace topk;
using namespace topk::fuzz;
using namespace topk::test;

/// Bounds the time that shrinking takes, and the length of its answer.
constexpr int kMostAttempts = 400;

namespace {
enum class End { Front, Back };
} // namespace

/// Drops a `divisor`-th of the list, rounded up, unless that would empty it.
template <typename T>
static bool drop(std::vector<T> &list, End end, size_t divisor) {
  size_t count = (list.size() + divisor - 1) / divisor;
  if (count >= list.size())
    return false;
  auto first = end == End::Front ? list.begin() : list.end() - count;
  list.erase(first, first + count);
  return true;
}

static bool dropRows(Case &selection, End end) {
  for (auto list : {&Case::starts, &Case::limits, &Case::ks, &Case::offsets,
                    &Case::tableStarts, &Case::tails})
    drop(selection.*list, end, 2);
  if (!selection.options.tableRowsAreBounds)
    drop(selection.tableRows, end, 2);
  return drop(selection.rows, end, 2);
}

static bool dropRows(Call &call, End end) {
  for (auto &[name, input] : call.inputs)
    drop(input.rows, end, 2);
  return drop(call.rows, end, 2);
}

static bool dropColumns(std::vector<Row> &rows, End end, size_t divisor) {
  return std::ranges::all_of(rows,
                             [&](Row &row) { return drop(row, end, divisor); });
}

static bool dropColumns(Case &selection, End end, size_t divisor) {
  return dropColumns(selection.rows, end, divisor);
}

static bool dropColumns(Call &call, End end, size_t divisor) {
  if (call.program.program == "route" || call.program.program == "accept")
    return false;
  for (auto &[name, input] : call.inputs)
    if (name != "draft_tokens" && name != "expert_map" && !call.isStatistic())
      dropColumns(input.rows, end, divisor);
  return dropColumns(call.rows, end, divisor);
}

/// Returns whether it changed.
template <typename T>
static bool assign(T &place, const T &value) {
  return std::exchange(place, value) != value;
}

static bool lower(int32_t &value, int32_t divisor) {
  return assign(value, std::max(value - (value + divisor - 1) / divisor, 1));
}

static bool lowerK(Case &selection, int32_t divisor) {
  return lower(selection.k, divisor);
}

static bool lowerK(Call &call, int32_t divisor) {
  return !call.has("k") && lower(call.k, divisor);
}

static bool makeDense(Layout &layout) {
  return std::exchange(layout, {}).rowStride.has_value();
}

/// The kernel still reads a bound, so it stays the same kernel.
static bool openWindows(Case &selection) {
  if (!selection.options.windows)
    return false;
  bool changed = assign(selection.limits, {});
  return assign(selection.starts,
                std::vector<int64_t>(selection.rows.size())) ||
         changed;
}

static bool openWindows(Call &call) {
  return call.inputs.contains("starts") &&
         assign(call.inputs["starts"].rows, {{0}});
}

static bool joinShards(Case &) { return false; }

static bool joinShards(Call &call) {
  if (call.seams.empty())
    return false;
  call.seams.pop_back();
  return true;
}

/// Sets the first half of each row's other scores to zero.
static bool zeroScores(std::vector<Row> &rows) {
  bool changed = false;
  for (Row &row : rows) {
    auto left = (std::ssize(row) - std::ranges::count(row, 0)) / 2;
    changed |= left > 0;
    for (auto score = row.begin(); left > 0; ++score)
      left -= assign<Bits>(*score, 0);
  }
  return changed;
}

/// Each returns whether it applied. The first is named 'a'.
template <typename Input>
constexpr auto kSteps = std::to_array<bool (*)(Input &)>({
    [](Input &in) { return dropRows(in, End::Back); },
    [](Input &in) { return dropRows(in, End::Front); },
    [](Input &in) { return openWindows(in); },
    [](Input &in) { return makeDense(in.scoreLayout); },
    [](Input &in) { return makeDense(in.resultLayout); },
    [](Input &in) { return lower(in.plan->clusterSize, 2); },
    [](Input &in) { return dropColumns(in, End::Back, 2); },
    [](Input &in) { return dropColumns(in, End::Front, 2); },
    [](Input &in) { return lowerK(in, 2); },
    [](Input &in) { return dropColumns(in, End::Back, 16); },
    [](Input &in) { return dropColumns(in, End::Front, 16); },
    [](Input &in) { return lowerK(in, 16); },
    [](Input &in) { return zeroScores(in.rows); },
    [](Input &in) { return joinShards(in); },
});

constexpr size_t kStepCount = kSteps<Case>.size();

static bool takeStep(size_t step, Experiment &experiment) {
  bool applies = std::visit(
      [&]<typename Input>(Input &in) { return kSteps<Input>[step](in); },
      experiment.input);
  // This input follows from the scores, which the step may have changed.
  if (auto *call = std::get_if<Call>(&experiment.input);
      call && call->has("sorted"))
    sortInput(*call);
  return applies;
}

std::string fuzz::shrink(Experiment &experiment,
                         llvm::function_ref<bool(const Experiment &)> fails) {
  std::string taken;
  size_t step = 0;
  for (int attempts = 0; step < kStepCount && attempts < kMostAttempts;) {
    Experiment smaller = experiment;
    bool applies = takeStep(step, smaller);
    attempts += applies;
    if (!applies || !fails(smaller)) {
      ++step;
      continue;
    }
    experiment = std::move(smaller);
    taken += static_cast<char>('a' + std::exchange(step, 0));
  }
  return taken;
}

void fuzz::applySteps(Experiment &experiment, std::string_view steps) {
  for (char letter : steps) {
    auto step = static_cast<size_t>(letter - 'a');
    if (step >= kStepCount || !takeStep(step, experiment))
      throw Error(ErrorKind::BadInput, std::string("the shrinking step '") +
                                           letter + "' does not apply");
  }
}
