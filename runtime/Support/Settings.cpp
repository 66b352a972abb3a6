#include "Settings.h"

#include "topk/Support/Error.h"

#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <sched.h>

using namespace topk;

constexpr int64_t kDefaultCacheBytes = int64_t{256} << 20;

/// A variable that is empty counts as unset.
static std::string read(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

[[noreturn]] static void refuse(const Variable &variable, const char *wanted) {
  throw Error(ErrorKind::BadInput, std::string(variable.name) + " must be " +
                                       wanted + ", not '" +
                                       read(variable.name) + "'");
}

static bool readSwitch(const Variable &variable, bool otherwise) {
  std::string text = read(variable.name);
  if (!text.empty() && text != "0" && text != "1")
    refuse(variable, "0 or 1");
  return text.empty() ? otherwise : text == "1";
}

/// `wanted` describes the numbers from `least` to `most`.
static std::optional<int64_t> readNumber(const Variable &variable,
                                         int64_t least, int64_t most,
                                         const std::string &wanted) {
  std::string text = read(variable.name);
  if (text.empty())
    return std::nullopt;
  int64_t number = 0;
  const char *last = text.data() + text.size();
  auto [end, error] = std::from_chars(text.data(), last, number);
  if (error != std::errc() || end != last || number < least || number > most)
    refuse(variable, wanted.c_str());
  return number;
}

static int64_t readCacheBytes() {
  return readNumber(kCacheBytes, 0, INT64_MAX, "a whole number of bytes")
      .value_or(kDefaultCacheBytes);
}

static int readCpuThreads() {
  // The process may be confined to some of the machine's cores.
  cpu_set_t cores;
  int allowed = sched_getaffinity(0, sizeof(cores), &cores) == 0
                    ? CPU_COUNT(&cores)
                    : kMostCpuThreads;
  return static_cast<int>(
      readNumber(kCpuThreads, 1, kMostCpuThreads,
                 "a number from 1 to " + std::to_string(kMostCpuThreads))
          .value_or(allowed));
}

static std::string readCacheFolder() {
  if (std::string folder = read(kCacheDir.name); !folder.empty())
    return folder;
  if (std::string caches = read("XDG_CACHE_HOME"); caches.starts_with('/'))
    return caches + "/topk";
  std::string home = read("HOME");
  return home.empty() ? "" : home + "/.cache/topk";
}

Settings topk::readSettings(const Preferences &preferences) {
  const auto &[folder, bytes, dependentLaunch, debugSync, earlyRelease,
               cpuThreads] = preferences;
  bool dependent =
      dependentLaunch ? *dependentLaunch : readSwitch(kDependentLaunch, true);
  // The process may change its working directory later. An error leaves the
  // path empty, and the cache off.
  std::error_code error;
  return {
      {std::filesystem::absolute(folder ? *folder : readCacheFolder(), error),
       bytes ? *bytes : readCacheBytes()},
      dependent,
      debugSync ? *debugSync : readSwitch(kDebugSync, false),
      earlyRelease.value_or(dependent),
      cpuThreads ? *cpuThreads : readCpuThreads()};
}
