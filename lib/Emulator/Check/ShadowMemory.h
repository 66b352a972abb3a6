// The history of each unit of memory that a wave has touched.

#ifndef TOPK_LIB_EMULATOR_CHECK_SHADOWMEMORY_H
#define TOPK_LIB_EMULATOR_CHECK_SHADOWMEMORY_H

#include "Check/HappensBefore.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SmallBitVector.h"
#include "llvm/ADT/SmallVector.h"

#include <array>
#include <memory>
#include <vector>

namespace topk::emulator {

/// Accesses that do not race with each other: all reads, or all atomics. It
/// forgets one only when it keeps a later one that the first happens before,
/// so it hides no race.
class AccessSet {
public:
  void add(const Access &access, const HappensBefore &order);
  /// Returns an access that does not happen before `thread`, or null.
  const Access *findUnordered(ThreadId thread, const HappensBefore &order);
  void clear();

private:
  void keepLatestOfEachThread();

  static constexpr uint32_t kMinLimit = 64;

  llvm::SmallVector<Access, 2> accesses;
  /// A copy of the last of them, which spares most calls a cache miss.
  Access newest;
  /// The size at which to drop repeats.
  uint32_t limit = kMinLimit;
  uint32_t orderedPhases = 0;
  /// The blocks in which every thread that has acquired `orderedPhases`
  /// is known to follow the whole set. Without it, a counter that all threads
  /// add to and then read would take quadratic time.
  llvm::SmallBitVector orderedBlocks;
};

/// The last plain write to a unit of memory, and the accesses since.
struct Cell {
  Access write;
  AccessSet *reads = nullptr;
  AccessSet *atomics = nullptr;
  /// Whether `write` is an asynchronous copy that has not been waited for.
  bool inFlight = false;
};

/// Cells are made on first use, so the cost follows what a kernel touches.
class ShadowMemory {
public:
  /// Forgets everything, but keeps the storage.
  void clear();

  Cell &cell(uint64_t unit) {
    Page *page = pageTable.lookup(unit / kPageCells);
    if (!page)
      page = createPage(unit / kPageCells);
    return page->cells[unit % kPageCells];
  }
  AccessSet *createSet() { return &sets.take(); }

private:
  static constexpr uint64_t kPageCells = 128;

  struct Page {
    void clear() { cells.fill({}); }

    std::array<Cell, kPageCells> cells;
  };

  template <typename T>
  struct Pool {
    T &take() {
      if (used == objects.size())
        objects.push_back(std::make_unique<T>());
      else
        objects[used]->clear();
      return *objects[used++];
    }

    std::vector<std::unique_ptr<T>> objects;
    size_t used = 0;
  };

  Page *createPage(uint64_t index);

  llvm::DenseMap<uint64_t, Page *> pageTable;
  Pool<Page> pages;
  Pool<AccessSet> sets;
};

} // namespace topk::emulator

#endif // TOPK_LIB_EMULATOR_CHECK_SHADOWMEMORY_H
