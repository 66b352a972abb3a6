// Drives a program through the stages, and collects the diagnostics.

#include "topk/Compiler/Compiler.h"

#include "Backend.h"
#include "Describe.h"
#include "SavedProgram.h"
#include "topk/Compiler/Frontend.h"
#include "topk/Compiler/Pipeline.h"
#include "topk/Conversion/Passes.h"
#include "topk/Dialect/Topk/IR/Topk.h"
#include "topk/Dialect/Topk/IR/Updates.h"
#include "topk/Dialect/Topk/Transforms/Passes.h"
#include "topk/Dialect/Topk/Utils/SourceLine.h"
#include "topk/Support/Error.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace topk;

constexpr StringLiteral kSymbolPrefix = "topk_program_";

static void printDiagnostic(raw_ostream &stream, const Diagnostic &diagnostic) {
  if (auto line = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>())
    stream << line.getFilename().getValue() << ':' << line.getLine() << ':'
           << line.getColumn() << ": ";
  bool isNote = diagnostic.getSeverity() == DiagnosticSeverity::Note;
  stream << (isNote ? "note: " : "error: ") << diagnostic << '\n';
  for (const Diagnostic &note : diagnostic.getNotes())
    printDiagnostic(stream, note);
}

/// A remark is a heading, with an indented line for each of its notes.
static void printRemark(raw_ostream &stream, const Diagnostic &remark) {
  stream << remark << '\n';
  for (const Diagnostic &note : remark.getNotes())
    stream << "  " << ir::spellLine(note.getLocation()) << ": " << note << '\n';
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
  pass.method = ir::stringifyMethod(static_cast<ir::Method>(schedule.method));
  pass.sharedFences = options.target.sharedFences;
  pass.sm = options.target.sm;
  pass.sharedBytes = options.target.sharedBytes;
  return ir::createSetSchedulePass(pass);
}

namespace {
/// Notices that a run has failed for want of shared memory.
struct ShortageWatch : PassInstrumentation {
  explicit ShortageWatch(bool &isShort) : isShort(isShort) {}
  void runAfterPassFailed(Pass *pass, Operation *) override {
    isShort |= pass->getArgument() == "simt-allocate-shared";
  }
  bool &isShort;
};

/// One program on its way through the compiler. What MLIR reports is thrown
/// once its frames have returned.
class Compilation {
public:
  explicit Compilation(const dsl::Program &program) : Compilation() {
    take(record(program, context));
  }
  explicit Compilation(const SavedProgram &program) : Compilation() {
    take(parseSaved(program.text, context));
  }
  explicit Compilation(const std::string &text) : Compilation() {
    take(parseSourceString<ModuleOp>(text, &context));
  }

  Signature describe() { return getSignature(getKernel(*module)); }
  std::string save() { return orThrow(printSaved(*module)); }
  Binary finish(Stage from, const CompileOptions &options);

private:
  Compilation();

  static ir::KernelOp getKernel(ModuleOp module) {
    return cast<ir::KernelOp>(module.getBody()->front());
  }
  void take(OwningOpRef<ModuleOp> made);
  FailureOr<Binary> lower(ModuleOp copy, Stage from,
                          const CompileOptions &options);

  [[noreturn]] void fail() const {
    throw Error(ErrorKind::Compilation, StringRef(diagnostics).rtrim().str());
  }
  template <typename T>
  T orThrow(FailureOr<T> result) const {
    if (failed(result))
      fail();
    return std::move(*result);
  }

  MLIRContext context{MLIRContext::Threading::DISABLED};
  std::string diagnostics, remarks;
  OwningOpRef<ModuleOp> module;
  bool isShortOfMemory = false;
};
} // namespace

Compilation::Compilation() {
  DialectRegistry registry;
  registerDialects(registry);
  context.appendDialectRegistry(registry);
  context.loadAllAvailableDialects();
  context.printOpOnDiagnostic(false);
  context.getDiagEngine().registerHandler([this](Diagnostic &diagnostic) {
    bool isRemark = diagnostic.getSeverity() == DiagnosticSeverity::Remark;
    llvm::raw_string_ostream stream(isRemark ? remarks : diagnostics);
    (isRemark ? printRemark : printDiagnostic)(stream, diagnostic);
  });
}

void Compilation::take(OwningOpRef<ModuleOp> made) {
  module = std::move(made);
  if (!module || failed(verify(*module)))
    fail();
  if (!llvm::hasSingleElement(*module->getBody()) ||
      !isa<ir::KernelOp>(module->getBody()->front())) {
    module->emitError("expected a module of one kernel");
    fail();
  }
  if (failed(ir::findUpdates(getKernel(*module))))
    fail();
}

FailureOr<Binary> Compilation::lower(ModuleOp copy, Stage from,
                                     const CompileOptions &options) {
  if (from > Stage::Simt || options.stage < from)
    return copy.emitError("cannot compile between these stages");

  auto run = [&](function_ref<void(PassManager &)> build) {
    PassManager passes(&context);
    passes.addInstrumentation(std::make_unique<ShortageWatch>(isShortOfMemory));
    build(passes);
    return passes.run(copy);
  };
  if (failed(run([&](PassManager &passes) {
        passes.addNestedPass<ir::KernelOp>(createSchedulePass(options));
        if (from == Stage::Simt)
          return;
        if (options.stage != Stage::Topk)
          return buildSimtPipeline(passes, options.stage == Stage::Remarks);
        passes.addPass(createCanonicalizerPass());
        passes.addPass(createCSEPass());
      })))
    return failure();

  ir::KernelOp kernel = getKernel(copy);
  // PTX, our globals and the emulator's host have names that a kernel cannot
  // take.
  if (options.stage >= Stage::Nvvm)
    kernel.setSymName((kSymbolPrefix + kernel.getSymName()).str());
  ir::ScheduleAttr schedule = kernel.getScheduleAttr();
  const Architecture &architecture =
      *findArchitecture(kernel.getTargetAttr().getSm());
  Binary binary{.name = kernel.getSymName().str(),
                .threads = schedule.getThreads() * schedule.getRowsPerBlock(),
                .sharedBytes =
                    static_cast<int>(kernel.getSharedBytes().value_or(0)),
                .cluster = schedule.getCluster(),
                .dependentLaunch = architecture.hasDependentLaunch()};

  if (options.stage == Stage::Remarks) {
    binary.code = std::exchange(remarks, {});
    return binary;
  }
  if (options.stage >= Stage::Nvvm && failed(run([](PassManager &passes) {
        passes.addPass(createConvertSimtToNVVMPass());
      })))
    return failure();
  if (options.stage <= Stage::Nvvm) {
    llvm::raw_string_ostream stream(binary.code);
    copy.print(stream, OpPrintingFlags().useLocalScope().enableDebugInfo(
                           options.locations));
    stream << '\n';
    return binary;
  }
  FailureOr<std::string> code = emitCode(copy, architecture, options.stage);
  if (failed(code))
    return failure();
  binary.code = std::move(*code);
  return binary;
}

Binary Compilation::finish(Stage from, const CompileOptions &options) {
  // To fit in shared memory, each step halves the buffers. The step after the
  // one that empties them selects by radix, which has the smallest histograms.
  int lastStep =
      1 + llvm::bit_width<unsigned>(std::max(
              {options.schedule.capacity, options.schedule.sortCapacity, 1}));
  auto attempt = [&](int steps, Stage stage) {
    CompileOptions lowered = options;
    lowered.schedule.capacity >>= steps;
    lowered.schedule.sortCapacity >>= steps;
    if (steps == lastStep)
      lowered.schedule.method = SelectMethod::Radix;
    lowered.stage = stage;
    diagnostics.clear();
    remarks.clear();
    isShortOfMemory = false;
    OwningOpRef<ModuleOp> copy = module->clone();
    return lower(*copy, from, lowered);
  };
  FailureOr<Binary> binary = attempt(0, options.stage);
  if (!isShortOfMemory || !options.fitSharedMemory)
    return orThrow(std::move(binary));

  // Each attempt runs the passes again, so this bisects. If none fits, the last
  // step's error is the one to report.
  int steps = 1;
  for (int high = lastStep; steps < high;) {
    int middle = (steps + high) / 2;
    if (failed(attempt(middle, Stage::Simt)))
      steps = middle + 1;
    else
      high = middle;
  }
  return orThrow(attempt(steps, options.stage));
}

Binary topk::compile(const dsl::Program &program,
                     const CompileOptions &options) {
  return Compilation(program).finish(Stage::Topk, options);
}

Binary topk::compileSaved(const SavedProgram &program,
                          const CompileOptions &options) {
  return Compilation(program).finish(Stage::Topk, options);
}

Binary topk::compileModule(std::string_view text, Stage from,
                           const CompileOptions &options) {
  // The parser reads one byte past the text.
  return Compilation(std::string(text)).finish(from, options);
}

Signature topk::describe(const dsl::Program &program) {
  return Compilation(program).describe();
}

Signature topk::describeSaved(const SavedProgram &program) {
  return Compilation(program).describe();
}

std::string dsl::save(const Program &program) {
  return Compilation(program).save();
}
