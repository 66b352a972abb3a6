// What the threads of a row do together. These ops say what is computed, and
// leave the method to the passes that know the team.

def Simt_AppendOp : Simt_Op<"append", [RecursiveMemoryEffects, SingleBlock]> {
  let summary = "Reserves the next slot of a list, and fills it";
  let description = [{
    It adds one to the counter, and runs the region on the old value if that is
    below the capacity. The counter therefore keeps counting when the list is
    full. With `on_leader`, all blocks use the first block's counter. A counter
    that is not in shared memory is followed by its type.

    Which append gets which slot is unspecified, so a loop may reserve the slots
    of many with one atomic operation.

    ```mlir
    simt.append to %counter capacity %capacity (%slot: i32) {
      simt.store exclusive %index, %list[%slot] : !simt.array<64 x i32>
      simt.yield
    }
    ```
  }];
  let arguments = (ins
      Arg<Simt_TeamCounter, "the appends so far", [MemRead, MemWrite]>:$counter,
      Arg<Optional<I32>, "the slots that exist; by default, all">:$capacity,
      UnitAttr:$on_leader);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    `to` $counter `` custom<CounterType>(type($counter))
    (`on_leader` $on_leader^)? (`capacity` $capacity^)? attr-dict
    custom<BoundRegion>($region)
  }];
  let extraClassDeclaration = [{
    ::mlir::Value getSlot() { return getRegion().getArgument(0); }
  }];
  let hasRegionVerifier = 1;
}

def Simt_ReduceOp : Simt_Op<"reduce", [
    Simt_Collective, Simt_InVariable<"result">]> {
  let summary = "Combines a variable over the team";
  let description = [{
    Every thread gets the result. Floats can only be added, in an order that
    depends on the team. If `in_each_block` is true, each block combines only its
    own threads' terms.

    ```mlir
    %total = simt.reduce add %partial : !simt.variable<i32>
    ```
  }];
  let arguments = (ins
      Topk_Combiner:$combiner,
      Arg<Simt_Variable, "each thread's term", [MemRead]>:$variable,
      Arg<Optional<I1>, "whether each block has all terms">:$in_each_block);
  let results = (outs AnyTypeOf<[AnySignlessInteger, F64]>:$result);
  let assemblyFormat = [{
    $combiner $variable (`in_each_block` `if` $in_each_block^)? attr-dict `:`
    qualified(type($variable))
  }];
  let hasVerifier = 1;
}

def Simt_CountClusterOp : Simt_Op<"count_cluster", [Simt_Collective]> {
  let summary = "Adds up the counters of a cluster's blocks";
  let description = [{
    Each block also learns what it takes to fetch the others' entries. Element b of
    `shares` gets two totals over the blocks before b: in its low half their entries,
    and in its high half the chunks that those other than this one fill. A *chunk* has two
    entries for each lane. A half has room for all that shared memory holds. The array has
    an element for each lane.

    ```mlir
    %total = simt.count_cluster %counter into %shares : !simt.array<32 x i32>
    ```
  }];
  let arguments = (ins
      Arg<Simt_Counter, "this block's count", [MemRead]>:$counter,
      Arg<Simt_Words, "the running totals", [MemWrite]>:$shares);
  let results = (outs I32:$total);
  let assemblyFormat = [{
    $counter `into` $shares attr-dict `:` qualified(type($shares))
  }];
  let extraClassDeclaration = [{
    static constexpr int kHalfBits = 16;
  }];
  let hasVerifier = 1;
}

def Simt_ScanOp : Simt_Op<"scan", [Simt_Collective]> {
  let summary = "The running totals of bins in shared memory";
  let description = [{
    Each block scans its own bins. `topk.search` reads the result. Totals of 64
    bits come as two arrays, since shared memory has no atomic addition that wide.

    ```mlir
    %sums = simt.scan %bins : !simt.array<260 x i32> -> !topk.sums<256 x i32>
    ```
  }];
  let arguments = (ins Arg<Variadic<Simt_Words>,
      "the bins' low halves, and their high ones if any", [MemRead]>:$halves);
  let results = (outs Topk_Sums:$result);
  let assemblyFormat = [{
    $halves attr-dict `:` qualified(type($halves)) `->` qualified(type($result))
  }];
  let hasVerifier = 1;
}

def Simt_RankEachOp : Simt_Op<"rank_each", [
    Simt_Collective, RecursiveMemoryEffects, SingleBlock]> {
  let summary = "Finds the place of each of a few entries, by comparing all pairs";
  let description = [{
    `read` gives the entry in a slot, and `by` gives an entry's rank, whose top bit
    must be clear. For each entry, one thread of the block runs `do` with the
    number of entries of lower rank. There are at most `most` entries.

    ```mlir
    simt.rank_each %n most 128 read (%slot: i32) {
      %score = simt.load %scores[%slot] : !simt.array<128 x i32>
      simt.yield %score, %slot : i32, i32
    } by (%score: i32, %index: i32) {
      %rank = topk.rank %score, %index ties low : i32
      simt.yield %rank : i64
    } do (%score: i32, %index: i32, %place: i32) {
      ...
      simt.yield
    }
    ```
  }];
  let arguments = (ins Arg<I32, "the number of entries">:$size,
      ConfinedAttr<I32Attr, [IntPositive, IntMaxValue<8192>]>:$most);
  let regions = (region SizedRegion<1>:$read, SizedRegion<1>:$rank,
                        SizedRegion<1>:$action);
  let assemblyFormat = [{
    $size `most` $most attr-dict `read` custom<BoundRegion>($read)
    `by` custom<BoundRegion>($rank) `do` custom<BoundRegion>($action)
  }];
  let hasRegionVerifier = 1;
}

def Simt_RankLowestOp : Simt_Op<"rank_lowest", [
    Simt_Collective, RecursiveMemoryEffects, SingleBlock]> {
  let summary = "Finds the first n places among some entries, in registers";
  let description = [{
    The team must be one warp or less. `read` takes any number, and gives whether
    that slot has an entry, and the entry; it does not run if `size` is 0. Only slots
    below `size` may have an entry, and with `dense` all of those do. `by` gives an entry's unsigned key, whose ties
    go to the slot at the end that `ties` names. Some thread runs `do` for each of
    the `n` lowest entries, with its place. The result is their number.

    It is fast for an `n` up to `most`, which is first rounded down to a power of two,
    and limited to 4 * `loads` for each lane, or twice that on a CPU, and to the launch's cap on buffers. For a
    larger `n`, or for 16-bit keys in more than 65,535 slots, it reads all slots for
    each place.

    ```mlir
    %found = simt.rank_lowest %n most 8 of dense %size ties low read (%slot: i32) {
      ...
      simt.yield %exists, %score, %slot : i1, i32, i32
    } by (%score: i32, %index: i32) {
      simt.yield %score : i32
    } do (%score: i32, %index: i32, %place: i32) {
      ...
      simt.yield
    }
    ```
  }];
  let arguments = (ins Arg<I32, "how many entries to place, unsigned">:$n,
      Arg<I32, "the number of slots">:$size,
      ConfinedAttr<I32Attr, [IntNonNegative]>:$most, Topk_End:$ties,
      UnitAttr:$dense);
  let results = (outs I32:$found);
  let regions = (region SizedRegion<1>:$read, SizedRegion<1>:$key,
                        SizedRegion<1>:$action);
  let assemblyFormat = [{
    $n `most` $most `of` (`dense` $dense^)? $size `ties` $ties attr-dict
    `read` custom<BoundRegion>($read) `by` custom<BoundRegion>($key)
    `do` custom<BoundRegion>($action)
  }];
  let hasRegionVerifier = 1;
}

def Simt_SortOp : Simt_Op<"sort", [
    Simt_Collective, RecursiveMemoryEffects, SingleBlock]> {
  let summary = "Sorts the entries in an array";
  let description = [{
    The array is laid out as for `simt.cached`, and is left in no particular order.
    The regions are as for `simt.rank_each`, but entries of equal rank get
    consecutive places. `distinct` promises that there are none such.

    One block sorts, unless the array is in the workspace's slots. Then the whole
    team does, and the array must have room for twice the entries.

    ```mlir
    simt.sort %n of %words : !simt.array<2048 x i32>
    by (%score: i32, %index: i32) {
      %rank = topk.rank %score, %index ties low : i32
      simt.yield %rank : i64
    } do (%score: i32, %index: i32, %place: i32) {
      ...
      simt.yield
    }
    ```
  }];
  let arguments = (ins
      Arg<I32, "the number of entries">:$size,
      Arg<Simt_Words, "the entries", [MemRead, MemWrite]>:$words,
      UnitAttr:$distinct);
  let regions = (region SizedRegion<1>:$rank, SizedRegion<1>:$action);
  let assemblyFormat = [{
    (`distinct` $distinct^)? $size `of` $words attr-dict `:` qualified(type($words))
    `by` custom<BoundRegion>($rank) `do` custom<BoundRegion>($action)
  }];
  let hasRegionVerifier = 1;
}

def Simt_SortInPlaceOp : Simt_Op<"sort_in_place", [
    Simt_Collective, RecursiveMemoryEffects, SingleBlock]> {
  let summary = "Sorts slots of any storage, with no other memory";
  let description = [{
    The region compares two slots, and exchanges them unless the first holds the
    lower entry.

    ```mlir
    simt.sort_in_place %n by (%i: i32, %j: i32) {
      ...
      simt.yield
    }
    ```
  }];
  let arguments = (ins Arg<I32, "the number of slots">:$size);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$size attr-dict `by` custom<BoundRegion>($region)";
  let hasRegionVerifier = 1;
}
