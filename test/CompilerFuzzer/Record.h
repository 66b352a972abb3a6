// Turns a program as data into one of the language.

#ifndef TOPK_TEST_COMPILERFUZZER_RECORD_H
#define TOPK_TEST_COMPILERFUZZER_RECORD_H

#include "Program.h"
#include "topk/DSL/Kernel.h"

namespace topk::fuzz {

/// The result refers to `program`. With `plantFault`, each count is one too
/// high, which shows that the fuzzer notices a wrong kernel.
dsl::Program record(const Program &program, bool plantFault);

} // namespace topk::fuzz

#endif // TOPK_TEST_COMPILERFUZZER_RECORD_H
