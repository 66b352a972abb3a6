// Launches a program for XLA, on its stream and without Python.
#ifndef TOPK_PYTHON_NATIVE_XLAHANDLER_H
#define TOPK_PYTHON_NATIVE_XLAHANDLER_H

#include "Tensors.h"
#include "XlaInterface.h"
#include "topk/topk.hpp"

#include <variant>

namespace topk::python {

/// A runtime that lives as long as the process, or the reason why there is
/// none.
using Offer = std::variant<const Runtime *, std::string>;

/// Says where to run the calls on a GPU, or on the host, that ask for `device`.
///
/// The handler cannot ask Python for that. Python may hold its lock while it
/// waits for XLA, and at exit it ends a thread that asks for the lock.
void offerToXla(Place gpu, const std::string &device, Offer offer);

/// Whether this thread is in `handleXlaCall`, and so must not call Python.
bool isInXlaCall();

/// Runs a call from XLA, and returns null or its error.
///
/// A call's attributes hold no address, so XLA may cache it for another
/// process. `topk.program` is the program's name or, if `topk.kind` is "saved",
/// its text. `topk.device` is the one that the user asked for, or empty.
/// `topk.arrays` has the parameter of each operand and then of each result,
/// with a space after each. Every other attribute is a scalar of the program,
/// as an i64 or an f64.
xla::Error *handleXlaCall(const xla::Call &call, bool isOnGpu);

} // namespace topk::python

#endif // TOPK_PYTHON_NATIVE_XLAHANDLER_H
