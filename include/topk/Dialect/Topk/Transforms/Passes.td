// The passes that work on sets, before there are threads.

include "mlir/Pass/PassBase.td"

def SetSchedulePass : Pass<"topk-set-schedule", "::topk::ir::KernelOp"> {
  let summary = "Gives a schedule and a target to a kernel that lacks them";
  let description = [{
    A kernel that has either keeps its own.

    From `test/Dialect/Topk/set-schedule.mlir`,

    ```mlir
    topk.kernel @bare() {...}
    ```

    with `threads=128 capacity=7 sm=86` becomes

    ```mlir
    topk.kernel @bare() schedule<threads = 128, capacity = 7, sort_capacity = 1024>
        target<sm = 86, shared_bytes = 101376> {...}
    ```
  }];
  let options = [
    Option<"threads", "threads", "int", "512", "Threads of a block for each row">,
    Option<"loads", "loads", "int", "4", "16-byte loads in flight per thread">,
    Option<"capacity", "capacity", "int", "2048", "Entries in a buffer">,
    Option<"sortCapacity", "sort-capacity", "int", "1024",
           "Entries that a sink sorts on the chip">,
    Option<"residentBlocks", "resident-blocks", "int", "1",
           "Blocks that a multiprocessor should hold">,
    Option<"cluster", "cluster", "bool", "false", "Share a row over a cluster">,
    Option<"grid", "grid", "bool", "false", "Share a row over blocks of the grid">,
    Option<"longSorts", "long-sorts", "bool", "false", "Sort in the workspace">,
    Option<"cpu", "cpu", "bool", "false", "Schedule for a CPU">,
    Option<"onGpu", "on-gpu", "bool", "false",
           "Give even a CPU's schedule a GPU as its target">,
    Option<"rowsPerBlock", "rows-per-block", "int", "1", "Rows in a block">,
    Option<"registers", "registers", "bool", "false",
           "Hold the start of the row in registers">,
    Option<"hostileEstimates", "hostile-estimates", "bool", "false",
           "Make estimates arbitrary">,
    Option<"method", "method", "std::string", [{"guess"}],
           "How selections are expanded">,
    Option<"newPtx", "new-ptx", "bool", "true",
           "Allow fences and prefetches that need PTX 8.6">,
    Option<"sm", "sm", "int", "90", "The architecture">,
    Option<"sharedBytes", "shared-bytes", "int", "-1",
           "The limit on shared memory; by default, the architecture's">
  ];
}

def MarkLikelyPass : Pass<"topk-mark-likely", "::topk::ir::KernelOp"> {
  let summary = "Gives each branch of the row a likely arm";
  let description = [{
    Later passes make the likely path fast and the other paths small, and know that
    path only from the attribute `topk.likely`. A program lists a branch's usual
    case first, and so do the passes that expand its ops. This pass records that,
    before any rewrite can swap the arms. A branch that is marked keeps its mark,
    such as the "both" of a program's `either`.

    From `test/Dialect/Topk/mark-likely.mlir`,

    ```mlir
    scf.if %test {...}
    ```

    becomes

    ```mlir
    scf.if %test {...} {topk.likely = "then"}
    ```
  }];
}

def SimplifyScalarsPass : Pass<"topk-simplify-scalars", "::topk::ir::KernelOp"> {
  let summary = "Canonicalizes scalar ops, and leaves the ops around them alone";
  let description = [{
    After each change, the canonicalizer searches every enclosing op for effects
    again, so its time grows with the square of a long region. This pass runs
    before it, and makes most of those changes in linear time.

    From `test/Dialect/Topk/simplify-scalars.mlir`,

    ```mlir
    scf.if %true {
      %unused = arith.muli %n, %n : i32
      %first = arith.addi %n, %one : i32
      %second = arith.addi %first, %two : i32
      topk.write %second to %out[%n] : !topk.matrix<i32>
    }
    ```

    becomes

    ```mlir
    scf.if %true {
      %second = arith.addi %n, %c3 : i32
      topk.write %second to %out[%n] : !topk.matrix<i32>
    }
    ```
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def CanonicalizePass : Pass<"topk-canonicalize", "::topk::ir::KernelOp"> {
  let summary = "Canonicalizes, and keeps each branch's likelihood";
  let description = [{
    It applies the patterns of `canonicalize`. That pass would drop a branch's
    `topk.likely`, or leave it on the wrong arm.

    From `test/Dialect/Topk/canonicalize-likelihood.mlir`,

    ```mlir
    %even = arith.xori %odd, %true : i1
    scf.if %even {
      topk.write %n to %out[%n] : !topk.matrix<i32>
    } else {
      topk.write %m to %out[%n] : !topk.matrix<i32>
    } {topk.likely = "then"}
    ```

    becomes

    ```mlir
    scf.if %odd {
      topk.write %m to %out[%n] : !topk.matrix<i32>
    } else {
      topk.write %n to %out[%n] : !topk.matrix<i32>
    } {topk.likely = "else"}
    ```
  }];
}

def IndexShortRowsPass
    : Pass<"topk-index-short-rows", "::topk::ir::KernelOp"> {
  let summary = "Turns loads of short rows of a declared width into ranges";
  let description = [{
    A warp or less holds a range of constant size in registers, and ranks it
    there. This gives a row the same treatment, if the method is `network` and
    all of the kernel's sets have such a size.

    From `test/Dialect/Topk/index-short-rows.mlir`, where `%scores` is declared
    with 64 columns,

    ```mlir
    %set, %begin, %end = topk.load %scores[%row][%from to %to]
        : !topk.matrix<f32>
    ```

    becomes

    ```mlir
    %columns = topk.range %c64
    %set = topk.map %columns ... (%score: i32, %index: i32) {
      %x = topk.gather %scores[%row, %index] else %zero : !topk.matrix<f32>
      topk.yield %x : f32
    }
    ```
  }];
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

    If that ends the kernel, and only the kernel knows the window's bounds, a
    short window gets the method `histogram` in a `topk.alone`.

    A `kth` that is followed by others of the same set and order shares its pass
    over the row with them. If its `n` is that of the one before it plus 1, it
    shares that one's candidates too. Nothing is narrowed if the set is already
    compacted, or if the method is `radix` or `network`; a `kth` then just
    becomes a `best` and reductions.
  }];
  let dependentDialects = ["::mlir::math::MathDialect", "::mlir::scf::SCFDialect"];
}

def ExpandCutoffsPass : Pass<"topk-expand-cutoffs", "::topk::ir::KernelOp"> {
  let summary = "Rewrites `best`, `ranking` and `first` as a bound and a view";
  let description = [{
    `first` becomes a `locate` and a `slice`. `best` becomes a filter on the
    rank. Its bound comes from `nth` where the set is small and on the chip, and
    otherwise from radix rounds of `histogram`, `scan` and `search`, which start
    from the range between the lowest rank and the highest. Where
    the result is only appended, `append_lowest` takes the place of `nth`.
    A `ranking` becomes the same filter and an `arrange`. Under the method
    `network`, a set that is not compacted needs no buffer and no radix rounds:
    `nth`, `append_lowest` and `arrange` take it directly, whatever its size.
    A network appends its entries in order, so a sink's `sort` is erased if it
    would only repeat that order.

    From `test/Dialect/Topk/expand-cutoffs.mlir`,

    ```mlir
    %best = topk.best %n of %set ties high : !topk.set<i32> (...) {...}
    topk.store %best to %out : !topk.matrix<i32>
    ```

    becomes, in outline:

    ```mlir
    %kept = topk.compact %set expect 128
    %few = topk.resident %kept
    %bound = scf.if %few_and_more_than_n -> (i64) {
      %rank = topk.nth %n of %kept (...) {...}
    } else {
      %lowest, %highest = two of topk.reduce
      scf.while {...} do {
        %bins = topk.histogram %undecided
        %sums = topk.scan %bins
        %bin, %before, %inside = topk.search %sums for %needed
      }
    }
    %best = topk.filter %kept (...) {rank < %bound}
    topk.store %best to %out
    ```
  }];
  let dependentDialects = ["::mlir::math::MathDialect", "::mlir::scf::SCFDialect"];
}

def DeferUpdatesPass : Pass<"topk-defer-updates", "::topk::ir::KernelOp"> {
  let summary = "Moves the writes to a matrix that is also read to the kernel's end";
  let description = [{
    Any consumer may compute its set from the row again, as it does when a buffer
    overflows. A matrix that is updated in place must therefore stay as it was
    until all consumers have run. This

    ```mlir
    topk.store %halved to %gradient
    topk.store %zeroed to %gradient
    topk.append %top to %sorted
    ```

    becomes, in outline:

    ```mlir
    topk.append %top to %sorted
    topk.fence closing %sorted
    %either = topk.filter %row (...) {in %halved or in %zeroed}
    %merged = topk.map %either (...) {its score in %zeroed, or else in %halved}
    topk.store %merged to %gradient
    ```

    The stores are merged because the second would read what the first wrote. In
    one store, each element is read and then written by the same thread. The
    fence is there because a sorted sink may read the row when it closes.

    The pass refuses a kernel whose updates it cannot order like this. It runs
    after `topk-expand-cutoffs`, when a function of one entry decides whether
    that entry is in a set.
  }];
}

def ShareReadsPass : Pass<"topk-share-reads", "::topk::ir::KernelOp"> {
  let summary = "Moves a read of a row up to an earlier one that it does not need";
  let description = [{
    A selection or a sum is a read of the row and then much other work, so two of
    them are never neighbours that `topk-fuse-consumers` could join. This moves a
    count, a reduction or a compaction up to an earlier consumer of the same
    columns, with the scalars, views and estimates that it needs. It passes no
    effect but a trace's label. Buffers that are filled together take memory
    together, so at most two compactions move in one block.

    From `test/Dialect/Topk/share-reads.mlir`,

    ```mlir
    %first = topk.compact %high : !topk.set<f32>
    %count = topk.count %few_of_first : !topk.set<f32>
    %threshold, %low, %top = topk.estimate %n of %row : !topk.set<f32>
    %above = topk.filter %row : !topk.set<f32> (...) {score > %threshold}
    %second = topk.compact %above : !topk.set<f32>
    ```

    becomes

    ```mlir
    %threshold, %low, %top = topk.estimate %n of %row : !topk.set<f32>
    %above = topk.filter %row : !topk.set<f32> (...) {score > %threshold}
    %first = topk.compact %high : !topk.set<f32>
    %second = topk.compact %above : !topk.set<f32>
    %count = topk.count %few_of_first : !topk.set<f32>
    ```
  }];
}

def SplitOnChipPass : Pass<"topk-split-on-chip", "::topk::ir::KernelOp"> {
  let summary = "Branches once on whether a compacted set fitted its buffer";
  let description = [{
    From the point at which all remaining sweeps draw on one compacted set or on
    a range, the kernel is cloned into the two regions of an `if_fits`. The first
    sweeps global memory only for a `compact` that is marked as rare, and so needs
    only one block. The second holds the fallback, out of the way. In a grid, the
    second may be split once more, on a later compacted set.

    From `test/Dialect/Topk/split-on-chip.mlir`,

    ```mlir
    %kept = topk.compact %set : !topk.set<i32>
    %view = topk.slice %kept[%n to %end] : !topk.set<i32>
    topk.store %set to %out : !topk.matrix<i32>
    topk.store %view to %out : !topk.matrix<i32>
    ```

    becomes

    ```mlir
    %kept = topk.compact %set : !topk.set<i32>
    topk.store %set to %out : !topk.matrix<i32>
    topk.if_fits %kept : !topk.set<i32> (%fits: !topk.set<i32>) {
      %view = topk.slice %fits[%n to %end] : !topk.set<i32>
      topk.store %view to %out : !topk.matrix<i32>
    } else (%overflowed: !topk.set<i32>) {
      %view = topk.slice %overflowed[%n to %end] : !topk.set<i32>
      topk.store %view to %out : !topk.matrix<i32>
    }
    ```
  }];
}

def FuseConsumersPass : Pass<"topk-fuse-consumers", "::topk::ir::KernelOp"> {
  let summary = "Groups the consumers that can share a sweep";
  let description = [{
    Each consumer moves into a `topk.fused`. Up to 32 share one, if their sets are
    views of one root or buffer, and they write different outputs. The group ends
    at an op that has an effect, or at a consumer that cannot join it. Once an op
    has used one of its results, only counts and reductions can still join, and
    that op then moves after them. If they read other columns they get a sweep of
    their own, but the team can still combine all of the results at once. The
    count of a compacted set needs no sweep, and stays where it is. A member that
    an estimate's threshold leaves few of the sweep's entries gets `topk.sparse`.

    From `test/Dialect/Topk/fuse-consumers.mlir`,

    ```mlir
    %highest = topk.reduce smax %set : !topk.set<i32>
    %high = topk.filter %set : !topk.set<i32> (...) {...}
    %count = topk.count %high : !topk.set<i32>
    ```

    becomes

    ```mlir
    %high = topk.filter %set : !topk.set<i32> (...) {...}
    %highest, %count = topk.fused %set : !topk.set<i32> -> (i32, i32) {
      %0 = topk.reduce smax %set : !topk.set<i32>
      %1 = topk.count %high : !topk.set<i32>
      topk.yield %0, %1 : i32, i32
    }
    ```
  }];
}

def ReportReadsPass : Pass<"topk-report-reads", "::topk::ir::KernelOp"> {
  let summary = "Tells in remarks how often each row is read, and why";
  let description = [{
    It changes nothing. Each row that the kernel loads gets a remark with its reads
    on the likely path, which are those that a `Trace` counts there. A note for each
    read tells why it does not share the previous one. Further notes list what only
    an unlikely branch, an overflow or a wrong guess reads. A sample, a gather and a
    sweep of a buffer are not reads.

    From `test/Dialect/Topk/report-reads.mlir`,

    ```mlir
    %highest = topk.reduce smax %set : !topk.set<i32>
    %lowest = topk.reduce smin %set : !topk.set<i32>
    %near = topk.filter %set : !topk.set<i32> (...) {score == %highest}
    %count = topk.count %near : !topk.set<i32>
    ```

    once fused, gives

    ```
    remark: reads of the row of argument 0 (report-reads.mlir:5): 2 on the likely path
    note: read 1 is for the maximum and the minimum at report-reads.mlir:8
    note: read 2 is for the count; it needs the result of the maximum at report-reads.mlir:7
    ```
  }];
}
