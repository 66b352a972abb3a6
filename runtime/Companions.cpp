// Finds, loads and calls the compiler and emulator libraries.

#include "Companions.h"

#include "SharedLibrary.h"
#include "topk/Support/Error.h"

#include <dlfcn.h>

using namespace topk;

static std::string besideRuntime(const char *file) {
  Dl_info info;
  if (!dladdr(reinterpret_cast<void *>(&besideRuntime), &info))
    throw Error(ErrorKind::Unavailable, "cannot tell where libtopk.so is");
  std::string runtime = info.dli_fname;
  return runtime.substr(0, runtime.rfind('/') + 1) + file;
}

Binary topk::compileSelect(const SelectOptions &select,
                           const CompileOptions &options) {
  static auto *const compile =
      SharedLibrary(besideRuntime("libtopk-compiler.so"), "the topk compiler")
          .function<decltype(topk_compile_select)>("topk_compile_select");

  Binary binary;
  std::string diagnostics;
  if (!compile(select, options, binary, diagnostics))
    throw Error(ErrorKind::Compilation,
                "the top-k program did not compile for sm_" +
                    std::to_string(options.target.sm) + ":\n" + diagnostics);
  return binary;
}

std::unique_ptr<Device> topk::createEmulator(const EmulatorOptions &options) {
  static auto *const create =
      SharedLibrary(besideRuntime("libtopk-emulator.so"), "the topk emulator")
          .function<decltype(topk_create_emulator)>("topk_create_emulator");
  return std::unique_ptr<Device>(create(options));
}
