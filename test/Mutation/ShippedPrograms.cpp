// The shipped programs as specimens. Their oracles judge the results.

#include "Specimen.h"

#include "EmulatorDevice.h"
#include "Reference/Sums.h"
#include "Support/Plans.h"
#include "Support/ShardedCall.h"
#include "Support/Trial.h"
#include "topk/Compiler/Compiler.h"
#include "topk/Support/Error.h"

#include <cmath>
#include <numeric>

using namespace topk;
using namespace topk::mutation;

DeviceLimits mutation::getLimits() {
  DeviceLimits limits = typicalLimits(*findArchitecture(90));
  limits.maxClusterSize = 3;
  return limits;
}

//===----------------------------------------------------------------------===//
// The cases
//===----------------------------------------------------------------------===//

/// In a row from `mislead`, the sampled scores lie below this.
constexpr double kAboveSampled = -16;

/// A row that misleads the guess, and whose first `tied` scores are the best.
static test::Case mislead(const fuzz::Setup &setup, int32_t columns, int32_t k,
                          int32_t tied, int clusterSize) {
  test::Random random;
  test::Row row = test::misleading(setup.options, columns,
                                   {setup.plan.schedule.threads, 0, columns},
                                   test::Bias::TooBad, random);
  std::fill_n(row.begin(), tied,
              test::encodeScore(setup.options.scoreType, 256));
  Plan plan = setup.plan;
  plan.clusterSize =
      plan.schedule.cluster || plan.schedule.grid ? clusterSize : 1;
  return {.options = setup.options,
          .k = k,
          .rows = {row},
          .starts = std::vector<int64_t>(setup.options.windows),
          .plan = plan};
}

/// A row whose best scores are a plateau at its end, which the search for them
/// takes several rounds to cover.
static test::Case latePlateau(const fuzz::Setup &setup) {
  constexpr int32_t kColumns = 12'000, kK = 600;
  test::Case late = mislead(setup, kColumns, kK, /*tied=*/0, /*clusterSize=*/2);
  late.rows = {test::constant(setup.options.scoreType, kColumns, 0)};
  std::fill_n(late.rows[0].rbegin(), 2300,
              test::encodeScore(setup.options.scoreType, 1));
  return late;
}

/// Makes the last column, which is no part of a whole vector, one of the best.
static test::Case endHigh(test::Case selection) {
  selection.rows[0].back() =
      test::encodeScore(selection.options.scoreType, 256);
  return selection;
}

/// A row that misleads the guess, with about `tied` best scores that the first
/// warp reads, `run` at a time. The last is in the row's ragged end, which the
/// first thread takes after its others. The more there are, the likelier the
/// buffer is full by then.
static test::Case tieInFirstWarp(const fuzz::Setup &setup, int32_t tied,
                                 int32_t k, int32_t run = 64) {
  constexpr int32_t kVectorWidth = 4;
  ElementType type = setup.options.scoreType;
  int32_t period = kVectorWidth * setup.plan.schedule.threads;
  int32_t columns = tied / run * period + 1;
  test::Case selection =
      mislead(setup, columns, k, /*tied=*/0, /*clusterSize=*/1);
  for (int32_t column = 0; test::Bits &score : selection.rows[0])
    if (column++ % period < run &&
        reference::decodeScore(type, score) > kAboveSampled)
      score = test::encodeScore(type, 256);
  return selection;
}

/// A row of equal logits. They all lie in the bin where the nucleus ends, so
/// the token's place takes another read.
static test::Call flatRow(const fuzz::Setup &setup) {
  return {.program = setup.program,
          .rows = {test::Row(2000)},
          .inputs = {{"temperature", test::perRow(ElementType::F32, {1})},
                     {"top_k", test::perRow({0})},
                     {"top_p", test::perRow(ElementType::F32, {0.9})},
                     {"seeds", test::perRow({1})}},
          .scalars = {{"offsets", int64_t{0}}},
          .plan = setup.plan};
}

/// A selection's case, as a sampler's top-k.
static test::Call asTopK(const fuzz::Setup &setup,
                         const test::Case &selection) {
  test::Call call = flatRow(setup);
  call.rows = selection.rows;
  call.inputs["top_k"] = test::perRow({selection.k});
  return call;
}

/// Windows that start before the row, and whose bounds would lie inside it if
/// they were cut to 32 bits.
static test::Call strayWindows(const fuzz::Setup &setup) {
  constexpr int64_t kFar = int64_t{1} << 32;
  return {.program = setup.program,
          .k = 4,
          .rows = {test::ramp(ElementType::F32, 200)},
          .inputs = {{"starts", test::perRow({-40, kFar + 5, 0})},
                     {"lengths", test::perRow({140, 50, 50 - kFar})}},
          .scalars = {{"first", int64_t{1}}, {"recent", int64_t{2}}},
          .plan = setup.plan};
}

/// The sample leaves fewer than k tokens among the best, so `kth` takes the
/// whole row, which is short.
static test::Call missedTopK(const fuzz::Setup &setup) {
  constexpr int32_t kColumns = 4000, kK = 400;
  test::Random random;
  return asTopK(
      setup,
      {.k = kK,
       .rows = {test::misleading(setup.options, kColumns,
                                 {setup.plan.schedule.threads, 0, kColumns},
                                 test::Bias::TooGood, random)}});
}

/// A row with no filter, whose race's favourites have filled their buffer by
/// its ragged end.
static test::Call manyFavourites(const fuzz::Setup &setup) {
  test::Call call = asTopK(
      setup,
      endHigh(mislead(setup, 9001, /*k=*/0, /*tied=*/0, /*clusterSize=*/1)));
  call.inputs["top_p"] = test::perRow(ElementType::F32, {1});
  return call;
}

/// A large top-k that ends on a plateau, which has filled its bracket's buffer
/// by the row's ragged end. The first thread reads all of the plateau.
static test::Call crowdedBracket(const fuzz::Setup &setup) {
  constexpr int32_t kVectorWidth = 4, kTied = 2200;
  int32_t period = kVectorWidth * setup.plan.schedule.threads;
  test::Row row(kTied / kVectorWidth * period + 1);
  for (int32_t column = 0; test::Bits &logit : row)
    logit = test::encodeScore(ElementType::F32,
                              column++ % period < kVectorWidth ? 256 : 0);
  return asTopK(setup, {.k = kTied - 1, .rows = {row}});
}

/// Logits whose softmax's total lies where its rounding turns, so that it is
/// computed again exactly. After two peaks, each is the highest that does not
/// yet raise it. The nucleus ends so close to the second peak that a seed which
/// draws that one needs the total.
static test::Call doubtfulTotal(const fuzz::Setup &setup, float peak,
                                int64_t seed) {
  std::vector<double> logits = {peak, peak};
  auto getTotal = [&] { return reference::sumExp(logits, peak); };
  for (float total = getTotal(); logits.size() < 7;) {
    float low = peak - 128;
    logits.emplace_back();
    for (int power = 6; power > -20; --power) {
      float step = std::ldexp(1.F, power);
      logits.back() = low + step;
      low += getTotal() == total ? step : 0;
    }
    logits.back() = low;
  }
  test::Call call = flatRow(setup);
  call.rows = {test::rowOf(ElementType::F32, logits)};
  call.inputs["top_p"] = test::perRow(ElementType::F32, {0.5});
  call.inputs["seeds"] = test::perRow({seed});
  return call;
}

static std::vector<fuzz::Experiment> chooseSamplings(const fuzz::Setup &setup) {
  std::vector<fuzz::Experiment> cases = {
      {flatRow(setup)},
      {missedTopK(setup)},
      // The candidates have filled the buffer by the row's ragged end.
      {asTopK(setup,
              mislead(setup, 9001, /*k=*/50, /*tied=*/0, /*clusterSize=*/1))},
      // So have the tokens near the top, with no top-k.
      {asTopK(setup, endHigh(mislead(setup, 9001, /*k=*/0, /*tied=*/0,
                                     /*clusterSize=*/1)))},
      {manyFavourites(setup)},
      {asTopK(setup, latePlateau(setup))}};
  // A peak that is far from 0 takes a sum of its own.
  for (float peak : {0.F, 1000.F})
    for (int64_t seed : {1, 2, 3})
      cases.push_back({doubtfulTotal(setup, peak, seed)});
  if (!setup.isSharded())
    cases.push_back({crowdedBracket(setup)});
  // A ranking takes the first k, and `kth` the others: of the best tokens, and
  // of the whole row. One thread has all the ties, so the order of the threads
  // cannot matter.
  for (int32_t k : {100, 200, 2100})
    cases.push_back({asTopK(setup, tieInFirstWarp(setup, 2200, k, /*run=*/4))});
  return cases;
}

/// A sampler's cases, each as a single shard.
static std::vector<fuzz::Experiment> chooseShards(const fuzz::Setup &setup) {
  std::vector<fuzz::Experiment> cases = chooseSamplings(setup);
  // A tie takes two rounds to narrow.
  cases.push_back({asTopK(setup, tieInFirstWarp(setup, 4500, /*k=*/100))});
  // A race has no favourites if its logits are so large that they round their
  // bounds to one value.
  test::Call huge = manyFavourites(setup);
  huge.rows = {test::constant(ElementType::F32, 2000, 1e30)};
  cases.push_back({huge});
  for (fuzz::Experiment &experiment : cases) {
    auto &call = std::get<test::Call>(experiment.input);
    call.listed = call.integerOption("top_logprobs");
    if (call.has("offered"))
      call.inputs["top_k"] = test::perRow({call.integerOption("offered")});
  }
  return cases;
}

/// A selection's case, as a call that asks for its k-th best entry.
static test::Call asStatistic(const fuzz::Setup &setup,
                              const test::Case &selection) {
  test::Call call = {
      .program = setup.program, .rows = selection.rows, .plan = setup.plan};
  if (setup.program.program == "kth") {
    call.scalars["k0"] = int64_t{selection.k};
    return call;
  }
  test::Row &row = call.rows.front();
  row = test::negated(ElementType::F32, row);
  call.scalars["q0"] =
      (selection.k - 0.5) / static_cast<double>(row.size() - 1);
  return call;
}

/// A row of distinct scores in no order, but for `tied` at its start that equal
/// its median. The k-th entry is the one of those in the given place.
static test::Case tieAtMedian(const fuzz::Setup &setup, int32_t columns,
                              int32_t tied, int32_t place, int threads) {
  constexpr int64_t kScatter = 7919;
  std::vector<double> scores(columns);
  for (int32_t column = tied; column < columns; ++column)
    scores[column] =
        static_cast<double>(column * kScatter % columns) - (columns - 1) / 2.0;
  auto above = std::ranges::count_if(scores, [](double x) { return x > 0; });
  Plan plan = setup.plan;
  plan.clusterSize = threads;
  return {.options = setup.options,
          .k = static_cast<int32_t>(above) + place,
          .rows = {test::rowOf(setup.options.scoreType, scores)},
          .plan = plan};
}

static std::vector<fuzz::Experiment>
chooseForCpuTeam(const fuzz::Setup &setup) {
  std::vector<fuzz::Experiment> cases;
  // The smaller tie overflows the boundary's buffer, and the larger one the
  // candidates' too.
  for (int32_t tied : {1050, 3000})
    for (int32_t place : {1, tied / 2, tied})
      for (int threads : {1, 3})
        cases.push_back({tieAtMedian(setup, 12'000, tied, place, threads)});
  // After a missed guess, radix rounds leave up to 2,048 entries, which is more
  // than the capacity. This row's sample is that of a block of 128 threads.
  fuzz::Setup asBlock = setup;
  asBlock.plan.schedule.threads = 128;
  test::Case missed =
      mislead(asBlock, 12'000, /*k=*/1000, /*tied=*/0, /*clusterSize=*/1);
  for (int tied = 0; test::Bits &score : missed.rows[0])
    if (reference::decodeScore(ElementType::F32, score) > kAboveSampled &&
        tied++ < 2000)
      score = test::encodeScore(ElementType::F32, 256);
  missed.plan->schedule = setup.plan.schedule;
  cases.push_back({missed});
  // Only so long a row has a sample that overflows its buffer.
  cases.push_back({tieAtMedian(setup, 1 << 17, /*tied=*/0, /*place=*/0,
                               /*threads=*/1)});
  return cases;
}

/// Those that the fuzzer rarely draws.
static std::vector<fuzz::Experiment> chooseCases(const fuzz::Setup &setup) {
  if (test::Call{setup.program}.isStatistic()) {
    std::vector<fuzz::Experiment> cases =
        chooseCases({.options = setup.options, .plan = setup.plan});
    for (fuzz::Experiment &experiment : cases)
      experiment.input =
          asStatistic(setup, std::get<test::Case>(experiment.input));
    return cases;
  }
  if (setup.isSharded())
    return chooseShards(setup);
  if (setup.program.program == "sample")
    return chooseSamplings(setup);
  if (setup.program.program == "select_blocks")
    return {{strayWindows(setup)}};
  if (setup.plan.schedule.cpu && setup.plan.schedule.grid)
    return chooseForCpuTeam(setup);
  if (!setup.isSelection() || setup.plan.schedule.threads < 32)
    return {};
  test::Random random;
  return {
      // One bucket of a sort is too full to compare all pairs.
      {test::Case{.options = setup.options,
                  .k = 1000,
                  .rows = {test::crowding(1000, random)},
                  .starts = std::vector<int64_t>(setup.options.windows),
                  .plan = setup.plan}},
      // A tie that is taken whole overflows the boundary's buffer.
      {mislead(setup, 2100, /*k=*/1100, /*tied=*/1100, /*clusterSize=*/2)},
      {mislead(setup, 2100, /*k=*/1100, /*tied=*/1100, /*clusterSize=*/1)},
      // The same in a window that is short enough for one block.
      {mislead(setup, 2000, /*k=*/1100, /*tied=*/1100, /*clusterSize=*/2)},
      // A tie overflows a small buffer, but does not crowd its bin.
      {endHigh(mislead(setup, 501, /*k=*/50, /*tied=*/100, /*clusterSize=*/1))},
      // A tie overflows the buffer after a missed guess: a bracket's, and a
      // guess's. The last takes two rounds to narrow.
      {tieInFirstWarp(setup, 2000, /*k=*/1900)},
      {tieInFirstWarp(setup, 2200, /*k=*/100, /*run=*/4)},
      {tieInFirstWarp(setup, 3900, /*k=*/100)},
      {tieInFirstWarp(setup, 4000, /*k=*/100)},
      {tieInFirstWarp(setup, 4500, /*k=*/100)},
      // The same needs no round of ranking after a missed guess.
      {mislead(setup, 6000, /*k=*/200, /*tied=*/200, /*clusterSize=*/2)},
      // The program "ranks" takes its second rank from the seed, in
      // thousandths of the row. This one makes it the same as k.
      {.input = latePlateau(setup), .capacitySeed = 50},
      // One block's buffer is full by the time of the row's ragged end.
      {mislead(setup, 4001, /*k=*/200, /*tied=*/0, /*clusterSize=*/1)}};
}

std::vector<fuzz::Experiment>
mutation::drawExperiments(const fuzz::Setup &setup, uint32_t count) {
  constexpr fuzz::Budget kBudget = {.perThread = 8,
                                    .perSortedResult = 8,
                                    .mostPerCase = 8192,
                                    .mostRows = 4,
                                    .mostColumns = 12'000,
                                    .mostGridThreads = 192};
  std::vector<fuzz::Experiment> experiments = chooseCases(setup);
  for (uint32_t number = 0; number < count; ++number) {
    fuzz::Dice dice{number};
    experiments.push_back(fuzz::drawExperiment(setup, kBudget, dice));
  }
  return experiments;
}

//===----------------------------------------------------------------------===//
// The specimens
//===----------------------------------------------------------------------===//

namespace {
class JudgedByOracle final : public Case {
public:
  JudgedByOracle(test::Trial trial, std::shared_ptr<Executor> executor)
      : trial(std::move(trial)), executor(std::move(executor)) {}

  std::optional<std::string> run(std::optional<int32_t> capacity) override {
    return trial.run(executor, capacity);
  }
  std::optional<int32_t> candidates() const override {
    std::vector<RowTrace> traces = trial.traces();
    return traces.empty() ? std::nullopt
                          : std::optional(traces.front().candidates);
  }

private:
  test::Trial trial;
  std::shared_ptr<Executor> executor;
};
} // namespace

static Specimen specimenOf(const char *name, fuzz::Setup setup,
                           Schedule schedule) {
  schedule.loads = 1;
  setup.limits = getLimits();
  setup.plan = {.schedule = schedule};
  auto makeCases = [setup](Device &device,
                           const std::shared_ptr<Executor> &executor) {
    Cases cases;
    for (const fuzz::Experiment &experiment : drawExperiments(setup, 500))
      cases.push_back(std::make_unique<JudgedByOracle>(
          experiment.placeOn(device), executor));
    return cases;
  };
  return {name, setup.name(), schedule, makeCases};
}

/// Has a shard that is the whole row list all its tokens, which changes no raw
/// logprob. The lists of a few shards are too short for most of `report`'s
/// paths.
static test::Call listAll(test::Call report) {
  test::Row ids(report.rows.front().size());
  std::iota(ids.begin(), ids.end(), 0);
  report.inputs["listed_ids"].rows.assign(report.rows.size(), ids);
  report.inputs["listed_logits"].rows = report.rows;
  return report;
}

/// A stage has no oracle of its own. Its cases are its launches in sharded
/// calls whose results are right, and it must write again what it wrote there.
static Specimen specimenOfStage(const char *name, const std::string &stage,
                                const std::string &options) {
  fuzz::Setup setup = {
      .limits = getLimits(),
      .program = parseProgramName(
          "sample_shard(first_token=scalar, vocabulary=scalar, "
          "temperature=f32, top_k=i64, top_p=f32, seeds=i32, offsets=scalar, "
          "top_logprobs=100, " +
          options + ")"),
      .options = {.windows = false},
      .plan = {.schedule = {.threads = 64, .loads = 1, .capacity = 2048}}};
  std::vector<ProgramName> kernels = setup.listKernels();
  ProgramName kernel = *std::ranges::find(kernels, stage, test::stageOf);
  auto makeCases = [=](Device &device,
                       const std::shared_ptr<Executor> &executor) {
    Cases cases;
    auto record = [&](const test::Call &call,
                      const std::vector<test::Answer> &written) {
      if (call.program != kernel)
        return;
      test::Trial trial = test::Trial::ofCall(
          device,
          stage == "report" && call.seams.empty() ? listAll(call) : call,
          written.front());
      trial.expect(written);
      cases.push_back(
          std::make_unique<JudgedByOracle>(std::move(trial), executor));
    };
    std::unique_ptr<Device> unchecked = createEmulator({.limits = getLimits()});
    auto ofAllStages = std::make_shared<Executor>(*unchecked);
    for (const fuzz::Experiment &experiment : drawExperiments(setup, 20))
      if (auto fault = test::runSharded(*unchecked, ofAllStages,
                                        std::get<test::Call>(experiment.input),
                                        std::nullopt, record))
        throw topk::Error(ErrorKind::Device,
                          "the unchanged stages fail: " + *fault);
    return cases;
  };
  return {name, kernel, setup.plan.schedule, makeCases};
}

static fuzz::Setup select(const SelectOptions &options) {
  return {.options = options, .signature = selectSignature(options)};
}

/// The program's cases are made from those of a selection that is `like` it.
static fuzz::Setup program(const char *name,
                           const SelectOptions &like = {.windows = false},
                           std::optional<Shape> fixed = std::nullopt) {
  ProgramName parsed = parseProgramName(name);
  return {.program = parsed,
          .options = like,
          .signature = describeSource(parsed),
          .fixed = fixed};
}

std::vector<Specimen> mutation::listShippedSpecimens() {
  using enum SelectMethod;
  fuzz::Setup grouping =
      program("group(experts=70, block_size=4, starts=yes, trace=yes)",
              {.scoreType = ElementType::I32, .windows = false});
  std::string byRounds = "token_bits=18, logprobs=processed, many=yes",
              byBest = "offered=100, logprobs=raw";
  // A capacity above 1024 lets a boundary bin overflow when its source fitted,
  // and 128 threads let a short window's. A whole row's bin overflows only a
  // capacity below 128.
  // With 64-bit scores, a row short enough to sort on the chip spans two
  // blocks. A true estimate never misses in a router's table, so only a hostile
  // one reaches the recovery.
  return {
      specimenOf(
          "warps", select({}),
          {.threads = 32, .capacity = 128, .rowsPerBlock = 2, .method = Rank}),
      specimenOf("registers", select({.order = Order::Value}),
                 {.threads = 64,
                  .capacity = 64,
                  .sortCapacity = 1024,
                  .registers = true,
                  .method = Histogram}),
      specimenOf("block", select({}), {.threads = 128, .capacity = 2048}),
      specimenOf("bracket", select({}),
                 {.threads = 128, .capacity = 1280, .method = Bracket}),
      specimenOf("cluster",
                 select({.scoreType = ElementType::F64, .order = Order::Index}),
                 {.threads = 128,
                  .capacity = 2048,
                  .sortCapacity = 128,
                  .cluster = true}),
      specimenOf("network", select({.order = Order::Index}),
                 {.threads = 4,
                  .capacity = 8,
                  .sortCapacity = 16,
                  .rowsPerBlock = 8,
                  .method = Network}),
      specimenOf(
          "queue", select({.stridedColumns = true}),
          {.threads = 4, .capacity = 8, .rowsPerBlock = 8, .method = Network}),
      specimenOf("warp_sort", select({.order = Order::Value}),
                 {.threads = 32,
                  .capacity = 64,
                  .sortCapacity = 128,
                  .rowsPerBlock = 2,
                  .method = Histogram}),
      specimenOf("grid", select({.windows = false}),
                 {.threads = 64, .capacity = 2048, .grid = true}),
      specimenOf("long_sort", select({.order = Order::Value, .windows = false}),
                 {.threads = 64,
                  .capacity = 256,
                  .sortCapacity = 4,
                  .method = Radix,
                  .grid = true,
                  .longSorts = true}),
      specimenOf(
          "cpu", select({.order = Order::Value}),
          test::forCpu({.capacity = 128, .method = Rank, .longSorts = true})),
      specimenOf(
          "cpu_team", select({.windows = false}),
          test::forCpu({.capacity = 1920, .method = Bracket, .grid = true})),
      specimenOf("sample",
                 program("sample(temperature=f32, top_k=i64, top_p=f32, "
                         "seeds=i32, offsets=scalar, trace=yes)"),
                 {.threads = 64, .capacity = 2048}),
      specimenOf(
          "accept",
          program("accept", {.scoreType = ElementType::I32, .windows = false}),
          {.threads = 64, .cluster = true}),
      specimenOf("route",
                 program("route(experts=512, groups=8, kept_groups=6, k=24, "
                         "bias=f32, renormalize=yes, trace=yes)",
                         {.windows = false}, Shape{1, 512, 24}),
                 {.threads = 64,
                  .capacity = 512,
                  .hostileEstimates = true,
                  .method = Rank}),
      specimenOf("rounds",
                 program("route(experts=128, groups=4, kept_groups=2, k=6, "
                         "sigmoid=yes, bias=f32, renormalize=yes, trace=yes)",
                         {.windows = false}, Shape{1, 128, 6}),
                 {.threads = 16, .rowsPerBlock = 2, .method = Network}),
      specimenOf("merge",
                 program("merge(order=value, trace=yes)",
                         {.order = Order::Value, .windows = false}),
                 {.threads = 64, .capacity = 2048, .sortCapacity = 128}),
      specimenOf("select_blocks",
                 program("select_blocks(block_size=4, starts=i64, lengths=i64, "
                         "values=yes, trace=yes)",
                         {.boundType = ElementType::I64, .windows = true}),
                 {.threads = 64, .capacity = 2048}),
      specimenOf("kth",
                 program("kth(k=scalar, count=1, indices=i32, trace=yes)"),
                 {.threads = 64, .capacity = 64, .method = Histogram}),
      specimenOf("quantile",
                 program("quantile(q=scalar, count=1, indices=i32, "
                         "derivatives=f32, trace=yes)"),
                 {.threads = 64, .capacity = 1280, .method = Bracket}),
      specimenOf("group", grouping,
                 {.threads = 64, .capacity = 2048, .cluster = true}),
      specimenOf("group_grid", grouping,
                 {.threads = 64, .capacity = 2048, .grid = true}),
      specimenOfStage("shard_peaks", "peaks", byBest),
      specimenOfStage("shard_total", "total", byRounds),
      specimenOfStage("shard_narrow", "narrow", byRounds),
      specimenOfStage("shard_offer_best", "offer_best", byBest),
      specimenOfStage("shard_offer_first", "offer_first", byRounds),
      specimenOfStage("shard_weigh", "weigh", byBest),
      specimenOfStage("shard_report", "report", byBest + ", many=yes")};
}
