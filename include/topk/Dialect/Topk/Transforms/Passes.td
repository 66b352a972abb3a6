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
    Option<"sharedFences", "shared-fences", "bool", "true",
           "Allow fences that need PTX 8.6">,
    Option<"sm", "sm", "int", "90", "The architecture">,
    Option<"sharedBytes", "shared-bytes", "int", "-1",
           "The limit on shared memory; by default, the architecture's">
  ];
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
