#include "KernelStore.h"

#include "Companions.h"
#include "topk/Support/Error.h"

using namespace topk;

std::string topk::kernelKey(const ProgramName &name, const Plan &plan,
                            const Target &target) {
  // These stop compiling when a struct gains a field that the key lacks.
  const auto &[schedule, clusterSize, method] = plan;
  const auto &[threads, loads, capacity, sortCapacity, residentBlocks, cluster,
               rowsPerBlock, registers, hostileEstimates] = schedule;
  const auto &[sm, sharedBytes, sharedFences] = target;
  std::string key = toString(name);
  for (int field : std::initializer_list<int>{
           static_cast<int>(method), threads, loads, capacity, sortCapacity,
           residentBlocks, cluster, rowsPerBlock, registers, hostileEstimates,
           sm, sharedBytes, sharedFences})
    key += ' ' + std::to_string(field);
  return key;
}

LoadedKernel &KernelStore::getOrLoad(Device &device, const std::string &key,
                                     const Loader &load) {
  std::unique_lock storeLock(mutex);
  Slot &slot = slots[{&device, key}];
  storeLock.unlock();

  std::scoped_lock lock(slot.mutex);
  if (!slot.kernel) {
    if (frozen)
      throw Error(ErrorKind::NotPrepared,
                  "the runtime is frozen, and has not loaded the kernel on " +
                      device.name() + "; prepare this before freezing");
    slot.kernel = load();
  }
  return *slot.kernel;
}

std::unique_ptr<LoadedKernel> KernelStore::loadCached(Device &device,
                                                      const std::string &key) {
  try {
    std::optional<Binary> binary = cache.find(key);
    if (!binary)
      return nullptr;
    std::unique_ptr<LoadedKernel> kernel = device.load(*binary);
    ++counters.cacheHits;
    return kernel;
  } catch (const Error &error) {
    if (error.kind() == ErrorKind::ContextLost)
      throw;
    // If the entry is not to blame, loading a new kernel fails in the same way.
    ++counters.cacheErrors;
    return nullptr;
  }
}

LoadedKernel &KernelStore::get(Device &device, const KernelFamily &family,
                               const Plan &plan) {
  Target target = device.limits().target;
  std::string key = kernelKey(family.name, plan, target);
  return getOrLoad(device, key, [&] {
    CodeFormat format = device.codeFormat();
    std::string diskKey;
    if (cache.isOn()) {
      diskKey = key + (format == CodeFormat::Ptx ? " as PTX" : " as bitcode") +
                " from compiler " + compilerBuild();
      if (std::unique_ptr<LoadedKernel> kernel = loadCached(device, diskKey))
        return kernel;
    }
    BundledKernel entry{family.compile(plan, target, stageOf(format)), format,
                        target.sm};
    ++counters.compiles;
    std::unique_ptr<LoadedKernel> kernel = device.load(entry.binary);
    if (cache.isOn() && !cache.store(diskKey, entry))
      ++counters.cacheErrors;
    return kernel;
  });
}

LoadedKernel &KernelStore::get(Device &device, const BundledKernel &kernel) {
  std::string key = std::to_string(reinterpret_cast<uintptr_t>(&kernel));
  return getOrLoad(device, key, [&] {
    std::unique_ptr<LoadedKernel> loaded = device.load(kernel.binary);
    ++counters.bundleLoads;
    return loaded;
  });
}
