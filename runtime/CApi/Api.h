// What the C entry points share: no exception leaves them, and their structs
// may be of another release's size.

#ifndef TOPK_RUNTIME_API_H
#define TOPK_RUNTIME_API_H

#include "Dispatcher.h"
#include "topk/Support/Error.h"
#include "topk/topk.h"

#include <cstring>
#include <type_traits>

// NOLINTNEXTLINE(readability-identifier-naming): topk.h chooses the name.
struct topk_runtime {
  /// Selections and kernels share it, so they can be destroyed in any order.
  std::shared_ptr<topk::Executor> executor;
};

namespace topk::api {

/// Records the exception that is being handled, and returns its status.
topk_status reportException() noexcept;

template <typename Body>
topk_status guard(Body body) noexcept {
  try {
    body();
    return TOPK_OK;
  } catch (...) {
    return reportException();
  }
}

template <typename T>
T &dereference(const char *name, T *pointer) {
  if (!pointer)
    refuse(name, "is a null pointer");
  return *pointer;
}

/// Returns the bytes that the caller's struct and ours have in common.
/// `firstBytes` is its size in the release that introduced it.
size_t commonBytes(const char *name, size_t theirs, size_t ours,
                   size_t firstBytes);

/// Refuses a struct from a later release that sets a field we do not know.
void requireZeroTail(const char *name, const void *theirs, size_t begin,
                     size_t end);

/// Copies the caller's struct. Fields that it lacks are zero.
template <typename Struct>
Struct readStruct(const char *name, const Struct *theirs, size_t firstBytes) {
  static_assert(std::has_unique_object_representations_v<Struct>,
                "padding could not be told from a field of a later release");
  size_t size = dereference(name, theirs).size;
  if (size == sizeof(Struct))
    return *theirs;
  Struct ours{};
  size_t common = commonBytes(name, size, sizeof(Struct), firstBytes);
  requireZeroTail(name, theirs, common, size);
  std::memcpy(&ours, theirs, common);
  return ours;
}

/// Fills the caller's struct. Fields that we lack become zero.
template <typename Struct>
void writeStruct(const char *name, Struct *theirs, size_t firstBytes,
                 Struct ours) {
  ours.size = dereference(name, theirs).size;
  size_t common = commonBytes(name, ours.size, sizeof(Struct), firstBytes);
  std::memset(theirs, 0, ours.size);
  std::memcpy(theirs, &ours, common);
}

ElementType readType(const char *name, int64_t type, ElementType otherwise);
MatrixRef readMatrix(const char *name, const topk_matrix &matrix);

inline bool isGiven(const topk_matrix &matrix) {
  return matrix.data || matrix.rows != 0 || matrix.columns != 0;
}

/// Does the work of every function that prepares. Returns the workspace's size.
size_t prepare(Dispatcher &dispatcher, const topk_shapes *shapes, Stream stream,
               Workspace workspace = Workspace::No);

void launchWithWorkspace(Dispatcher &dispatcher, Binding &binding,
                         const topk_workspace *workspace, Stream stream);

} // namespace topk::api

#endif // TOPK_RUNTIME_API_H
