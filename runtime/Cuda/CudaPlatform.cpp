#include "CudaPlatform.h"

#include "CudaDevice.h"
#include "CudaKernel.h"
#include "Fork.h"

#include <map>
#include <vector>

using namespace topk;
using namespace topk::cuda;

namespace {
class CudaPlatform final : public Platform {
public:
  explicit CudaPlatform(std::optional<int> ordinal) : finder(ordinal) {}

  uint64_t contextOf(Stream stream) override { return finder.find(stream).id; }
  Placement placementOf(Stream stream) override;
  void checkHealth(Stream stream) override;

private:
  struct Devices {
    std::unique_ptr<Device> own;
    Device *owner;
  };
  const Devices &devicesOf(const ContextRef &context);

  ContextFinder finder;
  Mutex mutex;
  std::map<uint64_t, Devices> devices;
  /// The contexts that hold kernels.
  std::vector<ContextRef> served;
};
} // namespace

const CudaPlatform::Devices &
CudaPlatform::devicesOf(const ContextRef &context) {
  std::unique_lock lock(mutex);
  if (auto known = devices.find(context.id); known != devices.end())
    return known->second;
  lock.unlock();

  finder.requireServed(context);
  Devices opened{borrowCudaDevice(context)};
  ContextRef owner = findOwner(context);
  bool isGreen = owner.id != context.id;
  opened.owner = isGreen ? devicesOf(owner).owner : opened.own.get();

  lock.lock();
  auto [listed, isNew] = devices.try_emplace(context.id, std::move(opened));
  if (isNew && !isGreen)
    served.push_back(context);
  return listed->second;
}

Placement CudaPlatform::placementOf(Stream stream) {
  ContextRef context = finder.find(stream);
  const auto &[own, owner] = devicesOf(context);
  Placement placement{context.id, *own, *owner};
  if (own.get() != owner)
    placement.share = std::bind_front(shareWith, context);
  return placement;
}

void CudaPlatform::checkHealth(Stream stream) {
  // A server's health thread has no context, and the primary one that a launch
  // would start may be on a GPU that the server does not use.
  std::vector<ContextRef> contexts;
  if (!finder.findChosen(stream)) {
    std::scoped_lock lock(mutex);
    contexts = served;
  }
  std::erase_if(contexts, isGone);
  if (contexts.empty())
    contexts.push_back(finder.find(stream));
  for (const ContextRef &context : contexts) {
    finder.requireServed(context);
    borrowCudaDevice(context)->checkHealth();
  }
}

std::unique_ptr<Platform> topk::createCudaPlatform(std::optional<int> ordinal) {
  auto platform = std::make_unique<CudaPlatform>(ordinal);
  // A machine's other GPUs may be newer, so only the chosen one is judged.
  if (ordinal)
    describeCudaDevice(*ordinal);
  return platform;
}
