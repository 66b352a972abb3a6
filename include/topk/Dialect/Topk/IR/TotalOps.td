// The operations that add up scores or weights, and those that search the sums.

def Topk_SetOfDoubles : ConfinedType<Topk_Set, [CPred<
    "::llvm::cast<::topk::ir::SetType>($_self).getScoreType().isF64()">],
    "set of 'f64'">,
    BuildableType<"$_builder.getType<::topk::ir::SetType>($_builder.getF64Type())">;

def Topk_SumOp : Topk_RowOp<"sum", [Pure]> {
  let summary = "The sum of a set's scores, over a divisor";
  let description = [{
    No order of the entries changes the result. Before it is rounded to `bits`,
    its error is at most two units in the last place, plus 2^-82 of the largest
    magnitude for each entry. It is finite if the exact quotient is in range.
    Infinities and NaN add as they do in IEEE 754, and a zero is +0.

    With 32 bits or fewer, it nearly always takes one read, and otherwise two;
    see `topk-expand-sums`.

    ```mlir
    %mean = topk.sum %terms over %count bits 24
    ```
  }];
  let arguments = (ins
      Arg<Topk_SetOfDoubles, "the terms">:$source,
      Arg<I32, "a signed divisor">:$divisor,
      Arg<ConfinedAttr<I32Attr, [IntPositive, IntMaxValue<53>]>,
          "the significant bits of the result">:$bits);
  let results = (outs F64:$result);
  let assemblyFormat = "$source `over` $divisor `bits` $bits attr-dict";
}

def Topk_RunningTotalOp : Topk_EntryOp<"running_total", [
    Pure, Topk_DerivedSet, AllTypesMatch<["source", "result"]>]> {
  let summary = "Orders a set by key, and adds up its weights in that order";
  let description = [{
    The region yields a key of up to 64 bits, as for `topk.best`, and an unsigned
    weight of 32 bits. The result is the same set, which `topk.reach` and
    `topk.prefix` can search. Nothing is sorted; see `topk-expand-prefixes`.

    ```mlir
    %running, %total = topk.running_total %set ties low : !topk.set<i32>
        (%score: i32, %index: i32) {
      topk.yield %index, %score : i32, i32
    }
    ```
  }];
  let arguments = (ins Arg<Topk_Set, "the entries to order">:$source,
                       Arg<Topk_End, "which of equal keys is first">:$ties);
  let results = (outs Topk_Set:$result, I64:$total);
  let assemblyFormat = [{
    $source `ties` $ties attr-dict `:` qualified(type($source))
    custom<BoundRegion>($region)
  }];
}

def Topk_ReachOp : Topk_RowOp<"reach", [Pure, Topk_ScoreOf<"source", "score">]> {
  let summary = "The first entry at which a running total reaches a target";
  let description = [{
    Also gives the running total there. A target that is not positive gives no
    entry and a total of 0, and one that is never reached gives no entry and the
    whole total. Where there is no entry, the index is -1, and the score is NaN
    or, for integers, 0.

    ```mlir
    %score, %index, %total = topk.reach %target of %running : !topk.set<f32>
    ```
  }];
  let arguments = (ins Arg<Topk_Set, "a running total">:$source,
                       Arg<I64, "the signed total to reach">:$target);
  let results = (outs Topk_Score:$score, I32:$index, I64:$total);
  let assemblyFormat = [{
    $target `of` $source attr-dict `:` qualified(type($source))
  }];
  let hasVerifier = 1;
}

def Topk_PrefixOp : Topk_RowOp<"prefix", [
    Pure, Topk_DerivedSet, AllTypesMatch<["source", "result"]>]> {
  let summary = "The fewest first entries whose weights reach a target";
  let description = [{
    It is empty if the target is not positive, and the whole set if the target is
    never reached.

    ```mlir
    %nucleus = topk.prefix %target of %running : !topk.set<f32>
    ```
  }];
  let arguments = (ins Arg<Topk_Set, "a running total">:$source,
                       Arg<I64, "the signed total to reach">:$target);
  let results = (outs Topk_Set:$result);
  let assemblyFormat = [{
    $target `of` $source attr-dict `:` qualified(type($source))
  }];
  let hasVerifier = 1;
}

def Topk_EstimateSumOp : Topk_RowOp<"estimate_sum", [Pure, Topk_Consumer]> {
  let summary = "Adds scores in any order, and bounds the rounding error";
  let description = [{
    The exact sum lies within 2^-52 times `magnitude` of `sum`, unless either is
    not finite. `magnitude` is at least half of any one score's. Both depend on
    the schedule, so only `topk-expand-sums` uses this op.

    ```mlir
    %sum, %magnitude = topk.estimate_sum %terms
    ```
  }];
  let arguments = (ins Arg<Topk_SetOfDoubles, "the terms">:$source);
  let results = (outs F64:$sum, F64:$magnitude);
  let assemblyFormat = "$source attr-dict";
}
