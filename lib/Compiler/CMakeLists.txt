target_sources(topk-mlir PRIVATE
  Backend.cpp Compiler.cpp Describe.cpp Optimizer.cpp Pipeline.cpp
  PtxGuards.cpp SavedProgram.cpp)

# Gives <target> the dialects, the passes, the language and the back end.
function(topk_link_compiler target)
  target_link_libraries(${target} PRIVATE topk-mlir topk-support)
  topk_link_llvm(${target}
    MLIR MLIRArithToLLVM MLIRBuiltinToLLVMIRTranslation MLIRControlFlowToLLVM
         MLIRLLVMIRTransforms MLIRLLVMToLLVMIRTranslation MLIRMathToLLVM
         MLIRNVVMToLLVMIRTranslation MLIRParser MLIRSCFToControlFlow
         MLIRTransforms MLIRVectorToLLVM ${ARGN}
    LLVM BitWriter NVPTXCodeGen nativecodegen Passes)
endfunction()

add_library(topk-compiler SHARED $<TARGET_OBJECTS:topk-programs>)
add_library(topk::dsl ALIAS topk-compiler)
target_compile_features(topk-compiler INTERFACE cxx_std_20)
topk_link_compiler(topk-compiler)
topk_hide_llvm(topk-compiler)
# The disk cache tells one build from another by this hash.
target_link_options(topk-compiler PRIVATE LINKER:--build-id=sha1)
