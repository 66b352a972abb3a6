// Finds the caller's CUDA context, and works in it without disturbing it.

#ifndef TOPK_RUNTIME_CUDACONTEXT_H
#define TOPK_RUNTIME_CUDACONTEXT_H

#include "Driver.h"

#include <atomic>
#include <optional>

namespace topk::cuda {

struct ContextRef {
  Context handle = nullptr;
  /// Unlike the handle, it is never reused.
  unsigned long long id = 0;
};

ContextRef identify(Context context);

/// Whether the context was destroyed or reset. A lost one may throw instead.
bool isGone(const ContextRef &context);

/// The context that holds a context's kernels. A green context is a part of its
/// GPU's primary context, and shares that one's. Any other holds its own.
ContextRef findOwner(const ContextRef &context);

/// Returns the error that work in the current context meets, if any. It waits
/// for no work, and disturbs no capture.
Status probeCurrentContext();

/// Null, CU_STREAM_LEGACY and CU_STREAM_PER_THREAD, which are 0, 1 and 2,
/// belong to whichever context is current.
inline bool isDefaultStream(Stream stream) {
  return reinterpret_cast<uintptr_t>(stream) <= 2;
}

/// These initialise the driver, and throw ErrorKind::Unavailable if it has no
/// GPU, or not the one.
TOPK_EXPORT int countDevices();
TOPK_EXPORT DeviceHandle findDevice(int ordinal);

/// Makes a context current, and then gives the thread its own back.
class ContextScope {
public:
  explicit ContextScope(const ContextRef &context);
  ContextScope(const ContextScope &) = delete;
  ContextScope &operator=(const ContextScope &) = delete;
  ~ContextScope();

private:
  bool pushed;
};

/// While a graph is being captured, the driver forbids calls that might touch
/// it, on other threads too. This allows them, for work that does not.
class BesideCapture {
public:
  /// If this fails, so does the call that needed it, with more to say.
  BesideCapture() { driver().exchangeCaptureMode.unchecked(&mode); }
  BesideCapture(const BesideCapture &) = delete;
  BesideCapture &operator=(const BesideCapture &) = delete;
  ~BesideCapture() { driver().exchangeCaptureMode.unchecked(&mode); }

private:
  CaptureMode mode = CaptureMode::Relaxed;
};

/// Frees a resource, unless it has gone with its context. A destructor has
/// nobody to tell of a failure, and a lost context is reported by the next call
/// that can throw.
template <typename Handle>
void dispose(ContextRef context, const Call<Handle> &call, Handle handle) {
  unsigned long long id = 0;
  if (driver().contextGetId.unchecked(context.handle, &id) != Status::Success ||
      id != context.id ||
      driver().contextPush.unchecked(context.handle) != Status::Success)
    return;
  BesideCapture beside;
  call.unchecked(handle);
  driver().contextPop.unchecked(&context.handle);
}

/// Tells in which context a stream's work runs. Threads may share it.
class ContextFinder {
public:
  /// With an ordinal, it serves only that GPU.
  explicit ContextFinder(std::optional<int> ordinal);
  ContextFinder(const ContextFinder &) = delete;
  ContextFinder &operator=(const ContextFinder &) = delete;
  ~ContextFinder();

  ContextRef find(Stream stream);

  /// Gives nothing where `find` would fall back on a primary context.
  std::optional<ContextRef> findChosen(Stream stream) const;

  /// Throws ErrorKind::BadInput if the context is on a GPU that is not served.
  void requireServed(const ContextRef &context) const;

private:
  bool servesCurrent() const;
  ContextRef findPrimary();

  std::optional<int> ordinal;
  /// The GPU whose primary context serves a thread that has no suitable one.
  DeviceHandle home;
  std::atomic<Context> primary = nullptr;
};

} // namespace topk::cuda

#endif // TOPK_RUNTIME_CUDACONTEXT_H
