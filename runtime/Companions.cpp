// Finds, loads and calls the compiler and emulator libraries.

#include "Companions.h"

#include "topk/Support/Error.h"

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <libgen.h>

using namespace topk;

/// The folder from which libtopk.so was loaded. It is found at that moment,
/// since the loader's path may be relative to a working directory that changes.
static const std::array<char, PATH_MAX> kFolder = []() noexcept {
  std::array<char, PATH_MAX> path{};
  std::array<char, PATH_MAX> folder{};
  Dl_info info;
  if (dladdr(&kFolder, &info))
    std::snprintf(path.data(), path.size(), "%s", info.dli_fname);
  if (!path.front() || !realpath(dirname(path.data()), folder.data()))
    folder.front() = '\0';
  return folder;
}();

static std::string besideRuntime(const char *file) {
  if (!kFolder.front())
    throw Error(ErrorKind::Unavailable, "cannot tell where libtopk.so is");
  return std::string(kFolder.data()) + '/' + file;
}

constexpr const char *kCompilerFile = "libtopk-compiler.so";
constexpr const char *kCompilerRole = "the topk compiler";

const std::string &topk::compilerBuild() {
  static const std::string *const build =
      new std::string(readBuildId(besideRuntime(kCompilerFile), kCompilerRole));
  return *build;
}

SharedLibrary topk::openCompanion(const std::string &path,
                                  const std::string &role) {
  SharedLibrary library(path, role);
  std::string version = library.function<const char *()>("topk_version")();
  if (version != TOPK_VERSION)
    throw Error(ErrorKind::Unavailable,
                path + " is of topk " + version +
                    ", but libtopk.so is of " TOPK_VERSION);
  return library;
}

static SharedLibrary openCompiler() {
  std::string path = besideRuntime(kCompilerFile);
  SharedLibrary library = openCompanion(path, kCompilerRole);
  // Another build's kernels would enter the disk cache under the old one's key.
  if (readBuildId(path, kCompilerRole) != compilerBuild())
    throw Error(ErrorKind::Unavailable,
                path + " was replaced while this process ran; restart it");
  return library;
}

static Error compilationError(const std::string &program,
                              const CompileOptions &options,
                              const std::string &diagnostics) {
  return {ErrorKind::Compilation, program + " did not compile for sm_" +
                                      std::to_string(options.target.sm) +
                                      ":\n" + diagnostics};
}

Binary topk::compileSelect(const SelectOptions &select,
                           const CompileOptions &options) {
  static auto *const compile =
      openCompiler().function<decltype(topk_compile_select)>(
          "topk_compile_select");
  Binary binary;
  std::string diagnostics;
  if (!compile(select, options, binary, diagnostics))
    throw compilationError("the top-k program", options, diagnostics);
  return binary;
}

Binary topk::compileProgram(const ProgramSource &source,
                            const CompileOptions &options) {
  static auto *const compile =
      openCompiler().function<decltype(topk_compile_program)>(
          "topk_compile_program");
  Binary binary;
  std::string diagnostics;
  if (!compile(source, options, binary, diagnostics))
    throw compilationError("the program", options, diagnostics);
  return binary;
}

Signature topk::traceSignature(const ProgramSource &source) {
  static auto *const describe =
      openCompiler().function<decltype(topk_describe_program)>(
          "topk_describe_program");
  Signature signature;
  std::string diagnostics;
  if (!describe(source, signature, diagnostics))
    throw Error(ErrorKind::BadInput, diagnostics);
  return signature;
}

std::unique_ptr<Device> topk::createEmulator(const EmulatorOptions &options) {
  static auto *const create =
      openCompanion(besideRuntime("libtopk-emulator.so"), "the topk emulator")
          .function<decltype(topk_create_emulator)>("topk_create_emulator");
  return std::unique_ptr<Device>(create(options));
}
