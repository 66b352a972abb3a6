// Drives a program through the stages, and collects the diagnostics.

#include "topk/Compiler/Compiler.h"

#include "Backend.h"
#include "topk/Compiler/Frontend.h"
#include "topk/Compiler/Pipeline.h"
#include "topk/Conversion/Passes.h"
#include "topk/Dialect/Topk/IR/Topk.h"
#include "topk/Dialect/Topk/Transforms/Passes.h"
#include "topk/Support/Error.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace topk;

static void printDiagnostic(raw_ostream &stream, const Diagnostic &diagnostic) {
  if (auto line = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>())
    stream << line.getFilename().getValue() << ':' << line.getLine() << ':'
           << line.getColumn() << ": ";
  bool isNote = diagnostic.getSeverity() == DiagnosticSeverity::Note;
  stream << (isNote ? "note: " : "error: ") << diagnostic << '\n';
  for (const Diagnostic &note : diagnostic.getNotes())
    printDiagnostic(stream, note);
}

static std::unique_ptr<Pass> createSchedulePass(const CompileOptions &options) {
  const Schedule &schedule = options.schedule;
  ir::SetSchedulePassOptions pass;
  pass.threads = schedule.threads;
  pass.loads = schedule.loads;
  pass.capacity = schedule.capacity;
  pass.sortCapacity = schedule.sortCapacity;
  pass.residentBlocks = schedule.residentBlocks;
  pass.cluster = schedule.cluster;
  pass.rowsPerBlock = schedule.rowsPerBlock;
  pass.registers = schedule.registers;
  pass.hostileEstimates = schedule.hostileEstimates;
  pass.sharedFences = options.target.sharedFences;
  pass.sm = options.target.sm;
  pass.sharedBytes = options.target.sharedBytes;
  return ir::createSetSchedulePass(pass);
}

static FailureOr<Binary> lower(ModuleOp module, Stage from,
                               const CompileOptions &options) {
  if (!llvm::hasSingleElement(*module.getBody()) ||
      !isa<ir::KernelOp>(module.getBody()->front()))
    return module.emitError("expected a module of one kernel");
  if (from > Stage::Simt || options.stage < from)
    return module.emitError("cannot compile between these stages");

  auto run = [&](function_ref<void(PassManager &)> build) {
    PassManager passes(module.getContext());
    build(passes);
    return passes.run(module);
  };
  if (failed(verify(module)) || failed(run([&](PassManager &passes) {
        passes.addNestedPass<ir::KernelOp>(createSchedulePass(options));
        if (from == Stage::Simt)
          return;
        if (options.stage != Stage::Topk)
          return buildSimtPipeline(passes);
        passes.addPass(createCanonicalizerPass());
        passes.addPass(createCSEPass());
      })))
    return failure();

  auto kernel = cast<ir::KernelOp>(module.getBody()->front());
  ir::ScheduleAttr schedule = kernel.getScheduleAttr();
  const Architecture &architecture =
      *findArchitecture(kernel.getTargetAttr().getSm());
  Binary binary{.name = kernel.getSymName().str(),
                .threads = schedule.getThreads() * schedule.getRowsPerBlock(),
                .sharedBytes =
                    static_cast<int>(kernel.getSharedBytes().value_or(0)),
                .cluster = schedule.getCluster(),
                .dependentLaunch = architecture.hasDependentLaunch()};

  if (options.stage >= Stage::Nvvm && failed(run([](PassManager &passes) {
        passes.addPass(createConvertSimtToNVVMPass());
      })))
    return failure();
  if (options.stage <= Stage::Nvvm) {
    llvm::raw_string_ostream stream(binary.code);
    module.print(stream, OpPrintingFlags().useLocalScope().enableDebugInfo(
                             options.locations));
    stream << '\n';
    return binary;
  }
  FailureOr<std::string> code = emitCode(module, architecture, options.stage);
  if (failed(code))
    return failure();
  binary.code = std::move(*code);
  return binary;
}

/// Compiles the module that `make` gives, which is null after an error.
static Binary
compileFrom(function_ref<OwningOpRef<ModuleOp>(MLIRContext &)> make, Stage from,
            const CompileOptions &options) {
  DialectRegistry registry;
  registerDialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.loadAllAvailableDialects();
  context.printOpOnDiagnostic(false);

  std::string diagnostics;
  llvm::raw_string_ostream stream(diagnostics);
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &diagnostic) {
    printDiagnostic(stream, diagnostic);
  });
  OwningOpRef<ModuleOp> module = make(context);
  FailureOr<Binary> binary = failure();
  if (module)
    binary = lower(*module, from, options);
  if (failed(binary))
    throw Error(ErrorKind::Compilation, StringRef(diagnostics).rtrim().str());
  return std::move(*binary);
}

Binary topk::compile(const dsl::Program &program,
                     const CompileOptions &options) {
  return compileFrom(
      [&](MLIRContext &context) { return record(program, context); },
      Stage::Topk, options);
}

Binary topk::compileModule(std::string_view text, Stage from,
                           const CompileOptions &options) {
  // The parser reads one byte past the text.
  std::string terminated(text);
  return compileFrom(
      [&](MLIRContext &context) {
        return parseSourceString<ModuleOp>(terminated, &context);
      },
      from, options);
}
