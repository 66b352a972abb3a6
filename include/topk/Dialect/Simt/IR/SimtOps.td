// The operations of the simt dialect.

#ifndef SIMT_OPS
#define SIMT_OPS

include "topk/Dialect/Simt/IR/SimtBase.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Simt_Op<string mnemonic, list<Trait> traits = []>
    : Op<Simt_Dialect, mnemonic, traits>;

// All threads of the block reach the op together, so it cannot be in a step.
def Simt_Collective : NativeOpTrait<"Collective"> {
  let cppNamespace = Simt_Dialect.cppNamespace;
}

class Simt_AccessOp<string mnemonic, list<Trait> traits = []>
    : Simt_Op<mnemonic, traits # [DeclareOpInterfaceMethods<Simt_Access>]>;

class Simt_ElementOf<string type, string container, string value>
    : TypesMatchWith<value # " has the " # container # "'s element type",
                     container, value,
                     "::llvm::cast<" # type # ">($_self).getElementType()">;
class Simt_InArray<string value>
    : Simt_ElementOf<"ArrayType", "array", value>;
class Simt_InVariable<string value>
    : Simt_ElementOf<"VariableType", "variable", value>;
class Simt_InMatrix<string value>
    : TypesMatchWith<value # " has the matrix's stored type", "matrix", value,
        "::llvm::cast<::topk::ir::MatrixType>($_self).getStoredType()">;

include "topk/Dialect/Simt/IR/ThreadOps.td"
include "topk/Dialect/Simt/IR/MemoryOps.td"
include "topk/Dialect/Simt/IR/SimdOps.td"
include "topk/Dialect/Simt/IR/SweepOps.td"
include "topk/Dialect/Simt/IR/TeamOps.td"
include "topk/Dialect/Simt/IR/OutputOps.td"

#endif // SIMT_OPS
