// Sorts the CUDA driver's errors by what the caller can do about them.

#include "CudaContext.h"

using namespace topk;
using namespace topk::cuda;

namespace {
enum class Effect {
  /// The driver's documentation says that every later call fails too.
  LosesContext,
  /// It does not say, so the context counts as lost unless a probe succeeds.
  MayLoseContext,
  /// No call of this kind can succeed until the machine or its set-up changes.
  Unavailable,
  /// The caller's stream, or its context, does not exist.
  BadStream,
  /// Only this call failed.
  FailsCall,
};

struct Meaning {
  Effect effect;
  /// What the caller can do, beyond what the effect tells.
  const char *advice = nullptr;
};
} // namespace

/// The numbers are those of CUresult in CUDA 13.0.
static Meaning meaningOf(Status status) {
  using enum Effect;
  int number = static_cast<int>(status);
  switch (number) {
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
    return {LosesContext};

  case 214: // an uncorrectable ECC error
  case 220: // an uncorrectable NVLink error
    return {MayLoseContext, "the hardware has damaged some data, so check it"};
  case 806: // a call to the MPS server failed
  case 807: // the MPS server is recovering from a failure
  case 909: // a wait timed out
    return {MayLoseContext};

  case 3: // not initialised
    return {Unavailable, "CUDA cannot be used in the forked child of a process "
                         "that has used it; if this is one, spawn it instead"};
  case 221: // no PTX compiler
    return {Unavailable, "topk's kernels are PTX, so install the driver's "
                         "libnvidia-ptxjitcompiler"};
  case 223: // the PTX compiler is turned off
    return {Unavailable,
            "topk's kernels are PTX, so unset CUDA_DISABLE_PTX_JIT"};
  case 34: // the driver is a stub
    return {Unavailable, "take the CUDA toolkit's stubs folder out of "
                         "LD_LIBRARY_PATH, so that the real driver is found"};
  case 36:  // the driver is too old for the call
  case 222: // the driver is too old for the PTX
    return {Unavailable, "update NVIDIA's driver"};
  case 100: // no GPU
  case 101: // no such GPU
    return {Unavailable, "check that nvidia-smi lists the GPU, and that "
                         "CUDA_VISIBLE_DEVICES does not hide it"};
  case 803: // the driver's parts are of different versions
  case 804: // forward compatibility does not cover the GPU
    return {Unavailable,
            "libcuda must match the kernel's module, so reboot after updating "
            "the driver, or remove the cuda-compat package"};
  case 4:   // the driver is shutting down
  case 46:  // the GPU is exclusive to another process, or prohibited
  case 102: // no licence
  case 209: // the code does not suit the GPU
  case 302: // one of the driver's libraries lacks a symbol
  case 303: // one of them did not start
  case 801: // the system does not support the call
  case 802: // the driver's daemons are not running
  case 805: // no connection to MPS
  case 808: // MPS has too many clients
  case 809: // MPS has too many connections
    return {Unavailable};

  case 201: // an invalid context
  case 400: // an invalid handle
  case 709: // a destroyed context
    return {BadStream,
            "the stream or its context is invalid, or was destroyed"};

  case 2: // out of memory
    return {FailsCall, "free some of the GPU's memory, and try again"};
  default:
    if (900 <= number && number <= 908) // not allowed during a capture
      return {FailsCall,
              "if this was a first use, prepare it before the capture"};
    // From 916 on are a failed key rotation, the unknown error, and those of
    // later drivers. The rest refuse one call's arguments.
    return {number >= 916 ? MayLoseContext : FailsCall};
  }
}

static bool isContextLost(Effect effect) {
  if (effect == Effect::LosesContext)
    return true;
  // Any error can be the first sign of a loss, so the driver has the last word.
  Status probe = probeCurrentContext();
  if (probe == Status::Success)
    return false;
  // A probe also fails for lack of memory, or of a context, which tells
  // nothing.
  Effect probed = meaningOf(probe).effect;
  return effect == Effect::MayLoseContext || probed == Effect::LosesContext ||
         probed == Effect::MayLoseContext;
}

static ErrorKind kindOf(Effect effect) {
  if (isContextLost(effect))
    return ErrorKind::ContextLost;
  if (effect == Effect::Unavailable)
    return ErrorKind::Unavailable;
  return effect == Effect::BadStream ? ErrorKind::BadInput : ErrorKind::Device;
}

std::string cuda::describe(Status status) {
  const char *name = nullptr;
  const char *words = nullptr;
  std::string text = "CUDA error " + std::to_string(static_cast<int>(status));
  if (driver().getErrorName.unchecked(status, &name) == Status::Success &&
      driver().getErrorString.unchecked(status, &words) == Status::Success)
    text = std::string(name) + " (" + words + ")";
  if (const char *advice = meaningOf(status).advice)
    text.append("; ").append(advice);
  return text;
}

void cuda::fail(const char *call, Status status, std::string_view subject,
                std::string_view detail) {
  std::string message = std::string(call) + " failed";
  if (!subject.empty())
    message.append(" for ").append(subject);
  message.append(": ").append(describe(status));
  ErrorKind kind = kindOf(meaningOf(status).effect);
  if (kind == ErrorKind::ContextLost)
    message.append("; the CUDA context is lost, through work that was "
                   "enqueued before that call, and the process must restart");
  if (!detail.empty())
    message.append("\n").append(detail);
  throw Error(kind, message);
}
