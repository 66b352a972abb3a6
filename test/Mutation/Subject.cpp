#include "Subject.h"

#include "EmulatorDevice.h"
#include "Fuzzer/Experiment.h"
#include "topk/Support/Error.h"

using namespace topk;
using namespace topk::mutation;

/// Most cases are the fuzzer's, from a fixed seed.
constexpr uint32_t kCases = 500;
constexpr fuzz::Budget kBudget = {.perThread = 8,
                                  .perSortedResult = 8,
                                  .mostPerCase = 8192,
                                  .mostRows = 4,
                                  .mostColumns = 12'000};

std::vector<NamedSetup> mutation::listSetups() {
  auto setup = [](SelectOptions options, Schedule schedule) {
    schedule.loads = 1;
    DeviceLimits limits = typicalLimits(*findArchitecture(90));
    limits.maxClusterSize = 3;
    return fuzz::Setup{.limits = limits,
                       .options = options,
                       .signature = selectSignature(options),
                       .plan = {.schedule = schedule}};
  };
  auto program = [&](const char *name, Schedule schedule) {
    fuzz::Setup other = setup({.windows = false}, schedule);
    other.program = parseProgramName(name);
    other.signature = describeProgram(other.program);
    return other;
  };
  using enum SelectMethod;
  // A capacity above 1024 lets a boundary bin overflow when its source fitted.
  // With 64-bit scores, a row short enough to sort on the chip spans two
  // blocks.
  return {
      {"warps", setup({}, {.threads = 32,
                           .capacity = 128,
                           .rowsPerBlock = 2,
                           .method = Rank})},
      {"registers", setup({.order = Order::Value}, {.threads = 64,
                                                    .capacity = 512,
                                                    .sortCapacity = 512,
                                                    .registers = true,
                                                    .method = Histogram})},
      {"block", setup({}, {.threads = 64, .capacity = 2048})},
      {"bracket",
       setup({}, {.threads = 64, .capacity = 2048, .method = Bracket})},
      {"cluster", setup({.scoreType = ElementType::F64, .order = Order::Index},
                        {.threads = 64,
                         .capacity = 2048,
                         .sortCapacity = 128,
                         .cluster = true})},
      {"sample", program("sample(temperature=f32, top_k=i64, top_p=f32, "
                         "seeds=i32, offsets=scalar, trace=yes)",
                         {.threads = 64, .capacity = 4096})}};
}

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
  plan.clusterSize = plan.schedule.cluster ? clusterSize : 1;
  return {.options = setup.options,
          .k = k,
          .rows = {row},
          .starts = {0},
          .plan = plan};
}

/// A flat row that fits the buffer of the bins in question, but not that of
/// one.
static test::Call flatRow(const fuzz::Setup &setup) {
  return {.program = setup.program,
          .rows = {test::Row(3000)},
          .inputs = {{"temperature", test::perRow(ElementType::F32, {1})},
                     {"top_k", test::perRow({0})},
                     {"top_p", test::perRow(ElementType::F32, {0.9})},
                     {"seeds", test::perRow({1})}},
          .scalars = {{"offsets", int64_t{0}}},
          .plan = setup.plan};
}

/// A row whose candidates have filled the buffer by the time of its ragged end.
static test::Call crowdedRow(const fuzz::Setup &setup) {
  test::Call call = flatRow(setup);
  call.rows =
      mislead(setup, 9001, /*k=*/50, /*tied=*/0, /*clusterSize=*/1).rows;
  call.inputs["top_k"] = test::perRow({50});
  return call;
}

static std::vector<fuzz::Experiment> makeCorpus(const fuzz::Setup &setup) {
  std::vector<fuzz::Experiment> corpus;
  if (setup.isSelection())
    corpus = {
        // A tie that is taken whole overflows the boundary's buffer.
        {mislead(setup, 2000, /*k=*/1100, /*tied=*/1100, /*clusterSize=*/2)},
        // The same needs no round of ranking after a missed guess.
        {mislead(setup, 6000, /*k=*/200, /*tied=*/200, /*clusterSize=*/2)},
        // One block's buffer is full by the time of the row's ragged end.
        {mislead(setup, 4001, /*k=*/200, /*tied=*/0, /*clusterSize=*/1)}};
  else
    corpus = {{flatRow(setup)}, {crowdedRow(setup)}};
  for (uint32_t number = 0; number < kCases; ++number) {
    fuzz::Dice dice{number};
    corpus.push_back(fuzz::drawExperiment(setup, kBudget, dice));
  }
  return corpus;
}

std::string mutation::printKernel(const fuzz::Setup &setup) {
  CompileOptions options = {setup.limits.target, setup.plan.schedule,
                            Stage::Simt, /*locations=*/true};
  return compileSource(setup.name(), options).code;
}

void Subject::addRuns(test::Trial &trial, LoadedKernel &probes) {
  auto add = [&](std::optional<int32_t> capacity) {
    addRun({[&, capacity] { return trial.run(executor, capacity); }}, probes);
  };
  add(std::nullopt);
  if (int32_t needed = trial.traces().front().candidates; needed > 0)
    for (int32_t capacity : {0, needed - 1})
      add(capacity);
}

Subject::Subject(const fuzz::Setup &setup)
    : setup(setup), original(printKernel(setup)), all(findMutants(original)),
      device(createEmulator({.limits = setup.limits, .check = true}),
             [this](LoadedKernel &kernel, const Launch &launch) {
               onLaunch(kernel, launch);
             }),
      executor(std::make_shared<Executor>(device)) {
  // The probes race with each other, so they run without checks.
  std::unique_ptr<Device> unchecked = createEmulator({.limits = setup.limits});
  std::unique_ptr<LoadedKernel> probes =
      load(*unchecked, addProbes(original, all));
  for (const fuzz::Experiment &experiment : makeCorpus(setup))
    addRuns(trials.emplace_back(experiment.placeOn(device)), *probes);
}

std::unique_ptr<LoadedKernel> Subject::load(Device &on,
                                            const std::string &text) const {
  return on.load(compileModule(
      text, Stage::Simt,
      {setup.limits.target, setup.plan.schedule, Stage::Bitcode}));
}

void Subject::addRun(Run run, LoadedKernel &probes) {
  run.reached.resize(all.size());
  onLaunch = [&](LoadedKernel &, const Launch &launch) {
    std::vector<Argument> arguments = {MatrixArgument{
        denseMatrix(run.reached.data(), static_cast<int32_t>(all.size()), 1),
        sizeof(int32_t), /*writable=*/true}};
    arguments.insert(arguments.end(), launch.arguments.begin(),
                     launch.arguments.end());
    probes.launch({launch.rows, launch.clusterSize, arguments});
  };
  run.judge();
  onLaunch = &LoadedKernel::launch;
  if (std::optional<std::string> fault = run.judge())
    throw topk::Error(ErrorKind::Device,
                      "the unchanged kernel fails: " + *fault);
  runs.push_back(std::move(run));
}

bool Subject::reaches(size_t mutant) const {
  return std::ranges::any_of(
      runs, [&](const Run &run) { return run.reached[mutant] != 0; });
}

std::optional<std::string> Subject::attack(size_t mutant) {
  std::unique_ptr<Device> checked =
      createEmulator({.limits = setup.limits, .check = true});
  std::unique_ptr<LoadedKernel> kernel =
      load(*checked, all[mutant].applyTo(original));
  onLaunch = [&](LoadedKernel &, const Launch &launch) {
    kernel->launch(launch);
  };
  try {
    for (const Run &run : runs)
      if (run.reached[mutant] != 0)
        if (auto fault = run.judge())
          return fault;
  } catch (const topk::Error &error) {
    if (error.kind() != ErrorKind::Device)
      throw;
    return error.what();
  }
  return std::nullopt;
}
