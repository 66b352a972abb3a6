#include "Subject.h"

#include "EmulatorDevice.h"
#include "Workspace.h"
#include "topk/Compiler/Compiler.h"
#include "topk/Support/Error.h"

#include "llvm/ADT/STLExtras.h"

#include <regex>

using namespace topk;
using namespace topk::mutation;

Binary mutation::printKernel(const Specimen &specimen) {
  Binary printed =
      compileSource(specimen.source, {getLimits().target, specimen.schedule,
                                      Stage::Simt, /*locations=*/true});
  // Without a trace, the sample's places move with each launch. No row could
  // then mislead it, and a mutant would not take the paths that its probe took.
  printed.code = std::regex_replace(printed.code, std::regex("topk\\.salt"),
                                    "arith.constant 0 : i32");
  return printed;
}

void Subject::addRuns(Case &input, LoadedKernel &probes) {
  addRun({&input}, probes);
  // Without a trace to tell, take a size that many rows exceed.
  bool hasBuffers = llvm::is_contained(
      llvm::map_range(all, std::mem_fn(&Mutant::kind)), Kind::BufferSize);
  if (int32_t needed = input.candidates().value_or(hasBuffers ? 128 : 0);
      needed > 0)
    for (int32_t capacity : {0, needed - 1})
      addRun({&input, capacity}, probes);
  if (workspace.slotBytes != 0)
    addRun({.input = &input, .hasFewSlots = true}, probes);
}

static std::vector<Mutant> findMutantsOf(const Specimen &specimen,
                                         const Listing &listing) {
  std::vector<Mutant> mutants = findMutants(listing);
  // A CPU's block is one thread, so its barriers do nothing.
  if (specimen.schedule.cpu)
    std::erase_if(mutants, [](const Mutant &mutant) {
      return mutant.kind == Kind::BlockBarrier;
    });
  return mutants;
}

Subject::Subject(const Specimen &specimen)
    : Subject(specimen, printKernel(specimen)) {}

Subject::Subject(const Specimen &specimen, const Binary &printed)
    : specimen(specimen), workspace(printed.workspace), original(printed.code),
      all(findMutantsOf(specimen, original)),
      device(createEmulator({.limits = getLimits(), .check = true}),
             [this](LoadedKernel &kernel, const Launch &launch) {
               onLaunch(kernel, launch);
             }),
      cases(specimen.makeCases(device, std::make_shared<Executor>(device))) {
  // The probes race with each other, so they run without checks.
  std::unique_ptr<Device> unchecked = createEmulator({.limits = getLimits()});
  std::unique_ptr<LoadedKernel> probes =
      load(*unchecked, addProbes(original, all));
  for (const std::unique_ptr<Case> &input : cases)
    addRuns(*input, *probes);
}

std::unique_ptr<LoadedKernel> Subject::load(Device &on,
                                            const std::string &text) const {
  return on.load(
      compileModule(text, Stage::Simt,
                    {getLimits().target, specimen.schedule, Stage::Bitcode}));
}

std::optional<std::string>
Subject::judge(const Run &run,
               const test::InterceptingDevice::Interceptor &launch) {
  onLaunch = [&](LoadedKernel &kernel, Launch given) {
    std::vector arguments(given.arguments.begin(), given.arguments.end());
    if (run.hasFewSlots) {
      auto last = arguments.end() - 2;
      MatrixRef whole = std::get<MatrixArgument>(*last).matrix;
      std::ranges::copy(WorkspaceLayout(workspace, whole.rows, /*entries=*/1)
                            .arguments(whole.data),
                        last);
    }
    given.arguments = arguments;
    launch(kernel, given);
  };
  return run.input->run(run.capacity);
}

void Subject::addRun(Run run, LoadedKernel &probes) {
  run.reached.resize(all.size());
  judge(run, [&](LoadedKernel &, const Launch &launch) {
    std::vector<Argument> arguments = {MatrixArgument{
        denseMatrix(run.reached.data(), static_cast<int32_t>(all.size()), 1),
        sizeof(int32_t), /*writable=*/true}};
    arguments.insert(arguments.end(), launch.arguments.begin(),
                     launch.arguments.end());
    probes.launch({launch.rows, launch.clusterSize, arguments});
  });
  if (std::optional<std::string> fault = judge(run, &LoadedKernel::launch))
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
      createEmulator({.limits = getLimits(), .check = true});
  std::unique_ptr<LoadedKernel> kernel =
      load(*checked, all[mutant].applyTo(original));
  auto launchMutant = [&](LoadedKernel &, const Launch &launch) {
    kernel->launch(launch);
  };
  try {
    for (const Run &run : runs)
      if (run.reached[mutant] != 0)
        if (auto fault = judge(run, launchMutant))
          return fault;
  } catch (const topk::Error &error) {
    if (error.kind() != ErrorKind::Device)
      throw;
    return error.what();
  }
  return std::nullopt;
}
