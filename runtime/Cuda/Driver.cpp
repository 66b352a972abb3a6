// Loads and starts the CUDA driver.

#include "Driver.h"

#include "Fork.h"

#include <atomic>

using namespace topk;

/// Never destroyed, since a device in static storage needs it at exit.
static std::atomic<const cuda::Driver *> table = nullptr;
static Mutex tableMutex;

/// The fork generation that called cuInit, or 0.
static std::atomic<unsigned> initializedIn = 0;

static const cuda::Driver *loadDriver() {
  try {
    return new cuda::Driver;
  } catch (const Error &error) {
    throw Error(error.kind(),
                std::string(error.what()) +
                    "; install NVIDIA's driver, release 525 or later, and "
                    "start a container with --gpus all" +
                    cuda::kWithoutGpu);
  }
}

const cuda::Driver &cuda::driver() {
  if (!table) {
    std::scoped_lock lock(tableMutex);
    if (!table)
      table = loadDriver();
  }
  return *table;
}

bool cuda::wasInitializedBeforeFork() {
  unsigned generation = initializedIn.load(std::memory_order_relaxed);
  return generation != 0 && generation != forkGeneration();
}

void cuda::initialize() {
  const Driver &loaded = driver();
  // This comes first, since another thread may fork during the call.
  unsigned never = 0;
  initializedIn.compare_exchange_strong(never, forkGeneration());
  if (Status status = loaded.init.unchecked(0); status != Status::Success)
    throw Error(ErrorKind::Unavailable,
                "cuInit failed: " + describe(status) + kWithoutGpu);
}

std::string cuda::describeVersion() {
  int version = 0;
  driver().getVersion({}, &version);
  return std::to_string(version / 1000) + "." +
         std::to_string(version % 1000 / 10);
}
