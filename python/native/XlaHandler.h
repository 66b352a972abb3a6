// Launches a shipped program for XLA, on its stream and without Python.
#ifndef TOPK_PYTHON_NATIVE_XLAHANDLER_H
#define TOPK_PYTHON_NATIVE_XLAHANDLER_H

#include "Tensors.h"
#include "XlaInterface.h"
#include "topk/topk.hpp"

namespace topk::python {

/// Gives the runtime for arrays on a GPU or on the host. `device` is the one
/// that the user asked for, or empty.
using FindRuntime = const Runtime &(*)(Place gpu, const std::string &device);

/// Runs a call from XLA, and returns null or its error.
///
/// A call's attributes hold no address, so XLA may store it for another
/// process. `program` is the program's name, and `device` is for `findRuntime`,
/// which only a program's first launch on a device needs. `arrays` has the
/// parameter of each operand and then of each result, with a space after each.
/// Every other attribute is a scalar of the program, as an i64 or an f64.
xla::Error *handle(const xla::Call &call, bool isOnGpu,
                   FindRuntime findRuntime);

} // namespace topk::python

#endif // TOPK_PYTHON_NATIVE_XLAHANDLER_H
