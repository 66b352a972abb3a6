#include "TrialParse.h"

#include "mlir/Parser/Parser.h"
#include "mlir/Support/ToolUtilities.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Signals.h"
#include "llvm/Support/SourceMgr.h"

#include <sys/wait.h>
#include <unistd.h>

using namespace mlir;

static void parseQuietly(StringRef text, StringRef splitMarker,
                         const DialectRegistry &registry) {
  auto parse = [&](std::unique_ptr<llvm::MemoryBuffer> chunk, raw_ostream &) {
    MLIRContext context(registry, MLIRContext::Threading::DISABLED);
    context.allowUnregisteredDialects();
    Block block;
    return parseSourceString(chunk->getBuffer(), &block,
                             {&context, /*verifyAfterParse=*/false});
  };
  close(STDERR_FILENO);
  (void)splitAndProcessBuffer(llvm::MemoryBuffer::getMemBufferCopy(text), parse,
                              llvm::nulls(), splitMarker);
}

static bool crashes(function_ref<void()> work) {
  pid_t child = fork();
  if (child == 0) {
    llvm::sys::unregisterHandlers();
    llvm::sys::Process::PreventCoreFiles();
    work();
    _exit(0);
  }
  int status = 0;
  return child > 0 && waitpid(child, &status, 0) == child &&
         WIFSIGNALED(status);
}

LogicalResult topk::tryParsing(llvm::MemoryBufferRef input,
                               StringRef splitMarker,
                               const DialectRegistry &registry) {
  StringRef text = input.getBuffer();
  auto survives = [&](size_t bytes) {
    return !crashes(
        [&] { parseQuietly(text.take_front(bytes), splitMarker, registry); });
  };
  if (survives(text.size()))
    return success();

  size_t fatal = *llvm::partition_point(llvm::seq(text.size() + 1), survives);
  llvm::SourceMgr source;
  source.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(input), {});
  source.PrintMessage(SMLoc::getFromPointer(text.data() + fatal - 1),
                      llvm::SourceMgr::DK_Error,
                      "MLIR's parser cannot handle the text that ends here");
  return failure();
}
