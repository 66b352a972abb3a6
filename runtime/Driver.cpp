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

void cuda::fail(const char *call, Status status, std::string_view subject,
                std::string_view detail) {
  std::string message = std::string(call) + " failed";
  if (!subject.empty())
    message.append(" for ").append(subject);
  message.append(": ").append(describe(status));
  if (!detail.empty())
    message.append("\n").append(detail);
  throw Error(ErrorKind::Device, message);
}
