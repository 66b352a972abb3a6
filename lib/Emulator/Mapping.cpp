#include "Mapping.h"

#include "topk/Support/Error.h"

#include <cerrno>
#include <sys/mman.h>
#include <system_error>

namespace topk::emulator {

void Unmap::operator()(std::byte *memory) const { munmap(memory, bytes); }

Mapping mapSparse(size_t bytes) {
  void *memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) {
    std::string reason = std::generic_category().message(errno);
    throw Error(ErrorKind::OutOfMemory, "the emulator cannot allocate " +
                                            std::to_string(bytes) +
                                            " bytes: " + reason);
  }
  // With huge pages each touch would cost megabytes. This is only advice, so
  // its failure is harmless.
  madvise(memory, bytes, MADV_NOHUGEPAGE);
  return {static_cast<std::byte *>(memory), Unmap{bytes}};
}

} // namespace topk::emulator
