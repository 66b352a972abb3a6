// The passes that work on a scheduled kernel, in the order in which they run.

include "mlir/Pass/PassBase.td"

class Simt_Pass<string name> : Pass<name, "::topk::ir::KernelOp"> {
  let dependentDialects = ["::topk::simt::SimtDialect"];
}

def ExpandSinksPass : Simt_Pass<"simt-expand-sinks"> {
  let summary = "Turns sinks into stores, padding and a sort";
  let description = [{
    An unsorted sink writes each entry as it comes. A sorted one keeps its entries
    for a `simt.sort`: in the workspace if the schedule has a grid or long sorts, and
    otherwise in shared memory. If they may not fit there, it keeps their indices in
    its first output for a `simt.sort_in_place`. The padding and the sort come at the
    sink's `simt.close`, or else at the kernel's end.

    From `test/Dialect/Simt/expand-sinks.mlir`,

    ```mlir
    %sink = topk.sink %out : !topk.matrix<i32> pad %n : i32 -> !topk.sink<i32> (...) {index}
    %first = simt.cursor %sink : !topk.sink<i32>
    simt.put exclusive %n, %m to %sink[%first] : !topk.sink<i32>
    topk.commit %n to %sink : !topk.sink<i32>
    ```

    becomes, in outline:

    ```mlir
    %cursor = simt.variable %c0
    %first = simt.get %cursor
    scf.if %first < %width {
      simt.global_store exclusive %m, %out[%row, %first]
    }
    simt.set %cursor = min(%first + %n, %width)
    %size = simt.get %cursor
    simt.step (%thread: i32) {
      scf.for %column = %size + %thread to %width step %threads {
        simt.global_store exclusive %n, %out[%row, %column]
      }
    }
    ```
  }];
}

def MaterializeBuffersPass : Simt_Pass<"simt-materialize-buffers"> {
  let summary = "Decides where each sweep reads, and adds the overflow fallback";
  let description = [{
    A sweep over a cached set loops over the buffer if that is valid. If not, it
    applies the same maps and filters to the nearest ancestor whose buffer is, or
    else to a cold stream of the window. Only two buffers of uncertain validity
    are tried, so a sweep has three versions at most, however many lie above it.
    A range or segments take the place of the stream where they are the root:
    their entries are computed in a step.

    From `test/Dialect/Simt/materialize-buffers.mlir`,

    ```mlir
    %outer = simt.cached %window in %large size %n if %fits ...
    %high = topk.filter %outer : !topk.set<i32> (...) {score > %n}
    %inner = simt.cached %high in %small size %n if %fits ...
    simt.sweep %inner : !topk.set<i32> (...) {...}
    ```

    becomes, in outline:

    ```mlir
    scf.if %fits {
      simt.step (%thread: i32) {
        scf.for %slot = %thread to %n step %threads {
          %score = simt.load %small[2 * %slot]
          %index = simt.load %small[2 * %slot + 1]
          ...
        }
      }
    } else {
      simt.trace_read
      simt.stream cold %in[%row][%n to %n] where (...) {score > %n} do (...) {...}
    } {topk.likely = "then"}
    ```
  }];
}

def ExpandCollectivesPass : Simt_Pass<"simt-expand-collectives"> {
  let summary = "Turns reductions, scans, searches and sorts into the team's steps";
  let description = [{
    | Op | Method |
    |---|---|
    | `simt.reduce` | within warps, then across them, then across blocks |
    | `simt.scan` | each thread sums a run of bins, each warp scans its runs, and the warps' totals are kept apart |
    | `simt.count_cluster` | one warp reads all counters, after the same barrier as the reductions beside it |
    | `topk.search` | a ballot at each of those levels |
    | `simt.rank_each` | compares all pairs of ranks |
    | `simt.sort` | the same for up to 128 entries; for more, within buckets of ranks, or by a bitonic network if a bucket is crowded |
    | `simt.sort` in the workspace's slots | a sample sort, which cuts the list into parts that one block can sort on the chip |
    | `simt.sort_in_place` | the bitonic network |
    | `simt.rank_lowest` | sorting networks in registers, or one pass for each place if n is too large for those |

    From `test/Dialect/Simt/expand-collectives.mlir`,

    ```mlir
    %highest = simt.reduce umax %partial : !simt.variable<i32>
    ```

    for a team of two warps becomes, in outline:

    ```mlir
    %of_warp = simt.step -> (i32) (%thread: i32) {
      %own = simt.get %partial
      simt.yield (simt.warp_reduce umax %own)
    }
    %of_warps = simt.alloc : !simt.array<2 x i32>
    simt.step (%thread: i32) {
      scf.if %lane == 0 { simt.store %of_warp, %of_warps[%warp] }
    }
    %highest = simt.step -> (i32) (%thread: i32) {
      %one = simt.load %of_warps[%lane & 1]
      simt.yield (simt.warp_reduce umax %one)
    }
    ```
  }];
}

def ExpandTracePass : Simt_Pass<"simt-expand-trace"> {
  let summary = "Counts a trace's events in variables, and writes them at the end";
  let description = [{
    A kernel with no `topk.note` has no trace, and its events are just erased.
    In a kernel with a trace, `topk.salt` becomes 0, so that the trace repeats.

    From `test/Dialect/Simt/expand-trace.mlir`,

    ```mlir
    simt.trace_read
    topk.note 2 to %trace : !topk.matrix<i32>
    ```

    becomes, in outline:

    ```mlir
    %label = simt.variable %c0
    %reads = simt.variable %c0
    simt.set %reads = (simt.get %reads) + 1
    simt.set %label = %c2
    simt.step (%thread: i32) {
      scf.if %thread == 0 {
        simt.global_store (simt.get %label), %trace[%row, 0]
        simt.global_store (simt.get %reads), %trace[%row, 3]
      }
    }
    ```
  }];
}

def ScreenStreamsPass : Simt_Pass<"simt-screen-streams"> {
  let summary = "Tests a capped score's ceiling for every entry, and the score for few";
  let description = [{
    A score that is capped by a ceiling can beat a threshold only if the ceiling does. So
    where a stream on the likely path keeps the entries that beat one, or acts on them in an
    unlikely branch, the ceiling takes the score's place. The entries that pass wait
    in a queue, and get the whole test after the stream, or at once if the queue is full.

    It also looks through `and`, `or`, a term that is added and a choice of an
    infinity, and within a ceiling asks only whether a `topk.find` may succeed. A stream that
    updates a matrix in place stays as it is.

    From `test/Dialect/Simt/screen-streams.mlir`,

    ```mlir
    simt.stream %in[%n][%n to %end] where (%x: f32, %i: i32) {
      %costly = topk.gather %other[%n, %i] else %x : !topk.matrix<f32>
      %is_above = arith.cmpf ogt, %costly, %x : f32
      %capped = arith.select %is_above, %x, %costly : f32
      simt.yield (%capped > %threshold)
    } do (...) {...}
    ```

    becomes, in outline:

    ```mlir
    simt.stream %in[%n][%n to %end] where (%x: f32, %i: i32) {
      simt.yield !(%x <= %threshold)
    } do (...) {
      %slot = simt.atomic_add %c1, %counter[%c0]
      scf.if %slot < %capacity {
        simt.store exclusive %i, %queue[%slot]
      } else {
        scf.if (%capped > %threshold) {...}
      }
    }
    simt.step (%thread: i32) {
      scf.for ... {
        scf.if (%capped > %threshold) {...}
      }
    }
    ```
  }];
}

def AssignBlocksPass : Simt_Pass<"simt-assign-blocks"> {
  let summary = "Shares out a grid's blocks among the rows";
  let description = [{
    Each row gets equally many, unless the kernel streams a window whose length it
    reads from a matrix. Then every block first works out all of the rows' lengths.
    A short row gets one block, and the long ones share the rest by length. A kernel
    that is not scheduled for a grid stays as it is.

    From `test/Dialect/Simt/assign-blocks.mlir`, a kernel whose rows are alike
    starts with

    ```mlir
    %0 = simt.grid_block
    %1 = simt.grid_blocks
    %2 = simt.launch_rows
    %blocks = arith.divui %1, %2 : i32
    %row = arith.divui %0, %blocks : i32
    ...
    simt.assign %block of %blocks to %row
    ```
  }];
}

def ExpandRunsPass : Simt_Pass<"simt-expand-runs"> {
  let summary = "Loads each thread's run of a row once, and holds it in registers";
  let description = [{
    Gathers whose column is a `simt.in_run` get their elements from one earlier
    step, which loads whole vectors if the rows are aligned. Sweeps then compute
    from the same values, so LLVM evaluates a view that they share only once.

    From `test/Dialect/Simt/expand-runs.mlir`,

    ```mlir
    simt.step (%thread: i32) {
      %column = simt.in_run %thread place 1 of 4
      %x = topk.gather %scores[%row, %column] else %zero : !topk.matrix<f32>
      ...
    }
    ```

    becomes

    ```mlir
    %held:4 = simt.step -> (f32, f32, f32, f32) (%thread: i32) {
      %words:4 = scf.if %is_aligned -> (i32, i32, i32, i32) {
        %a, %b, %c, %d = simt.vector_load %scores[%row, %first] + %c0
            : !topk.matrix<f32>
        ...
      } else {
        ... // Four gathers.
      }
      ...
    }
    simt.step (%thread: i32) {
      ... // %held#1 stands for %x.
    }
    ```
  }];
}

def ExpandStreamsPass : Simt_Pass<"simt-expand-streams"> {
  let summary = "Turns streams into loops of 16-byte loads";
  let description = [{
    The aligned body of the window is split among the team's blocks, and its ragged
    ends are read element by element. A thread tests a batch of scores into a bit
    mask, and runs the action only for the bits that are set, while its next batch is
    in flight. One atomic operation reserves the slots of a batch's appends. A stream
    that keeps everything has a mask only for each unlikely branch of its action. A cold one is not unrolled; nor is one
    that does much with every entry, off the likely path. A long
    action on the likely path has unguarded code for the batches in which all vectors exist,
    and prefetches the next batch. After the
    first read of its row, a block may prefetch the start of a later row.

    From `test/Dialect/Simt/expand-streams.mlir`,

    ```mlir
    simt.stream %in[%n][%n to %end] where (...) {score > %threshold} do (%x: f32, %i: i32) {
      simt.append to %counter (%slot: i32) {
        simt.store exclusive %i, %array[%slot]
      }
    }
    ```

    becomes, in outline:

    ```mlir
    %first:12 = simt.step {two of simt.vector_load, and a simt.global_load for the ends}
    simt.step (%thread: i32) {
      scf.while (%batch = %first) {...} do {
        %next = two of simt.vector_load
        %hits = a bit for each of the batch's 8 scores > %threshold
        scf.if %hits != 0 {
          %slot = simt.atomic_add (math.ctpop %hits), %counter[0]
          scf.while {...} do { simt.store exclusive %i, %array[%slot++] }
        }
      }
      ...
    }
    ```
  }];
}

def ExpandTablesPass : Simt_Pass<"simt-expand-tables"> {
  let summary = "Turns reads of tables into loads from shared arrays";
  let description = [{
    Until here a read is pure, so that it can stand in a region that is
    evaluated any number of times. The passes that follow need to see the load.
    A table that `topk.find` searches gets a hash index in each block, and each
    search becomes a loop over one of its buckets. The gathers that do not need a
    search move ahead of it.

    From `test/Dialect/Simt/expand-tables.mlir`,

    ```mlir
    %table = simt.table %words : !simt.array<8 x i32> -> !topk.table<6 x f32>
    %x = topk.element %table[%i] else %otherwise : !topk.table<6 x f32>
    ```

    becomes

    ```mlir
    %clamped = arith.minui %i, %c5 : i32
    %word = simt.load %words[%clamped] : !simt.array<8 x i32>
    %element = arith.bitcast %word : i32 to f32
    %inside = arith.cmpi ult, %i, %c6 : i32
    %x = arith.select %inside, %element, %otherwise : f32
    ```
  }];
}

def VectorizePass : Simt_Pass<"simt-vectorize"> {
  let summary = "Has a CPU's thread run several rounds of a loop at once";
  let description = [{
    Each `simt.simd_loop` becomes a loop over batches of 16 to 64 rounds, which are its
    *lanes*. Arithmetic is done on vectors, and so are accesses to adjacent elements. A
    branch becomes a mask of the lanes that take it. Any other op, such as an append,
    runs in a scalar loop over the lanes of its mask. A loop that would gain little stays
    scalar. The pass first expands keys, ranks and gathers, so that it sees their arithmetic.

    From `test/Dialect/Simt/vectorize.mlir`,

    ```mlir
    simt.simd_loop %begin to %end (%column: i32) {
      %score = simt.global_load %in[%row, %column] : !topk.matrix<f32>
      %high = arith.cmpf ogt, %score, %threshold : f32
      scf.if %high {
        simt.append to %counter (%slot: i32) { ... }
      }
    }
    ```

    becomes, for each whole batch and in outline:

    ```mlir
    %scores = simt.simd_load %in row %row[%first] : !topk.matrix<f32> -> vector<64xf32>
    %high = arith.cmpf ogt, %scores, %thresholds : vector<64xf32>
    %bits = vector.bitcast %high : vector<64xi1> to vector<1xi64>
    scf.while (%left = %bits) {
      %lane = math.cttz %left : i64
      simt.append to %counter (%slot: i32) { ... }
    }
    ```
  }];
  let dependentDialects = [
    "::mlir::vector::VectorDialect", "::topk::simt::SimtDialect"
  ];
}

def ExpandAppendsPass : Simt_Pass<"simt-expand-appends"> {
  let summary = "Gives each remaining append an atomic addition of its own";
  let description = [{
    The passes that write loops over batches have reserved those appends' slots
    together. The rest are in rare branches, rolled loops and ragged ends.

    From `test/Dialect/Simt/expand-appends.mlir`,

    ```mlir
    simt.append to %counter capacity %n (%slot: i32) {
      simt.store exclusive %thread, %list[%slot] : !simt.array<64 x i32>
      simt.yield
    }
    ```

    becomes

    ```mlir
    %slot = simt.atomic_add %c1, %counter[%c0] : !simt.array<1 x i32>
    %room = arith.cmpi ult, %slot, %n : i32
    scf.if %room {
      simt.store exclusive %thread, %list[%slot] : !simt.array<64 x i32>
    }
    ```
  }];
}

def HoistClearsPass : Simt_Pass<"simt-hoist-clears"> {
  let summary = "Clears fresh arrays early, so that they share a barrier";
  let description = [{
    An `alloc` and its `clear` move to the start of their block, and on out of any
    `simt.leader` or only likely arm of an `scf.if`.

    From `test/Dialect/Simt/hoist-clears.mlir`,

    ```mlir
    scf.if %test {
      %0 = simt.alloc : !simt.array<1 x i32>
      simt.clear %0 : !simt.array<1 x i32>
    } else {
      simt.barrier block
      %1 = simt.alloc : !simt.array<2 x i32>
      simt.clear %1 : !simt.array<2 x i32>
    } {topk.likely = "then"}
    ```

    becomes

    ```mlir
    %0 = simt.alloc : !simt.array<1 x i32>
    simt.clear %0 : !simt.array<1 x i32>
    scf.if %test {
    } else {
      %1 = simt.alloc : !simt.array<2 x i32>
      simt.clear %1 : !simt.array<2 x i32>
      simt.barrier block
    } {topk.likely = "then"}
    ```
  }];
}

def AllocateSharedPass : Simt_Pass<"simt-allocate-shared"> {
  let summary = "Places shared arrays, and checks the target's limit";
  let description = [{
    Large arrays whose lifetimes are disjoint may share bytes. Since sharing
    can cost a barrier, small ones do only if together they take over 16 KiB.
    If the schedule's resident blocks would not fit otherwise, arrays on the likely
    path share too, and then all the small ones. If several rows share a block, only arrays of one size
    share bytes.

    From `test/Dialect/Simt/allocate-shared.mlir`,

    ```mlir
    %0 = simt.alloc : !simt.array<512 x i32>
    simt.clear %0 : !simt.array<512 x i32>
    %1 = simt.alloc : !simt.array<256 x i32>
    simt.clear %1 : !simt.array<256 x i32>
    %2 = simt.alloc : !simt.array<1 x i32>
    ```

    with 6,000 bytes for two blocks becomes

    ```mlir
    %0 = simt.alloc at 0 : !simt.array<512 x i32>
    simt.clear %0 : !simt.array<512 x i32>
    %1 = simt.alloc at 0 : !simt.array<256 x i32>
    simt.clear %1 : !simt.array<256 x i32>
    %2 = simt.alloc at 2048 : !simt.array<1 x i32>
    ```
  }];
}

def AllocateWorkspacePass : Simt_Pass<"simt-allocate-workspace"> {
  let summary = "Places the arrays that are in the workspace";
  let description = [{
    Each starts a cache line, so that the atomics on one do not hold up another.
    Zeroed arrays come first, and can be cleared as one. The offset of an array in
    the slots is multiplied at run time by the number of slots, and counts from the
    end of the other arrays.

    From `test/Dialect/Simt/allocate-workspace.mlir`,

    ```mlir
    %0 = simt.alloc : !simt.array<40 x i32, workspace>
    %1 = simt.alloc zeroed : !simt.array<1 x i32, workspace>
    %2 = simt.alloc : !simt.array<4 x i32, slots>
    ```

    becomes, in a grid, whose barrier takes the first cache line,

    ```mlir
    %0 = simt.alloc at 256 : !simt.array<40 x i32, workspace>
    %1 = simt.alloc zeroed at 128 : !simt.array<1 x i32, workspace>
    %2 = simt.alloc at 0 : !simt.array<4 x i32, slots>
    ```
  }];
}

def InsertBarriersPass : Simt_Pass<"simt-insert-barriers"> {
  let summary = "Puts a barrier between each two steps that could race";
  let description = [{
    A race needs two accesses to overlapping memory that do not commute. The
    barrier spans the team if either may come from another block. There is also
    one before a block first touches another's shared memory, since that block may
    not have started, and one after the last time, since it may exit. In a grid, a
    light barrier waits for the zeroed arrays to be cleared. It comes before the
    first use of one, and before the first full barrier of the team, whose counter
    is cleared with them.

    From `test/Dialect/Simt/insert-barriers.mlir`,

    ```mlir
    simt.clear %array
    %0 = simt.atomic_add %n, %array[%n]
    %1 = simt.atomic_add %n, %array[%n]
    %2 = simt.load %array[%n]
    ```

    becomes

    ```mlir
    simt.clear %array
    simt.barrier block
    %0 = simt.atomic_add %n, %array[%n]
    %1 = simt.atomic_add %n, %array[%n]
    simt.barrier block
    %2 = simt.load %array[%n]
    ```
  }];
}
