// The simt dialect, with its types and its interface.

#ifndef SIMT_BASE
#define SIMT_BASE

include "topk/Dialect/Simt/IR/SimtEnums.td"
include "topk/Dialect/Topk/IR/TopkBase.td"

def Simt_Dialect : Dialect {
  let name = "simt";
  let cppNamespace = "::topk::simt";
  let summary = "A scheduled kernel: threads, sweeps, shared arrays, barriers";
  let description = [{
    Every thread of a row runs the kernel's body. Threads diverge only inside a
    *step*: a `simt.step`, or a region of a sweep, a stream or a sort. Control
    flow outside steps is the same for all threads of a block and, outside
    `simt.leader` and `simt.each_block`, for all blocks of the row's team.

    A step has no barrier inside, and must not race with itself. Races between
    steps are left for `simt-insert-barriers` to remove.

    Accesses are unchecked. Whoever creates one guards it.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::math::MathDialect",
    "::mlir::scf::SCFDialect", "::topk::ir::TopkDialect"
  ];
  let useDefaultTypePrinterParser = 1;
}

def Simt_Stored : AnyTypeOf<[F16, BF16, F32, F64, I8, I16, I32, I64]>;
def Simt_Element : AnyTypeOf<[F16, BF16, F32, F64, I16, I32, I64, I128, I<256>]>;

def Simt_Register : AnyTypeOf<[Simt_Element, FixedVectorOfRank<[1]>]>;

def Simt_Array : TypeDef<Simt_Dialect, "Array"> {
  let mnemonic = "array";
  let summary = "array";
  let description = [{
    By default it is in shared memory, and each block has its own. An array in the
    `workspace`, which is scratch space in global memory, belongs to the whole team.
    So does one in `slots`, the part of the workspace that is sized at the launch for
    long sorts. Such an array has `size` times `simt.slots` elements.
  }];
  let parameters = (ins "int64_t":$size, Simt_Element:$elementType,
      DefaultValuedParameter<"Memory", "Memory::Shared">:$memory);
  let builders = [
    TypeBuilder<(ins "int64_t":$size, "::mlir::Type":$elementType), [{
      return $_get($_ctxt, size, elementType, Memory::Shared);
    }]>
  ];
  let assemblyFormat = "`<` $size `x` $elementType (`,` $memory^)? `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    bool isShared() const { return getMemory() == Memory::Shared; }
    int64_t getElementBytes() const {
      return getElementType().getIntOrFloatBitWidth() / 8;
    }
    int64_t getBytes() const { return getSize() * getElementBytes(); }
  }];
}

def Simt_Counter : ConfinedType<Simt_Array, [CPred<
    "$_self == ::topk::simt::ArrayType::get($_self.getContext(), 1, "
    "::mlir::IntegerType::get($_self.getContext(), 32))">],
    "shared array of one 'i32'", "::topk::simt::ArrayType">,
    BuildableType<"$_builder.getType<::topk::simt::ArrayType>(1, "
                  "$_builder.getI32Type())">;

def Simt_TeamCounter : ConfinedType<Simt_Array, [CPred<
    "::llvm::cast<::topk::simt::ArrayType>($_self).getBytes() == 4">, CPred<
    "::llvm::cast<::topk::simt::ArrayType>($_self).getElementType().isInteger(32)">],
    "array of one 'i32'", "::topk::simt::ArrayType">;

def Simt_Words : ConfinedType<Simt_Array, [CPred<
    "::llvm::cast<::topk::simt::ArrayType>($_self).getElementType().isInteger(32)">],
    "array of 'i32'", "::topk::simt::ArrayType">;

def Simt_Variable : TypeDef<Simt_Dialect, "Variable"> {
  let mnemonic = "variable";
  let summary = "variable";
  let description = "A mutable scalar or vector. Each thread has its own.";
  let parameters = (ins Simt_Register:$elementType);
  let assemblyFormat = "`<` $elementType `>`";
}

def Simt_Access : OpInterface<"AccessOpInterface"> {
  let cppNamespace = Simt_Dialect.cppNamespace;
  let description = "An op that touches memory that other threads can see.";
  let methods = [
    InterfaceMethod<"Describes the access.", "::topk::simt::Access", "getAccess">
  ];
}

#endif // SIMT_BASE
