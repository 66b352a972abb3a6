// RUN: topk-opt %s --split-input-file --verify-diagnostics

topk.kernel @k() {
  // expected-error @below {{an array's size must be a positive 'i32'}}
  %0 = simt.alloc : !simt.array<0 x i32>
}

// -----

topk.kernel @k() {
  simt.step (%thread: i32) {
    // expected-error @below {{needs the whole block, so it cannot be in a step}}
    simt.barrier block
    simt.yield
  }
}

// -----

topk.kernel @k() {
  // expected-error @below {{region must take 'i32'}}
  simt.step () {
    simt.yield
  }
}

// -----

topk.kernel @k() {
  // expected-error @below {{region must yield ('i64')}}
  %0 = simt.step -> (i64) (%thread: i32) {
    simt.yield %thread : i32
  }
}

// -----

topk.kernel @k(%in: !topk.matrix<f32>, %n: i32, %to: i64) {
  // expected-error @below {{can yield only scalars}}
  %0 = simt.step -> (!topk.matrix<f32>) (%thread: i32) {
    simt.yield %in : !topk.matrix<f32>
  }
}

// -----

topk.kernel @k(%in: !topk.matrix<f32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  // expected-error @below {{region must take 'f32', 'i32'}}
  simt.sweep %set : !topk.set<f32> (%x: f32) {
    simt.yield
  }
}

// -----

topk.kernel @k(%in: !topk.matrix<f32>, %n: i32, %to: i64) {
  // expected-error @below {{predicate must have no effects}}
  simt.stream %in[%n][%n to %n] : !topk.matrix<f32>
  where (%x: f32, %i: i32) {
    %0 = simt.global_load %in[%n, %i] : !topk.matrix<f32>
    %1 = arith.cmpf olt, %0, %x : f32
    simt.yield %1 : i1
  } do (%x: f32, %i: i32) {
    simt.yield
  }
}

// -----

topk.kernel @k() {
  simt.leader {
    // expected-error @below {{involves blocks that skip 'simt.leader'}}
    simt.barrier team
  }
}

// -----

topk.kernel @k(%n: i32) {
  %array = simt.alloc : !simt.array<1 x i32>
  simt.leader {
    // expected-error @below {{involves blocks that skip 'simt.leader'}}
    %0 = simt.load %array[%n] in %n : !simt.array<1 x i32>
  }
}

// -----

topk.kernel @k(%n: i32) {
  // expected-error @below {{needs a table that is not empty}}
  %0 = simt.lookup %n in []
}

// -----

topk.kernel @k(%in: !topk.matrix<f32, strided>, %n: i32) {
  // expected-error @below {{needs a matrix whose columns are adjacent}}
  %0:4 = simt.vector_load %in[%n, %n] + %n : !topk.matrix<f32, strided>
}

// -----

topk.kernel @k(%in: !topk.matrix<f32>, %n: i32, %to: i64) {
  %found = simt.alloc : !simt.array<1 x i32>
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  %true = arith.constant true
  %array = simt.alloc : !simt.array<8 x f32>
  // expected-error @below {{must be array of 'i32'}}
  %0 = simt.cached %set in %array size %n if %true
      total %n counter %found capacity %n
      : !topk.set<f32>, !simt.array<8 x f32>
}

// -----

topk.kernel @k(%in: !topk.matrix<f32>, %n: i32) {
  // expected-error @below {{holds registers, which its schedule does not ask for}}
  %0 = simt.window %in[%n][%n to %n] held(%n : i32) : !topk.matrix<f32>
}

// -----

topk.kernel @k(%in: !topk.matrix<f32>, %n: i32) schedule<threads = 32, capacity = 0, registers = true> {
  // expected-error @below {{must hold 20 words of 32 bits}}
  %0 = simt.window %in[%n][%n to %n] held(%n : i32) : !topk.matrix<f32>
}

// -----

topk.kernel @k(%out: !topk.matrix<i32>, %n: i32) {
  %counter = simt.alloc : !simt.array<1 x i32>
  // expected-error @below {{region must take 'i32'}}
  simt.append to %counter () {
    simt.yield
  }
}

// -----

topk.kernel @k(%out: !topk.matrix<i32>, %n: i32) {
  %low = simt.alloc : !simt.array<36 x i32>
  // expected-error @below {{needs an array for each 32 bits of a total}}
  %sums = simt.scan %low : !simt.array<36 x i32> -> !topk.sums<10 x i64>
}

// -----

topk.kernel @k(%out: !topk.matrix<i32>, %n: i32) {
  %words = simt.alloc : !simt.array<1 x i32>
  // expected-error @below {{needs an array with room for an entry}}
  simt.sort %n of %words : !simt.array<1 x i32>
  by (%x: i32, %i: i32) {
    %rank = topk.rank %x, %i ties low : i32
    simt.yield %rank : i64
  } do (%x: i32, %i: i32, %place: i32) {
    simt.global_store exclusive %i, %out[%n, %place] : !topk.matrix<i32>
    simt.yield
  }
}

// -----

topk.kernel @k(%out: !topk.matrix<i32>, %n: i32) {
  // expected-error @below {{region must yield a rank of 64, 128 or 256 bits}}
  simt.rank_each %n most 8 read (%slot: i32) {
    simt.yield %n, %slot : i32, i32
  } by (%x: i32, %i: i32) {
    simt.yield %x : i32
  } do (%x: i32, %i: i32, %place: i32) {
    simt.yield
  }
}

// -----

topk.kernel @k(%out: !topk.matrix<i32>, %n: i32) {
  simt.sort_in_place %n by (%i: i32, %j: i32) {
    // expected-error @below {{needs the whole block, so it cannot be in a step}}
    simt.barrier block
    simt.yield
  }
}

// -----

topk.kernel @k(%x: f64) {
  %partial = simt.variable %x : !simt.variable<f64>
  // expected-error @below {{can only add floats}}
  %0 = simt.reduce umax %partial : !simt.variable<f64>
}

// -----

topk.kernel @k() {
  // expected-error @below {{can be zeroed only in a grid's workspace, outside any loop}}
  %0 = simt.alloc zeroed : !simt.array<1 x i32>
}

// -----

topk.kernel @k() schedule<threads = 32, capacity = 0, long_sorts = true> {
  // expected-error @below {{can be zeroed only in a grid's workspace, outside any loop}}
  %0 = simt.alloc zeroed : !simt.array<1 x i32, workspace>
}

// -----

topk.kernel @k(%n: i32) {
  scf.for %i = %n to %n step %n : i32 {
    // expected-error @below {{can be zeroed only in a grid's workspace, outside any loop}}
    %0 = simt.alloc zeroed : !simt.array<1 x i32, workspace>
  }
}

// -----

topk.kernel @k() {
  simt.each_block {
    // expected-error @below {{involves blocks that skip 'simt.each_block'}}
    simt.barrier team
  }
}

// -----

topk.kernel @k(%n: i32) {
  simt.leader {
    // expected-error @below {{expects parent op 'topk.kernel'}}
    simt.assign %n of %n to %n
  }
}

// -----

topk.kernel @k(%n: i32) {
  // expected-error @below {{attribute 'lanes' failed to satisfy constraint}}
  %0 = simt.shuffle %n xor %n {lanes = 3 : i32}
}

// -----

topk.kernel @k(%n: i32) schedule<threads = 64, capacity = 0> {
  %t = arith.constant true
  // expected-error @below {{needs a team of one warp or less}}
  %0 = simt.rank_lowest %n most 8 of %n ties low read (%slot: i32) {
    simt.yield %t, %n, %slot : i1, i32, i32
  } by (%x: i32, %i: i32) {
    simt.yield %x : i32
  } do (%x: i32, %i: i32, %place: i32) {
    simt.yield
  }
}

// -----

topk.kernel @k(%n: i32) schedule<threads = 32, capacity = 0, grid = true> {
  %t = arith.constant true
  // expected-error @below {{needs a team of one warp or less}}
  %0 = simt.rank_lowest %n most 8 of %n ties low read (%slot: i32) {
    simt.yield %t, %n, %slot : i1, i32, i32
  } by (%x: i32, %i: i32) {
    simt.yield %x : i32
  } do (%x: i32, %i: i32, %place: i32) {
    simt.yield
  }
}

// -----

topk.kernel @k(%n: i32) {
  %t = arith.constant true
  // expected-error @below {{region must take an entry, and yield its key}}
  %0 = simt.rank_lowest %n most 8 of %n ties low read (%slot: i32) {
    simt.yield %t, %n, %slot : i1, i32, i32
  } by (%x: i32, %i: i32) {
    simt.yield
  } do (%x: i32, %i: i32, %place: i32) {
    simt.yield
  }
}

// -----

topk.kernel @k(%n: i32, %f: f32) {
  %t = arith.constant true
  // expected-error @below {{needs a scalar score, and a key of up to 128 bits}}
  %0 = simt.rank_lowest %n most 8 of %n ties low read (%slot: i32) {
    simt.yield %t, %n, %slot : i1, i32, i32
  } by (%x: i32, %i: i32) {
    simt.yield %f : f32
  } do (%x: i32, %i: i32, %place: i32) {
    simt.yield
  }
}

// -----

topk.kernel @k(%n: i32) {
  // expected-error @below {{region must yield ('i1', 'i32', 'i32')}}
  %0 = simt.rank_lowest %n most 8 of %n ties low read (%slot: i32) {
    simt.yield %n, %slot : i32, i32
  } by (%x: i32, %i: i32) {
    simt.yield %x : i32
  } do (%x: i32, %i: i32, %place: i32) {
    simt.yield
  }
}

// -----

topk.kernel @k(%n: i32) schedule<threads = 32, capacity = 0> {
  %words = simt.alloc : !simt.array<4 x i32, slots>
  // expected-error @below {{sorts in the workspace, which its schedule does not ask for}}
  simt.sort %n of %words : !simt.array<4 x i32, slots>
  by (%x: i32, %i: i32) {
    %rank = topk.rank %x, %i ties low : i32
    simt.yield %rank : i64
  } do (%x: i32, %i: i32, %place: i32) {
    simt.yield
  }
}

// -----

topk.kernel @k(%thread: i32) {
  // expected-error @below {{needs a place below the run's length}}
  %0 = simt.in_run %thread place 4 of 4
}

// -----

topk.kernel @k() schedule<threads = 32, capacity = 0> {
  %counter = simt.alloc : !simt.array<1 x i32>
  %shares = simt.alloc : !simt.array<32 x i32>
  // expected-error @below {{needs all blocks of a cluster}}
  %total = simt.count_cluster %counter into %shares : !simt.array<32 x i32>
}

// -----

topk.kernel @k() schedule<threads = 32, capacity = 0, cluster = true> {
  %counter = simt.alloc : !simt.array<1 x i32>
  %shares = simt.alloc : !simt.array<16 x i32>
  // expected-error @below {{needs a shared array with an element for each lane}}
  %total = simt.count_cluster %counter into %shares : !simt.array<16 x i32>
}

// -----

topk.kernel @k(%n: i32) {
  %words = simt.alloc : !simt.array<8 x i32>
  %table = simt.table %words : !simt.array<8 x i32> -> !topk.table<8 x f32>
  // expected-error @below {{needs a table of 'i32'}}
  %may = simt.may_find %n in %table : !topk.table<8 x f32>
}
