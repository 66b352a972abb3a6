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

/// Whether the status tells of a kernel's fault, after which every call in the
/// context fails.
static bool isSticky(cuda::Status status) {
  constexpr int kIllegalAddress = 700;
  constexpr int kLaunchTimeout = 702;
  constexpr int kAssert = 710;
  constexpr int kHardwareStackError = 714;
  constexpr int kLaunchFailed = 719;
  auto code = static_cast<int>(status);
  return code == kIllegalAddress || code == kLaunchTimeout || code == kAssert ||
         (code >= kHardwareStackError && code <= kLaunchFailed);
}

void cuda::fail(const char *call, Status status, std::string_view subject,
                std::string_view detail) {
  std::string message = std::string(call) + " failed";
  if (!subject.empty())
    message.append(" for ").append(subject);
  message.append(": ").append(describe(status));
  if (isSticky(status))
    message.append("; the CUDA context is lost, perhaps through another "
                   "kernel's fault, and the process must restart");
  if (!detail.empty())
    message.append("\n").append(detail);
  throw Error(ErrorKind::Device, message);
}
