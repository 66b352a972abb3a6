#include "Executor.h"

#include "Companions.h"
#include "CudaDevice.h"
#include "ProgramFamily.h"
#include "topk/Support/Error.h"

#include <charconv>
#include <set>

using namespace topk;

/// The number that `text` ends in, if `prefix` is all the rest.
static std::optional<int> numberAfter(std::string_view prefix,
                                      std::string_view text) {
  if (!text.starts_with(prefix))
    return std::nullopt;
  int number = 0;
  const char *last = text.data() + text.size();
  auto [end, error] =
      std::from_chars(text.data() + prefix.size(), last, number);
  if (error != std::errc() || end != last || number < 0)
    return std::nullopt;
  return number;
}

Executor::Executor(std::string_view device, const Settings &settings,
                   const ProgressCallback &progress)
    : settings(settings), progress(progress), kernels(settings) {
  std::optional<int> ordinal = numberAfter("cuda:", device);
  if (device == "cuda" || ordinal) {
    finder.emplace(ordinal);
    // A machine's other GPUs may be newer, so only the chosen one is judged.
    if (ordinal)
      describeCudaDevice(*ordinal);
    return;
  }

  EmulatorOptions options{
      .check = true, .progress = [](int64_t, int64_t) { throwIfCancelled(); }};
  std::optional<int> sm = numberAfter("emulator:sm_", device);
  if (const Architecture *architecture = findArchitecture(sm.value_or(0)))
    options.limits = typicalLimits(*architecture);
  else if (device != "emulator")
    throw Error(ErrorKind::BadInput,
                "device must be cuda, cuda:N, emulator, or emulator:sm_XX with "
                "a supported architecture, not '" +
                    std::string(device) + "'");
  Placement &only = placements[0];
  only.device = createEmulator(options);
  only.owner = only.device.get();
}

const Placement &Executor::placementOf(const cuda::ContextRef &context) {
  std::unique_lock lock(mutex);
  if (auto known = placements.find(context.id); known != placements.end())
    return known->second;
  lock.unlock();

  finder->requireServed(context);
  Placement placement{borrowCudaDevice(context)};
  cuda::ContextRef owner = cuda::findOwner(context);
  bool isGreen = owner.id != context.id;
  placement.owner = isGreen ? placementOf(owner).owner : placement.device.get();

  lock.lock();
  auto [listed, isNew] =
      placements.try_emplace(context.id, std::move(placement));
  if (isNew && !isGreen)
    served.push_back(context);
  return listed->second;
}

void Executor::checkHealth(Stream stream) {
  if (!finder)
    return placementOf({}).device->checkHealth();

  // A server's health thread has no context, and the primary one that a launch
  // would start may be on a GPU that the server does not use.
  std::vector<cuda::ContextRef> contexts;
  if (!finder->findChosen(stream)) {
    std::scoped_lock lock(mutex);
    contexts = served;
  }
  std::erase_if(contexts, cuda::isGone);
  if (contexts.empty())
    contexts.push_back(finder->find(stream));
  for (const cuda::ContextRef &context : contexts) {
    finder->requireServed(context);
    borrowCudaDevice(context)->checkHealth();
  }
}

void Executor::addBundle(Bundle bundle) {
  std::scoped_lock lock(mutex);
  bundles.push_back(std::move(bundle));
}

static bool canRun(const Device &device, const BundledKernel &kernel) {
  DeviceLimits limits = device.limits();
  return kernel.format == device.codeFormat() &&
         kernel.sm <= limits.target.sm &&
         kernel.binary.sharedBytes <= limits.target.sharedBytes &&
         (!kernel.binary.cluster || limits.maxClusterSize > 1);
}

std::vector<BundledChoice> Executor::findBundled(const ProgramName &name,
                                                 const Device &device) {
  // PTX that is too new stays as a last resort, for the driver's own verdict.
  bool takesNewPtx = device.limits().target.sharedFences;
  std::multimap<std::pair<bool, int>, BundledChoice> ranked;
  auto consider = [&](const BundleRule &rule, const BundledKernel &kernel) {
    bool tooNew = !takesNewPtx && kernel.ptxVersion >= kSharedFencePtxVersion;
    if (canRun(device, kernel))
      ranked.insert({{tooNew, -kernel.sm}, {&rule, &kernel}});
  };
  std::scoped_lock lock(mutex);
  for (const Bundle &bundle : bundles)
    for (const BundleTable &table : bundle.tables)
      if (table.name == name)
        for (const BundleRule &rule : table.rules)
          consider(rule, bundle.kernels[rule.kernel]);

  std::vector<BundledChoice> choices;
  choices.reserve(ranked.size());
  for (const auto &[rank, choice] : ranked)
    choices.push_back(choice);
  return choices;
}

std::optional<Signature>
Executor::findBundledSignature(const ProgramSource &source) {
  std::scoped_lock lock(mutex);
  for (const Bundle &bundle : bundles)
    for (const BundleTable &table : bundle.tables)
      if (table.signature &&
          table.name == nameOf(source, table.signature->name))
        return table.signature;
  return std::nullopt;
}

Signature Executor::describe(const ProgramSource &source) {
  if (std::optional<Signature> bundled = findBundledSignature(source))
    return *bundled;
  try {
    if (!kernels.frozen && !kernels.knows(source))
      runJobs({[this, source] { kernels.describe(source); }}, progress);
    return kernels.describe(source);
  } catch (const Error &error) {
    std::string bundled = describeBundles();
    if (bundled.empty() || error.kind() == ErrorKind::BadInput)
      throw;
    const auto *name = std::get_if<ProgramName>(&source);
    throw Error(error.kind(), error.what() +
                                  ("\nthe bundles lack " +
                                   (name ? toString(*name)
                                         : "a program with this very text")) +
                                  "; they hold:" + bundled);
  }
}

std::string Executor::describeBundles() {
  std::string text;
  std::scoped_lock lock(mutex);
  for (const Bundle &bundle : bundles)
    for (const BundleTable &table : bundle.tables) {
      if (table.rules.empty())
        continue;
      ShapeRange hull = table.rules.front().shapes;
      std::set<int> targets;
      for (const BundleRule &rule : table.rules) {
        hull = enclose(hull, rule.shapes);
        targets.insert(bundle.kernels[rule.kernel].sm);
      }
      text += "\n  " + labelOf(table.name) + " for " + toString(hull) + ", on";
      for (int sm : targets)
        text += " sm_" + std::to_string(sm);
    }
  return text;
}
