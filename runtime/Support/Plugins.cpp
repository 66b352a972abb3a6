#include "Plugins.h"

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

std::string topk::pluginPath(const char *file) {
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

SharedLibrary topk::openPlugin(const std::string &path,
                               const std::string &role) {
  SharedLibrary library(path, role);
  requireSameRelease(path, library.function<const char *()>("topk_version")());
  return library;
}
