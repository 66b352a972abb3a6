// Judges each access that a wave makes to memory.

#ifndef TOPK_LIB_EMULATOR_CHECK_CHECKER_H
#define TOPK_LIB_EMULATOR_CHECK_CHECKER_H

#include "Check/HappensBefore.h"
#include "Check/MatrixBounds.h"
#include "Check/ShadowMemory.h"
#include "Grid.h"

#include <vector>

namespace topk::emulator {

/// It lasts for one wave, and throws the first fault that it finds.
class Checker {
public:
  /// `shared` is the address space that holds the blocks' shared memory.
  /// `driversBarrier` is null unless the launch is cooperative.
  Checker(const Grid &grid, std::span<const std::byte> shared,
          const uint32_t *driversBarrier, ShadowMemory &shadow);

  /// To be told of every barrier.
  HappensBefore &order() { return happensBefore; }

  void access(ThreadId thread, const Site &site, const std::byte *address,
              uint64_t bytes);
  void accessObject(ThreadId thread, const Site &site, const std::byte *address,
                    uint64_t bytes, const std::byte *object,
                    uint64_t objectBytes) const;
  void startCopy(ThreadId thread, const Site &site,
                 const std::byte *destination, uint64_t bytes);
  void finishCopy(ThreadId thread, const Site &site,
                  const std::byte *destination, uint64_t bytes);
  void waitForGrid(ThreadId thread) { mayUseGlobal[thread] = true; }
  void finishBlock(uint32_t block);

private:
  /// The access that is being judged.
  struct Request {
    ThreadId thread;
    const Site &site;
    uintptr_t address;
    uint64_t bytes;
  };

  struct Matrix {
    /// Null, with empty bounds, for a scalar argument.
    const MatrixArgument *argument = nullptr;
    MatrixBounds bounds;
  };

  struct Lifetime {
    bool exited = false;
    /// The phases of the cluster's barrier that the block must wait for before
    /// it exits, and the access from another block that needs the last.
    uint32_t phases = 0;
    Access visitor;
  };

  bool isShared(const Request &request) const;
  void checkAlignment(const Request &request) const;
  void checkShared(const Request &request);
  void checkVisit(const Request &request, uint32_t block);
  void checkOutlives(uint32_t block) const;
  void checkGlobal(const Request &request);
  const MatrixArgument &findMatrix(const Request &request) const;
  void checkWritten(const Request &request, const Cell &cell) const;
  void checkRaces(const Request &request, Cell &cell, bool ownShared);
  template <typename Visitor>
  void forEachCell(uintptr_t address, uint64_t bytes, Visitor visit);

  std::string describePlace(const Request &request) const;
  [[noreturn]] void report(const Request &request, const char *title,
                           const llvm::Twine &detail) const;

  const Grid &grid;
  uintptr_t sharedBase, sharedSpan;
  const uint32_t *driversBarrier;
  ShadowMemory &shadow;
  HappensBefore happensBefore;
  /// One for each argument.
  llvm::SmallVector<Matrix, 16> matrices;
  llvm::SmallVector<Lifetime, kMaxClusterSize> lifetimes;
  std::vector<bool> mayUseGlobal;
};

} // namespace topk::emulator

#endif // TOPK_LIB_EMULATOR_CHECK_CHECKER_H
