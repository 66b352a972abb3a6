// The entry point through which the runtime uses libtopk-compiler.so.

#ifndef TOPK_COMPILER_COMPILER_H
#define TOPK_COMPILER_COMPILER_H

#include "topk/Programs/SelectOptions.h"
#include "topk/Support/Export.h"
#include "topk/Support/KernelABI.h"
#include "topk/Support/Schedule.h"
#include "topk/Support/Target.h"

#include <string>

namespace topk {

/// Where compilation stops. All but Bitcode give text.
enum class Stage { Topk, Simt, Nvvm, Llvm, Bitcode, Ptx };

struct CompileOptions {
  Target target;
  Schedule schedule;
  Stage stage = Stage::Ptx;
};

} // namespace topk

/// Compiles the top-k program; `binary.code` is the chosen stage's output. On
/// failure returns false and leaves the diagnostics in `error`. Any thread may
/// call it.
extern "C" TOPK_EXPORT bool
topk_compile_select(const topk::SelectOptions &select,
                    const topk::CompileOptions &options, topk::Binary &binary,
                    std::string &error);

#endif // TOPK_COMPILER_COMPILER_H
