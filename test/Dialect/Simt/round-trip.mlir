// RUN: topk-opt %s | topk-opt | FileCheck %s
// RUN: topk-opt %s --mlir-print-op-generic | topk-opt | FileCheck %s

// CHECK-LABEL: @threads
topk.kernel @threads(%n: i32) {
  // CHECK: simt.block{{$}}
  %block = simt.block
  // CHECK: simt.blocks
  %blocks = simt.blocks
  // CHECK: simt.capacity_limit
  %limit = simt.capacity_limit
  // CHECK: simt.barrier team light
  simt.barrier team light
  // CHECK: simt.leader {
  simt.leader {
    // CHECK: simt.step -> (i32) (%[[THREAD:.*]]: i32) {
    %result = simt.step -> (i32) (%thread: i32) {
      // CHECK: simt.shuffle %[[THREAD]] xor %arg0
      %0 = simt.shuffle %thread xor %n
      %1 = arith.cmpi eq, %0, %n : i32
      // CHECK: simt.ballot %
      %2 = simt.ballot %1
      // CHECK: %[[MAX:.*]] = simt.warp_reduce umax %[[THREAD]]
      %3 = simt.warp_reduce umax %thread
      // CHECK: simt.yield %[[MAX]] : i32
      simt.yield %3 : i32
    }
  }
}

// CHECK-LABEL: @memory
topk.kernel @memory(%matrix: !topk.matrix<i32>, %n: i32) {
  // CHECK: %0 = simt.variable %arg1 : !simt.variable<i32>
  %variable = simt.variable %n : !simt.variable<i32>
  // CHECK: simt.get %0 : !simt.variable<i32>
  %0 = simt.get %variable : !simt.variable<i32>
  // CHECK: simt.set %0 = %arg1 : !simt.variable<i32>
  simt.set %variable = %n : !simt.variable<i32>
  // CHECK: %[[A:.*]] = simt.alloc at 16 : !simt.array<4 x i32>
  %array = simt.alloc at 16 : !simt.array<4 x i32>
  // CHECK: simt.clear %[[A]] : !simt.array<4 x i32>
  simt.clear %array : !simt.array<4 x i32>
  // CHECK: simt.load %[[A]][%arg1] in %arg1 : !simt.array<4 x i32>
  %1 = simt.load %array[%n] in %n : !simt.array<4 x i32>
  // CHECK: simt.store exclusive %arg1, %[[A]][%arg1] : !simt.array<4 x i32>
  simt.store exclusive %n, %array[%n] : !simt.array<4 x i32>
  // CHECK: simt.atomic_add %arg1, %[[A]][%arg1] : !simt.array<4 x i32>
  %2 = simt.atomic_add %n, %array[%n] : !simt.array<4 x i32>
  // CHECK: simt.table %[[A]] : !simt.array<4 x i32> -> !topk.table<4 x f32>
  %table = simt.table %array : !simt.array<4 x i32> -> !topk.table<4 x f32>
  // CHECK: simt.lookup %arg1 in [2, 3, 5]
  %3 = simt.lookup %n in [2, 3, 5]
  // CHECK: simt.address %arg0[%arg1, %arg1] : !topk.matrix<i32>
  %4 = simt.address %matrix[%n, %n] : !topk.matrix<i32>
  // CHECK: simt.global_load %arg0[%arg1, %arg1] : !topk.matrix<i32>
  %5 = simt.global_load %matrix[%n, %n] : !topk.matrix<i32>
  // CHECK: simt.vector_load %arg0[%arg1, %arg1] + %arg1 : !topk.matrix<i32>
  %6:4 = simt.vector_load %matrix[%n, %n] + %n : !topk.matrix<i32>
  // CHECK: simt.prefetch %arg0[%arg1, %arg1], %arg1 : !topk.matrix<i32>
  simt.prefetch %matrix[%n, %n], %n : !topk.matrix<i32>
  // CHECK: simt.global_store %arg1, %arg0[%arg1, %arg1] : !topk.matrix<i32>
  simt.global_store %n, %matrix[%n, %n] : !topk.matrix<i32>
}

// CHECK-LABEL: @sweeps
topk.kernel @sweeps(%in: !topk.matrix<i32>, %n: i32) {
  %found = simt.alloc : !simt.array<1 x i32>
  %true = arith.constant true
  %array = simt.alloc : !simt.array<4 x i32>
  // CHECK: %[[WINDOW:.*]] = simt.window %arg0[%arg1][%arg1 to %arg1] : !topk.matrix<i32>
  %window = simt.window %in[%n][%n to %n] : !topk.matrix<i32>
  // CHECK: %[[SET:.*]] = simt.cached %[[WINDOW]] in %1 size %arg1 if %true total %arg1 counter %0 capacity %arg1
  %set = simt.cached %window in %array size %n if %true
      total %n counter %found capacity %n
      : !topk.set<i32>, !simt.array<4 x i32>
  // CHECK: simt.sweep %[[SET]] : !topk.set<i32> (%{{.*}}: i32, %{{.*}}: i32) {
  simt.sweep %set : !topk.set<i32> (%x: i32, %i: i32) {
    simt.yield
  }
  // CHECK: simt.stream cold %arg0[%arg1][%arg1 to %arg1] : !topk.matrix<i32> where (
  // CHECK: } do (
  simt.stream cold %in[%n][%n to %n] : !topk.matrix<i32>
  where (%x: i32, %i: i32) {
    simt.yield %true : i1
  } do (%x: i32, %i: i32) {
    simt.yield
  }
}

// CHECK-LABEL: @teams_and_outputs
// CHECK: simt.append to %0 on_leader capacity %arg1 (%{{.*}}: i32) {
// CHECK: simt.reduce add %{{.*}} : !simt.variable<i32>
// CHECK: simt.scan %1 : !simt.array<36 x i32> -> !topk.sums<10 x i32>
// CHECK: simt.rank_each %arg1 most 8 read (
// CHECK: simt.sort %arg1 of %1 : !simt.array<36 x i32> by (
// CHECK: simt.sort_in_place %arg1 by (
// CHECK: %[[FIRST:.*]] = simt.cursor %[[SINK:.*]] : !topk.sink<i32>
// CHECK: simt.put exclusive %arg1, %arg1 to %[[SINK]][%[[FIRST]]] : !topk.sink<i32>
// CHECK: simt.close %[[SINK]] : !topk.sink<i32>
// CHECK: simt.trace_read
// CHECK: simt.trace_buffer %arg1, %true
topk.kernel @teams_and_outputs(%out: !topk.matrix<i32>, %n: i32) {
  %counter = simt.alloc : !simt.array<1 x i32>
  %words = simt.alloc : !simt.array<36 x i32>
  simt.append to %counter on_leader capacity %n (%slot: i32) {
    simt.yield
  }
  %partial = simt.variable %n : !simt.variable<i32>
  %total = simt.reduce add %partial : !simt.variable<i32>
  %sums = simt.scan %words : !simt.array<36 x i32> -> !topk.sums<10 x i32>
  simt.rank_each %n most 8 read (%slot: i32) {
    simt.yield %n, %slot : i32, i32
  } by (%x: i32, %i: i32) {
    %rank = topk.rank %x, %i ties low : i32
    simt.yield %rank : i64
  } do (%x: i32, %i: i32, %place: i32) {
    simt.global_store exclusive %i, %out[%n, %place] : !topk.matrix<i32>
    simt.yield
  }
  simt.sort %n of %words : !simt.array<36 x i32>
  by (%x: i32, %i: i32) {
    %rank = topk.rank %x, %i ties low : i32
    simt.yield %rank : i64
  } do (%x: i32, %i: i32, %place: i32) {
    simt.global_store exclusive %i, %out[%n, %place] : !topk.matrix<i32>
    simt.yield
  }
  simt.sort_in_place %n by (%i: i32, %j: i32) {
    simt.yield
  }
  %sink = topk.sink %out : !topk.matrix<i32> pad %n : i32 -> !topk.sink<i32> (%x: i32, %i: i32) {
    topk.yield %i : i32
  }
  %first = simt.cursor %sink : !topk.sink<i32>
  simt.put exclusive %n, %n to %sink[%first] : !topk.sink<i32>
  simt.close %sink : !topk.sink<i32>
  %true = arith.constant true
  simt.trace_read
  simt.trace_buffer %n, %true
}

// CHECK-LABEL: @grids_and_the_workspace
// CHECK-NEXT: %0 = simt.grid_block{{$}}
// CHECK-NEXT: %1 = simt.grid_blocks
// CHECK-NEXT: %2 = simt.launch_rows
// CHECK-NEXT: simt.assign %0 of %1 to %2
// CHECK-NEXT: %3 = simt.slots
// CHECK-NEXT: %4 = simt.alloc zeroed at 128 : !simt.array<1 x i32, workspace>
// CHECK-NEXT: simt.alloc : !simt.array<4 x i32, slots>
// CHECK-NEXT: simt.view %arg0[%2, %3] : !topk.matrix<i32> -> !simt.array<8 x i64, workspace>
// CHECK-NEXT: simt.each_block {
// CHECK-NEXT: simt.append to %4 : !simt.array<1 x i32, workspace> capacity %3 (
topk.kernel @grids_and_the_workspace(%workspace: !topk.matrix<i32>) {
  %block = simt.grid_block
  %blocks = simt.grid_blocks
  %rows = simt.launch_rows
  simt.assign %block of %blocks to %rows
  %slots = simt.slots
  %counter = simt.alloc zeroed at 128 : !simt.array<1 x i32, workspace>
  %list = simt.alloc : !simt.array<4 x i32, slots>
  %view = simt.view %workspace[%rows, %slots]
      : !topk.matrix<i32> -> !simt.array<8 x i64, workspace>
  simt.each_block {
    simt.append to %counter : !simt.array<1 x i32, workspace> capacity %slots (%slot: i32) {
      simt.yield
    }
  }
}

// CHECK-LABEL: @parts_of_a_warp
// CHECK: simt.shuffle %{{.*}} up %arg0 {lanes = 4 : i32}
// CHECK: simt.ballot %true {lanes = 16 : i32}
// CHECK: simt.rank_lowest %arg0 most 8 of dense %arg0 ties high read (
// CHECK: } by (
// CHECK: } do (
topk.kernel @parts_of_a_warp(%n: i32) {
  %true = arith.constant true
  simt.step (%thread: i32) {
    %0 = simt.shuffle %thread up %n {lanes = 4 : i32}
    %1 = simt.ballot %true {lanes = 16 : i32}
    simt.yield
  }
  %found = simt.rank_lowest %n most 8 of dense %n ties high read (%slot: i32) {
    simt.yield %true, %n, %slot : i1, i32, i32
  } by (%x: i32, %i: i32) {
    simt.yield %x : i32
  } do (%x: i32, %i: i32, %place: i32) {
    simt.yield
  }
}
