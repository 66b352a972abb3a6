// Kernels, and the scalar operations that `arith` lacks.

include "topk/Dialect/Topk/IR/ParameterAttr.td"

def Topk_KernelOp : Topk_Op<"kernel", [
    IsolatedFromAbove, NoTerminator, SingleBlock, Symbol,
    HasParent<"::mlir::ModuleOp">,
    DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmBlockArgumentNames"]>]> {
  let summary = "A program that runs once for each row";
  let description = [{
    The arguments are matrices and scalars. A kernel writes only its own row of
    a matrix. If it also reads that matrix, every read gives what the matrix
    held at the launch; see `topk-defer-updates`. Control flow carries scalars,
    not sets. 16-bit floats are for storage: widen them to compute.

    A caller passes arguments by the names that follow `as`. Either all have a
    name or none has. The first matrix gives a launch its rows.

    ```mlir
    topk.kernel @scale(
        %in: !topk.matrix<f32> as "in"["rows", "n"],
        %factor: f32 as "factor",
        %out: !topk.matrix<f32> as "out"["rows", "n"]) {
      ...
    }
    ```
  }];
  let arguments = (ins
      Arg<SymbolNameAttr, "the program's name">:$sym_name,
      Arg<OptionalAttr<Topk_Parameters>,
          "the arguments' names and extents">:$parameters,
      Arg<OptionalAttr<Topk_ScheduleAttr>,
          "set by `topk-set-schedule`">:$schedule,
      Arg<OptionalAttr<Topk_TargetAttr>, "set by `topk-set-schedule`">:$target,
      Arg<OptionalAttr<I32Attr>, "set by `simt-allocate-shared`">:$shared_bytes);
  let regions = (region SizedRegion<1>:$region);
  let extraClassDeclaration = [{
    /// Whether it has a CPU's schedule, and no GPU as its target.
    bool runsOnCpu() {
      return getScheduleAttr() && getScheduleAttr().getCpu() && !getTargetAttr();
    }
  }];
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
  let hasRegionVerifier = 1;
}

def Topk_YieldOp : Topk_Op<"yield", [Pure, ReturnLike, Terminator]> {
  let summary = "Ends an entry region";
  let description = [{
    ```mlir
    topk.yield %keep : i1
    ```
  }];
  let arguments = (ins Arg<Variadic<AnyType>, "what the region gives">:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
  let hasVerifier = 1;
}

def Topk_RowIndexOp : Topk_Op<"row", [Pure]> {
  let summary = "The number of the row that the kernel works on";
  let description = [{
    ```mlir
    %row = topk.row
    ```
  }];
  let results = (outs Res<I32, "the row, from 0">:$result);
  let assemblyFormat = "attr-dict";
}

class Topk_ExtentOp<string extent> : Topk_Op<extent, [Pure]> {
  let summary = "The number of " # extent # " of a matrix";
  let description = [{
    ```mlir
    %n = topk.}] # extent # [{ %scores : !topk.matrix<f32>
    ```
  }];
  let arguments = (ins Arg<Topk_Matrix, "an input or an output">:$matrix);
  let results = (outs Res<I32, "the extent in this launch">:$result);
  let assemblyFormat = "$matrix attr-dict `:` qualified(type($matrix))";
}
def Topk_RowsOp : Topk_ExtentOp<"rows">;
def Topk_ColumnsOp : Topk_ExtentOp<"columns">;

def Topk_GatherOp : Topk_Op<"gather", [Pure,
    Topk_ElementOf<"matrix", "otherwise">, Topk_ElementOf<"matrix", "result">]> {
  let summary = "Reads one element of an input, if it exists";
  let description = [{
    Gives `otherwise` where the row or the column lies outside the matrix. It
    may stand in an entry region.

    ```mlir
    %start = topk.gather %starts[%row, %zero] else %zero : !topk.matrix<i32>
    ```
  }];
  let arguments = (ins
      Arg<Topk_Matrix, "the matrix to read">:$matrix,
      Arg<I32, "the row, signed">:$row,
      Arg<I32, "the column, signed">:$column,
      Arg<Topk_Element, "the result if there is no such element">:$otherwise);
  let results = (outs Res<Topk_Element, "the element">:$result);
  let assemblyFormat = [{
    $matrix `[` $row `,` $column `]` `else` $otherwise attr-dict
    `:` qualified(type($matrix))
  }];
}

class Topk_KeyOf<string score, string key> : TypesMatchWith<
    "the key is as wide as the score", score, key,
    "::mlir::IntegerType::get($_self.getContext(), "
    "$_self.getIntOrFloatBitWidth())">;

def Topk_KeyOp : Topk_Op<"key", [Pure, Topk_KeyOf<"score", "key">]> {
  let summary = "Maps a score to an unsigned integer of the same order";
  let description = [{
    -0 and +0 get the same key. Every NaN gets the highest key or the lowest.

    ```mlir
    %key = topk.key %score nan high : f32
    ```
  }];
  let arguments = (ins
      Arg<Topk_Float, "the float">:$score,
      Arg<Topk_End, "the end of the order at which NaN lies">:$nan);
  let results = (outs
      Res<AnySignlessInteger, "an integer as wide as the score">:$key);
  let assemblyFormat = "$score `nan` $nan attr-dict `:` type($score)";
}

def Topk_FromKeyOp : Topk_Op<"from_key", [Pure, Topk_KeyOf<"score", "key">]> {
  let summary = "A score that has the given key";
  let description = [{
    The inverse of `topk.key`, but for the sign of zero and the bits of a NaN.

    ```mlir
    %score = topk.from_key %key : f32
    ```
  }];
  let arguments = (ins Arg<AnySignlessInteger, "a result of `topk.key`">:$key);
  let results = (outs Res<Topk_Float, "a float as wide as the key">:$score);
  let assemblyFormat = "$key attr-dict `:` type($score)";
}

def Topk_ReciprocalOp : Topk_Op<"reciprocal", [Pure]> {
  let summary = "1 / x, where both are normal floats";
  let description = [{
    There it has the bits of `arith.divf`, in a third of the instructions. It is a
    zero where the quotient would be subnormal, and NaN if x is infinite, subnormal
    or zero. It is in saved programs from version 2 on.

    ```mlir
    %inverse = topk.reciprocal %x
    ```
  }];
  let arguments = (ins Arg<F32, "the divisor">:$x);
  let results = (outs Res<F32, "the quotient">:$result);
  let assemblyFormat = "$x attr-dict";
}

def Topk_EstimateExp2Op : Topk_Op<"estimate_exp2", [Pure]> {
  let summary = "Nearly 2^x, by the device's own instruction";
  let description = [{
    Its relative error is under 2^-20, and a result below 2^-126 may be 0. One device
    always gives the same bits for an x, but another may give others. It has no folder,
    since a folded copy could disagree with one that the device computes. It is in saved
    programs from version 2 on.

    ```mlir
    %about = topk.estimate_exp2 %x
    ```
  }];
  let arguments = (ins Arg<F32, "the power">:$x);
  let results = (outs Res<F32, "the estimate">:$result);
  let assemblyFormat = "$x attr-dict";
}

def Topk_RankOp : Topk_Op<"rank", [Pure, TypesMatchWith<
    "the rank has room for the key and an index", "key", "rank",
    "::topk::ir::getRankType($_self)">]> {
  let summary = "Joins a key and an index into one unsigned integer";
  let description = [{
    Ranks order entries by key, and then by index: `ties low` puts the lower
    index first. No two entries of a set have the same rank. The index takes the
    low 31 bits and the key those above, so the top bit is always clear.

    ```mlir
    %rank = topk.rank %key, %index ties low : i32
    ```
  }];
  let arguments = (ins
      Arg<Topk_Key, "the unsigned key">:$key,
      Arg<I32, "the entry's index">:$index,
      Arg<Topk_End, "which index wins among equal keys">:$ties);
  let results = (outs Res<Topk_Rank, "the key and the index, joined">:$rank);
  let assemblyFormat = "$key `,` $index `ties` $ties attr-dict `:` type($key)";
}
