// Loads the CUDA driver and words its errors.

#include "Driver.h"

using namespace topk;

const cuda::Driver &cuda::driver() {
  // Never destroyed, since a device in static storage needs it at exit.
  static const Driver *const table = new Driver;
  return *table;
}

std::string cuda::describe(Status status) {
  const char *name = nullptr;
  const char *meaning = nullptr;
  if (driver().getErrorName.unchecked(status, &name) != Status::Success ||
      driver().getErrorString.unchecked(status, &meaning) != Status::Success)
    return "CUDA error " + std::to_string(static_cast<int>(status));
  return std::string(name) + " (" + meaning + ")";
}

std::string cuda::describeVersion() {
  int version = 0;
  driver().getVersion({}, &version);
  return std::to_string(version / 1000) + "." +
         std::to_string(version % 1000 / 10);
}

/// Whether every later call in the context will fail too. The driver's
/// documentation says so of these.
static bool isSticky(cuda::Status status) {
  switch (static_cast<int>(status)) {
  case 226: // a contained exception
  case 700: // an illegal address
  case 702: // a launch timed out
  case 710: // an assertion
  case 714: // a stack error
  case 715: // an illegal instruction
  case 716: // a misaligned address
  case 717: // an invalid address space
  case 718: // an invalid program counter
  case 719: // a launch failed
  case 721: // tensor memory leaked
  case 810: // the MPS server ended this client
  case 911: // an external device's error
    return true;
  default:
    return false;
  }
}

/// Whether the call was one that a graph's capture does not allow.
static bool isCaptureError(cuda::Status status) {
  return static_cast<int>(status) >= 900 && static_cast<int>(status) <= 908;
}

void cuda::fail(const char *call, Status status, std::string_view subject,
                std::string_view detail) {
  std::string message = std::string(call) + " failed";
  if (!subject.empty())
    message.append(" for ").append(subject);
  message.append(": ").append(describe(status));
  if (isSticky(status))
    message.append("; the CUDA context is lost, through work that was "
                   "enqueued before that call, and the process must restart");
  if (isCaptureError(status))
    message.append("; if this was a first use, prepare it before the capture");
  if (!detail.empty())
    message.append("\n").append(detail);
  throw Error(isSticky(status) ? ErrorKind::ContextLost : ErrorKind::Device,
              message);
}
