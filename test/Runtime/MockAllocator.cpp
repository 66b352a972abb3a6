// Counts allocations for the whole program. It is a file of its own, so that no
// call is inlined past a sanitizer's replacement.

#include "MockDriver.h"

#include <cstdlib>

void *operator new(size_t bytes) {
  ++topk::test::mockThread().allocations;
  if (void *memory = std::malloc(bytes))
    return memory;
  throw std::bad_alloc();
}

void operator delete(void *memory) noexcept { std::free(memory); }
void operator delete(void *memory, size_t) noexcept { std::free(memory); }
