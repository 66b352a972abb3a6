// Loads each kernel once on each device, and keeps it.

#ifndef TOPK_RUNTIME_KERNELSTORE_H
#define TOPK_RUNTIME_KERNELSTORE_H

#include "DiskCache.h"
#include "Fork.h"
#include "KernelFamily.h"
#include "topk/Support/Device.h"

#include <atomic>
#include <functional>
#include <map>
#include <memory>

namespace topk {

/// topk_counters gives their meanings.
struct Counters {
  std::atomic<uint64_t> compiles, cacheHits, cacheErrors, bundleLoads, launches;
};

/// Differs between any two kernels of one build of the compiler.
TOPK_EXPORT std::string kernelKey(const ProgramName &name, const Plan &plan,
                                  const Target &target);

struct StoredKernel {
  std::unique_ptr<LoadedKernel> loaded;
  /// What it was loaded from, without the code.
  Binary traits;
};

/// Any number of threads may share a store. It must not outlive the devices.
class TOPK_EXPORT KernelStore {
public:
  explicit KernelStore(const Settings &settings)
      : cache(settings.cache), earlyRelease(settings.earlyRelease) {}

  /// A kernel that is not loaded comes from the disk cache or the compiler.
  const StoredKernel &get(Device &device, const KernelFamily &family,
                          const Plan &plan);

  /// `kernel` is known by its address, so it must outlive the store.
  const StoredKernel &get(Device &device, const BundledKernel &kernel);

  /// A signature that is not known comes from the disk cache or the compiler.
  Signature describe(const ProgramSource &source);

  /// Whether the calls above would return at once.
  bool has(const Device &device, const KernelFamily &family, const Plan &plan);
  bool has(const Device &device, const BundledKernel &kernel);
  bool knows(const ProgramSource &source);

  /// While it is set, these throw ErrorKind::NotPrepared rather than load.
  std::atomic<bool> frozen = false;
  Counters counters;

private:
  struct Slot {
    StoredKernel kernel;
    /// The fork generation of the thread that is loading the kernel, or 0. A
    /// lock would stay held in a forked child, and its wait be beyond
    /// cancelling.
    unsigned loadingIn = 0;
  };
  using Loader = std::function<StoredKernel()>;

  bool isLoaded(const Device &device, const std::string &key);
  const StoredKernel &getOrLoad(Device &device, const std::string &key,
                                const Loader &load);
  StoredKernel loadOn(Device &device, Binary binary) const;
  StoredKernel loadCached(Device &device, const std::string &key);
  std::optional<Signature> findSignature(const ProgramName &name);
  Signature loadSignature(const ProgramSource &source, const std::string &key);

  DiskCache cache;
  bool earlyRelease;
  Mutex mutex;
  std::map<std::pair<const Device *, std::string>, Slot> slots;
  /// A saved program is listed with no kernel's name.
  std::vector<std::pair<ProgramName, Signature>> signatures;
};

} // namespace topk

#endif // TOPK_RUNTIME_KERNELSTORE_H
