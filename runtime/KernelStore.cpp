#include "KernelStore.h"

#include "Companions.h"
#include "ProgramFamily.h"
#include "topk/Support/Error.h"

using namespace topk;

std::string topk::kernelKey(const ProgramName &name, const Plan &plan,
                            const Target &target) {
  // These stop compiling when a struct gains a field that the key lacks.
  const auto &[schedule, clusterSize] = plan;
  const auto &[threads, loads, capacity, sortCapacity, residentBlocks, cluster,
               rowsPerBlock, registers, hostileEstimates, method] = schedule;
  const auto &[sm, sharedBytes, sharedFences] = target;
  std::string key = toString(name);
  for (int field : std::initializer_list<int>{
           static_cast<int>(method), threads, loads, capacity, sortCapacity,
           residentBlocks, cluster, rowsPerBlock, registers, hostileEstimates,
           sm, sharedBytes, sharedFences})
    key += ' ' + std::to_string(field);
  return key;
}

static StoredKernel loadOn(Device &device, const Binary &binary) {
  StoredKernel kernel{device.load(binary), binary};
  std::string().swap(kernel.traits.code);
  return kernel;
}

const StoredKernel &KernelStore::getOrLoad(Device &device,
                                           const std::string &key,
                                           const Loader &load) {
  std::unique_lock storeLock(mutex);
  Slot &slot = slots[{&device, key}];
  storeLock.unlock();

  std::scoped_lock lock(slot.mutex);
  if (!slot.kernel.loaded) {
    if (frozen)
      throw Error(ErrorKind::NotPrepared,
                  "the runtime is frozen, and has not loaded the kernel on " +
                      device.name() + "; prepare this before freezing");
    slot.kernel = load();
  }
  return slot.kernel;
}

StoredKernel KernelStore::loadCached(Device &device, const std::string &key) {
  try {
    std::optional<Binary> binary = cache.find(key);
    if (!binary)
      return {};
    StoredKernel kernel = loadOn(device, *binary);
    ++counters.cacheHits;
    return kernel;
  } catch (const Error &error) {
    if (error.kind() == ErrorKind::ContextLost)
      throw;
    // If the entry is not to blame, loading a new kernel fails in the same way.
    ++counters.cacheErrors;
    return {};
  }
}

const StoredKernel &KernelStore::get(Device &device, const KernelFamily &family,
                                     const Plan &plan) {
  Target target = device.limits().target;
  std::string key = kernelKey(family.name, plan, target);
  return getOrLoad(device, key, [&] {
    CodeFormat format = device.codeFormat();
    std::string diskKey;
    if (cache.isOn()) {
      diskKey = key + (format == CodeFormat::Ptx ? " as PTX" : " as bitcode") +
                " from compiler " + compilerBuild() + " taking";
      // A bundle of another release may have given them another order.
      for (const std::string &argument : family.arguments)
        diskKey += ' ' + argument;
      if (StoredKernel kernel = loadCached(device, diskKey); kernel.loaded)
        return kernel;
    }
    BundledKernel entry{family.compile(plan, target, stageOf(format)), format,
                        target.sm};
    ++counters.compiles;
    StoredKernel kernel = loadOn(device, entry.binary);
    if (cache.isOn() && !cache.store(diskKey, entry))
      ++counters.cacheErrors;
    return kernel;
  });
}

const StoredKernel &KernelStore::get(Device &device,
                                     const BundledKernel &kernel) {
  std::string key = std::to_string(reinterpret_cast<uintptr_t>(&kernel));
  return getOrLoad(device, key, [&] {
    StoredKernel loaded = loadOn(device, kernel.binary);
    ++counters.bundleLoads;
    return loaded;
  });
}

Signature KernelStore::loadSignature(const ProgramSource &source,
                                     const std::string &key) {
  if (!cache.isOn())
    return describeProgram(source);
  std::string diskKey = key + " described by compiler " + compilerBuild();
  try {
    if (std::optional<Signature> signature = cache.findSignature(diskKey))
      return *signature;
  } catch (const Error &) {
    ++counters.cacheErrors;
  }
  Signature signature = describeProgram(source);
  if (!cache.store(diskKey, signature))
    ++counters.cacheErrors;
  return signature;
}

Signature KernelStore::describe(const ProgramSource &source) {
  std::string key = toString(nameOf(source, /*kernel=*/""));
  std::scoped_lock lock(signatureMutex);
  if (auto known = signatures.find(key); known != signatures.end())
    return known->second;
  if (frozen)
    throw Error(ErrorKind::NotPrepared,
                "the runtime is frozen, and does not know " +
                    (std::holds_alternative<ProgramName>(source)
                         ? key
                         : "the saved program") +
                    "; create its kernel before freezing");
  return signatures.emplace(key, loadSignature(source, key)).first->second;
}
