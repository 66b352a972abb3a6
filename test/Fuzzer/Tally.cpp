#include "Tally.h"

#include "Extras.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace topk;
using namespace topk::fuzz;
using test::Bias;

constexpr char kHostile[] = "guess: hostile";

static std::string nameOf(ScheduleKind kind) {
  return std::string("schedule: ") + kScheduleKindNames[static_cast<int>(kind)];
}

static std::string nameOf(SelectMethod method) {
  return std::string("method: ") + kMethodNames[static_cast<int>(method)];
}

static std::string nameOf(Bias bias) {
  return bias == Bias::TooGood ? "guess: misled by too good a sample"
                               : "guess: misled by too bad a sample";
}

static std::string nameOf(const Extra &extra) {
  return std::string("option: ") + extra.name;
}

static std::string nameOfPath(int32_t label, bool overflowed) {
  constexpr std::array kNames = {"none",    "short row", "one pass",
                                 "refined", "plateau",   "missed guess"};
  return llvm::formatv("path: {0}{1}", kNames.at(label),
                       overflowed ? ", with overflow" : "");
}

Tally::Tally(bool hasClusters) {
  features[kHostile];
  for (const Extra &extra : listExtras({}))
    features[nameOf(extra)];
  for (Bias bias : {Bias::TooGood, Bias::TooBad})
    features[nameOf(bias)];
  for (size_t method = 0; method < kMethodNames.size(); ++method)
    features[nameOf(static_cast<SelectMethod>(method))];
  for (size_t kind = 0; kind < kScheduleKindNames.size(); ++kind)
    features[nameOf(static_cast<ScheduleKind>(kind))];
  if (!hasClusters)
    features.erase(nameOf(ScheduleKind::Cluster));
  using enum SelectPath;
  for (SelectPath path : {ShortRow, OnePass, Refined, Plateau, MissedGuess})
    for (bool overflowed : {false, path != ShortRow})
      features[nameOfPath(static_cast<int32_t>(path), overflowed)];
}

void Tally::addKernel() {
  std::scoped_lock lock(mutex);
  ++kernels;
}

void Tally::addCase(const Setup &setup, const Experiment &experiment,
                    llvm::ArrayRef<RowTrace> traces) {
  std::map<std::pair<int32_t, bool>, int64_t> paths;
  for (const RowTrace &trace : traces)
    ++paths[{trace.label, trace.overflows > 0}];
  Shape shape = experiment.shape();
  const Schedule &schedule = setup.plan.schedule;

  std::scoped_lock lock(mutex);
  ++cases;
  rows += shape.rows;
  shapes.emplace(shape.rows, shape.columns, shape.k);
  features[nameOf(setup.kind())] += shape.rows;
  features[nameOf(setup.plan.method)] += shape.rows;
  features["target: sm_" + std::to_string(setup.limits.target.sm)] +=
      shape.rows;
  for (const Extra &extra : listExtras(setup.options))
    if (extra.value)
      features[nameOf(extra)] += shape.rows;
  for (auto [path, count] : paths)
    features[nameOfPath(path.first, path.second)] += count;
  if (schedule.hostileEstimates)
    features[kHostile] += shape.rows;
  else if (!schedule.registers)
    for (auto [bias, trace] : llvm::zip(experiment.biases, traces))
      if (bias && trace.label == static_cast<int32_t>(SelectPath::MissedGuess))
        ++features[nameOf(*bias)];
}

void Tally::print(llvm::raw_ostream &stream) const {
  std::scoped_lock lock(mutex);
  for (const auto &[name, count] : features)
    stream << llvm::formatv("{0,12:N}  {1}\n", count, name);
  stream << llvm::formatv(
      "{0:N} rows in {1:N} cases, of {2:N} shapes, on {3:N} kernels\n", rows,
      cases, shapes.size(), kernels);
}

std::vector<std::string> Tally::findUnreached() const {
  std::scoped_lock lock(mutex);
  std::vector<std::string> names;
  for (const auto &[name, count] : features)
    if (count == 0)
      names.push_back(name);
  return names;
}
