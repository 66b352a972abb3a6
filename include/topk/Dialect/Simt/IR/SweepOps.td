// Where sets and tables live, and the loops that visit sets.

def Simt_Begin : Arg<I32, "the window's first column">;
def Simt_End : Arg<I32, "the column after its last">;
def Simt_Held : Arg<Variadic<AnySignlessInteger>,
    "each thread's first batch of vectors, if it is kept in registers">;

def Simt_WindowOp : Simt_Op<"window", [
    Pure, TypesMatchWith<
    "the set holds the matrix's element type", "matrix", "result",
    "::topk::ir::SetType::get($_self.getContext(), "
    "::llvm::cast<::topk::ir::MatrixType>($_self).getElementType())">]> {
  let summary = "A set that lives in global memory";
  let description = [{
    The bounds are already clamped.

    ```mlir
    %set = simt.window %scores[%row][%begin to %end] : !topk.matrix<f32>
    ```
  }];
  let arguments = (ins Arg<Topk_Matrix, "the matrix that holds it">:$matrix,
                       Simt_Row:$row, Simt_Begin:$begin, Simt_End:$end,
                       Simt_Held:$held);
  let results = (outs Topk_Set:$result);
  let assemblyFormat = [{
    $matrix `[` $row `]` `` `[` $begin `to` $end `]`
    (`held` `(` $held^ `:` type($held) `)`)? attr-dict `:` qualified(type($matrix))
  }];
  let hasVerifier = 1;
}

def Simt_CachedOp : Simt_Op<"cached", [
    Pure, Topk_DerivedSet, AllTypesMatch<["source", "result"]>]> {
  let summary = "A set of which shared memory may hold a copy";
  let description = [{
    If `valid`, the array starts with `size` entries, which are this block's
    share of the source or, without `shares`, all of it. An entry is its score's
    bits in whole words, lowest first, and then its index. A sweep needs no more than that. The other operands
    serve the ops that count the set, add to it or move it to one block.

    ```mlir
    %set = simt.cached %source in %words size %n if %fits
        total %n counter %counter capacity %capacity
        : !topk.set<f32>, !simt.array<128 x i32>
    ```
  }];
  let arguments = (ins
      Arg<Topk_Set, "the set that is copied">:$source,
      Arg<Simt_Words, "the buffer">:$words,
      Arg<I32, "the entries that this block found">:$size,
      Arg<I1, "whether the buffers hold the whole set">:$valid,
      Arg<I32, "the entries that all blocks found">:$total,
      Arg<Simt_Counter, "the counter of the buffer's appends">:$counter,
      Arg<I32, "the entries that the buffer may take">:$capacity,
      Arg<Optional<Simt_Words>,
          "what it takes to gather the set, if it is spread over blocks">:$shares);
  let results = (outs Topk_Set:$result);
  let assemblyFormat = [{
    $source `in` $words `size` $size `if` $valid
    `total` $total `counter` $counter `capacity` $capacity
    (`shares` `(` $shares^ `:` qualified(type($shares)) `)`)? attr-dict `:`
    qualified(type($source)) `,` qualified(type($words))
  }];
}

def Simt_TableOp : Simt_Op<"table", [Pure]> {
  let summary = "A table that a shared array holds";
  let description = [{
    Each element's bits take one word, of 32 bits or 64. The array must not
    change afterwards, which is what lets a pure region read it.

    ```mlir
    %table = simt.table %words : !simt.array<8 x i32> -> !topk.table<8 x f32>
    ```
  }];
  let arguments = (ins Arg<Simt_Array, "the elements">:$words);
  let results = (outs Topk_Table:$result);
  let assemblyFormat = [{
    $words attr-dict `:` qualified(type($words)) `->` qualified(type($result))
  }];
  let extraClassDeclaration = [{
    static ::mlir::Type getWordType(::topk::ir::TableType type);
  }];
  let hasVerifier = 1;
}

def Simt_MayFindOp : Simt_Op<"may_find", [Pure]> {
  let summary = "Whether a table may hold a value";
  let description = [{
    It is true wherever `topk.find` would find the value, and for few other values.
    Unlike that op, it needs no branch.

    ```mlir
    %may = simt.may_find %id in %table : !topk.table<8 x i32>
    ```
  }];
  let arguments = (ins Arg<Topk_Table, "a table of 32-bit integers">:$table,
                       Arg<I32, "the value to look for">:$value);
  let results = (outs I1:$result);
  let assemblyFormat = "$value `in` $table attr-dict `:` qualified(type($table))";
  let hasVerifier = 1;
}

def Simt_SweepOp : Simt_Op<"sweep", [
    Simt_Collective, RecursiveMemoryEffects, SingleBlock]> {
  let summary = "Has some thread of the row visit each entry of a set";
  let description = [{
    With `in_each_block`, every block of a cluster visits all of the entries for itself, if
    it can: if the set is a view of a range, or is read from a `simt.cached` without `shares`.

    ```mlir
    simt.sweep %set : !topk.set<f32> (%score: f32, %index: i32) {
      ...
      simt.yield
    }
    ```
  }];
  let arguments = (ins Arg<Topk_Set, "the set to visit">:$source,
                       UnitAttr:$in_each_block);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    (`in_each_block` $in_each_block^)? $source attr-dict `:`
    qualified(type($source)) custom<BoundRegion>($region)
  }];
  let hasRegionVerifier = 1;
}

def Simt_InRunOp : Simt_Op<"in_run", [Pure]> {
  let summary = "An index in a thread's run of adjacent indices";
  let description = [{
    It is `thread * length + place`. In this form, `simt-expand-runs` can tell
    which gathers read the same run of a row.

    ```mlir
    %index = simt.in_run %thread place 3 of 8
    ```
  }];
  let arguments = (ins Arg<I32, "the thread's number in its block">:$thread,
      ConfinedAttr<I32Attr, [IntNonNegative]>:$place,
      ConfinedAttr<I32Attr, [IntPositive, IntMaxValue<32>]>:$length);
  let results = (outs I32:$index);
  let assemblyFormat = "$thread `place` $place `of` $length attr-dict";
  let hasVerifier = 1;
}

def Simt_StreamOp : Simt_Op<"stream", [
    Simt_Collective, RecursiveMemoryEffects, SingleBlock]> {
  let summary = "A sweep over a window of global memory";
  let description = [{
    Runs `do` on the entries that satisfy `where`. `cold` marks a stream that
    rarely runs, and so should be small rather than fast.

    ```mlir
    simt.stream %scores[%row][%begin to %end] : !topk.matrix<f32>
    where (%score: f32, %index: i32) {
      %keep = arith.cmpf ogt, %score, %threshold : f32
      simt.yield %keep : i1
    } do (%score: f32, %index: i32) {
      ...
      simt.yield
    }
    ```
  }];
  let arguments = (ins Arg<Topk_Matrix, "the matrix to read">:$matrix,
                       Simt_Row:$row, Simt_Begin:$begin, Simt_End:$end,
                       Simt_Held:$held, UnitAttr:$cold);
  let regions = (region SizedRegion<1>:$predicate, SizedRegion<1>:$action);
  let assemblyFormat = [{
    (`cold` $cold^)? $matrix `[` $row `]` `` `[` $begin `to` $end `]`
    (`held` `(` $held^ `:` type($held) `)`)? attr-dict
    `:` qualified(type($matrix))
    `where` custom<BoundRegion>($predicate) `do` custom<BoundRegion>($action)
  }];
  let hasRegionVerifier = 1;
}
