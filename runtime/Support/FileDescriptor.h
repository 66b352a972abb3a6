// Owns an open file or socket.

#ifndef TOPK_RUNTIME_FILEDESCRIPTOR_H
#define TOPK_RUNTIME_FILEDESCRIPTOR_H

#include <unistd.h>
#include <utility>

namespace topk {

class FileDescriptor {
public:
  /// A negative number, as from a call that failed, stands for no file.
  explicit FileDescriptor(int number = -1) : number(number) {}
  FileDescriptor(FileDescriptor &&other) noexcept
      : number(std::exchange(other.number, -1)) {}
  FileDescriptor &operator=(FileDescriptor other) noexcept {
    std::swap(number, other.number);
    return *this;
  }
  ~FileDescriptor() {
    if (isOpen())
      close(number);
  }

  bool isOpen() const { return number >= 0; }
  int get() const { return number; }

private:
  int number;
};

} // namespace topk

#endif // TOPK_RUNTIME_FILEDESCRIPTOR_H
