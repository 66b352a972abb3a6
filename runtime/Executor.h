// The state behind a topk_runtime: devices, bundles and loaded kernels.

#ifndef TOPK_RUNTIME_EXECUTOR_H
#define TOPK_RUNTIME_EXECUTOR_H

#include "CudaContext.h"
#include "Jobs.h"
#include "KernelStore.h"

#include <deque>
#include <string_view>

namespace topk {

/// A bundle's rule, with the kernel that it names.
struct BundledChoice {
  const BundleRule *rule;
  const BundledKernel *kernel;
};

/// The devices that serve one context.
struct Placement {
  std::unique_ptr<Device> device;
  /// The device on which its kernels are loaded. For a green context that is
  /// the primary context's, and otherwise it is `device`.
  Device *owner;
};

/// Any number of threads may share it.
class Executor {
public:
  /// `device` is spelled as in topk_runtime_config.
  Executor(std::string_view device, const Settings &settings,
           const ProgressCallback &progress);
  /// Cancelled jobs may still be using the devices and the store.
  ~Executor() { awaitCancelledJobs(); }

  /// The context in which a stream's work runs. This takes no lock.
  cuda::ContextRef locate(Stream stream) {
    return finder ? finder->find(stream) : cuda::ContextRef{};
  }

  bool isEmulated() const { return !finder; }

  const Placement &placementOf(const cuda::ContextRef &context);

  /// If neither the stream nor the thread has a context, this checks each one
  /// that has been served.
  void checkHealth(Stream stream);

  void addBundle(Bundle bundle);

  /// The bundles' rules for a program that the device can run, best first.
  std::vector<BundledChoice> findBundled(const ProgramName &name,
                                         const Device &device);

  /// Takes the signature from a bundle if one has it.
  Signature describe(const ProgramSource &source);

  /// Lists what the bundles are for, to explain a miss. It is empty if none is.
  std::string describeBundles();

  const Settings settings;
  const ProgressCallback progress;

private:
  std::optional<Signature> findBundledSignature(const ProgramSource &source);

  /// The emulator has none, and is the one device, whose id is 0.
  std::optional<cuda::ContextFinder> finder;
  Mutex mutex;
  std::map<uint64_t, Placement> placements;
  /// The CUDA contexts that hold kernels.
  std::vector<cuda::ContextRef> served;
  std::deque<Bundle> bundles;

public:
  /// It comes last, so that the kernels go before their devices.
  KernelStore kernels;
};

} // namespace topk

#endif // TOPK_RUNTIME_EXECUTOR_H
