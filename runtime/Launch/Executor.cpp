#include "Executor.h"

#include "topk/Support/Error.h"

#include <set>

using namespace topk;

Executor::~Executor() { awaitCancelledJobs(); }

void Executor::addBundle(Bundle bundle) {
  std::scoped_lock lock(mutex);
  bundles.push_back(std::move(bundle));
}

static bool canRun(const Device &device, const BundledKernel &kernel) {
  DeviceLimits limits = device.limits();
  // A bundle does not tell which processor an object file is for.
  return !limits.target.isCpu() && kernel.format == device.codeFormat() &&
         kernel.sm <= limits.target.sm &&
         kernel.binary.sharedBytes <= limits.target.sharedBytes &&
         (!kernel.binary.cluster || limits.maxClusterSize > 1);
}

std::vector<BundledChoice> Executor::findBundled(const KernelFamily &family,
                                                 const Device &device) {
  // PTX that is too new stays as a last resort, for the driver's own verdict.
  bool takesNewPtx = device.limits().target.newPtx;
  std::multimap<std::pair<bool, int>, BundledChoice> ranked;
  auto consider = [&](const BundleRule &rule, const BundledKernel &kernel) {
    bool tooNew = !takesNewPtx && kernel.ptxVersion >= kNewPtxVersion;
    if (canRun(device, kernel))
      ranked.insert({{tooNew, -kernel.sm}, {&rule, &kernel}});
  };
  std::scoped_lock lock(mutex);
  for (const Bundle &bundle : bundles)
    for (const BundleTable &table : bundle.tables)
      if (meansTheSame(table.name, family.name, family.signature))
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
          meansTheSame(table.name, nameOf(source, table.signature->name),
                       *table.signature))
        return table.signature;
  return std::nullopt;
}

Signature Executor::describe(const ProgramSource &source) {
  if (std::optional<Signature> builtIn = findBuiltInSignature(source))
    return *builtIn;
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
