// The passes that work on a scheduled kernel, in the order in which they run.

include "mlir/Pass/PassBase.td"

class Simt_Pass<string name> : Pass<name, "::topk::ir::KernelOp"> {
  let dependentDialects = ["::topk::simt::SimtDialect"];
}

def MaterializeBuffersPass : Simt_Pass<"simt-materialize-buffers"> {
  let summary = "Decides where each sweep reads, and adds the overflow fallback";
  let description = [{
    A sweep over a cached set loops over the buffer if that is valid. If not, it
    applies the same maps and filters to the nearest ancestor that is known to
    be on the chip, or else to a cold stream of the window. A sweep therefore
    has two versions at most, however many buffers lie above it. A range or
    segments take the place of the stream where they are the root: their
    entries are computed in a step.
  }];
}

def ExpandStreamsPass : Simt_Pass<"simt-expand-streams"> {
  let summary = "Turns streams into loops of 16-byte loads";
  let description = [{
    The aligned body of the window is split among the cluster's blocks, and its
    ragged ends are read element by element. A thread tests a batch of scores
    into a bit mask, and runs the action only for the bits that are set, while
    its next batch is in flight. Counters are bumped once for each batch. A
    stream that keeps everything skips the mask, and a cold one is not unrolled.
  }];
}

def ExpandTablesPass : Simt_Pass<"simt-expand-tables"> {
  let summary = "Turns reads of tables into loads from shared arrays";
  let description = [{
    Until here a read is pure, so that it can stand in a region that is
    evaluated any number of times. The passes that follow need to see the load.
  }];
}

def HoistClearsPass : Simt_Pass<"simt-hoist-clears"> {
  let summary = "Clears fresh arrays early, so that they share a barrier";
  let description = [{
    An `alloc` and its `clear` move to the start of their block, and on out of
    any `simt.leader` or first branch of an `scf.if`, which is the likely one.
  }];
}

def AllocateSharedPass : Simt_Pass<"simt-allocate-shared"> {
  let summary = "Places shared arrays, and checks the target's limit";
  let description = [{
    Large arrays whose lifetimes are disjoint may share bytes. Since sharing
    can cost a barrier, small ones do only if together they take over 16 KiB,
    and two on the likely path do only if the schedule's resident blocks would
    not fit otherwise.
  }];
}

def InsertBarriersPass : Simt_Pass<"simt-insert-barriers"> {
  let summary = "Puts a barrier between each two steps that could race";
  let description = [{
    A race needs two accesses to overlapping memory that do not commute. The
    barrier spans the cluster if either may come from another block. There is
    also one before a block first touches another's shared memory, since that
    block may not have started, and one after the last time, since it may exit.
  }];
}
