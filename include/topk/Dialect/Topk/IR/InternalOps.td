// Operations that passes introduce. A program has no need of them.

def Topk_LocateOp : Topk_RowOp<"locate", [Pure]> {
  let summary = "The range of indices that holds a set's first n entries";
  let description = [{
    Also gives how many entries the range holds. `topk.first` expands to this
    and a slice.

    ```mlir
    %begin, %end, %found = topk.locate %n of %set from low : !topk.set<f32>
    ```
  }];
  let arguments = (ins Topk_Set:$source, I32:$n, Topk_End:$from);
  let results = (outs I32:$begin, I32:$end, I32:$count);
  let assemblyFormat = [{
    $n `of` $source `from` $from attr-dict `:` qualified(type($source))
  }];
}

def Topk_ResidentOp : Topk_RowOp<"resident", [Pure]> {
  let summary = "Whether one block holds all of a compacted set";
  let description = [{
    ```mlir
    %here = topk.resident %tied : !topk.set<f32>
    ```
  }];
  let arguments = (ins Topk_Set:$source);
  let results = (outs I1:$result);
  let assemblyFormat = "$source attr-dict `:` qualified(type($source))";
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Topk_NthOp : Topk_EntryOp<"nth", [NoMemoryEffect]> {
  let summary = "The rank that exactly n entries lie below";
  let description = [{
    The set must be resident, with more than `n` entries and at most 128. The
    region must give each a different rank, with its top bit clear.

    ```mlir
    %bound = topk.nth %n of %tied : !topk.set<i32> -> i64
        (%score: i32, %index: i32) {
      %rank = topk.rank %score, %index ties low : i32
      topk.yield %rank : i64
    }
    ```
  }];
  let arguments = (ins Topk_Set:$source, I32:$n);
  let results = (outs Topk_Rank:$result);
  let assemblyFormat = [{
    $n `of` $source attr-dict `:` qualified(type($source)) `->` type($result)
    custom<BoundRegion>($region)
  }];
}

def Topk_AppendLowestOp : Topk_EntryOp<"append_lowest", [
    Topk_SinkTakesSource]> {
  let summary = "Adds the n entries of lowest rank to a sink";
  let description = [{
    The set and the region are as for `topk.nth`, but `n` is any unsigned number.
    An entry's place in the ranking gives its slot, which spares the barriers of
    a bound and an append.

    ```mlir
    topk.append_lowest %n of %tied to %out : !topk.set<i32>
        (%score: i32, %index: i32) {
      %rank = topk.rank %score, %index ties low : i32
      topk.yield %rank : i64
    }
    ```
  }];
  let arguments = (ins Topk_Set:$source, Topk_Sink:$sink, I32:$n);
  let assemblyFormat = [{
    $n `of` $source `to` $sink attr-dict `:` qualified(type($source))
    custom<BoundRegion>($region)
  }];
}

def Topk_ArrangeOp : Topk_EntryOp<"arrange", [
    NoMemoryEffect, Topk_TableOf<"scores">, Topk_IndicesLikeScores]> {
  let summary = "Puts the entries of lowest rank in tables, in order";
  let description = [{
    The source is a view of a compacted set, and the region is as for
    `topk.nth`. If `direct`, the compacted set is resident with at most 128
    entries, and its `count` lowest are taken. If not, the source has exactly
    `count` entries. `topk.ranking` expands to this and a filter.

    ```mlir
    %scores, %indices = topk.arrange %count of %winners direct %few
        : !topk.table<8 x i32> (%score: i32, %index: i32) {
      %rank = topk.rank %score, %index ties low : i32
      topk.yield %rank : i64
    }
    ```
  }];
  let arguments = (ins Topk_Set:$source, I32:$count, I1:$direct);
  let results = (outs Topk_Table:$scores, Topk_Table:$indices);
  let assemblyFormat = [{
    $count `of` $source `direct` $direct attr-dict `:` qualified(type($scores))
    custom<BoundRegion>($region)
  }];
  let extraClassDeclaration = [{
    ::mlir::Type getRankType() {
      return getBody()->back().getOperand(0).getType();
    }
  }];
}

def Topk_IfFitsOp : Topk_RowOp<"if_fits", [
    RecursiveMemoryEffects, NoTerminator, SingleBlock]> {
  let summary = "Branches on whether a compacted set fitted its buffer";
  let description = [{
    Each region takes the set. In the first it is resident, and only the block
    that holds it goes on, so nothing may follow this op. In the second it is
    known to have overflowed.

    ```mlir
    topk.if_fits %candidates : !topk.set<f32> (%resident: !topk.set<f32>) {
      ...
    } else (%overflowed: !topk.set<f32>) {
      ...
    }
    ```
  }];
  let arguments = (ins Topk_Set:$source);
  let regions = (region SizedRegion<1>:$fitsRegion,
                        SizedRegion<1>:$overflowRegion);
  let assemblyFormat = [{
    $source attr-dict `:` qualified(type($source))
    custom<BoundRegion>($fitsRegion) `else` custom<BoundRegion>($overflowRegion)
  }];
  let hasVerifier = 1;
}
