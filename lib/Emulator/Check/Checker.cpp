#include "Check/Checker.h"

#include "topk/Support/Error.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

#include <bit>

using llvm::formatv;

namespace topk::emulator {

static uintptr_t toInteger(const void *address) {
  return reinterpret_cast<uintptr_t>(address);
}

static int64_t distance(uintptr_t from, uintptr_t to) {
  return static_cast<int64_t>(to - from);
}

/// Whether `bytes` from `offset` lie within the first `size`.
static bool fits(uint64_t offset, uint64_t bytes, uint64_t size) {
  return offset <= size && bytes <= size - offset;
}

static const char *spell(AccessKind kind) {
  constexpr std::array kNames = {"read", "write", "atomic update",
                                 "atomic read"};
  return kNames[static_cast<size_t>(kind)];
}

Checker::Checker(const Grid &grid, std::span<const std::byte> shared,
                 const uint32_t *driversBarrier, ShadowMemory &shadow)
    : grid(grid), sharedBase(toInteger(shared.data())),
      sharedSpan(shared.size()), driversBarrier(driversBarrier), shadow(shadow),
      happensBefore(grid.kernel.blockSize, grid.waveBlocks),
      matrices(grid.arguments.size()), lifetimes(grid.waveBlocks),
      mayUseGlobal(size_t{grid.kernel.blockSize} * grid.waveBlocks,
                   !grid.kernel.dependentLaunch) {
  shadow.clear();
  for (auto [index, argument] : llvm::enumerate(grid.arguments)) {
    const auto *matrix = std::get_if<MatrixArgument>(&argument);
    if (!matrix)
      continue;
    std::optional<MatrixBounds> bounds = MatrixBounds::of(*matrix);
    if (!bounds)
      throw Error(ErrorKind::Device,
                  formatv("cannot launch kernel '{0}': argument {1} has an "
                          "impossible element size or stride",
                          grid.kernel.name, index));
    matrices[index] = {matrix, *bounds};
  }
}

template <typename Visitor>
void Checker::forEachCell(uintptr_t address, uint64_t bytes, Visitor visit) {
  int shift = std::countr_zero(grid.kernel.granule);
  uint64_t last = (address + bytes - 1) >> shift;
  for (uint64_t unit = address >> shift; unit <= last; ++unit)
    visit(shadow.cell(unit));
}

void Checker::access(ThreadId thread, const Site &site,
                     const std::byte *address, uint64_t bytes) {
  if (bytes == 0)
    return;
  Request request = {thread, site, toInteger(address), bytes};
  checkAlignment(request);
  if (isShared(request))
    checkShared(request);
  else
    checkGlobal(request);
}

void Checker::accessObject(ThreadId thread, const Site &site,
                           const std::byte *address, uint64_t bytes,
                           const std::byte *object,
                           uint64_t objectBytes) const {
  int64_t offset = distance(toInteger(object), toInteger(address));
  bool aligned = toInteger(address) % site.alignment == 0;
  if (bytes != 0 && !(aligned && fits(offset, bytes, objectBytes)))
    grid.report(thread, site,
                formatv("{0}: {1}-byte {2} at byte {3} of a table or local "
                        "array of {4} bytes",
                        aligned ? "out of bounds" : "misaligned", bytes,
                        spell(site.kind), offset, objectBytes));
}

void Checker::checkAlignment(const Request &request) const {
  if ((request.address & (request.site.alignment - 1)) != 0)
    report(request, "misaligned",
           formatv("it must be aligned to {0} bytes", request.site.alignment));
}

//===----------------------------------------------------------------------===//
// Shared memory
//===----------------------------------------------------------------------===//

bool Checker::isShared(const Request &request) const {
  if (request.site.space != Space::Generic)
    return request.site.space != Space::Global;
  return request.address - sharedBase < sharedSpan;
}

namespace {
struct SharedPlace {
  int64_t block;
  int64_t offset;
};
} // namespace

/// Finds the block that an address was meant for, even if it is out of bounds.
static SharedPlace locate(const Site &site, int64_t fromBase, uint32_t own) {
  int64_t block = own;
  if (site.space != Space::Shared)
    block = llvm::divideFloorSigned(fromBase / 2 + kSharedStride / 4,
                                    kSharedStride / 2);
  return {block, distance(static_cast<uint64_t>(block) * kSharedStride,
                          static_cast<uint64_t>(fromBase))};
}

void Checker::checkShared(const Request &request) {
  const Site &site = request.site;
  uint32_t own = happensBefore.blockOf(request.thread);
  auto [block, offset] =
      locate(site, distance(sharedBase, request.address), own);
  if (grid.cooperative ? block != own : block < 0 || block >= grid.clusterSize)
    report(request, "out of bounds",
           formatv("the cluster has {0} blocks", grid.clusterSize));
  SharedArray array =
      site.array.value_or(SharedArray{0, grid.kernel.sharedBytes});
  if (!fits(distance(array.offset, offset), request.bytes, array.bytes))
    report(request, "out of bounds",
           formatv("{0} is bytes [{1}, {2})",
                   site.array ? "its array" : "shared memory", array.offset,
                   array.offset + array.bytes));
  bool ownShared = block == own;
  if (!ownShared)
    checkVisit(request, block);

  forEachCell(request.address, request.bytes, [&](Cell &cell) {
    // Races come first: what a racing read finds is a matter of luck.
    checkRaces(request, cell, ownShared);
    if (site.kind != AccessKind::Write)
      checkWritten(request, cell);
  });
}

void Checker::checkWritten(const Request &request, const Cell &cell) const {
  const Site *writer = cell.write.site;
  if (!writer)
    report(request, "uninitialised", "nothing has written it");
  if (writer->array && request.site.array &&
      writer->array != request.site.array)
    report(request, "uninitialised",
           "it was last written as part of another array, by " +
               grid.describe(cell.write.thread, *writer));
}

/// Another block is alive only between two phases of the cluster's barrier:
/// one that the visitor has waited for, and a later one that the block does.
void Checker::checkVisit(const Request &request, uint32_t block) {
  if (happensBefore.acquired(request.thread) == 0)
    report(request, "the block may not have started",
           "no cluster barrier precedes it");
  Lifetime &lifetime = lifetimes[block];
  uint32_t phases = happensBefore.arrivals(request.thread) + 1;
  if (phases > lifetime.phases) {
    lifetime.phases = phases;
    lifetime.visitor =
        happensBefore.stamp(request.thread, request.site, /*ownShared=*/false);
  }
  if (lifetime.exited)
    checkOutlives(block);
}

void Checker::finishBlock(uint32_t block) {
  lifetimes[block].exited = true;
  checkOutlives(block);
}

void Checker::checkOutlives(uint32_t block) const {
  const Lifetime &lifetime = lifetimes[block];
  if (happensBefore.awaited(block) >= lifetime.phases)
    return;
  const Site &site = *lifetime.visitor.site;
  grid.report(lifetime.visitor.thread, site,
              formatv("the block may have exited: {0} of the shared memory of "
                      "block {1}; that block waits at no later cluster barrier",
                      spell(site.kind), grid.numberOf(block)));
}

void Checker::startCopy(ThreadId thread, const Site &site,
                        const std::byte *destination, uint64_t bytes) {
  access(thread, site, destination, bytes);
  forEachCell(toInteger(destination), bytes,
              [](Cell &cell) { cell.inFlight = true; });
}

void Checker::finishCopy(ThreadId thread, const Site &site,
                         const std::byte *destination, uint64_t bytes) {
  forEachCell(toInteger(destination), bytes, [&](Cell &cell) {
    cell.inFlight = false;
    cell.write = happensBefore.stamp(thread, site, /*ownShared=*/true);
  });
}

//===----------------------------------------------------------------------===//
// Global memory
//===----------------------------------------------------------------------===//

void Checker::checkGlobal(const Request &request) {
  if (!mayUseGlobal[request.thread])
    report(request, "too early", "it precedes griddepcontrol.wait");

  bool scratch = false;
  if (!driversBarrier || request.address != toInteger(driversBarrier) ||
      request.bytes != sizeof(*driversBarrier)) {
    const MatrixArgument &matrix = findMatrix(request);
    if (!matrix.writable && modifies(request.site.kind))
      report(request, "read-only", "the matrix is not writable");
    if (!matrix.writable)
      return;
    scratch = matrix.scratch;
  }
  forEachCell(request.address, request.bytes, [&](Cell &cell) {
    checkRaces(request, cell, /*ownShared=*/false);
    if (scratch && request.site.kind != AccessKind::Write)
      checkWritten(request, cell);
  });
}

/// Of several matrices that hold the bytes, it prefers one that is writable.
const MatrixArgument &Checker::findMatrix(const Request &request) const {
  llvm::ArrayRef<Matrix> candidates = matrices;
  if (request.site.parameter)
    candidates = candidates.slice(*request.site.parameter, 1);
  const MatrixArgument *found = nullptr;
  for (const Matrix &matrix : candidates) {
    if (!matrix.bounds.contains(request.address, request.bytes))
      continue;
    if (matrix.argument->writable)
      return *matrix.argument;
    found = matrix.argument;
  }

  if (found)
    return *found;
  if (!request.site.parameter)
    report(request, "out of bounds", "it is in no matrix");
  const MatrixArgument &argument = *candidates.front().argument;
  const MatrixRef &matrix = argument.matrix;
  report(request, "out of bounds",
         formatv("the matrix has {0} x {1} elements of {2} bytes, with strides "
                 "{3} and {4}",
                 matrix.rows, matrix.columns, argument.elementBytes,
                 matrix.rowStride, matrix.columnStride));
}

//===----------------------------------------------------------------------===//
// Races
//===----------------------------------------------------------------------===//

/// Checks the access against the cell's history, and then adds it.
void Checker::checkRaces(const Request &request, Cell &cell, bool ownShared) {
  auto reportRace = [&](const Access &other) {
    report(request, "race",
           formatv("no barrier orders it with the {0} by {1}",
                   spell(other.site->kind),
                   grid.describe(other.thread, *other.site)));
  };
  auto checkAgainst = [&](AccessSet *set) {
    if (!set)
      return;
    if (const Access *other = set->findUnordered(request.thread, happensBefore))
      reportRace(*other);
  };

  if (cell.inFlight)
    report(request, "copy in flight",
           "nothing has waited for the asynchronous copy by " +
               grid.describe(cell.write.thread, *cell.write.site));
  if (cell.write.site && !happensBefore.precedes(cell.write, request.thread))
    reportRace(cell.write);
  AccessKind kind = request.site.kind;
  if (kind != AccessKind::Read)
    checkAgainst(cell.reads);
  if (kind == AccessKind::Read || kind == AccessKind::Write)
    checkAgainst(cell.atomics);

  Access access = happensBefore.stamp(request.thread, request.site, ownShared);
  if (kind == AccessKind::Write) {
    cell.write = access;
    for (AccessSet *set : {cell.reads, cell.atomics})
      if (set)
        set->clear();
    return;
  }
  AccessSet *&set = kind == AccessKind::Read ? cell.reads : cell.atomics;
  if (!set)
    set = shadow.createSet();
  set->add(access, happensBefore);
}

//===----------------------------------------------------------------------===//
// Reports
//===----------------------------------------------------------------------===//

std::string Checker::describePlace(const Request &request) const {
  if (isShared(request)) {
    auto [block, offset] =
        locate(request.site, distance(sharedBase, request.address),
               happensBefore.blockOf(request.thread));
    return formatv("byte {0} of the shared memory of block {1}", offset,
                   grid.numberOf(block));
  }
  for (auto [index, matrix] : llvm::enumerate(matrices))
    if (request.site.parameter ? *request.site.parameter == index
                               : matrix.bounds.contains(request.address, 1))
      return formatv(
          "byte {0} of argument {1}",
          distance(toInteger(matrix.argument->matrix.data), request.address),
          index);
  return formatv("address {0:x}", request.address);
}

void Checker::report(const Request &request, const char *title,
                     const llvm::Twine &detail) const {
  grid.report(request.thread, request.site,
              formatv("{0}: {1}-byte {2} at {3}; {4}", title, request.bytes,
                      spell(request.site.kind), describePlace(request),
                      detail.str()));
}

} // namespace topk::emulator
