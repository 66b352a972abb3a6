#include "KernelStore.h"

#include "CompilerProcess.h"
#include "Jobs.h"
#include "topk/Support/Error.h"

#include <thread>

using namespace topk;

std::string topk::kernelKey(const ProgramName &name, const Plan &plan,
                            const Target &target) {
  // These stop compiling when a struct gains a field that the key lacks.
  const auto &[schedule, clusterSize] = plan;
  const auto &[threads, loads, capacity, sortCapacity, residentBlocks, cluster,
               rowsPerBlock, registers, hostileEstimates, method, grid,
               longSorts, cpu] = schedule;
  const auto &[sm, sharedBytes, newPtx, processor] = target;
  std::string key = toString(name);
  for (int field : std::initializer_list<int>{
           static_cast<int>(method), threads, loads, capacity, sortCapacity,
           residentBlocks, cluster, rowsPerBlock, registers, hostileEstimates,
           grid, longSorts, cpu, sm, sharedBytes, newPtx})
    key += ' ' + std::to_string(field);
  return key + ' ' + processor;
}

/// Blanks the instruction that lets the next kernel start, which then starts
/// only when this one ends. Doing so here rather than in the compiler reaches
/// the kernels of bundles too.
static void removeEarlyRelease(std::string &ptx) {
  constexpr std::string_view kRelease = "griddepcontrol.launch_dependents;";
  for (size_t at = 0; (at = ptx.find(kRelease, at)) != std::string::npos;)
    ptx.replace(at, kRelease.size(), kRelease.size(), ' ');
}

StoredKernel KernelStore::loadOn(Device &device, Binary binary) const {
  if (!earlyRelease && device.codeFormat() == CodeFormat::Ptx)
    removeEarlyRelease(binary.code);
  std::unique_ptr<LoadedKernel> loaded = device.load(binary);
  std::string().swap(binary.code);
  return {std::move(loaded), std::move(binary)};
}

static std::string keyOf(const BundledKernel &kernel) {
  return std::to_string(reinterpret_cast<uintptr_t>(&kernel));
}

static std::string keyOf(const Device &device, const KernelFamily &family,
                         const Plan &plan) {
  std::string key = kernelKey(family.name, plan, device.limits().target);
  // The emulator's code holds the lines that its reports name.
  if (const auto *saved = std::get_if<SavedProgram>(&family.source);
      saved && device.codeFormat() == CodeFormat::Bitcode)
    key += saved->text;
  return key;
}

bool KernelStore::isLoaded(const Device &device, const std::string &key) {
  std::scoped_lock lock(mutex);
  auto slot = slots.find({&device, key});
  return slot != slots.end() && slot->second.kernel.loaded;
}

bool KernelStore::has(const Device &device, const KernelFamily &family,
                      const Plan &plan) {
  return isLoaded(device, keyOf(device, family, plan));
}

bool KernelStore::has(const Device &device, const BundledKernel &kernel) {
  return isLoaded(device, keyOf(kernel));
}

std::optional<Signature> KernelStore::findSignature(const ProgramName &name) {
  std::scoped_lock lock(mutex);
  for (const auto &[known, signature] : signatures)
    if (meansTheSame(known, name, signature))
      return signature;
  return std::nullopt;
}

bool KernelStore::knows(const ProgramSource &source) {
  return findSignature(nameOf(source, /*kernel=*/"")).has_value();
}

const StoredKernel &KernelStore::getOrLoad(Device &device,
                                           const std::string &key,
                                           const Loader &load) {
  std::unique_lock lock(mutex);
  Slot &slot = slots[{&device, key}];
  while (slot.loadingIn == forkGeneration() && !frozen) {
    lock.unlock();
    throwIfCancelled();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    lock.lock();
  }
  if (slot.kernel.loaded)
    return slot.kernel;
  if (frozen)
    throw Error(ErrorKind::NotPrepared,
                "the runtime is frozen, and has not loaded the kernel on " +
                    device.name() + "; prepare this before freezing");
  slot.loadingIn = forkGeneration();
  lock.unlock();

  auto finish = [&](StoredKernel kernel) {
    lock.lock();
    slot = {std::move(kernel)};
  };
  try {
    finish(load());
  } catch (...) {
    finish({});
    throw;
  }
  return slot.kernel;
}

StoredKernel KernelStore::loadCached(Device &device, const std::string &key) {
  try {
    std::optional<Binary> binary = cache.find(key);
    if (!binary)
      return {};
    StoredKernel kernel = loadOn(device, std::move(*binary));
    ++counters.cacheHits;
    return kernel;
  } catch (const Error &error) {
    if (error.kind() != ErrorKind::BadBundle &&
        error.kind() != ErrorKind::Device)
      throw;
    // If the entry is not to blame, loading a new kernel fails in the same way.
    ++counters.cacheErrors;
    return {};
  }
}

const StoredKernel &KernelStore::get(Device &device, const KernelFamily &family,
                                     const Plan &plan) {
  Target target = device.limits().target;
  std::string key = keyOf(device, family, plan);
  return getOrLoad(device, key, [&] {
    CodeFormat format = device.codeFormat();
    std::string diskKey;
    if (cache.isOn()) {
      diskKey = key + " in format " + std::to_string(static_cast<int>(format)) +
                " from compiler " + compilerBuild() + " taking";
      // A bundle of another release may have given them another order.
      for (const std::string &argument : kernelArguments(family.signature))
        diskKey += ' ' + argument;
      if (StoredKernel kernel = loadCached(device, diskKey); kernel.loaded)
        return kernel;
    }
    BundledKernel entry{family.compile(plan.schedule, target, stageOf(format)),
                        format, target.sm};
    ++counters.compiles;
    // It is stored first, so that a load that fails wastes no compilation.
    if (cache.isOn() && !cache.store(diskKey, entry))
      ++counters.cacheErrors;
    return loadOn(device, std::move(entry.binary));
  });
}

const StoredKernel &KernelStore::get(Device &device,
                                     const BundledKernel &kernel) {
  return getOrLoad(device, keyOf(kernel), [&] {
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
  ProgramName name = nameOf(source, /*kernel=*/"");
  if (std::optional<Signature> known = findSignature(name))
    return *known;
  std::string key = toString(name);
  if (frozen)
    throw Error(ErrorKind::NotPrepared,
                "the runtime is frozen, and does not know " +
                    (std::holds_alternative<ProgramName>(source)
                         ? key
                         : "the saved program") +
                    "; create its kernel before freezing");

  // Threads that race here each ask the compiler, which costs little.
  Signature signature = loadSignature(source, key);
  std::scoped_lock lock(mutex);
  signatures.emplace_back(name, signature);
  return signature;
}
