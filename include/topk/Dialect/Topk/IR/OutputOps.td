// The operations that write a kernel's outputs.

def Topk_SinkOp : Topk_EntryOp<"sink", [
    HasParent<"KernelOp">, SameVariadicOperandSize]> {
  let summary = "Declares a list of entries that fills a row of some outputs";
  let description = [{
    The list is as long as the first output is wide. For each entry appended,
    the region yields one element for each output. When the kernel ends, the
    slots that remain get the padding. Entries past the list's end are dropped,
    and so are elements outside an output. If only some of one append's entries
    fit, the schedule decides which.

    ```mlir
    %out = topk.sink %indices : !topk.matrix<i32> pad %none : i32
        -> !topk.sink<f32> (%score: f32, %index: i32) {
      topk.yield %index : i32
    }
    ```
  }];
  let arguments = (ins
      Arg<Variadic<Topk_Matrix>, "the matrices to fill">:$outputs,
      Arg<Variadic<Topk_Element>, "for each, what fills unused slots">:$padding);
  let results = (outs Res<Topk_Sink, "the list, empty so far">:$result);
  let assemblyFormat = [{
    $outputs `:` qualified(type($outputs)) `pad` $padding `:` type($padding)
    attr-dict `->` qualified(type($result)) custom<BoundRegion>($region)
  }];
  let hasVerifier = 1;
}

def Topk_SortOp : Topk_EntryOp<"sort", [
    HasParent<"KernelOp">, Topk_SinkTakesSource]> {
  let summary = "Declares that a sink is written in order of rank";
  let description = [{
    The region yields an unsigned key, as for `topk.best`. It comes before any
    append. A list too long for the chip is sorted as indices in the sink's
    first output, which must therefore hold integers. Scores are then read again
    from `source`, of which every appended set must be a subset.

    `distinct` says that no entry is appended twice, which makes the sort cheaper.
    `topk-expand-selections` sets it, before it turns one append into several.

    ```mlir
    topk.sort %out over %set ties low : !topk.set<f32>
        (%score: f32, %index: i32) {
      topk.yield %index : i32
    }
    ```
  }];
  let arguments = (ins
      Arg<Topk_Sink, "the list">:$sink,
      Arg<Topk_Set, "a set that holds every appended entry">:$source,
      Arg<Topk_End, "which index wins among equal keys">:$ties,
      UnitAttr:$distinct);
  let assemblyFormat = [{
    $sink `over` $source `ties` $ties (`distinct` $distinct^)? attr-dict `:` qualified(type($source))
    custom<BoundRegion>($region)
  }];
}

def Topk_ExpandOp : Topk_RowOp<"expand", [HasParent<"KernelOp">]> {
  let summary = "Declares that each entry of a sink stands for several indices";
  let description = [{
    The entry of index i fills `factor` adjacent slots, as if it were entries
    with its score and the indices from i * `factor` up, which wrap. The list
    holds as many entries as fit the first output whole. After the last of them,
    and before the padding, come the indices [`from`, `to`), with a score of 0.
    It comes before any append. `by dynamic %factor` takes the factor from a
    value, which counts as 1 if it is less.

    ```mlir
    topk.expand %out by 4 tail [%from to %to] : !topk.sink<f32>
    ```
  }];
  let arguments = (ins
      Arg<Topk_Sink, "the list">:$sink,
      Arg<OptionalAttr<ConfinedAttr<I32Attr, [IntPositive]>>,
          "the slots for each entry, if constant">:$factor,
      Arg<Optional<I32>, "the slots for each entry, if not">:$dynamic_factor,
      Arg<I32, "the first index of the tail">:$from,
      Arg<I32, "the index past the tail">:$to);
  let assemblyFormat = [{
    $sink `by` (`dynamic` $dynamic_factor^):($factor)?
    `tail` ` ` `[` $from `to` $to `]` attr-dict `:` qualified(type($sink))
  }];
  let hasVerifier = 1;
}

def Topk_AppendOp : Topk_RowOp<"append", [
    Topk_Consumer, Topk_SinkTakesSource]> {
  let summary = "Adds a set's entries to a sink";
  let description = [{
    They follow those already there, in any order; a whole window comes in order
    of index.

    ```mlir
    topk.append %winners to %out : !topk.set<f32>
    ```
  }];
  let arguments = (ins
      Arg<Topk_Set, "the entries to add">:$source,
      Arg<Topk_Sink, "the list">:$sink);
  let assemblyFormat = "$source `to` $sink attr-dict `:` qualified(type($source))";
}

def Topk_StoreOp : Topk_RowOp<"store", [
    Topk_Consumer, Topk_SetOf<"matrix", "source">]> {
  let summary = "Writes each entry's score to its column of an output";
  let description = [{
    Columns outside the output are dropped.

    ```mlir
    topk.store %masked to %logits : !topk.matrix<f32>
    ```
  }];
  let arguments = (ins
      Arg<Topk_Set, "the entries to write">:$source,
      Arg<Topk_Matrix, "the matrix to write">:$matrix);
  let assemblyFormat = [{
    $source `to` $matrix attr-dict `:` qualified(type($matrix))
  }];
}

def Topk_WriteOp : Topk_RowOp<"write", [Topk_ElementOf<"matrix", "value">]> {
  let summary = "Writes a scalar to one column of an output";
  let description = [{
    A column outside the output is dropped.

    ```mlir
    topk.write %n to %counts[%zero] : !topk.matrix<i32>
    ```
  }];
  let arguments = (ins
      Arg<Topk_Element, "the scalar to write">:$value,
      Arg<Topk_Matrix, "the matrix to write">:$matrix,
      Arg<I32, "the column of the kernel's row, signed">:$column);
  let assemblyFormat = [{
    $value `to` $matrix `[` $column `]` attr-dict `:` qualified(type($matrix))
  }];
}

def Topk_NoteOp : Topk_RowOp<"note"> {
  let summary = "Labels the path that the row takes";
  let description = [{
    When the kernel ends, its row of `trace` gets the last label, or 0, and what
    the compiler counted: see `topk::RowTrace`. A kernel has one trace. If
    any note has `paths`, each selection also labels the path that it takes, with
    a `topk::SelectPath`.

    ```mlir
    topk.note 2 to %trace : !topk.matrix<i32>
    ```
  }];
  let arguments = (ins
      Arg<I32Attr, "the label">:$label,
      Arg<Topk_Matrix, "the output that holds the trace">:$trace,
      Arg<UnitAttr, "whether selections label their paths too">:$paths);
  let assemblyFormat = [{
    $label (`paths` $paths^)? `to` $trace attr-dict `:` qualified(type($trace))
  }];
  let hasVerifier = 1;
}
