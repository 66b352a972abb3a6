#include "Shrink.h"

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

static bool dropRows(Experiment &experiment, End end) {
  drop(experiment.biases, end, 2);
  Case &selection = experiment.selection;
  for (auto list : {&Case::starts, &Case::limits, &Case::ks, &Case::offsets,
                    &Case::tableStarts, &Case::tails})
    drop(selection.*list, end, 2);
  if (!selection.options.tableRowsAreBounds)
    drop(selection.tableRows, end, 2);
  return drop(selection.rows, end, 2);
}

static bool dropColumns(Experiment &experiment, End end, size_t divisor) {
  return std::ranges::all_of(experiment.selection.rows,
                             [&](Row &row) { return drop(row, end, divisor); });
}

/// Returns whether it changed.
template <typename T>
static bool assign(T &place, const T &value) {
  return std::exchange(place, value) != value;
}

static bool lower(int32_t &value, int32_t divisor) {
  return assign(value, std::max(value - (value + divisor - 1) / divisor, 1));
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

/// Sets the first half of each row's other scores to zero.
static bool zeroScores(Case &selection) {
  bool changed = false;
  for (Row &row : selection.rows) {
    auto left = (std::ssize(row) - std::ranges::count(row, 0)) / 2;
    changed |= left > 0;
    for (auto score = row.begin(); left > 0; ++score)
      left -= assign<Bits>(*score, 0);
  }
  return changed;
}

/// Each returns whether it applied. The first is named 'a'.
constexpr auto kSteps = std::to_array<bool (*)(Experiment &)>({
    [](Experiment &e) { return dropRows(e, End::Back); },
    [](Experiment &e) { return dropRows(e, End::Front); },
    [](Experiment &e) { return openWindows(e.selection); },
    [](Experiment &e) { return makeDense(e.selection.scoreLayout); },
    [](Experiment &e) { return makeDense(e.selection.resultLayout); },
    [](Experiment &e) { return lower(e.selection.plan->clusterSize, 2); },
    [](Experiment &e) { return dropColumns(e, End::Back, 2); },
    [](Experiment &e) { return dropColumns(e, End::Front, 2); },
    [](Experiment &e) { return lower(e.selection.k, 2); },
    [](Experiment &e) { return dropColumns(e, End::Back, 16); },
    [](Experiment &e) { return dropColumns(e, End::Front, 16); },
    [](Experiment &e) { return lower(e.selection.k, 16); },
    [](Experiment &e) { return zeroScores(e.selection); },
});

std::string fuzz::shrink(Experiment &experiment,
                         llvm::function_ref<bool(const Experiment &)> fails) {
  std::string taken;
  size_t step = 0;
  for (int attempts = 0; step < kSteps.size() && attempts < kMostAttempts;) {
    Experiment smaller = experiment;
    bool applies = kSteps[step](smaller);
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
    if (step >= kSteps.size() || !kSteps[step](experiment))
      throw Error(ErrorKind::BadInput, std::string("the shrinking step '") +
                                           letter + "' does not apply");
  }
}
