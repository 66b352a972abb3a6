// The operations of the topk dialect.

#ifndef TOPK_OPS
#define TOPK_OPS

include "topk/Dialect/Topk/IR/TopkBase.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Topk_Op<string mnemonic, list<Trait> traits = []>
    : Op<Topk_Dialect, mnemonic, traits>;

// The op acts for the row as a whole, so it cannot be in an entry region.
def Topk_RowLevel : NativeOpTrait<"RowLevel"> {
  let cppNamespace = Topk_Dialect.cppNamespace;
}

class Topk_RowOp<string mnemonic, list<Trait> traits = []>
    : Topk_Op<mnemonic, traits # [Topk_RowLevel]>;

// A row-level op with one entry region.
class Topk_EntryOp<string mnemonic, list<Trait> traits = []>
    : Topk_RowOp<mnemonic, traits # [SingleBlock]> {
  let regions = (region SizedRegion<1>:$region);
  let hasRegionVerifier = 1;
}

class Topk_ElementOf<string matrix, string value> : TypesMatchWith<
    value # " has the matrix's element type", matrix, value,
    "::llvm::cast<::topk::ir::MatrixType>($_self).getElementType()">;

class Topk_ScoreOf<string set, string value> : TypesMatchWith<
    value # " has the set's score type", set, value,
    "::llvm::cast<::topk::ir::SetType>($_self).getScoreType()">;

class Topk_SetOf<string matrix, string set> : TypesMatchWith<
    set # " holds the matrix's element type", matrix, set,
    "::topk::ir::SetType::get($_self.getContext(), "
    "::llvm::cast<::topk::ir::MatrixType>($_self).getElementType())">;

class Topk_TotalOf<string value> : TypesMatchWith<
    value # " has the type of the totals", "sums", value,
    "::llvm::cast<::topk::ir::SumsType>($_self).getTotalType()">;

class Topk_TableOf<string table> : TypesMatchWith<
    "the table holds the set's score type", table, "source",
    "::topk::ir::SetType::get($_self.getContext(), "
    "::llvm::cast<::topk::ir::TableType>($_self).getElementType())">;

def Topk_IndicesLikeScores : TypesMatchWith<
    "the indices are an 'i32' for each score", "scores", "indices",
    "::topk::ir::getIndicesType($_self)">;

def Topk_SinkTakesSource : TypesMatchWith<
    "the sink takes the set's score type", "source", "sink",
    "::topk::ir::SinkType::get($_self.getContext(), "
    "::llvm::cast<::topk::ir::SetType>($_self).getScoreType())">;

include "topk/Dialect/Topk/IR/KernelOps.td"
include "topk/Dialect/Topk/IR/SetOps.td"
include "topk/Dialect/Topk/IR/TableOps.td"
include "topk/Dialect/Topk/IR/TotalOps.td"
include "topk/Dialect/Topk/IR/OutputOps.td"
include "topk/Dialect/Topk/IR/GroupOps.td"
include "topk/Dialect/Topk/IR/InternalOps.td"

#endif // TOPK_OPS
