// Loads each kernel once on each device, and keeps it.

#ifndef TOPK_RUNTIME_KERNELSTORE_H
#define TOPK_RUNTIME_KERNELSTORE_H

#include "DiskCache.h"
#include "KernelFamily.h"

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

namespace topk {

/// topk_counters gives their meanings.
struct Counters {
  std::atomic<uint64_t> compiles, cacheHits, cacheErrors, bundleLoads, launches;
};

/// Differs between any two kernels of one build of the compiler.
TOPK_EXPORT std::string kernelKey(const ProgramName &name, const Plan &plan,
                                  const Target &target);

/// Any number of threads may share a store. It must not outlive the devices.
class TOPK_EXPORT KernelStore {
public:
  explicit KernelStore(const CacheSettings &settings) : cache(settings) {}

  /// A kernel that is not loaded comes from the disk cache or the compiler.
  LoadedKernel &get(Device &device, const KernelFamily &family,
                    const Plan &plan);

  /// `kernel` is known by its address, so it must outlive the store.
  LoadedKernel &get(Device &device, const BundledKernel &kernel);

  /// While it is set, `get` throws ErrorKind::NotPrepared rather than load.
  std::atomic<bool> frozen = false;
  Counters counters;

private:
  /// Its own lock lets other kernels be found while this one compiles.
  struct Slot {
    std::mutex mutex;
    std::unique_ptr<LoadedKernel> kernel;
  };
  using Loader = std::function<std::unique_ptr<LoadedKernel>()>;

  LoadedKernel &getOrLoad(Device &device, const std::string &key,
                          const Loader &load);
  std::unique_ptr<LoadedKernel> loadCached(Device &device,
                                           const std::string &key);

  DiskCache cache;
  std::mutex mutex;
  std::map<std::pair<const Device *, std::string>, Slot> slots;
};

} // namespace topk

#endif // TOPK_RUNTIME_KERNELSTORE_H
