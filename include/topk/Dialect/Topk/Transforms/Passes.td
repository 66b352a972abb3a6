// The passes that work on sets, before there are threads.

include "mlir/Pass/PassBase.td"

def SetSchedulePass : Pass<"topk-set-schedule", "::topk::ir::KernelOp"> {
  let summary = "Gives a schedule and a target to a kernel that lacks them";
  let options = [
    Option<"threads", "threads", "int", "512", "Threads of a block for each row">,
    Option<"loads", "loads", "int", "4", "16-byte loads in flight per thread">,
    Option<"capacity", "capacity", "int", "2048", "Entries in a buffer">,
    Option<"sortCapacity", "sort-capacity", "int", "1024",
           "Entries that a sink sorts on the chip">,
    Option<"residentBlocks", "resident-blocks", "int", "1",
           "Blocks that a multiprocessor should hold">,
    Option<"cluster", "cluster", "bool", "false", "Share a row over a cluster">,
    Option<"rowsPerBlock", "rows-per-block", "int", "1", "Rows in a block">,
    Option<"registers", "registers", "bool", "false",
           "Hold the start of the row in registers">,
    Option<"hostileEstimates", "hostile-estimates", "bool", "false",
           "Make estimates arbitrary">,
    Option<"method", "method", "std::string", [{"guess"}],
           "How selections are expanded">,
    Option<"sharedFences", "shared-fences", "bool", "true",
           "Allow fences that need PTX 8.6">,
    Option<"sm", "sm", "int", "90", "The architecture">,
    Option<"sharedBytes", "shared-bytes", "int", "-1",
           "The limit on shared memory; by default, the architecture's">
  ];
}

def ExpandSumsPass : Pass<"topk-expand-sums", "::topk::ir::KernelOp"> {
  let summary = "Rewrites each sum of floats so that no schedule changes its bits";
  let description = [{
    Two reads define the result: one finds the largest magnitude, and one adds
    the terms as integers of that scale. For a result of few bits, one read adds
    the terms as floats instead, and bounds its error. If both ends of that bound
    round to one value, the two reads would give it too, and are skipped. So

    ```mlir
    %mean = topk.sum %terms over %count bits 24
    ```

    becomes, in outline:

    ```mlir
    %sum, %magnitude = topk.estimate_sum %terms
    %mean = scf.if %ends_round_alike -> f64 {
      scf.yield %rounded : f64
    } else {
      %highest = topk.reduce umax %keys : !topk.set<i64>
      %column = topk.reduce add %digits : !topk.set<i64>
      ...
    }
    ```
  }];
  let dependentDialects = ["::mlir::math::MathDialect", "::mlir::scf::SCFDialect"];
}

def ExpandPrefixesPass : Pass<"topk-expand-prefixes", "::topk::ir::KernelOp"> {
  let summary = "Rewrites running totals, and their searches, as histograms";
  let description = [{
    A running total becomes one histogram of weights, whose bins follow a sample
    of the set. A search fetches the entries of its target's bin, and narrows
    them to one by radix rounds. So

    ```mlir
    %running, %total = topk.running_total %row ties low : !topk.set<f32> (...) {...}
    %score, %index, %reached = topk.reach %target of %running : !topk.set<f32>
    ```

    becomes, in outline:

    ```mlir
    %threshold, %low, %high = topk.estimate %c0 of %merits
    %bins = topk.histogram %row
    %sums = topk.scan %bins
    %bin, %before, %inside = topk.search %sums for %target
    %near = topk.compact %in_that_bin
    scf.while {...} do {
      %digits = topk.histogram %near
    }
    ```

    Later searches in the block share that `compact`, if scalar ops alone compute
    their targets. Where a target depends on an earlier search's total, its bin
    is predicted from that total's bounds; a wrong prediction costs a read. A
    `prefix` also compacts the bins before its own.
  }];
  let dependentDialects = ["::mlir::math::MathDialect", "::mlir::scf::SCFDialect"];
}

def ExpandSelectionsPass
    : Pass<"topk-expand-selections", "::topk::ir::KernelOp"> {
  let summary = "Narrows each selection to a few entries, by the schedule's method";
  let description = [{
    `best`, `ranking` and `kth` say which entries they want. This pass says how
    to find them, in terms of `estimate`, `histogram`, `scan` and `compact`. It
    leaves each a set that is small in nearly every row, which
    `topk-expand-cutoffs` then ranks. With the method `guess`, this

    ```mlir
    %top = topk.best %k of %row ties low : !topk.set<f32> (...) {...}
    topk.append %top to %out : !topk.set<f32>
    ```

    becomes, in outline:

    ```mlir
    %threshold, %low, %high = topk.estimate %k of %row
    %high_enough = topk.filter %row (...) {score > %threshold}
    %first = topk.compact %high_enough
    // If too few passed, a branch finds a plateau or a better threshold here.
    %candidates = topk.refill %first unless %enough keep %plateau add %extra as %wanted
    %bins = topk.histogram %candidates
    %sums = topk.scan %bins
    %bin, %before, %inside = topk.search %sums for %k
    topk.append %in_earlier_bins to %out
    %boundary = topk.compact %in_that_bin
    %rest = topk.best %k_less_before of %boundary
    topk.append %rest to %out
    ```

    A `kth` that is followed by others of the same set and order shares its pass
    over the row with them. A set that is already compacted is left as it is.
  }];
  let dependentDialects = ["::mlir::math::MathDialect", "::mlir::scf::SCFDialect"];
}

def ExpandCutoffsPass : Pass<"topk-expand-cutoffs", "::topk::ir::KernelOp"> {
  let summary = "Rewrites `best`, `ranking` and `first` as a bound and a view";
  let description = [{
    `first` becomes a `locate` and a `slice`. `best` becomes a filter on the
    rank. Its bound comes from `nth` where the set is small and on the chip, and
    otherwise from radix rounds of `histogram`, `scan` and `search`. Where
    the result is only appended, `append_lowest` takes the place of `nth`.
    A `ranking` becomes the same filter and an `arrange`.
  }];
  let dependentDialects = ["::mlir::scf::SCFDialect"];
}

def SplitOnChipPass : Pass<"topk-split-on-chip", "::topk::ir::KernelOp"> {
  let summary = "Branches once on whether a compacted set fitted its buffer";
  let description = [{
    From the point at which all remaining sweeps draw on one compacted set or on
    a range, the kernel is cloned into the two regions of an `if_fits`. The first
    never reads global memory to sweep, and so needs only one block. The second
    holds the fallback, out of the way.
  }];
}

def SimplifyScalarsPass : Pass<"topk-simplify-scalars", "::topk::ir::KernelOp"> {
  let summary = "Canonicalizes scalar ops, and leaves the ops around them alone";
  let description = [{
    After each change, the canonicalizer searches every enclosing op for effects
    again, so its time grows with the square of a long region. This pass runs
    before it, and makes most of those changes in linear time.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}
