// The state behind a topk_runtime: devices, bundles and loaded kernels.

#ifndef TOPK_RUNTIME_EXECUTOR_H
#define TOPK_RUNTIME_EXECUTOR_H

#include "Jobs.h"
#include "KernelStore.h"
#include "Platform.h"

#include <deque>

namespace topk {

/// A bundle's rule, with the kernel that it names.
struct BundledChoice {
  const BundleRule *rule;
  const BundledKernel *kernel;
};

/// Any number of threads may share it.
class TOPK_EXPORT Executor {
public:
  /// By default, there is no disk cache.
  explicit Executor(std::unique_ptr<Platform> platform,
                    const Settings &settings = {},
                    const ProgressCallback &progress = {})
      : platform(std::move(platform)), settings(settings), progress(progress),
        kernels(settings) {}
  /// For one device, which must outlive it.
  explicit Executor(Device &device, const Settings &settings = {})
      : Executor(std::make_unique<OneDevice>(device), settings) {}
  /// Cancelled jobs may still be using the devices and the store.
  ~Executor();

  void addBundle(Bundle bundle);

  /// The bundles' rules for a program that the device can run, best first.
  std::vector<BundledChoice> findBundled(const KernelFamily &family,
                                         const Device &device);

  /// Takes the signature from a bundle if one has it.
  Signature describe(const ProgramSource &source);

  /// Lists what the bundles are for, to explain a miss. It is empty if none is.
  std::string describeBundles();

  const std::unique_ptr<Platform> platform;
  const Settings settings;
  const ProgressCallback progress;
  /// It follows the platform, so that the kernels go before their devices.
  KernelStore kernels;

private:
  std::optional<Signature> findBundledSignature(const ProgramSource &source);

  Mutex mutex;
  std::deque<Bundle> bundles;
};

} // namespace topk

#endif // TOPK_RUNTIME_EXECUTOR_H
