// What Debian 12's headers and static libraries use of a glibc newer than 2.28.
// Each file that Manylinux.cmake links keeps a private copy of what it calls.

#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/random.h>

// While this is 0, libstdc++ counts references atomically, which is always
// safe.
char __libc_single_threaded = 0;

void arc4random_buf(void *buffer, size_t bytes) {
  for (size_t filled = 0; filled < bytes;) {
    ssize_t count = getrandom((char *)buffer + filled, bytes - filled, 0);
    if (count >= 0)
      filled += count;
    else if (errno != EINTR)
      abort(); // The interface has no way to report a failure.
  }
}

uint32_t arc4random(void) {
  uint32_t number;
  arc4random_buf(&number, sizeof(number));
  return number;
}

// LLVM's timers call this. The older call's counts wrap at 4 GiB.
struct mallinfo2 mallinfo2(void) {
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  struct mallinfo old = mallinfo();
  return (struct mallinfo2){(unsigned)old.arena,    (unsigned)old.ordblks,
                            (unsigned)old.smblks,   (unsigned)old.hblks,
                            (unsigned)old.hblkhd,   (unsigned)old.usmblks,
                            (unsigned)old.fsmblks,  (unsigned)old.uordblks,
                            (unsigned)old.fordblks, (unsigned)old.keepcost};
}
