// Drives a program through the stages, and collects the diagnostics.

#include "topk/Compiler/Compiler.h"

#include "Backend.h"
#include "Describe.h"
#include "SavedProgram.h"
#include "topk/Compiler/Frontend.h"
#include "topk/Compiler/Pipeline.h"
#include "topk/Conversion/Passes.h"
#include "topk/Dialect/Simt/IR/Simt.h"
#include "topk/Dialect/Topk/IR/Updates.h"
#include "topk/Dialect/Topk/Transforms/Passes.h"
#include "topk/Dialect/Topk/Utils/SourceLine.h"
#include "topk/Support/Error.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace topk;

constexpr StringLiteral kSymbolPrefix = "topk_program_";

static void printDiagnostic(raw_ostream &stream, const Diagnostic &diagnostic) {
  bool isNote = diagnostic.getSeverity() == DiagnosticSeverity::Note;
  stream << ir::spellPlace(diagnostic.getLocation())
         << (isNote ? "note: " : "error: ") << diagnostic << '\n';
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
  pass.grid = schedule.grid;
  pass.longSorts = schedule.longSorts;
  pass.cpu = schedule.cpu;
  pass.onGpu = !options.target.isCpu();
  pass.rowsPerBlock = schedule.rowsPerBlock;
  pass.registers = schedule.registers;
  pass.hostileEstimates = schedule.hostileEstimates;
  pass.method = ir::stringifyMethod(static_cast<ir::Method>(schedule.method));
  pass.newPtx = options.target.newPtx;
  pass.sm = options.target.sm;
  pass.sharedBytes = options.target.sharedBytes;
  return ir::createSetSchedulePass(pass);
}

namespace {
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
  Schedule fitSchedule(Stage from, CompileOptions options);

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

  ir::ScheduleAttr given = getKernel(copy).getScheduleAttr();
  if (options.target.isCpu() &&
      (getKernel(copy).getTargetAttr() ||
       !(given ? given.getCpu() : options.schedule.cpu)))
    return copy.emitError("the kernel is scheduled for a GPU, not for ")
           << options.target.name();

  auto run = [&](function_ref<void(PassManager &)> build) {
    PassManager passes(&context);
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
  Target target = options.target;
  if (!target.isCpu())
    target.sm = kernel.getTargetAttr().getSm();
  Binary binary{
      .name = kernel.getSymName().str(),
      .threads = target.isCpu() ? 1 : simt::getBlockSize(schedule),
      .sharedBytes = static_cast<int>(kernel.getSharedBytes().value_or(0)),
      .cluster = schedule.getCluster(),
      .dependentLaunch =
          !target.isCpu() && findArchitecture(target.sm)->hasDependentLaunch(),
      .capacity = schedule.getCapacity(),
      .sortCapacity = schedule.getSortCapacity(),
      .grid = schedule.getGrid(),
      .workspace = simt::getWorkspaceSize(kernel),
      .rowsPerBlock = schedule.getRowsPerBlock()};

  if (options.stage == Stage::Remarks) {
    binary.code = std::exchange(remarks, {});
    return binary;
  }
  if (options.stage >= Stage::Nvvm && failed(run([&](PassManager &passes) {
        passes.addPass(target.isCpu() ? createConvertSimtToLLVMPass()
                                      : createConvertSimtToNVVMPass());
      })))
    return failure();
  if (options.stage <= Stage::Nvvm) {
    llvm::raw_string_ostream stream(binary.code);
    copy.print(stream, OpPrintingFlags().useLocalScope().enableDebugInfo(
                           options.locations));
    stream << '\n';
    return binary;
  }
  FailureOr<std::string> code = emitCode(copy, target, options.stage);
  if (failed(code))
    return failure();
  binary.code = std::move(*code);
  return binary;
}

/// The first number in [begin, end) for which `holds`, or else `end`. It must
/// hold for every later number too. Each test is a compilation, and the answer
/// is mostly small, so the search doubles from the start before it halves.
static int findFirst(int begin, int end, function_ref<bool(int)> holds) {
  int probe = begin;
  for (int step = 1; probe < end && !holds(probe); step *= 2)
    begin = std::exchange(probe, probe + step) + 1;
  auto numbers = llvm::to_vector(llvm::seq(begin, std::min(probe, end)));
  return begin +
         (llvm::partition_point(numbers, std::not_fn(holds)) - numbers.begin());
}

/// Lowers the capacities of a schedule that needs too much shared memory. If
/// none fits, this gives the one that needs least.
Schedule Compilation::fitSchedule(Stage from, CompileOptions options) {
  const Schedule wanted = options.schedule;
  Schedule &schedule = options.schedule;
  options.stage = Stage::Simt;
  auto fits = [&] {
    OwningOpRef<ModuleOp> copy = module->clone();
    return succeeded(lower(*copy, from, options));
  };

  // A sort that leaves the chip costs more than a buffer that overflows, so the
  // sort is served first, beside a buffer that is no larger.
  auto halveSort = [&](int times) {
    schedule.sortCapacity = wanted.sortCapacity >> times;
    schedule.capacity = std::min(wanted.capacity, schedule.sortCapacity);
  };
  int sizes = 1 + llvm::bit_width<unsigned>(wanted.sortCapacity);
  int halvings = findFirst(0, sizes, [&](int times) {
    halveSort(times);
    return fits();
  });
  halveSort(std::min(halvings, sizes - 1));
  if (halvings == sizes) {
    // Radix rounds have the smallest histograms.
    schedule.method = SelectMethod::Radix;
    return schedule;
  }

  // The buffer then gets as many sixteenths of its capacity as there is room
  // for.
  constexpr int kParts = 16;
  int least = schedule.capacity;
  auto dropParts = [&](int parts) {
    schedule.capacity = std::max<int>(
        int64_t{wanted.capacity} * (kParts - parts) / kParts, least);
  };
  // With the whole sort, the whole buffer has already failed to fit.
  dropParts(findFirst(halvings == 0 ? 1 : 0, kParts, [&](int parts) {
    dropParts(parts);
    return schedule.capacity == least || fits();
  }));
  return schedule;
}

Binary Compilation::finish(Stage from, const CompileOptions &options) {
  OwningOpRef<ModuleOp> copy = module->clone();
  FailureOr<Binary> binary = lower(*copy, from, options);
  int64_t needed = getKernel(*copy).getSharedBytes().value_or(0);
  if (succeeded(binary) || !options.fitSharedMemory ||
      needed <= options.target.sharedBytes)
    return orThrow(std::move(binary));

  CompileOptions fitted = options;
  fitted.schedule = fitSchedule(from, options);
  diagnostics.clear();
  remarks.clear();
  copy = module->clone();
  return orThrow(lower(*copy, from, fitted));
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
