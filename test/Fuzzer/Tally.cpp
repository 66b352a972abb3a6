#include "Tally.h"

#include "Extras.h"
#include "Support/ShardedCall.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace topk;
using namespace topk::fuzz;
using test::Bias;

constexpr char kHostile[] = "guess: hostile";

namespace {
struct Path {
  const char *program;
  int32_t label;
  const char *name;
  bool canOverflow = true;
};
} // namespace

/// The labels in each program's trace.
constexpr auto kPaths = std::to_array<Path>({
    {"select", 1, "short row", false},
    {"select", 2, "one pass"},
    {"select", 3, "refined"},
    {"select", 4, "plateau"},
    {"select", 5, "missed guess"},
    {"sample", 1, "few tokens"},
    {"sample", 2, "whole row"},
    {"sample", 3, "no filter", false},
    {"sample", 4, "head"},
    {"route", 2, "one pass"},
    {"merge", 2, "one pass"},
    {"select_blocks", 1, "the only one"},
    {"kth", 2, "one pass"},
    {"kth", 4, "plateau", false},
    {"kth", 5, "missed guess", false},
    {"quantile", 2, "one pass"},
    {"quantile", 4, "plateau", false},
    {"quantile", 5, "missed guess", false},
    {"group", 0, "the only one", false},
});

static std::string featureOf(ScheduleKind kind) {
  return std::string("schedule: ") + kScheduleKindNames[static_cast<int>(kind)];
}

static std::string featureOf(SelectMethod method) {
  return std::string("method: ") + kMethodNames[static_cast<int>(method)];
}

static std::string featureOf(Bias bias) {
  return bias == Bias::TooGood ? "guess: misled by too good a sample"
                               : "guess: misled by too bad a sample";
}

static std::string featureOf(const Extra &extra) {
  return std::string("option: ") + extra.name;
}

static std::string featureOfStage(const std::string &stage) {
  return "stage: " + stage;
}

/// The paths that take a schedule together with a shape or another choice, each
/// with whether this selection has both.
static std::vector<std::pair<std::string, bool>>
listCombinations(const test::Case &selection, const Shape &shape) {
  Plan plan = selection.plan.value_or(Plan());
  const Schedule &schedule = plan.schedule;
  int32_t results = std::min(shape.k, shape.columns);
  bool shared = schedule.grid && plan.clusterSize > 1;
  bool network = schedule.method == SelectMethod::Network;
  bool longSort = schedule.longSorts && selection.options.order != Order::Any &&
                  results > schedule.sortCapacity;
  return {
      {"grid: several rows", shared && shape.rows > 1},
      {"grid: bracket", shared && schedule.method == SelectMethod::Bracket},
      {"grid: ragged windows", shared && shape.rows > 1 &&
                                   selection.options.windows &&
                                   shape.columns >= kLongWindow},
      {"long sort: by a grid", longSort && shared},
      {"long sort: by one block", longSort && !schedule.grid},
      {"long sort: of two levels",
       longSort && results > schedule.sortCapacity * schedule.threads},
      {"network: k within capacity", network && results <= schedule.capacity},
      {"network: k above capacity", network && results > schedule.capacity},
      {"lanes: another method", schedule.threads < 32 && !network}};
}

static std::string nameOfPath(llvm::StringRef program, int32_t label,
                              bool overflowed) {
  const auto *path = llvm::find_if(kPaths, [&](const Path &path) {
    return path.program == program && path.label == label;
  });
  return llvm::formatv(
      "path: {0}{1}", path == kPaths.end() ? std::to_string(label) : path->name,
      overflowed ? ", with overflow" : "");
}

static std::vector<std::string> listRequired(const std::string &program,
                                             bool hasClusters, bool isCpu) {
  auto isPossible = [&](ScheduleKind kind) {
    using enum ScheduleKind;
    if (isCpu)
      return kind == Block || kind == Grid || kind == Planned;
    return kind != Cluster || hasClusters;
  };
  std::vector<std::string> names = {kHostile};
  // A short run cannot compile all of its stages under each kind of schedule.
  if (program == "sample_shard") {
    for (const char *stage : test::kStages)
      names.push_back(featureOfStage(stage));
    return names;
  }
  for (size_t turn = 0; turn < kScheduleKindNames.size(); ++turn)
    if (auto kind = static_cast<ScheduleKind>(turn); isPossible(kind))
      names.push_back(featureOf(kind));
  for (const Path &path : kPaths)
    if (path.program == program)
      for (bool overflowed : {false, path.canOverflow})
        names.push_back(nameOfPath(program, path.label, overflowed));
  if (program != kProgramNames[0])
    return names;
  for (const Extra &extra : listExtras({}))
    names.push_back(featureOf(extra));
  for (const auto &[name, holds] : listCombinations({}, {}))
    names.push_back(name);
  // The misleading rows are built from the places that a GPU samples.
  for (Bias bias : {Bias::TooGood, Bias::TooBad})
    if (!isCpu)
      names.push_back(featureOf(bias));
  for (size_t method = 0; method < kMethodNames.size(); ++method)
    names.push_back(featureOf(static_cast<SelectMethod>(method)));
  return names;
}

Tally::Tally(llvm::ArrayRef<std::string> programs, bool hasClusters,
             bool isCpu) {
  for (const std::string &program : programs)
    for (const std::string &name : listRequired(program, hasClusters, isCpu))
      features[program + " " + name];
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
  const std::string &program = setup.program.program;
  auto add = [&](const std::string &name, int64_t count) {
    features[program + " " + name] += count;
  };
  add(featureOf(setup.kind()), shape.rows);
  add("target: " + setup.limits.target.name(), shape.rows);
  for (auto [path, count] : paths)
    add(nameOfPath(program, path.first, path.second), count);
  if (schedule.hostileEstimates)
    add(kHostile, shape.rows);
  if (setup.isSharded())
    for (const ProgramName &stage : setup.listKernels())
      add(featureOfStage(test::stageOf(stage)), shape.rows);
  if (!setup.isSelection())
    return;

  add(featureOf(setup.plan.schedule.method), shape.rows);
  for (const auto &[name, holds] :
       listCombinations(std::get<test::Case>(experiment.input), shape))
    add(name, holds ? shape.rows : 0);
  for (const Extra &extra : listExtras(setup.options))
    if (extra.value)
      add(featureOf(extra), shape.rows);
  if (!schedule.hostileEstimates && !schedule.registers)
    for (auto [bias, trace] : llvm::zip(experiment.biases, traces))
      if (bias && trace.label == static_cast<int32_t>(SelectPath::MissedGuess))
        add(featureOf(*bias), 1);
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
