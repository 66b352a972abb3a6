// `topk compile`: writes the kernels for a range of shapes into a bundle.

#include "Commands.h"
#include "CudaKernel.h"
#include "KernelStore.h"
#include "Kernels.h"
#include "OutputFile.h"
#include "Parallel.h"
#include "Planner.h"
#include "Progress.h"

#include <algorithm>
#include <iostream>
#include <mutex>

using namespace topk;
using namespace topk::command;

namespace {

/// Lists the rules first, so that each kernel is compiled once, in parallel.
class BundleBuilder {
public:
  explicit BundleBuilder(const Kernels &kernels)
      : family(kernels.family), shapes(kernels.shapes) {}

  void addRules(const Architecture &architecture, CodeFormat format) {
    DeviceLimits limits = typicalLimits(architecture);
    // The first rule that holds wins, and a launch without a workspace skips
    // those that need one.
    for (const auto &[planned, plan] :
         planKernelRange(family.signature, shapes, limits, Workspace::Yes))
      if (plan.schedule.needsWorkspace())
        addRule(*intersect(planned, shapes), {plan, limits.target, format});
    for (const auto &[planned, plan] :
         planKernelRange(family.signature, shapes, limits))
      addRule(*intersect(planned, shapes), {plan, limits.target, format});
  }

  Bundle build(Progress &progress) {
    Bundle bundle{
        "topk " TOPK_VERSION, {}, {{family.name, {}, family.signature}}};
    compileRest(bundle.kernels, progress);
    addRulesForOldDrivers(bundle.kernels);
    compileRest(bundle.kernels, progress);
    for (const auto &[planned, kernel] : rules) {
      Plan plan = asCompiled(planned.plan, bundle.kernels[kernel].binary);
      bundle.tables.front().rules.push_back({planned.shapes, kernel,
                                             plan.clusterSize,
                                             plan.schedule.rowsPerBlock});
    }
    return bundle;
  }

private:
  struct Recipe {
    Plan plan;
    Target target;
    CodeFormat format;
  };

  struct Rule {
    PlannedRange planned;
    int kernel;
  };

  void addRule(const ShapeRange &wanted, const Recipe &recipe) {
    const auto &[plan, target, format] = recipe;
    auto [position, isNew] = positions.try_emplace(
        {kernelKey(family.name, plan, target), format}, recipes.size());
    if (isNew)
      recipes.push_back(recipe);
    rules.push_back({{wanted, plan}, position->second});
  }

  /// Compiles the recipes that have no kernel yet.
  void compileRest(std::vector<BundledKernel> &kernels,
                   Progress &progress) const {
    const size_t first = kernels.size();
    size_t done = first;
    kernels.resize(recipes.size());
    std::mutex mutex;
    forEachInParallel(recipes.size() - first, [&](size_t offset) {
      const auto &[plan, target, format] = recipes[first + offset];
      Binary binary = family.compile(plan.schedule, target, stageOf(format));
      int ptxVersion =
          format == CodeFormat::Ptx ? cuda::findPtxVersion(binary.code) : 0;
      kernels[first + offset] = {std::move(binary), format, target.sm,
                                 ptxVersion, kernelArguments(family.signature)};
      std::scoped_lock lock(mutex);
      progress.update("compiled " + std::to_string(++done) + " of " +
                      std::to_string(recipes.size()) + " kernels");
    });
  }

  /// A kernel may use newer PTX than its GPU needs, which not every driver
  /// takes.
  void addRulesForOldDrivers(const std::vector<BundledKernel> &kernels) {
    for (const auto &[planned, kernel] : std::vector(rules)) {
      Recipe older = recipes[kernel];
      older.plan = planned.plan;
      older.target.newPtx = false;
      if (kernels[kernel].ptxVersion >
          findArchitecture(older.target.sm)->ptxVersion)
        addRule(planned.shapes, older);
    }
  }

  KernelFamily family;
  ShapeRange shapes;
  std::vector<Rule> rules;
  std::vector<Recipe> recipes;
  std::map<std::pair<std::string, CodeFormat>, int> positions;
};

} // namespace

/// A bundle may have any name, except one that promises another format.
static void checkExtension(const OutputFile &file) {
  constexpr auto kOtherFormats = std::to_array<std::string_view>(
      {".a",     ".bc",          ".c",   ".cpp", ".csv",  ".cu",
       ".cubin", ".fatbin",      ".gz",  ".h",   ".json", ".ll",
       ".mlir",  ".npy",         ".npz", ".o",   ".pt",   ".ptx",
       ".py",    ".safetensors", ".so",  ".tar", ".txt",  ".zip"});
  std::string extension = file.extension();
  if (std::ranges::count(kOtherFormats, extension) != 0)
    file.refuse("`topk compile` writes a bundle, not a " + extension +
                " file; end the name with .bundle, or see `topk explain "
                "--emit` for a kernel's code");
}

static Bundle buildBundle(const Kernels &kernels,
                          const CompileRequest &request) {
  Progress progress("compiling");
  BundleBuilder builder(kernels);
  for (int sm : request.targets) {
    builder.addRules(*findArchitecture(sm), CodeFormat::Ptx);
    if (request.emulator)
      builder.addRules(*findArchitecture(sm), CodeFormat::Bitcode);
  }
  return builder.build(progress);
}

void command::runCompile(const CompileRequest &request) {
  OutputFile file(request.path);
  if (request.subject.path)
    file.refuseToOverwrite(*request.subject.path);
  checkExtension(file);
  Kernels kernels = findKernels(request.subject);
  Bundle bundle = buildBundle(kernels, request);
  std::string bytes = encodeBundle(bundle);
  file.requireSpace(bytes.size());
  file.write(std::as_bytes(std::span(bytes)));
  file.close();
  OutputFile::commit(std::array{&file});
  std::cerr << "topk: " << labelOf(kernels.family.name) << " for "
            << toString(kernels.shapes) << ": " << bundle.kernels.size()
            << (bundle.kernels.size() == 1 ? " kernel, " : " kernels, ")
            << bytes.size() << " bytes\n";
}
