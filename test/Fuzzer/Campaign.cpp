#include "Campaign.h"

#include "CpuDevice.h"
#include "CudaDevice.h"
#include "EmulatorDevice.h"
#include "Shrink.h"
#include "Support/InterceptingDevice.h"
#include "Support/ShardedCall.h"
#include "Support/Trial.h"
#include "topk/Support/Error.h"

#include "llvm/Support/FormatVariadic.h"

#include <atomic>
#include <future>
#include <iostream>

using namespace topk;
using namespace topk::fuzz;
using llvm::formatv;
using Clock = std::chrono::steady_clock;

/// A case that takes this long, with its compilation, is taken to hang.
constexpr std::chrono::seconds kPatience(120);

CaseName CaseName::parse(const std::string &program, llvm::StringRef text) {
  CaseName name{program};
  auto [kernel, rest] = text.split(':');
  auto [number, steps] = rest.split(':');
  if (kernel.getAsInteger(10, name.kernel) ||
      number.getAsInteger(10, name.number))
    throw Error(ErrorKind::BadInput,
                formatv("expected KERNEL:CASE[:STEPS], but got '{0}'", text));
  name.steps = steps;
  return name;
}

std::string CaseName::str() const {
  return formatv("{0}:{1}{2}{3}", kernel, number, steps.empty() ? "" : ":",
                 steps);
}

/// Writes in one piece, so that the reports of two jobs do not mix.
static void say(const std::string &text) { std::cout << text << std::flush; }

static std::string replayLine(const FuzzSettings &settings,
                              const CaseName &name) {
  return formatv("replay: {0} --program {1} --replay {2}\n", settings.command,
                 name.program, name.str());
}

static void launchWithoutLastScore(LoadedKernel &kernel, Launch launch) {
  std::vector arguments(launch.arguments.begin(), launch.arguments.end());
  int32_t &columns = std::get<MatrixArgument>(arguments[0]).matrix.columns;
  columns = std::max(columns - 1, 0);
  launch.arguments = arguments;
  kernel.launch(launch);
}

static std::unique_ptr<Device> openDevice(const FuzzSettings &settings,
                                          const DeviceLimits &limits,
                                          uint32_t kernel) {
  uint64_t seed = uint64_t{settings.seed} << 32 | kernel;
  std::unique_ptr<Device> device;
  if (!settings.hardware)
    device = createEmulator({.limits = limits, .check = true, .seed = seed});
  else if (limits.target.isCpu())
    device = createCpu(limits.multiprocessors, limits.target.processor);
  else
    device = createCudaDevice(0, limits);
  if (!settings.plantFault)
    return device;
  return std::make_unique<test::InterceptingDevice>(std::move(device),
                                                    launchWithoutLastScore);
}

/// A cap that is likely to lie at the edge of what some row needs.
static int32_t drawCapacity(const Experiment &experiment,
                            llvm::ArrayRef<RowTrace> traces) {
  Dice dice{experiment.capacitySeed};
  int32_t k = experiment.shape().k;
  int32_t needed = traces.empty() ? k : dice.pick(traces).candidates;
  return std::max(dice.pick({0, dice.near(needed), dice.near(needed),
                             dice.near(k), dice.scaleFree(0, needed)}),
                  0);
}

/// A sharded call takes dozens of launches, so it gets fewer and smaller cases.
static Budget chooseBudget(Budget budget, const Setup &setup) {
  if (setup.isSharded()) {
    budget.mostPerCase /= 4;
    budget.mostPerKernel /= 8;
    budget.mostGridThreads /= 8;
  }
  return budget;
}

/// Keeps the programs from all getting the same schedules.
static uint32_t mixSeed(const FuzzSettings &settings, const CaseName &name) {
  auto turn = llvm::find(kProgramNames, name.program) - kProgramNames.begin();
  return settings.seed + turn * 0x9E37'79B9;
}

namespace {

struct Verdict {
  std::optional<std::string> fault;
  /// Whether the device can be trusted with another case.
  bool canGoOn = true;
  std::vector<RowTrace> traces;
};

/// One kernel, on a device that models its target.
class Bench {
public:
  Bench(const FuzzSettings &settings, const CaseName &name)
      : settings(settings), kernel(name.kernel), seed(mixSeed(settings, name)),
        setup([&] {
          Dice dice{seed, kernel};
          return drawSetup(name.program, kernel, settings.hardware,
                           settings.budget.mostColumns, dice);
        }()),
        budget(chooseBudget(settings.budget, setup)),
        device(openDevice(settings, setup.limits, kernel)),
        executor(std::make_shared<Executor>(*device)) {}

  Experiment draw(uint32_t number) const {
    Dice dice{seed, kernel, number};
    return drawExperiment(setup, budget, dice);
  }

  /// Launches with the kernel's own capacities, and then with a cap on them.
  /// A sharded call runs only once, in either way.
  Verdict judge(const Experiment &experiment);

  std::string describe(const Experiment &experiment) const {
    return formatv("kernel: {0}\ncase:   {1}\n", setup.describe(),
                   experiment.describe());
  }

  const FuzzSettings &settings;
  const uint32_t kernel, seed;
  const Setup setup;
  const Budget budget;

private:
  std::unique_ptr<Device> device;
  std::shared_ptr<Executor> executor;
};

/// What a job is doing, for the thread that watches it.
class Progress {
public:
  void begin(const CaseName &name) {
    std::scoped_lock lock(mutex);
    current = name;
    since = Clock::now();
  }

  std::optional<CaseName> findHang() {
    std::scoped_lock lock(mutex);
    return Clock::now() - since > kPatience ? std::optional(current)
                                            : std::nullopt;
  }

private:
  std::mutex mutex;
  CaseName current;
  Clock::time_point since = Clock::now();
};

} // namespace

Verdict Bench::judge(const Experiment &experiment) {
  Verdict verdict;
  std::optional<int32_t> capacity;
  try {
    if (setup.isSharded()) {
      if (experiment.capacitySeed % 2 == 1)
        capacity = drawCapacity(experiment, /*traces=*/{});
      verdict.fault = test::runSharded(
          *device, executor, std::get<test::Call>(experiment.input), capacity);
    } else {
      test::Trial trial = experiment.placeOn(*device);
      for (bool capped : {false, true}) {
        if (capped)
          capacity = drawCapacity(experiment, verdict.traces);
        verdict.fault = trial.run(executor, capacity);
        if (verdict.fault)
          break;
        llvm::append_range(verdict.traces, trial.traces());
      }
    }
  } catch (const Error &error) {
    if (error.kind() == ErrorKind::Unavailable)
      throw;
    verdict.fault = error.what();
    // A kernel's fault poisons a GPU's context.
    verdict.canGoOn = !settings.hardware && error.kind() == ErrorKind::Device;
  }
  if (verdict.fault && capacity)
    *verdict.fault += formatv(" (with the capacity capped at {0})", *capacity);
  return verdict;
}

static void reportFailure(Bench &bench, CaseName name, Experiment experiment,
                          Verdict verdict, Progress &progress) {
  auto report = [&](const char *title) {
    say(formatv("\n{0} {1}\n{2}{3}", title, *verdict.fault,
                bench.describe(experiment), replayLine(bench.settings, name)));
  };
  report("FAILED:");
  name.steps = shrink(experiment, [&](const Experiment &smaller) {
    if (!verdict.canGoOn)
      return false;
    progress.begin(name);
    Verdict next = bench.judge(smaller);
    if (!next.fault)
      return false;
    verdict = std::move(next);
    return true;
  });
  if (!name.steps.empty())
    report("shrunk:");
}

/// Runs `job` on that many threads, and returns whether all returned true.
static bool runWatched(const FuzzSettings &settings, unsigned jobs,
                       llvm::function_ref<bool(Progress &)> job) {
  std::vector<Progress> progress(jobs);
  std::vector<std::future<bool>> results;
  results.reserve(jobs);
  for (Progress &own : progress)
    results.push_back(std::async(std::launch::async, job, std::ref(own)));

  for (auto [result, own] : llvm::zip(results, progress))
    while (result.wait_for(std::chrono::seconds(1)) !=
           std::future_status::ready)
      if (std::optional<CaseName> name = own.findHang()) {
        say(formatv("\nFAILED: a case has run for {0} s\n{1}",
                    kPatience.count(), replayLine(settings, *name)));
        // Nothing can stop the thread.
        std::_Exit(1);
      }
  return llvm::all_of(results, std::mem_fn(&std::future<bool>::get));
}

bool fuzz::runCampaign(const FuzzSettings &settings, const Extent &extent,
                       Tally &tally) {
  Clock::time_point deadline = Clock::now() + extent.duration;
  std::atomic<uint64_t> nextTurn = 0;
  std::atomic<bool> failed = false;
  auto isOver = [&] { return failed || Clock::now() >= deadline; };

  auto runKernel = [&](CaseName name, Progress &progress) {
    progress.begin(name);
    Bench bench(settings, name);
    if (settings.verbose)
      say(formatv("kernel {0}: {1}\n", name.kernel, bench.setup.describe()));
    const Budget &budget = bench.budget;
    int64_t most = bench.setup.isSelection() ? budget.mostPerSelection
                                             : budget.mostPerKernel;
    for (int64_t spent = 0; spent < most && !isOver(); ++name.number) {
      progress.begin(name);
      Experiment experiment = bench.draw(name.number);
      Verdict verdict = bench.judge(experiment);
      if (verdict.fault) {
        failed = true;
        return reportFailure(bench, name, experiment, verdict, progress);
      }
      if (name.number == 0)
        tally.addKernel();
      tally.addCase(bench.setup, experiment, verdict.traces);
      auto [rows, columns, k] = experiment.shape();
      spent += budget.perCase + rows * budget.costOfRow(bench.setup.options,
                                                        experiment.plan(),
                                                        columns, k);
    }
  };
  return runWatched(settings, extent.jobs, [&](Progress &progress) {
    uint64_t programs = settings.programs.size();
    for (uint64_t turn = nextTurn++;
         turn / programs < extent.kernels && !isOver(); turn = nextTurn++)
      runKernel({settings.programs[turn % programs],
                 static_cast<uint32_t>(turn / programs)},
                progress);
    return !failed;
  });
}

bool fuzz::replay(const FuzzSettings &settings, const CaseName &name) {
  return runWatched(settings, 1, [&](Progress &progress) {
    progress.begin(name);
    Bench bench(settings, name);
    Experiment experiment = bench.draw(name.number);
    applySteps(experiment, name.steps);
    say(bench.describe(experiment));
    std::optional<std::string> fault = bench.judge(experiment).fault;
    say(fault ? "FAILED: " + *fault + "\n" : "passed\n");
    return !fault;
  });
}
