// What the compiler compiles for: a GPU architecture, or a processor.

#ifndef TOPK_SUPPORT_TARGET_H
#define TOPK_SUPPORT_TARGET_H

#include <array>
#include <string>

namespace topk {

inline constexpr int kMaxClusterSize = 16;
/// The most blocks of a grid that share one row.
inline constexpr int kMaxGridTeam = 256;

struct Architecture {
  /// The compute capability: 90 for sm_90.
  int sm;
  /// The shared memory that a block can opt in to, in bytes.
  int sharedBytes;
  /// The lowest PTX version that knows it: 78 for 7.8.
  int ptxVersion;
  /// The multiprocessors of a typical device, for planning without one.
  int multiprocessors;

  constexpr bool hasClusters() const { return sm >= 90; }
  /// Only the data-centre GPUs go past the portable size, which is 8.
  constexpr int maxClusterSize() const {
    if (!hasClusters())
      return 1;
    return sm < 120 ? kMaxClusterSize : 8;
  }
  constexpr bool hasDependentLaunch() const { return sm >= 90; }
  constexpr bool hasBulkPrefetch() const { return sm >= 90; }
};

inline constexpr std::array<Architecture, 7> kArchitectures = {{
    {80, 166912, 70, 108},
    {86, 101376, 71, 82},
    {89, 101376, 78, 128},
    {90, 232448, 78, 132},
    {100, 232448, 86, 148},
    {120, 101376, 87, 170},
    {121, 101376, 88, 48},
}};

/// Returns null if `sm` is not supported.
constexpr const Architecture *findArchitecture(int sm) {
  for (const Architecture &architecture : kArchitectures)
    if (architecture.sm == sm)
      return &architecture;
  return nullptr;
}

/// The PTX version of kernels that use a fence confined to shared memory, or a
/// bulk prefetch.
inline constexpr int kNewPtxVersion = 86;

/// What a kernel is compiled for.
struct Target {
  int sm = 90;
  /// The most shared memory that a block may use, in bytes.
  int sharedBytes = 232448;
  /// Whether the driver takes kNewPtxVersion. Clusters then get cheaper
  /// fences, and other kernels may prefetch.
  bool newPtx = true;
  /// For a CPU: LLVM's name for it, and then its features, each after a comma,
  /// as in "znver3,+avx2,-avx512f". The other fields are then unused.
  std::string processor;

  bool isCpu() const { return !processor.empty(); }
  /// Such as "sm_90" or "znver3".
  std::string name() const {
    return isCpu() ? processor.substr(0, processor.find(','))
                   : "sm_" + std::to_string(sm);
  }

  auto operator<=>(const Target &) const = default;
};

/// The most memory that the arrays of a CPU's thread may take. It is the host's
/// own, so only the pages that a row touches cost anything.
inline constexpr int kCpuSharedBytes = 1 << 30;

inline Target cpuTarget(std::string processor) {
  return {0, kCpuSharedBytes, false, std::move(processor)};
}

} // namespace topk

#endif // TOPK_SUPPORT_TARGET_H
