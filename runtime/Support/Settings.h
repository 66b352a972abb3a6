// What the user can choose about the runtime, and the environment's say in it.

#ifndef TOPK_RUNTIME_SETTINGS_H
#define TOPK_RUNTIME_SETTINGS_H

#include "topk/Support/Export.h"

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace topk {

struct CacheSettings {
  /// An absolute path.
  std::string folder;
  int64_t mostBytes = 0;

  bool isOn() const { return !folder.empty() && mostBytes > 0; }
};

struct Settings {
  CacheSettings cache;
  bool dependentLaunch = true;
  bool debugSync = false;
  bool earlyRelease = true;
  int cpuThreads = 1;
};

/// What the caller has chosen, which comes before the environment.
struct Preferences {
  std::optional<std::string> cacheFolder;
  std::optional<int64_t> cacheBytes;
  std::optional<bool> dependentLaunch;
  std::optional<bool> debugSync;
  std::optional<bool> earlyRelease;
  std::optional<int> cpuThreads;
};

inline constexpr int kMostCpuThreads = 1024;

/// Throws ErrorKind::BadInput if a variable's value makes no sense.
TOPK_EXPORT Settings readSettings(const Preferences &preferences = {});

struct Variable {
  const char *name;
  const char *meaning;
};

inline constexpr Variable kCacheDir{
    "TOPK_CACHE_DIR",
    "The kernel cache (default: $XDG_CACHE_HOME/topk, or $HOME/.cache/topk)"};
inline constexpr Variable kCacheBytes{
    "TOPK_CACHE_BYTES", "The cache's bound; 0 for no cache (default: 256 MiB)"};
inline constexpr Variable kDependentLaunch{
    "TOPK_DEPENDENT_LAUNCH",
    "0 keeps a kernel from overlapping those before and after it (default: 1)"};
inline constexpr Variable kDebugSync{
    "TOPK_DEBUG_SYNC",
    "1 waits before and after each launch, to attribute a fault (default: 0)"};
inline constexpr Variable kCpuThreads{"TOPK_CPU_THREADS",
                                      "The threads that a launch on the CPU "
                                      "may use (default: one for each core)"};

/// Only the Python package reads this one.
inline constexpr Variable kDevice{
    "TOPK_DEVICE",
    "Where Python runs host arrays: cpu or emulator (default: cpu)"};

/// For `topk --help` and `topk doctor`.
inline constexpr std::array kVariables = {
    kCacheDir, kCacheBytes, kDependentLaunch, kDebugSync, kCpuThreads, kDevice};

} // namespace topk

#endif // TOPK_RUNTIME_SETTINGS_H
