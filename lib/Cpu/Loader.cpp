#include "topk/Cpu/Loader.h"

#include "topk/Support/Error.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/ExecutionEngine/RuntimeDyld.h"
#include "llvm/ExecutionEngine/SectionMemoryManager.h"
#include "llvm/TargetParser/Host.h"

#include <dlfcn.h>
#include <map>

using namespace topk;

void topk_describe_processor(std::string &processor) {
  std::map<std::string, bool> sorted;
  for (const auto &feature : llvm::sys::getHostCPUFeatures())
    sorted[feature.getKey().str()] = feature.getValue();
  processor = llvm::sys::getHostCPUName().str();
  for (const auto &[name, isPresent] : sorted)
    processor += (isPresent ? ",+" : ",-") + name;
}

namespace {
class ObjectMemory final : public llvm::SectionMemoryManager {
public:
  /// One reservation keeps a kernel's code within reach of its constants.
  ObjectMemory() : SectionMemoryManager(nullptr, /*ReserveAlloc=*/true) {}

  /// The back end calls these libraries for what a processor has no instruction
  /// for. They are named, since the process need not have loaded them globally.
  uint64_t getSymbolAddress(const std::string &name) override {
    for (const char *path : {"libm.so.6", "libgcc_s.so.1"})
      if (void *library = dlopen(path, RTLD_LAZY))
        if (void *symbol = dlsym(library, name.c_str()))
          return reinterpret_cast<uint64_t>(symbol);
    return 0;
  }

  /// A kernel throws nothing, so the unwinder need not know of it.
  void registerEHFrames(uint8_t *, uint64_t, size_t) override {}
};

struct LoadedObject final : CpuCode {
  ObjectMemory memory;
};
} // namespace

CpuCode *topk_load_object(const Binary &binary) {
  auto fail = [&](const llvm::Twine &reason) {
    return Error(ErrorKind::Device,
                 ("cannot load kernel '" + binary.name + "': " + reason).str());
  };
  auto file = llvm::object::ObjectFile::createObjectFile(
      llvm::MemoryBufferRef(binary.code, binary.name));
  if (!file)
    throw fail(llvm::toString(file.takeError()));

  auto loaded = std::make_unique<LoadedObject>();
  llvm::RuntimeDyld linker(loaded->memory, loaded->memory);
  linker.loadObject(**file);
  if (!linker.hasError())
    linker.resolveRelocations();
  if (linker.hasError())
    throw fail(linker.getErrorString());
  if (std::string error; loaded->memory.finalizeMemory(&error))
    throw fail("its memory cannot be made executable: " + error);
  loaded->entry = reinterpret_cast<decltype(loaded->entry)>(
      linker.getSymbolLocalAddress(binary.name));
  if (!loaded->entry)
    throw fail("its code has no such function");
  return loaded.release();
}
