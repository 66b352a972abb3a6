// Operations that passes introduce. A program has no need of them.

def Topk_SaltOp : Topk_Op<"salt", [Pure]> {
  let summary = "A number that all of a launch shares, and that no input decides";
  let description = [{
    Samples take their places from it. With fixed places, a row could be built
    to mislead them, and would be slow in every launch.

    ```mlir
    %salt = topk.salt
    ```
  }];
  let results = (outs Res<I32, "the number, which counts the launches">:$result);
  let assemblyFormat = "attr-dict";
}

def Topk_LocateOp : Topk_RowOp<"locate", [Pure]> {
  let summary = "The range of indices that holds a set's first n entries";
  let description = [{
    Also gives how many entries the range holds. `topk.first` expands to this
    and a slice.

    ```mlir
    %begin, %end, %found = topk.locate %n of %set from low : !topk.set<f32>
    ```
  }];
  let arguments = (ins
      Arg<Topk_Set, "the entries to look for">:$source,
      Arg<I32, "how many to find, signed">:$n,
      Arg<Topk_End, "the end of the indices to start at">:$from);
  let results = (outs
      Res<I32, "the range's first index">:$begin,
      Res<I32, "the index past its last">:$end,
      Res<I32, "the entries in it">:$count);
  let assemblyFormat = [{
    $n `of` $source `from` $from attr-dict `:` qualified(type($source))
  }];
}

def Topk_RefillOp : Topk_RowOp<"refill", [
    NoMemoryEffect, Topk_DerivedSet,
    AllTypesMatch<["source", "first", "extra", "result"]>]> {
  let summary = "Compacts a set into the buffer of a first attempt at it";
  let description = [{
    The result is `source`, compacted. It takes over the buffer of `first`, a
    compacted set that nothing may use afterwards. What `source` holds is known:

    | `complete` | `keep` | The entries of `source` |
    |---|---|---|
    | true | | those of `first`, so nothing is read |
    | false | true | those of `first`, and those of `extra`, which are others |
    | false | false | those of `extra` |

    A set cannot leave a branch. This op lets a rare branch mend a failed
    guess, and the kernel go on with one set either way.

    ```mlir
    %candidates = topk.refill %first unless %enough keep %plateau add %extra
        as %wanted : !topk.set<f32>
    ```
  }];
  let arguments = (ins Arg<Topk_Set, "the set to compact">:$source,
                       Arg<Topk_Set, "the first attempt">:$first,
                       Arg<I1, "whether that attempt was right">:$complete,
                       Arg<I1, "whether its entries belong">:$keep,
                       Arg<Topk_Set, "the entries to add">:$extra);
  let results = (outs Res<Topk_Set, "the entries of `source`">:$result);
  let assemblyFormat = [{
    $first `unless` $complete `keep` $keep `add` $extra `as` $source attr-dict
    `:` qualified(type($source))
  }];
  let hasVerifier = 1;
}

def Topk_DraftOp : Topk_RowOp<"draft", [Topk_Consumer, Topk_SinkTakesSource]> {
  let summary = "Writes a set's entries to a sink, without yet adding them";
  let description = [{
    It gives their number. They fill the slots that an append would, but the
    sink's next entries overwrite them unless `topk.commit` comes first. That
    lets one pass write entries which prove to be winners only once it has ended.

    ```mlir
    %n = topk.draft %probable to %out : !topk.set<f32>
    ```
  }];
  let arguments = (ins Arg<Topk_Set, "the entries">:$source,
                       Arg<Topk_Sink, "the sink">:$sink);
  let results = (outs Res<I32, "the number of entries">:$count);
  let assemblyFormat = "$source `to` $sink attr-dict `:` qualified(type($source))";
}

def Topk_CommitOp : Topk_RowOp<"commit"> {
  let summary = "Adds the entries of the latest draft to a sink";
  let description = [{
    ```mlir
    topk.commit %n to %out : !topk.sink<f32>
    ```
  }];
  let arguments = (ins Arg<I32, "what the draft gave">:$count,
                       Arg<Topk_Sink, "the sink">:$sink);
  let assemblyFormat = "$count `to` $sink attr-dict `:` qualified(type($sink))";
}

def Topk_FenceOp : Topk_RowOp<"fence"> {
  let summary = "Completes what the earlier ops read, and closes some sinks";
  let description = [{
    No consumer after it shares a sweep with one before it. The sinks are sorted
    and padded here instead of at the kernel's end, so nothing more may be added
    to them. `topk-defer-updates` puts it before a write to a matrix that those
    consumers or sinks may read.

    ```mlir
    topk.fence closing %out : !topk.sink<f32>
    ```
  }];
  let arguments = (ins Arg<Variadic<Topk_Sink>, "the sinks to close">:$sinks);
  let assemblyFormat = "(`closing` $sinks^ `:` type($sinks))? attr-dict";
}

def Topk_ResidentOp : Topk_RowOp<"resident", [Pure]> {
  let summary = "Whether one block holds all of a compacted set";
  let description = [{
    ```mlir
    %here = topk.resident %tied : !topk.set<f32>
    ```
  }];
  let arguments = (ins Arg<Topk_Set, "a compacted set">:$source);
  let results = (outs Res<I1, "whether one block holds it">:$result);
  let assemblyFormat = "$source attr-dict `:` qualified(type($source))";
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Topk_NthOp : Topk_EntryOp<"nth", [NoMemoryEffect]> {
  let summary = "The rank that exactly n entries lie below";
  let description = [{
    The set must be resident, with more than `n` entries and at most 128. The
    region must give each a different rank, with its top bit clear.

    Under the method `network`, the set may instead be a view of a root, of any
    size. The region must then yield a `topk.rank` of the entry's own index.

    ```mlir
    %bound = topk.nth %n of %tied : !topk.set<i32> -> i64
        (%score: i32, %index: i32) {
      %rank = topk.rank %score, %index ties low : i32
      topk.yield %rank : i64
    }
    ```
  }];
  let arguments = (ins
      Arg<Topk_Set, "the entries">:$source,
      Arg<I32, "how many ranks lie below the result">:$n);
  let results = (outs Res<Topk_Rank, "an entry's rank">:$result);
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
  let arguments = (ins
      Arg<Topk_Set, "the entries">:$source,
      Arg<Topk_Sink, "the list">:$sink,
      Arg<I32, "how many to add, unsigned">:$n);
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
    `count` entries. `topk.ranking` expands to this and a filter. A source that is
    a view of a root is as for `topk.nth`, needs `direct`, and may have fewer
    entries than `count`.

    ```mlir
    %scores, %indices = topk.arrange %count of %winners direct %few
        : !topk.table<8 x i32> (%score: i32, %index: i32) {
      %rank = topk.rank %score, %index ties low : i32
      topk.yield %rank : i64
    }
    ```
  }];
  let arguments = (ins
      Arg<Topk_Set, "the entries">:$source,
      Arg<I32, "how many entries to take">:$count,
      Arg<I1, "whether to rank the whole compacted set">:$direct);
  let results = (outs
      Res<Topk_Table, "their scores, best first">:$scores,
      Res<Topk_Table, "their indices, in the same order">:$indices);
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

def Topk_HoldsRowOps : NativeOpTrait<"HoldsRowOps"> {
  let cppNamespace = Topk_Dialect.cppNamespace;
}

def Topk_IfFitsOp : Topk_RowOp<"if_fits", [Topk_HoldsRowOps,
    RecursiveMemoryEffects, NoTerminator, SingleBlock]> {
  let summary = "Branches on whether a compacted set fitted its buffer";
  let description = [{
    Each region takes the set. In the first it is resident, and only the block
    that holds it goes on, so nothing may follow this op. In the second it is
    too large for one block.

    ```mlir
    topk.if_fits %candidates : !topk.set<f32> (%resident: !topk.set<f32>) {
      ...
    } else (%overflowed: !topk.set<f32>) {
      ...
    }
    ```
  }];
  let arguments = (ins Arg<Topk_Set, "a compacted set">:$source);
  let regions = (region SizedRegion<1>:$fitsRegion,
                        SizedRegion<1>:$overflowRegion);
  let assemblyFormat = [{
    $source attr-dict `:` qualified(type($source))
    custom<BoundRegion>($fitsRegion) `else` custom<BoundRegion>($overflowRegion)
  }];
  let hasVerifier = 1;
}

def Topk_AloneOp : Topk_RowOp<"alone", [Topk_HoldsRowOps,
    RecursiveMemoryEffects, NoRegionArguments, NoTerminator, SingleBlock]> {
  let summary = "Work so small that one block does it sooner than several";
  let description = [{
    Only the team's first block goes on, so nothing may follow this op.

    ```mlir
    topk.alone {
      topk.append %short to %out : !topk.set<f32>
    }
    ```
  }];
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "attr-dict-with-keyword $region";
  let hasVerifier = 1;
}

def Topk_FusedOp : Topk_RowOp<"fused", [
    RecursiveMemoryEffects, NoRegionArguments, SingleBlock]> {
  let summary = "Consumers that share one sweep";
  let description = [{
    The region holds only consumers, and yields their results. Each consumes the
    source or a view of it. None uses another's result, and no two write the same
    output, so they can take turns on each entry.

    ```mlir
    %highest, %n = topk.fused %set : !topk.set<i32> -> (i32, i32) {
      %0 = topk.reduce umax %set : !topk.set<i32>
      %1 = topk.count %positive : !topk.set<i32>
      topk.yield %0, %1 : i32, i32
    }
    ```
  }];
  let arguments = (ins Arg<Topk_Set, "the set that is swept">:$source);
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $source attr-dict `:` qualified(type($source))
    (`->` `(` type($results)^ `)`)? $region
  }];
  let extraClassDeclaration = [{
    auto getConsumers() { return getBody()->getOps<ConsumerOpInterface>(); }
    /// The sink or the matrix that a consumer writes, if any.
    static ::mlir::Value getOutput(::mlir::Operation *consumer);
  }];
  let hasRegionVerifier = 1;
}
