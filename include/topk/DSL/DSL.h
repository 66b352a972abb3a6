// The topk language. A program is a C++ function about one row; running it
// records a kernel. A mistake is thrown as a std::runtime_error that names its
// line. docs/language.md is the manual.

#ifndef TOPK_DSL_DSL_H
#define TOPK_DSL_DSL_H

#include "topk/DSL/Control.h"
#include "topk/DSL/Kernel.h"
#include "topk/DSL/Math.h"
#include "topk/DSL/Reductions.h"
#include "topk/DSL/RunningTotal.h"
#include "topk/DSL/Scalar.h"
#include "topk/DSL/Set.h"
#include "topk/DSL/Table.h"

// Last, or it would add a line to the chain of includes in each compiler error.
#include "topk/DSL/Groups.h"

#endif // TOPK_DSL_DSL_H
