// Finds the compiler and emulator libraries, and checks their releases.

#include "Companions.h"

#include "Fork.h"
#include "ForkSafeDevice.h"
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

void topk::requireSameRelease(const std::string &path,
                              std::string_view version) {
  if (version != TOPK_VERSION)
    throw Error(ErrorKind::Unavailable,
                path + " is of topk " + std::string(version) +
                    ", but libtopk.so is of " TOPK_VERSION);
}

SharedLibrary topk::openCompanion(const std::string &path,
                                  const std::string &role) {
  SharedLibrary library(path, role);
  requireSameRelease(path, library.function<const char *()>("topk_version")());
  return library;
}

std::string topk::compilerPath() {
  return besideRuntime("libtopk-compiler.so");
}

static std::string readCompilerBuild() {
  return readBuildId(compilerPath(), "the topk compiler");
}

const std::string &topk::compilerBuild() {
  ForkGuard guard;
  static const std::string *const build = new std::string(readCompilerBuild());
  return *build;
}

void topk::requireSameCompiler() {
  ForkGuard guard;
  // Another build's kernels would enter the disk cache under the old one's key.
  if (readCompilerBuild() != compilerBuild())
    throw Error(ErrorKind::Unavailable,
                compilerPath() +
                    " was replaced while this process ran; restart it");
}

std::unique_ptr<Device> topk::createEmulator(const EmulatorOptions &options) {
  ForkGuard guard;
  static auto *const create =
      openCompanion(besideRuntime("libtopk-emulator.so"), "the topk emulator")
          .function<decltype(topk_create_emulator)>("topk_create_emulator");
  return makeForkSafe(std::unique_ptr<Device>(create(options)));
}
