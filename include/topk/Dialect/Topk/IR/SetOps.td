// The operations that make sets, and those that measure them.

def Topk_LoadOp : Topk_RowOp<"load", [Pure, Topk_SetOf<"matrix", "result">]> {
  let summary = "A window of a row, as a set";
  let description = [{
    The window is clamped: `begin` to [0, columns], and `end` to [begin,
    columns]. The clamped bounds are results. A row outside the matrix has no
    columns. Nothing is read until the set is consumed.

    ```mlir
    %set, %begin, %end = topk.load %scores[%row][%from to %to]
        : !topk.matrix<f32>
    ```
  }];
  let arguments = (ins
      Arg<Topk_Matrix, "the matrix to read">:$matrix,
      Arg<I32, "the row, signed">:$row,
      Arg<I64, "the first column, signed">:$from,
      Arg<I64, "the column past the last, signed">:$to);
  let results = (outs
      Res<Topk_Set, "an entry for each column">:$result,
      Res<I32, "`from`, clamped">:$begin,
      Res<I32, "`to`, clamped">:$end);
  let assemblyFormat = [{
    $matrix `[` $row `]` `` `[` $from `to` $to `]` attr-dict
    `:` qualified(type($matrix))
  }];
}

def Topk_SetOfIndices : ConfinedType<Topk_Set, [CPred<
    "::llvm::cast<::topk::ir::SetType>($_self).getScoreType().isInteger(32)">],
    "set of 'i32'">,
    BuildableType<"$_builder.getType<::topk::ir::SetType>($_builder.getI32Type())">;

def Topk_RangeOp : Topk_RowOp<"range", [Pure]> {
  let summary = "The indices from 0 up to n, each its own score";
  let description = [{
    It is empty if `n` is not positive.

    ```mlir
    %experts = topk.range %n
    ```
  }];
  let arguments = (ins Arg<I32, "the number of indices, signed">:$n);
  let results = (outs
      Res<Topk_SetOfIndices, "an entry for each index">:$result);
  let assemblyFormat = "$n attr-dict";
}

def Topk_SegmentSize
    : ConfinedAttr<I32Attr, [IntPositive, IntMaxValue<16777216>]>;

def Topk_SegmentsOp : Topk_EntryOp<"segments", [
    Pure, AllTypesMatch<["source", "result"]>,
    Topk_ScoreOf<"source", "identity">]> {
  let summary = "One entry for each run of indices, which combines its scores";
  let description = [{
    The indices [`from`, `to`) are cut into runs of `size`, of which the last
    may be short; a negative `from` counts as 0. Entry j belongs to run j,
    whether or not the source has entries there. The region takes two scores
    and combines them. It should be associative and commutative, with the given
    identity. If it is not, the result is unspecified, but no schedule changes
    it. Nothing is computed until the set is consumed.

    `by dynamic %size` takes the size from a value, which counts as 1 if it is
    less. The result is the same as with a constant of that size.

    ```mlir
    %maxima = topk.segments %keys[%begin to %end] by 64 from %zero
        : !topk.set<i32> (%a: i32, %b: i32) {
      %0 = arith.maxui %a, %b : i32
      topk.yield %0 : i32
    }
    ```
  }];
  let arguments = (ins
      Arg<Topk_Set, "the entries to combine">:$source,
      Arg<I32, "the first index of the first run">:$from,
      Arg<I32, "the index past the last run">:$to,
      Arg<OptionalAttr<Topk_SegmentSize>,
          "the indices in a run, if constant">:$size,
      Arg<Optional<I32>, "the indices in a run, if not">:$dynamic_size,
      Arg<Topk_Score, "the score of a run with no entries">:$identity);
  let results = (outs Res<Topk_Set, "an entry for each run">:$result);
  let assemblyFormat = [{
    $source `[` $from `to` $to `]` `by` (`dynamic` $dynamic_size^):($size)?
    `from` $identity attr-dict
    `:` qualified(type($source)) custom<BoundRegion>($region)
  }];
  let hasVerifier = 1;
}

def Topk_SliceOp : Topk_RowOp<"slice", [
    Pure, Topk_DerivedSet, AllTypesMatch<["source", "result"]>]> {
  let summary = "The entries whose index lies in [begin, end)";
  let description = [{
    Unlike a filter on the index, it spares reading the rest of the row. The
    bounds are signed and may be anything.

    ```mlir
    %prefix = topk.slice %set[%begin to %end] : !topk.set<f32>
    ```
  }];
  let arguments = (ins
      Arg<Topk_Set, "the entries to choose from">:$source,
      Arg<I32, "the first index to keep">:$begin,
      Arg<I32, "the index past the last to keep">:$end);
  let results = (outs Res<Topk_Set, "the entries that are kept">:$result);
  let assemblyFormat = [{
    $source `[` $begin `to` $end `]` attr-dict `:` qualified(type($source))
  }];
}

def Topk_MapOp : Topk_EntryOp<"map", [Pure, Topk_DerivedSet]> {
  let summary = "Gives each entry a new score";
  let description = [{
    Indices stay as they are. It is fused into whatever consumes the result.

    ```mlir
    %wide = topk.map %set : !topk.set<bf16> -> !topk.set<f32>
        (%score: bf16, %index: i32) {
      %0 = arith.extf %score : bf16 to f32
      topk.yield %0 : f32
    }
    ```
  }];
  let arguments = (ins Arg<Topk_Set, "the entries to give new scores">:$source);
  let results = (outs
      Res<Topk_Set, "the same indices, with those scores">:$result);
  let assemblyFormat = [{
    $source attr-dict `:` qualified(type($source)) `->` qualified(type($result))
    custom<BoundRegion>($region)
  }];
  let hasCanonicalizeMethod = 1;
}

def Topk_FilterOp : Topk_EntryOp<"filter", [
    Pure, Topk_DerivedSet, AllTypesMatch<["source", "result"]>]> {
  let summary = "The entries that satisfy a predicate";
  let description = [{
    It is fused into whatever consumes the result.

    ```mlir
    %high = topk.filter %set : !topk.set<f32> (%score: f32, %index: i32) {
      %0 = arith.cmpf ogt, %score, %threshold : f32
      topk.yield %0 : i1
    }
    ```
  }];
  let arguments = (ins Arg<Topk_Set, "the entries to test">:$source);
  let results = (outs Res<Topk_Set, "the entries that pass">:$result);
  let assemblyFormat = [{
    $source attr-dict `:` qualified(type($source)) custom<BoundRegion>($region)
  }];
  let hasCanonicalizeMethod = 1;
}

def Topk_CompactOp : Topk_RowOp<"compact", [
    Pure, Topk_DerivedSet, Topk_Consumer,
    AllTypesMatch<["source", "result"]>]> {
  let summary = "The identity on sets, and a request to keep one on the chip";
  let description = [{
    Consumers of the result read a buffer if the set fits it, and the source
    otherwise, so no capacity changes a result. Counting the result is free.
    `expect` says that the set is rarely larger, and so limits the buffer.

    ```mlir
    %candidates = topk.compact %high : !topk.set<f32>
    %few = topk.compact %tied expect 128 : !topk.set<f32>
    ```
  }];
  let arguments = (ins
      Arg<Topk_Set, "the entries to keep on the chip">:$source,
      Arg<OptionalAttr<ConfinedAttr<I32Attr, [IntPositive]>>,
          "the most entries that it usually has">:$expect);
  let results = (outs Res<Topk_Set, "the same entries">:$result);
  let assemblyFormat = [{
    $source (`expect` $expect^)? attr-dict `:` qualified(type($source))
  }];
}

def Topk_FirstOp : Topk_RowOp<"first", [
    Pure, Topk_DerivedSet, AllTypesMatch<["source", "result"]>]> {
  let summary = "The n entries of lowest or highest index";
  let description = [{
    Gives the whole set if it has fewer, and nothing if `n` is not positive. The
    row is read from that end, and only as far as is needed.

    ```mlir
    %fill = topk.first %n of %plateau from low : !topk.set<f32>
    ```
  }];
  let arguments = (ins
      Arg<Topk_Set, "the entries to choose from">:$source,
      Arg<I32, "how many to take, signed">:$n,
      Arg<Topk_End, "the end of the indices to start at">:$from);
  let results = (outs Res<Topk_Set, "the entries that are taken">:$result);
  let assemblyFormat = [{
    $n `of` $source `from` $from attr-dict `:` qualified(type($source))
  }];
}

def Topk_BestOp : Topk_EntryOp<"best", [
    Pure, Topk_Selection, Topk_DerivedSet, AllTypesMatch<["source", "result"]>]> {
  let summary = "The n entries of lowest rank";
  let description = [{
    The region yields an unsigned key, from which `topk.rank` gives the rank.
    Gives the whole set if it has fewer, and nothing if `n` is not positive. The
    schedule decides how they are found; see `topk-expand-selections`.

    ```mlir
    %winners = topk.best %n of %tied ties low : !topk.set<f32>
        (%score: f32, %index: i32) {
      %key = topk.key %score nan high : f32
      topk.yield %key : i32
    }
    ```
  }];
  let arguments = (ins
      Arg<Topk_Set, "the entries to choose from">:$source,
      Arg<I32, "how many to take, signed">:$n,
      Arg<Topk_End, "which index wins among equal keys">:$ties);
  let results = (outs Res<Topk_Set, "the entries that are taken">:$result);
  let assemblyFormat = [{
    $n `of` $source `ties` $ties attr-dict `:` qualified(type($source))
    custom<BoundRegion>($region)
  }];
}

def Topk_KthOp : Topk_EntryOp<"kth", [
    Pure, Topk_Selection, Topk_ScoreOf<"source", "score">]> {
  let summary = "The entry of n-th lowest rank, counting from 1";
  let description = [{
    The region yields a key of up to 64 bits, as for `topk.best`. If there is no
    such entry, the index is -1, and the score is NaN or, for integers, 0.

    ```mlir
    %median, %column = topk.kth %half of %set ties low : !topk.set<f32>
        (%score: f32, %index: i32) {
      %key = topk.key %score nan high : f32
      topk.yield %key : i32
    }
    ```
  }];
  let arguments = (ins
      Arg<Topk_Set, "the entries to choose from">:$source,
      Arg<I32, "the place in the order">:$n,
      Arg<Topk_End, "which index wins among equal keys">:$ties);
  let results = (outs
      Res<Topk_Score, "that entry's score">:$score,
      Res<I32, "that entry's index">:$index);
  let assemblyFormat = [{
    $n `of` $source `ties` $ties attr-dict `:` qualified(type($source))
    custom<BoundRegion>($region)
  }];
}

def Topk_CountOp : Topk_RowOp<"count", [Pure, Topk_Consumer]> {
  let summary = "The number of entries in a set";
  let description = [{
    ```mlir
    %n = topk.count %candidates : !topk.set<f32>
    ```
  }];
  let arguments = (ins Arg<Topk_Set, "the entries to count">:$source);
  let results = (outs Res<I32, "their number">:$result);
  let assemblyFormat = "$source attr-dict `:` qualified(type($source))";
  let hasCanonicalizeMethod = 1;
}

def Topk_ReduceOp : Topk_RowOp<"reduce", [
    Pure, Topk_Consumer, Topk_ScoreOf<"source", "result">]> {
  let summary = "Combines the integer scores of a set";
  let description = [{
    An empty set gives the combiner's identity, and sums wrap. For floats, reduce
    their keys, or use `topk.sum`.

    ```mlir
    %highest = topk.reduce umax %keys : !topk.set<i32>
    ```
  }];
  let arguments = (ins
      Arg<Topk_Combiner, "how two scores combine">:$combiner,
      Arg<Topk_Set, "the entries to combine">:$source);
  let results = (outs Res<AnySignlessInteger, "the combined score">:$result);
  let assemblyFormat = "$combiner $source attr-dict `:` qualified(type($source))";
}

def Topk_EstimateOp : Topk_RowOp<"estimate", [Pure]> {
  let summary = "Guesses a score that at least n entries beat";
  let description = [{
    Probably at least `n` scores lie above `threshold`, or on a plateau at it,
    and not many more. Most of those above it lie in [`low`, `high`]. NaNs are
    ignored. The schedule picks the method, and promises nothing: a program must
    be right for any three floats.

    ```mlir
    %threshold, %low, %high = topk.estimate %k of %set : !topk.set<f32>
    ```
  }];
  let arguments = (ins
      Arg<Topk_Set, "the entries to sample">:$source,
      Arg<I32, "how many should beat the threshold">:$n);
  let results = (outs
      Res<F32, "the guess">:$threshold,
      Res<F32, "a lower bound on most scores above it">:$low,
      Res<F32, "an upper bound on most of them">:$high);
  let assemblyFormat = "$n `of` $source attr-dict `:` qualified(type($source))";
  let hasVerifier = 1;
}

def Topk_HistogramOp : Topk_EntryOp<"histogram", [Pure, Topk_Consumer]> {
  let summary = "Counts entries, or sums their weights, by bin";
  let description = [{
    The region yields the bin, and optionally a weight of the totals' type. An
    entry whose bin lies outside the histogram is left out. Totals are unsigned
    and wrap.

    ```mlir
    %bins = topk.histogram %set : !topk.set<i32> -> !topk.bins<256 x i32>
        (%score: i32, %index: i32) {
      %bin = arith.shrui %score, %c24 : i32
      topk.yield %bin : i32
    }
    ```
  }];
  let arguments = (ins Arg<Topk_Set, "the entries to count">:$source);
  let results = (outs Res<Topk_Bins, "the total of each bin">:$result);
  let assemblyFormat = [{
    $source attr-dict `:` qualified(type($source)) `->` qualified(type($result))
    custom<BoundRegion>($region)
  }];
}

def Topk_ScanOp : Topk_RowOp<"scan", [Pure, TypesMatchWith<
    "the sums have the shape of the bins", "bins", "result",
    "::topk::ir::getSumsType($_self)">]> {
  let summary = "The running totals of a histogram, from bin 0 up";
  let description = [{
    ```mlir
    %sums = topk.scan %bins : !topk.bins<256 x i32>
    ```
  }];
  let arguments = (ins Arg<Topk_Bins, "the histogram">:$bins);
  let results = (outs Res<Topk_Sums, "its running totals">:$result);
  let assemblyFormat = "$bins attr-dict `:` qualified(type($bins))";
}

def Topk_SearchOp : Topk_RowOp<"search", [Pure,
    Topk_TotalOf<"target">, Topk_TotalOf<"before">, Topk_TotalOf<"inside">]> {
  let summary = "The first bin in which the running total reaches a target";
  let description = [{
    Also gives the total of the bins before it, and its own. The comparison is
    unsigned, and the running total must not wrap. If the target is never
    reached, the bin is the one past the last, and is empty.

    ```mlir
    %bin, %before, %inside = topk.search %sums for %k : !topk.sums<256 x i32>
    ```
  }];
  let arguments = (ins
      Arg<Topk_Sums, "the running totals">:$sums,
      Arg<Topk_Total, "the total to reach">:$target);
  let results = (outs
      Res<I32, "the bin that reaches it">:$bin,
      Res<Topk_Total, "the total of the earlier bins">:$before,
      Res<Topk_Total, "the total of that bin">:$inside);
  let assemblyFormat = "$sums `for` $target attr-dict `:` qualified(type($sums))";
}
