#include "CudaContext.h"

using namespace topk;
using namespace topk::cuda;

ContextRef cuda::identify(Context context) {
  ContextRef result{context};
  driver().contextGetId({}, context, &result.id);
  return result;
}

bool cuda::isGone(const ContextRef &context) {
  try {
    return identify(context.handle).id != context.id;
  } catch (const Error &error) {
    if (error.kind() == ErrorKind::ContextLost)
      throw;
    return true;
  }
}

static Context currentContext() {
  Context context = nullptr;
  driver().contextGetCurrent({}, &context);
  return context;
}

namespace {
/// A new stream of the current context. Asking the driver about one of the
/// caller's streams could end its capture.
struct SpareStream {
  SpareStream() {
    constexpr unsigned kNonBlocking = 1;
    status = driver().streamCreate.unchecked(&handle, kNonBlocking);
  }
  SpareStream(const SpareStream &) = delete;
  SpareStream &operator=(const SpareStream &) = delete;
  ~SpareStream() {
    if (status == Status::Success)
      driver().streamDestroy.unchecked(handle);
  }

  BesideCapture beside;
  Stream handle = nullptr;
  Status status;
};
} // namespace

Status cuda::probeCurrentContext() {
  SpareStream stream;
  if (stream.status != Status::Success)
    return stream.status;
  Status status = driver().streamQuery.unchecked(stream.handle);
  return status == Status::NotReady ? Status::Success : status;
}

static bool isCurrentContextGreen() {
  if (!driver().streamGetGreenContext)
    return false;
  SpareStream stream;
  if (stream.status != Status::Success)
    fail(driver().streamCreate.name(), stream.status, {});
  GreenContext green = nullptr;
  // A system on which this fails has no green contexts either.
  driver().streamGetGreenContext->unchecked(stream.handle, &green);
  return green != nullptr;
}

ContextRef cuda::findOwner(const ContextRef &context) {
  ContextScope scope(context);
  if (!isCurrentContextGreen())
    return context;
  DeviceHandle device = 0;
  Context primary = nullptr;
  driver().contextGetDevice({}, &device);
  // The green context has a reference of its own, which keeps this one alive.
  driver().primaryContextRetain({}, &primary, device);
  driver().primaryContextRelease({}, device);
  return identify(primary);
}

int cuda::countDevices() {
  initialize();
  int count = 0;
  driver().deviceGetCount({}, &count);
  return count;
}

DeviceHandle cuda::findDevice(int ordinal) {
  if (int count = countDevices(); ordinal < 0 || ordinal >= count)
    throw Error(ErrorKind::Unavailable,
                "there is no GPU " + std::to_string(ordinal) +
                    ": the CUDA driver lists " + std::to_string(count) +
                    ", numbered from 0; choose one of them, or check "
                    "CUDA_VISIBLE_DEVICES" +
                    kWithoutGpu);
  DeviceHandle handle = 0;
  driver().deviceGet({}, &handle, ordinal);
  return handle;
}

ContextScope::ContextScope(const ContextRef &context)
    : pushed(currentContext() != context.handle) {
  if (pushed)
    driver().contextPush({}, context.handle);
}

ContextScope::~ContextScope() {
  Context popped = nullptr;
  if (pushed)
    driver().contextPop.unchecked(&popped);
}

ContextFinder::ContextFinder(std::optional<int> ordinal)
    : ordinal(ordinal), home(findDevice(ordinal.value_or(0))) {}

ContextFinder::~ContextFinder() {
  if (primary)
    driver().primaryContextRelease.unchecked(home);
}

bool ContextFinder::servesCurrent() const {
  DeviceHandle device = home;
  if (ordinal)
    driver().contextGetDevice({}, &device);
  return device == home;
}

void ContextFinder::requireServed(const ContextRef &context) const {
  ContextScope scope(context);
  if (!servesCurrent())
    throw Error(ErrorKind::BadInput,
                "stream belongs to another GPU than the runtime's, cuda:" +
                    std::to_string(*ordinal));
}

ContextRef ContextFinder::findPrimary() {
  ContextRef known{primary};
  if (known.handle && driver().contextGetId.unchecked(
                          known.handle, &known.id) == Status::Success)
    return known;

  // This is the first use, or the context was reset and needs starting again.
  Context context = nullptr;
  driver().primaryContextRetain({}, &context, home);
  if (primary.exchange(context))
    driver().primaryContextRelease.unchecked(home);
  return identify(context);
}

std::optional<ContextRef> ContextFinder::findChosen(Stream stream) const {
  if (!isDefaultStream(stream)) {
    Context context = nullptr;
    driver().streamGetContext({}, stream, &context);
    return identify(context);
  }
  if (Context current = currentContext(); current && servesCurrent())
    return identify(current);
  return std::nullopt;
}

ContextRef ContextFinder::find(Stream stream) {
  std::optional<ContextRef> chosen = findChosen(stream);
  return chosen ? *chosen : findPrimary();
}
