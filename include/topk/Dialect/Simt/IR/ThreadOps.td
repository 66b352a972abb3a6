// Threads, warps, blocks and their synchronisation.

def Simt_StepOp : Simt_Op<"step", [
    Simt_Collective, RecursiveMemoryEffects, SingleBlock]> {
  let summary = "Work that each thread does on its own";
  let description = [{
    The region takes the thread's number in its block. A result that differs
    between threads may be used only in later steps.

    ```mlir
    simt.step (%thread: i32) {
      simt.store %zero, %array[%thread] : !simt.array<256 x i32>
      simt.yield
    }
    ```
  }];
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    attr-dict (`->` `(` type($results)^ `)`)? custom<BoundRegion>($region)
  }];
  let hasRegionVerifier = 1;
}

def Simt_YieldOp : Simt_Op<"yield", [
    Pure, ReturnLike, Terminator,
    ParentOneOf<["StepOp", "SweepOp", "StreamOp", "AppendOp", "RankEachOp",
                 "RankLowestOp", "SimdLoopOp", "SortOp", "SortInPlaceOp"]>]> {
  let summary = "Ends a region of a step, an append or a loop";
  let description = [{
    ```mlir
    simt.yield %sum : i32
    ```
  }];
  let arguments = (ins Arg<Variadic<AnyType>, "the region's results">:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

def Simt_LeaderOp : Simt_Op<"leader", [
    Simt_Collective, RecursiveMemoryEffects, NoRegionArguments, NoTerminator,
    SingleBlock]> {
  let summary = "Work for the first block of the team alone";
  let description = [{
    The other blocks skip it, so nothing inside may involve them.

    With `split_barrier`, each block arrives at a barrier of the cluster before
    the op, and waits on it after the op. That orders no access, but keeps a
    block from exiting while another reads its memory. Unlike a plain barrier, it
    does not hold up the leader.

    ```mlir
    simt.leader split_barrier {
      ...
    }
    ```
  }];
  let arguments = (ins UnitAttr:$split_barrier);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    (`split_barrier` $split_barrier^)? attr-dict-with-keyword $region
  }];
  let hasRegionVerifier = 1;
}

def Simt_EachBlockOp : Simt_Op<"each_block", [
    Simt_Collective, RecursiveMemoryEffects, NoRegionArguments, NoTerminator,
    SingleBlock]> {
  let summary = "Work that each block does as a team of its own";
  let description = [{
    The blocks may take different paths inside, and must not race with each other.

    ```mlir
    simt.each_block {
      ...
    }
    ```
  }];
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "attr-dict-with-keyword $region";
  let hasRegionVerifier = 1;
}

def Simt_AssignOp : Simt_Op<"assign", [Simt_Collective, HasParent<"::topk::ir::KernelOp">]> {
  let summary = "Gives a block of a grid its row, and its place in that row's team";
  let description = [{
    `topk.row`, `simt.block` and `simt.blocks` give these values, and so must come
    later. A block whose row does not exist goes no further.

    ```mlir
    simt.assign %block of %blocks to %row
    ```
  }];
  let arguments = (ins Arg<I32, "the block's number in its team">:$block,
                       Arg<I32, "the blocks in the team">:$blocks,
                       Arg<I32, "the team's row">:$row);
  let assemblyFormat = "$block `of` $blocks `to` $row attr-dict";
}

def Simt_BarrierOp : Simt_Op<"barrier", [Simt_Collective]> {
  let summary = "Waits for the block or the team, and orders their accesses";
  let description = [{
    A `light` barrier of the team is faster, and publishes less. In a cluster, that
    is what each block wrote to its own shared memory. In a grid, it is only the
    zeros of the `zeroed` arrays.

    ```mlir
    simt.barrier block
    simt.barrier team light
    ```
  }];
  let arguments = (ins Simt_Scope:$scope, UnitAttr:$light);
  let assemblyFormat = "$scope (`light` $light^)? attr-dict";
}

class Simt_QueryOp<string mnemonic, string what> : Simt_Op<mnemonic, [Pure]> {
  let summary = what;
  let description = [{
    ```mlir
    %0 = simt.}] # mnemonic # [{

    ```
  }];
  let results = (outs I32:$result);
  let assemblyFormat = "attr-dict";
}
def Simt_BlockOp : Simt_QueryOp<"block", "The block's number in its team">;
def Simt_BlocksOp : Simt_QueryOp<"blocks", "The blocks in the team">;
def Simt_GridBlockOp : Simt_QueryOp<"grid_block", "The block's number in the launch">;
def Simt_GridBlocksOp : Simt_QueryOp<"grid_blocks", "The blocks in the launch">;
def Simt_LaunchRowsOp : Simt_QueryOp<"launch_rows", "The rows in the launch">;
def Simt_SlotsOp : Simt_QueryOp<"slots", "The slots in a row's workspace">;
def Simt_CapacityLimitOp
    : Simt_QueryOp<"capacity_limit", "The launch's cap on every buffer">;

// The warp operations declare no effects, so that nothing moves or merges them.
// Each works within aligned groups of `lanes`, all of which must reach it
// together.

def Simt_Lanes : DefaultValuedAttr<
    ConfinedAttr<I32Attr, [IntMinValue<2>, IntMaxValue<32>, IntPowerOf2]>, "32">;

def Simt_Among : Arg<Optional<I32>,
    "a mask of all the lanes that reach it together, if several groups do">;

def Simt_ShuffleOp : Simt_Op<"shuffle", [AllTypesMatch<["value", "result"]>]> {
  let summary = "Another lane's value";
  let description = [{
    Reads the given `lane`, the lane that many places `up` towards lane 0 (or
    its own, if there is none), or the lane whose number differs by `xor`.

    ```mlir
    %previous = simt.shuffle %sum up %one
    ```
  }];
  let arguments = (ins Arg<I32, "what this lane offers">:$value,
                       Simt_ShuffleMode:$mode,
                       Arg<I32, "the lane, the distance or the mask">:$operand,
                       Simt_Lanes:$lanes, Simt_Among:$among);
  let results = (outs I32:$result);
  let assemblyFormat = "$value $mode $operand (`among` $among^)? attr-dict";
}

def Simt_BallotOp : Simt_Op<"ballot"> {
  let summary = "One bit for each lane in which the predicate holds";
  let description = [{
    ```mlir
    %lanes = simt.ballot %reached
    ```
  }];
  let arguments = (ins Arg<I1, "this lane's vote">:$predicate, Simt_Lanes:$lanes,
                       Simt_Among:$among);
  let results = (outs I32:$result);
  let assemblyFormat = "$predicate (`among` $among^)? attr-dict";
}

def Simt_WarpReduceOp : Simt_Op<"warp_reduce"> {
  let summary = "Combines a value over the warp";
  let description = [{
    ```mlir
    %highest = simt.warp_reduce umax %key
    ```
  }];
  let arguments = (ins Topk_Combiner:$combiner,
                       Arg<I32, "this lane's term">:$value);
  let results = (outs I32:$result);
  let assemblyFormat = "$combiner $value attr-dict";
}
