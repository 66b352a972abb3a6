#include "Subject.h"

#include "EmulatorDevice.h"
#include "topk/Compiler/Compiler.h"
#include "topk/Support/Error.h"

using namespace topk;
using namespace topk::mutation;

std::string mutation::printKernel(const Specimen &specimen) {
  return compileSource(specimen.source, {getLimits().target, specimen.schedule,
                                         Stage::Simt, /*locations=*/true})
      .code;
}

void Subject::addRuns(Case &input, LoadedKernel &probes) {
  addRun({&input}, probes);
  if (int32_t needed = input.candidates(); needed > 0)
    for (int32_t capacity : {0, needed - 1})
      addRun({&input, capacity}, probes);
}

Subject::Subject(const Specimen &specimen)
    : specimen(specimen), original(printKernel(specimen)),
      all(findMutants(original)),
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
      createEmulator({.limits = getLimits(), .check = true});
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
