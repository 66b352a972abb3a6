// The operation that lists a set's entries by bin.

def Topk_GroupOp : Topk_EntryOp<"group", [SameVariadicOperandSize]> {
  let summary = "Fills a row of some outputs with a set's entries, bin by bin";
  let description = [{
    The list has the entries of bin 0 in order of index, then those of bin 1, and
    so on. Each bin is padded to a whole number of *blocks* of slots, so an empty
    one takes none. The bins are one fewer than the elements of `starts`, and at
    most 4096. An entry whose bin lies outside them is left out.

    The region yields the bin, and then an element for each output. An output has
    a column for each slot, except that the last `heads` of them have one for each
    block, which the block's first entry fills. Every other column gets the
    output's padding, and elements outside an output are dropped. No output may be
    read by the kernel.

    ```mlir
    %slots, %starts = topk.group %ids by %block heads 1
        to %list, %labels : !topk.matrix<i32>, !topk.matrix<i32>
        pad %n, %none : i32, i32 : !topk.set<i32> -> !topk.table<9 x i32>
        (%id: i32, %index: i32) {
      topk.yield %id, %index, %id : i32, i32, i32
    }
    ```
  }];
  let arguments = (ins
      Arg<Topk_Set, "the entries to list">:$source,
      Arg<I32, "the slots in a block, clamped to [1, 65536]">:$block_size,
      Arg<ConfinedAttr<I32Attr, [IntNonNegative]>,
          "how many outputs have a column for each block">:$heads,
      Arg<Variadic<Topk_Matrix>, "the matrices to fill">:$outputs,
      Arg<Variadic<Topk_Element>, "for each, what fills unused columns">:$padding);
  let results = (outs
      Res<I32, "the slots of all bins, at most 2^31 - 1">:$size,
      Res<Topk_Table, "each bin's first slot, and then `size`">:$starts);
  let assemblyFormat = [{
    $source `by` $block_size `heads` $heads `to` $outputs `:` qualified(type($outputs))
    `pad` $padding `:` type($padding) attr-dict `:` qualified(type($source)) `->`
    qualified(type($starts)) custom<BoundRegion>($region)
  }];
  let extraClassDeclaration = [{
    int64_t getBins() { return getStarts().getType().getSize() - 1; }
  }];
  let hasVerifier = 1;
}
