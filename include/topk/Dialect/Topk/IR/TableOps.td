// The operations that make tables, and those that read them.

def Topk_TabulateOp : Topk_RowOp<"tabulate", [
    Pure, Topk_Consumer, Topk_TableOf<"result">]> {
  let summary = "Puts each entry's score at its index in a table";
  let description = [{
    The other elements are 0. An entry whose index lies outside the table is
    left out.

    ```mlir
    %table = topk.tabulate %set : !topk.table<256 x f32>
    ```
  }];
  let arguments = (ins
      Arg<Topk_Set, "the entries to put in the table">:$source);
  let results = (outs Res<Topk_Table, "their scores, by index">:$result);
  let assemblyFormat = "$source attr-dict `:` qualified(type($result))";
}

def Topk_TotalsOp : Topk_RowOp<"totals", [Pure, TypesMatchWith<
    "the table has the shape of the bins", "bins", "result",
    "::topk::ir::getTotalsType($_self)">]> {
  let summary = "A histogram's totals, as a table";
  let description = [{
    ```mlir
    %table = topk.totals %bins : !topk.bins<256 x i32>
    ```
  }];
  let arguments = (ins Arg<Topk_Bins, "the histogram">:$bins);
  let results = (outs Res<Topk_Table, "each bin's total">:$result);
  let assemblyFormat = "$bins attr-dict `:` qualified(type($bins))";
}

def Topk_RankingOp : Topk_EntryOp<"ranking", [
    Pure, Topk_Selection, Topk_TableOf<"scores">, Topk_IndicesLikeScores]> {
  let summary = "The n entries of lowest rank, in order, as tables";
  let description = [{
    It chooses as `topk.best` does, but no more entries than the tables hold,
    which is at most 1024. Their other elements are 0.

    ```mlir
    %scores, %indices, %count = topk.ranking %n of %set ties low
        : !topk.table<8 x f32> (%score: f32, %index: i32) {
      %key = topk.key %score nan high : f32
      topk.yield %key : i32
    }
    ```
  }];
  let arguments = (ins
      Arg<Topk_Set, "the entries to choose from">:$source,
      Arg<I32, "how many to take, signed">:$n,
      Arg<Topk_End, "which index wins among equal keys">:$ties);
  let results = (outs
      Res<Topk_Table, "their scores, best first">:$scores,
      Res<Topk_Table, "their indices, in the same order">:$indices,
      Res<I32, "how many were taken">:$count);
  let assemblyFormat = [{
    $n `of` $source `ties` $ties attr-dict `:` qualified(type($scores))
    custom<BoundRegion>($region)
  }];
}

class Topk_InTable<string value> : TypesMatchWith<
    value # " has the table's element type", "table", value,
    "::llvm::cast<::topk::ir::TableType>($_self).getElementType()">;

def Topk_ElementOp : Topk_Op<"element", [
    Pure, Topk_InTable<"otherwise">, Topk_InTable<"result">]> {
  let summary = "Reads one element of a table, if it exists";
  let description = [{
    Gives `otherwise` where the index lies outside the table. It may stand in an
    entry region.

    ```mlir
    %x = topk.element %table[%i] else %zero : !topk.table<256 x f32>
    ```
  }];
  let arguments = (ins
      Arg<Topk_Table, "the table to read">:$table,
      Arg<I32, "the place in it, signed">:$index,
      Arg<Topk_Tabled, "the result if there is no such element">:$otherwise);
  let results = (outs Res<Topk_Tabled, "the element">:$result);
  let assemblyFormat = [{
    $table `[` $index `]` `else` $otherwise attr-dict
    `:` qualified(type($table))
  }];
}

def Topk_FindOp : Topk_Op<"find", [Pure, Topk_InTable<"value">]> {
  let summary = "The lowest index at which a table of i32 holds a value";
  let description = [{
    Gives -1 if there is none. It may stand in an entry region. The table gets a
    hash index, so a search takes a few steps however long the table is.

    ```mlir
    %i = topk.find %token in %table : !topk.table<256 x i32>
    ```
  }];
  let arguments = (ins
      Arg<Topk_Table, "the table to search">:$table,
      Arg<I32, "the value to look for">:$value);
  let results = (outs Res<I32, "its place in the table, or -1">:$result);
  let assemblyFormat = "$value `in` $table attr-dict `:` qualified(type($table))";
}
