// What is particular to a GPU's memory.

#ifndef TOPK_LIB_CONVERSION_SIMTTONVVM_GPUMEMORY_H
#define TOPK_LIB_CONVERSION_SIMTTONVVM_GPUMEMORY_H

#include "../Common/Patterns.h"

namespace topk::simt {

MemoryModel getGpuMemory();

/// For the declarations of shared arrays, and for prefetches.
void addGpuMemoryPatterns(const mlir::LLVMTypeConverter &converter,
                          mlir::RewritePatternSet &patterns);

} // namespace topk::simt

#endif // TOPK_LIB_CONVERSION_SIMTTONVVM_GPUMEMORY_H
