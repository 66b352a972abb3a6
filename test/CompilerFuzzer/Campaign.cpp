// Shares the seeds among worker processes, and shrinks the first failure.

#include "Campaign.h"

#include "Conduct.h"
#include "CpuDevice.h"
#include "CudaDevice.h"
#include "EmulatorDevice.h"
#include "Process.h"
#include "Shrink.h"
#include "Support/Plans.h"

#include <algorithm>
#include <chrono>
#include <list>

using namespace topk;
using namespace topk::fuzz;
using Clock = std::chrono::steady_clock;
using Failure = Process::Failure;

/// An experiment that takes longer counts as a hang.
constexpr unsigned kHangSeconds = 120;

namespace {
/// Conducts experiments within one process.
class Laboratory {
public:
  explicit Laboratory(const Campaign &campaign)
      : plantFault(campaign.plantFault), isDryRun(campaign.isDryRun),
        ptxArchitecture(campaign.ptxArchitecture) {
    if (campaign.device != "emulator")
      hardware = campaign.device == "cpu" ? createCpu(test::kCpuThreads)
                                          : createCudaDevice();
  }

  Failure run(const Experiment &experiment, Coverage &coverage) const {
    alarm(kHangSeconds);
    std::unique_ptr<Device> emulator =
        hardware ? nullptr
                 : createEmulator({.limits = typicalLimits(
                                       *findArchitecture(experiment.target.sm)),
                                   .check = true,
                                   .seed = experiment.seed});
    Device &device = hardware ? *hardware : *emulator;
    if (!isDryRun)
      return conduct(experiment, device, plantFault, coverage);
    rehearse(experiment, device, coverage);
    if (ptxArchitecture)
      std::cout << compileToPtx(experiment, *ptxArchitecture) << std::flush;
    return std::nullopt;
  }

private:
  std::unique_ptr<Device> hardware;
  bool plantFault, isDryRun;
  std::optional<int> ptxArchitecture;
};

/// What the workers share.
struct Progress {
  std::atomic<uint32_t> started;
  std::atomic<bool> stop;
  Coverage coverage;
};

struct Worker {
  std::shared_ptr<uint32_t> currentSeed;
  Process process;
};
} // namespace

/// A shrunk program may be refused for a new reason, so a diagnostic's words
/// count too.
static std::string kindOf(std::string failure) {
  if (!failure.starts_with("not compiled"))
    return failure.substr(0, failure.find(':'));
  std::erase_if(failure, [](unsigned char c) { return std::isdigit(c); });
  return failure;
}

static void reportFailure(const Campaign &campaign, uint32_t seed,
                          std::string failure) {
  std::cout << "program " << seed << " failed: " << failure
            << "\nreplay: " << campaign.command << " --device "
            << campaign.device << (campaign.plantFault ? " --plant-fault" : "")
            << " --replay " << seed << '\n';
  auto deadline = Clock::now() + std::chrono::seconds(campaign.shrinkSeconds);
  auto stillFails = [&](const Experiment &candidate) {
    if (Clock::now() >= deadline)
      return false;
    Failure again = Process([&] {
                      Coverage unused;
                      return Laboratory(campaign).run(candidate, unused);
                    }).wait();
    if (!again || kindOf(*again) != kindOf(failure))
      return false;
    failure = *again;
    return true;
  };
  Experiment shrunk = shrink(drawExperiment(seed), stillFails);
  std::cout << "shrunk to:\n" << shrunk << failure << '\n' << std::flush;
  if (campaign.ptxArchitecture)
    std::cout << compileToPtx(shrunk, *campaign.ptxArchitecture);
}

static Failure work(const Campaign &campaign, Progress &progress,
                    uint32_t &currentSeed) {
  auto deadline = Clock::now() + std::chrono::seconds(campaign.seconds);
  Laboratory laboratory(campaign);
  while (!progress.stop && Clock::now() < deadline) {
    uint32_t number = progress.started++;
    if (number >= campaign.programs)
      break;
    currentSeed = campaign.seed + number;
    if (Failure failure =
            laboratory.run(drawExperiment(currentSeed), progress.coverage))
      return failure;
  }
  return std::nullopt;
}

bool Campaign::run() const {
  auto progress = makeShared<Progress>();
  std::list<Worker> workers;
  for (int job = 0; job < jobs; ++job) {
    auto current = makeShared<uint32_t>();
    workers.push_back(
        {current, Process([&] { return work(*this, *progress, *current); })});
  }

  Failure first;
  uint32_t failedSeed = 0;
  while (!workers.empty())
    workers.remove_if([&](const Worker &worker) {
      if (!worker.process.endsNext())
        return false;
      if (Failure failure = worker.process.wait(); failure && !first) {
        first = failure;
        failedSeed = *worker.currentSeed;
        progress->stop = true;
      }
      return true;
    });

  if (isDryRun)
    std::cout << "a dry run, in which no kernel was compiled or checked\n";
  if (!first && needsCoverage)
    return progress->coverage.report(std::cout);
  if (!first)
    std::cout << "no failure in "
              << std::min(progress->started.load(), programs) << " programs\n";
  else if (progress->started == 0)
    std::cerr << *first << '\n';
  else
    reportFailure(*this, failedSeed, *first);
  return !first;
}
