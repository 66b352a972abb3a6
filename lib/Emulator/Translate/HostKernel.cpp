#include "Translate/HostKernel.h"

#include "Translate/Translate.h"
#include "topk/Support/Error.h"

#include "llvm/AsmParser/LLParser.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/ExecutionEngine/Orc/ExecutionUtils.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/TargetSelect.h"

#include <mutex>

using namespace llvm;

namespace topk::emulator {

void refuseKernel(const std::string &name, const Twine &reason) {
  throw Error(ErrorKind::Device, "the emulator cannot load kernel '" + name +
                                     "': " + reason.str());
}

namespace {

/// What LLVM says on the side while it compiles. Left to itself, it would
/// print errors, and exit after some.
struct Diagnostics {
  std::string errors;
  size_t frameBytes = 0;
};

class DiagnosticCollector final : public DiagnosticHandler {
public:
  explicit DiagnosticCollector(std::shared_ptr<Diagnostics> diagnostics)
      : diagnostics(std::move(diagnostics)) {}

  bool handleDiagnostics(const DiagnosticInfo &info) override {
    if (const auto *frame = dyn_cast<DiagnosticInfoStackSize>(&info)) {
      diagnostics->frameBytes = frame->getStackSize();
    } else if (info.getSeverity() == DS_Error) {
      raw_string_ostream stream(diagnostics->errors);
      DiagnosticPrinterRawOStream printer(stream);
      info.print(printer);
    }
    return true;
  }

private:
  std::shared_ptr<Diagnostics> diagnostics;
};

} // namespace

template <typename T>
static T unwrap(const std::string &name, Expected<T> result) {
  if (!result)
    refuseKernel(name, toString(result.takeError()));
  return std::move(*result);
}

static std::unique_ptr<Module> parse(const Binary &binary,
                                     LLVMContext &context) {
  MemoryBufferRef buffer(binary.code, binary.name);
  ArrayRef<uint8_t> bytes = arrayRefFromStringRef(binary.code);
  if (bytes.size() >= 4 && isBitcode(bytes.begin(), bytes.end()))
    return unwrap(binary.name, parseBitcodeFile(buffer, context));

  // Not parseAssembly: it aborts on an invalid module that has line tables.
  auto module = std::make_unique<Module>(binary.name, context);
  SourceMgr sources;
  sources.AddNewSourceBuffer(MemoryBuffer::getMemBuffer(buffer), SMLoc());
  SMDiagnostic error;
  if (LLParser(binary.code, sources, error, module.get(), nullptr, context)
          .Run(/*UpgradeDebugInfo=*/false))
    refuseKernel(binary.name, "line " + Twine(error.getLineNo()) +
                                  " is not LLVM IR: " + error.getMessage());
  return module;
}

static void verify(const std::string &name, const Module &module) {
  std::string errors;
  raw_string_ostream stream(errors);
  if (verifyModule(module, &stream))
    refuseKernel(name, "invalid IR: " + StringRef(errors).rtrim());
}

static std::unique_ptr<orc::LLJIT> createJit(const std::string &name) {
  static std::once_flag initialized;
  std::call_once(initialized, [] {
    InitializeNativeTarget();
    InitializeNativeTargetAsmPrinter();
  });

  auto machine = unwrap(name, orc::JITTargetMachineBuilder::detectHost());
  // The module is optimised already, and most kernels run only briefly.
  machine.setCodeGenOptLevel(CodeGenOptLevel::None);
  machine.getOptions().AllowFPOpFusion = FPOpFusion::Strict;
  auto jit = unwrap(name, orc::LLJITBuilder()
                              .setJITTargetMachineBuilder(std::move(machine))
                              .setPlatformSetUp(orc::setUpInactivePlatform)
                              .setLinkProcessSymbolsByDefault(false)
                              .create());
  // The back end calls these for rounding, 128-bit division and halves. We name
  // them, since the process need not have loaded them globally.
  for (const char *library : {"libm.so.6", "libgcc_s.so.1"})
    jit->getMainJITDylib().addGenerator(
        unwrap(name, orc::DynamicLibrarySearchGenerator::Load(
                         library, jit->getDataLayout().getGlobalPrefix())));
  return jit;
}

HostKernel::HostKernel(const Binary &binary, bool check)
    : description{.name = binary.name,
                  .blockSize = static_cast<uint32_t>(binary.threads),
                  .sharedBytes = binary.sharedBytes,
                  .cluster = binary.cluster,
                  .grid = binary.grid,
                  .dependentLaunch = binary.dependentLaunch},
      jit(createJit(binary.name)) {
  auto diagnostics = std::make_shared<Diagnostics>();
  auto context = std::make_unique<LLVMContext>();
  context->setDiagnosticHandler(
      std::make_unique<DiagnosticCollector>(diagnostics));
  jit->getExecutionSession().setErrorReporter([diagnostics](llvm::Error error) {
    diagnostics->errors += toString(std::move(error));
  });

  std::unique_ptr<Module> module = parse(binary, *context);
  verify(binary.name, *module);
  module->setTargetTriple(jit->getTargetTriple());
  module->setDataLayout(jit->getDataLayout());
  Function &entry = retarget(*module, description, check);
  // This warning is how the back end tells the size of a frame.
  entry.addFnAttr("warn-stack-size", "0");
  verify(binary.name, *module);

  std::string symbol = entry.getName().str();
  if (llvm::Error error =
          jit->addIRModule({std::move(module), std::move(context)}))
    refuseKernel(binary.name, toString(std::move(error)));
  Expected<orc::ExecutorAddr> address = jit->lookup(symbol);
  if (!diagnostics->errors.empty()) {
    consumeError(address.takeError());
    refuseKernel(binary.name, diagnostics->errors);
  }
  description.entry =
      unwrap(binary.name, std::move(address)).toPtr<Kernel::Entry>();
  description.frameBytes = diagnostics->frameBytes;
}

HostKernel::~HostKernel() = default;

} // namespace topk::emulator
