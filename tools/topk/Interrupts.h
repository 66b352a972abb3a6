// Removes temporary files when a signal, such as Ctrl-C, ends the process.

#ifndef TOPK_TOOLS_INTERRUPTS_H
#define TOPK_TOOLS_INTERRUPTS_H

namespace topk::command {

/// While it lives, an interrupt waits, whichever thread receives it. Only one
/// may exist at a time.
class InterruptGuard {
public:
  InterruptGuard();
  InterruptGuard(const InterruptGuard &) = delete;
  InterruptGuard &operator=(const InterruptGuard &) = delete;
  ~InterruptGuard();

  /// At most two paths may be listed at once. Each must stay valid until it is
  /// taken off the list.
  void removeOnInterrupt(const char *path);
  void keepOnInterrupt(const char *path);
};

} // namespace topk::command

#endif // TOPK_TOOLS_INTERRUPTS_H
