// How a CPU's thread takes several items at once.

def Simt_SimdLoopOp : Simt_Op<"simd_loop", [RecursiveMemoryEffects, SingleBlock]> {
  let summary = "A loop whose rounds may run side by side";
  let description = [{
    One thread runs the region on each number from `begin` up to `end`. The rounds are
    like the threads of a step: they may interleave in any way, and must not race. Each
    may have its own copy of a variable that the loop only accumulates in, as by
    `set(add(get, x))`. The copies are then combined in the same way, as a tree.

    ```mlir
    simt.simd_loop %begin to %end (%i: i32) {
      simt.store %zero, %bins[%i] : !simt.array<1024 x i32>
      simt.yield
    }
    ```
  }];
  let arguments = (ins Arg<I32, "the first number">:$begin,
                       Arg<I32, "the number after the last">:$end);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$begin `to` $end attr-dict custom<BoundRegion>($region)";
  let hasRegionVerifier = 1;
}

def Simt_SimdMemory : AnyTypeOf<[Simt_Array, Topk_Matrix]>;
def Simt_SimdRow : Arg<Optional<I32>, "the row, if it is a matrix">;
def Simt_SimdFirst : Arg<I32, "the index or the column of the first element">;

def Simt_SimdLoadOp : Simt_AccessOp<"simd_load"> {
  let summary = "Reads adjacent elements of an array or a matrix";
  let description = [{
    They need no alignment.

    ```mlir
    %scores = simt.simd_load %in row %row[%first] : !topk.matrix<f32> -> vector<16xf32>
    ```
  }];
  let arguments = (ins Arg<Simt_SimdMemory, "what to read", [MemRead]>:$memory,
                       Simt_SimdRow:$row, Simt_SimdFirst:$first);
  let results = (outs FixedVectorOfRank<[1]>:$result);
  let assemblyFormat = [{
    $memory (`row` $row^)? `` `[` $first `]` attr-dict `:` type($memory) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Simt_SimdStoreOp : Simt_AccessOp<"simd_store"> {
  let summary = "Writes adjacent elements of an array or a matrix";
  let description = [{
    `exclusive` is as for `simt.store`.

    ```mlir
    simt.simd_store %zeros, %bins[%first] : vector<16xi32>, !simt.array<1024 x i32>
    ```
  }];
  let arguments = (ins Arg<FixedVectorOfRank<[1]>, "the values to store">:$value,
                       Arg<Simt_SimdMemory, "what to write", [MemWrite]>:$memory,
                       Simt_SimdRow:$row, Simt_SimdFirst:$first, UnitAttr:$exclusive);
  let assemblyFormat = [{
    (`exclusive` $exclusive^)? $value `,` $memory (`row` $row^)? `` `[` $first `]`
    attr-dict `:` type($value) `,` type($memory)
  }];
  let hasVerifier = 1;
}
