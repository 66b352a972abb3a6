// The topk dialect, with its types and attributes.

#ifndef TOPK_BASE
#define TOPK_BASE

include "topk/Dialect/Topk/IR/TopkEnums.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"

def Topk_Dialect : Dialect {
  let name = "topk";
  let cppNamespace = "::topk::ir";
  let summary = "Selection programs over sets of scored entries";
  let description = [{
    A kernel describes the work on one row. Its central value is a *set* of
    entries, each a score and the index of the column that it came from. Sets
    have no order, and their size is known only at run time.

    The dialect has no threads, barriers or shared memory. Scalars and control
    flow are `arith` and `scf`, and are the same for the whole row: a value that
    depends on an entry exists only inside an *entry region*, such as the
    predicate of a filter, and cannot leave it.

    An entry region takes a score and an index. It may be evaluated any number
    of times and on any operands, so it has no effects and must be defined for
    all of them.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let hasConstantMaterializer = 1;
}

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

class Topk_Type<string name, string keyword> : TypeDef<Topk_Dialect, name> {
  let mnemonic = keyword;
}

def Topk_Float : AnyTypeOf<[F16, BF16, F32, F64]>;
def Topk_Element : AnyTypeOf<[F16, BF16, F32, F64, I32, I64]>;
def Topk_Declared : AnyTypeOf<[F16, BF16, F32, F64, I32, I64, SI8, SI16, UI8,
                               UI16, UI32, UI64, F8E4M3FN, F8E5M2]>;
def Topk_Score : AnyTypeOf<[F16, BF16, F32, F64, I16, I32, I64, I128]>;
def Topk_Tabled : AnyTypeOf<[F16, BF16, F32, F64, I16, I32, I64]>;
def Topk_Key : AnyTypeOf<[I16, I32, I64, I128]>;
def Topk_Rank : AnyTypeOf<[I64, I128, I<256>]>;
def Topk_Total : AnyTypeOf<[I32, I64]>;

def Topk_Matrix : Topk_Type<"Matrix", "matrix"> {
  let summary = "matrix";
  let description = [{
    A kernel's argument in global memory, aligned only to its elements. Its
    extents and its row stride are run-time values. Its column stride is 1
    unless the type says `strided`.

    Some types exist only in memory. Reading an element of one widens it, with
    no loss, and writing narrows it again:

    | In memory | In the kernel | A value that does not fit |
    |---|---|---|
    | `si8`, `si16`, `ui8`, `ui16`, `ui32` | `i32` | wraps |
    | `ui64` | `i64` | |
    | `f8E5M2` | `f16` | rounds to nearest |
    | `f8E4M3FN` | `f32` | rounds to nearest, and saturates at 448 |
  }];
  let parameters = (ins Topk_Declared:$declaredType,
                        DefaultValuedParameter<"bool", "false">:$strided);
  let assemblyFormat = "`<` $declaredType `` custom<Strided>($strided) `>`";
  let extraClassDeclaration = [{
    /// The type of an element once it has been read.
    ::mlir::Type getElementType() const;
    /// The type of a load or a store: the elements' own, or plain bits if that
    /// type exists only in memory.
    ::mlir::Type getStoredType() const;
    unsigned getElementWidth() const {
      return getDeclaredType().getIntOrFloatBitWidth();
    }
  }];
}

def Topk_Set : Topk_Type<"Set", "set"> {
  let summary = "set";
  let description = "Entries with distinct indices, and scores of one type.";
  let parameters = (ins Topk_Score:$scoreType);
  let assemblyFormat = "`<` $scoreType `>`";
}

class Topk_Totals<string name, string keyword> : Topk_Type<name, keyword> {
  let parameters = (ins "int64_t":$size, Topk_Total:$totalType);
  let assemblyFormat = "`<` $size `x` $totalType `>`";
  let genVerifyDecl = 1;
}

def Topk_Bins : Topk_Totals<"Bins", "bins"> {
  let summary = "histogram";
  let description = "A total for each of up to 1024 bins.";
}

def Topk_Sums : Topk_Totals<"Sums", "sums"> {
  let summary = "scanned histogram";
  let description = "The running totals of a histogram's bins.";
}

def Topk_Table : Topk_Type<"Table", "table"> {
  let summary = "table";
  let description = [{
    Up to 8192 scalars. Unlike a set, it is always on the chip.
  }];
  let parameters = (ins "int64_t":$size, Topk_Tabled:$elementType);
  let assemblyFormat = "`<` $size `x` $elementType `>`";
  let genVerifyDecl = 1;
}

def Topk_Sink : Topk_Type<"Sink", "sink"> {
  let summary = "sink";
  let description = "A bounded list of entries that becomes a row of output.";
  let parameters = (ins Topk_Score:$scoreType);
  let assemblyFormat = "`<` $scoreType `>`";
}

//===----------------------------------------------------------------------===//
// Attributes
//===----------------------------------------------------------------------===//

def Topk_ScheduleAttr : AttrDef<Topk_Dialect, "Schedule"> {
  let mnemonic = "schedule";
  let summary = "how a kernel is laid out on a device";
  let description = [{
    The fields are those of `topk::Schedule`. None of them changes a result.

    ```mlir
    #topk.schedule<threads = 1024, capacity = 8192, cluster = true>
    ```
  }];
  let parameters = (ins
    "int":$threads,
    DefaultValuedParameter<"int", "4">:$loads,
    "int":$capacity,
    DefaultValuedParameter<"int", "0">:$sort_capacity,
    DefaultValuedParameter<"int", "1">:$resident_blocks,
    DefaultValuedParameter<"bool", "false">:$cluster,
    DefaultValuedParameter<"int", "1">:$rows_per_block,
    DefaultValuedParameter<"bool", "false">:$registers,
    DefaultValuedParameter<"bool", "false">:$hostile_estimates,
    DefaultValuedParameter<"Method", "Method::Guess">:$method,
    DefaultValuedParameter<"bool", "false">:$grid,
    DefaultValuedParameter<"bool", "false">:$long_sorts,
    DefaultValuedParameter<"bool", "false">:$cpu);
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
}

def Topk_TargetAttr : AttrDef<Topk_Dialect, "Target"> {
  let mnemonic = "target";
  let summary = "the GPU that a kernel is compiled for";
  let description = [{
    A kernel that is scheduled for a CPU has none, since only LLVM needs to know
    the processor.

    ```mlir
    #topk.target<sm = 90, shared_bytes = 232448>
    ```
  }];
  let parameters = (ins "int":$sm, "int":$shared_bytes,
                        DefaultValuedParameter<"bool", "true">:$new_ptx);
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
}

//===----------------------------------------------------------------------===//
// Interfaces
//===----------------------------------------------------------------------===//

def Topk_DerivedSet : OpInterface<"DerivedSetOpInterface"> {
  let cppNamespace = Topk_Dialect.cppNamespace;
  let description = "An op whose result has some of the indices of another set.";
  let methods = [
    InterfaceMethod<"Returns the set that the result is derived from.",
                    "::mlir::Value", "getSource">
  ];
}

def Topk_Consumer : OpInterface<"ConsumerOpInterface"> {
  let cppNamespace = Topk_Dialect.cppNamespace;
  let description = "An op that visits each entry of a set once, in any order.";
  let methods = [
    InterfaceMethod<"Returns the set that is visited.",
                    "::mlir::Value", "getSource">
  ];
}

def Topk_Selection : OpInterface<"SelectionOpInterface"> {
  let cppNamespace = Topk_Dialect.cppNamespace;
  let description = "An op that finds the n entries of lowest key in a set.";
  let methods = [
    InterfaceMethod<"Returns the set to choose from.", "::mlir::Value", "getSource">,
    InterfaceMethod<"Returns n.", "::mlir::Value", "getN">,
    InterfaceMethod<"Returns the entry region that yields the key.",
                    "::mlir::Region &", "getRegion">,
    InterfaceMethod<"Returns the end that wins among equal keys.",
                    "::topk::ir::End", "getTies">
  ];
}

#endif // TOPK_BASE
