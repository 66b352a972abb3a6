// `topk compile`: writes the kernels for a range of shapes into a bundle.

#include "Commands.h"
#include "CudaKernel.h"
#include "KernelStore.h"
#include "Kernels.h"
#include "OutputFile.h"
#include "Parallel.h"
#include "topk/Support/Error.h"

#include <iostream>

using namespace topk;
using namespace topk::command;

namespace {

/// Lists the rules first, so that each kernel is compiled once, in parallel.
class BundleBuilder {
public:
  explicit BundleBuilder(const Kernels &kernels)
      : family(kernels.family), signature(kernels.signature),
        shapes(kernels.shapes) {}

  void addRules(const Architecture &architecture, CodeFormat format) {
    DeviceLimits limits = typicalLimits(architecture);
    Target older = limits.target;
    older.sharedFences = false;
    for (const auto &[planned, plan] : family.plan(shapes, limits)) {
      ShapeRange wanted = *intersect(planned, shapes);
      addRule(wanted, {plan, limits.target, format});
      // A cluster's fences need newer PTX, which not every driver takes.
      if (format == CodeFormat::Ptx && plan.schedule.cluster &&
          architecture.ptxVersion < kSharedFencePtxVersion)
        addRule(wanted, {plan, older, format});
    }
  }

  Bundle build() const {
    Bundle bundle{"topk " TOPK_VERSION,
                  std::vector<BundledKernel>(recipes.size()),
                  {{family.name, {}, signature}}};
    forEachInParallel(recipes.size(), [&](size_t at) {
      const auto &[plan, target, format] = recipes[at];
      Binary binary = family.compile(plan, target, stageOf(format));
      int ptxVersion =
          format == CodeFormat::Ptx ? cuda::findPtxVersion(binary.code) : 0;
      bundle.kernels[at] = {std::move(binary), format, target.sm, ptxVersion,
                            family.arguments};
    });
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

  KernelFamily family;
  std::optional<Signature> signature;
  ShapeRange shapes;
  std::vector<Rule> rules;
  std::vector<Recipe> recipes;
  std::map<std::pair<std::string, CodeFormat>, int> positions;
};

} // namespace

void command::runCompile(const CompileRequest &request) {
  Kernels kernels = findKernels(request.subject);
  OutputFile file(request.path);
  if (const auto &input = request.subject.path; input && file.replaces(*input))
    throw Error(ErrorKind::BadInput, "the output " + request.path +
                                         " would overwrite the input " +
                                         *input);
  BundleBuilder builder(kernels);
  for (int sm : request.targets) {
    builder.addRules(*findArchitecture(sm), CodeFormat::Ptx);
    if (request.emulator)
      builder.addRules(*findArchitecture(sm), CodeFormat::Bitcode);
  }
  Bundle bundle = builder.build();
  std::string bytes = encodeBundle(bundle);
  file.requireSpace(bytes.size());
  file.write(std::as_bytes(std::span(bytes)));
  OutputFile::commit(std::array{&file});
  std::cerr << "topk: " << labelOf(kernels.family.name) << " for "
            << toString(kernels.shapes) << ": " << bundle.kernels.size()
            << (bundle.kernels.size() == 1 ? " kernel, " : " kernels, ")
            << bytes.size() << " bytes\n";
}
