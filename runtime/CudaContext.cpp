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

int cuda::countDevices() {
  if (Status status = driver().init.unchecked(0); status != Status::Success)
    throw Error(ErrorKind::Unavailable, "cuInit failed: " + describe(status));
  int count = 0;
  driver().deviceGetCount({}, &count);
  return count;
}

DeviceHandle cuda::findDevice(int ordinal) {
  if (int count = countDevices(); ordinal < 0 || ordinal >= count)
    throw Error(ErrorKind::Unavailable,
                "there is no GPU " + std::to_string(ordinal) +
                    ": the CUDA driver lists " + std::to_string(count));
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
  // Null, CU_STREAM_LEGACY and CU_STREAM_PER_THREAD are 0, 1 and 2.
  if (reinterpret_cast<uintptr_t>(stream) > 2) {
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
