// RUN: topk-opt %s --topk-set-schedule --simt-materialize-buffers | FileCheck %s

// CHECK-LABEL: @the_fallback_tries_an_outer_buffer_and_then_the_window
// CHECK-NOT: simt.cached
// CHECK: scf.if %[[INNER:.*]] {
// CHECK:   simt.load %{{.*}} : !simt.array<4 x i32>
// CHECK: } else {
// CHECK:   simt.load %{{.*}} : !simt.array<64 x i32>
// CHECK: } else {
// CHECK-NOT: simt.load
// CHECK:   simt.trace_read
// CHECK:   simt.stream cold %arg0{{.*}} where (%[[X:.*]]: i32, %{{.*}}: i32) {
// CHECK:     arith.cmpi sgt, %[[X]], %arg1
// CHECK: } {topk.likely = "then"}
topk.kernel @the_fallback_tries_an_outer_buffer_and_then_the_window(%in: !topk.matrix<i32>, %n: i32) {
  %found = simt.alloc : !simt.array<1 x i32>
  %large = simt.alloc : !simt.array<64 x i32>
  %small = simt.alloc : !simt.array<4 x i32>
  %row = topk.row
  %fits = arith.cmpi ult, %n, %row : i32
  %window = simt.window %in[%row][%n to %n] : !topk.matrix<i32>
  %outer = simt.cached %window in %large size %n if %fits
      total %n counter %found capacity %n
      : !topk.set<i32>, !simt.array<64 x i32>
  %high = topk.filter %outer : !topk.set<i32> (%x: i32, %i: i32) {
    %0 = arith.cmpi sgt, %x, %n : i32
    topk.yield %0 : i1
  }
  %inner = simt.cached %high in %small size %n if %fits
      total %n counter %found capacity %n
      : !topk.set<i32>, !simt.array<4 x i32>
  simt.sweep %inner : !topk.set<i32> (%x: i32, %i: i32) {
    simt.yield
  }
}

// CHECK-LABEL: @the_fallback_stops_at_a_resident_ancestor
// CHECK: scf.if
// CHECK:   simt.load %{{.*}} : !simt.array<4 x i32>
// CHECK: } else {
// CHECK:   simt.load %{{.*}} : !simt.array<64 x i32>
// CHECK-NOT: simt.stream
topk.kernel @the_fallback_stops_at_a_resident_ancestor(%in: !topk.matrix<i32>, %n: i32) {
  %found = simt.alloc : !simt.array<1 x i32>
  %large = simt.alloc : !simt.array<64 x i32>
  %small = simt.alloc : !simt.array<4 x i32>
  %row = topk.row
  %true = arith.constant true
  %fits = arith.cmpi ult, %n, %row : i32
  %window = simt.window %in[%row][%n to %n] : !topk.matrix<i32>
  %outer = simt.cached %window in %large size %n if %true
      total %n counter %found capacity %n
      : !topk.set<i32>, !simt.array<64 x i32>
  %inner = simt.cached %outer in %small size %n if %fits
      total %n counter %found capacity %n
      : !topk.set<i32>, !simt.array<4 x i32>
  simt.sweep %inner : !topk.set<i32> (%x: i32, %i: i32) {
    simt.yield
  }
}

// CHECK-LABEL: @only_appends_leave_their_guards
// CHECK: simt.ballot
// CHECK: simt.atomic_add %{{.*}}, %[[ARRAY:.*]][%c0_i32
// CHECK: simt.shuffle
// CHECK: scf.if
// CHECK: simt.atomic_add %c1_i32, %[[ARRAY]][%c0_i32]
topk.kernel @only_appends_leave_their_guards(%in: !topk.matrix<i32>, %n: i32) {
  %found = simt.alloc : !simt.array<1 x i32>
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %true = arith.constant true
  %bins = simt.alloc : !simt.array<1 x i32>
  %array = simt.alloc : !simt.array<2048 x i32>
  %window = simt.window %in[%n][%n to %n] : !topk.matrix<i32>
  %set = simt.cached %window in %array size %n if %true
      total %n counter %found capacity %n
      : !topk.set<i32>, !simt.array<2048 x i32>
  simt.sweep %set : !topk.set<i32> (%x: i32, %i: i32) {
    %inside = arith.cmpi ult, %n, %one : i32
    scf.if %inside {
      %0 = simt.atomic_add %one, %bins[%zero] : !simt.array<1 x i32>
      simt.append to %bins (%slot: i32) {
        simt.yield
      }
    }
    simt.yield
  }
}

// CHECK-LABEL: @a_rare_append_stays_in_its_branch
// CHECK-NOT: simt.ballot
// CHECK: simt.append
// CHECK-NOT: simt.ballot
topk.kernel @a_rare_append_stays_in_its_branch(%in: !topk.matrix<i32>, %n: i32) {
  %found = simt.alloc : !simt.array<1 x i32>
  %true = arith.constant true
  %counter = simt.alloc : !simt.array<1 x i32>
  %array = simt.alloc : !simt.array<2048 x i32>
  %window = simt.window %in[%n][%n to %n] : !topk.matrix<i32>
  %set = simt.cached %window in %array size %n if %true
      total %n counter %found capacity %n
      : !topk.set<i32>, !simt.array<2048 x i32>
  simt.sweep %set : !topk.set<i32> (%x: i32, %i: i32) {
    %equal = arith.cmpi eq, %x, %n : i32
    scf.if %equal {
      simt.append to %counter (%slot: i32) {
        simt.yield
      }
    }
    simt.yield
  }
}

// CHECK-LABEL: @four_lanes_share_a_segment_of_32
// CHECK: simt.step
// CHECK-COUNT-8: simt.global_load
// CHECK-NOT: simt.global_load
// CHECK-COUNT-2: simt.shuffle
// CHECK-NOT: simt.shuffle
topk.kernel @four_lanes_share_a_segment_of_32(%in: !topk.matrix<i32>, %n: i32) {
  %row = topk.row
  %window = simt.window %in[%row][%row to %n] : !topk.matrix<i32>
  %sums = topk.segments %window[%row to %n] by 32 from %n : !topk.set<i32> (%a: i32, %b: i32) {
    %0 = arith.addi %a, %b : i32
    topk.yield %0 : i32
  }
  simt.sweep %sums : !topk.set<i32> (%x: i32, %i: i32) {
    simt.yield
  }
}

// CHECK-LABEL: @one_block_visits_a_mirrored_set_unless_each_is_to
// CHECK: %[[BLOCK:.*]] = simt.block
// CHECK: %[[IS_FIRST:.*]] = arith.cmpi eq, %[[BLOCK]]
// CHECK: %[[SIZE:.*]] = arith.select %[[IS_FIRST]], %arg1
// CHECK: scf.for {{.*}} to %[[SIZE]]
// CHECK-NOT: simt.block
// CHECK: scf.for {{.*}} to %arg1
// CHECK: simt.each_block
topk.kernel @one_block_visits_a_mirrored_set_unless_each_is_to(%in: !topk.matrix<i32>, %n: i32)
    schedule<threads = 64, capacity = 0, cluster = true> {
  %true = arith.constant true
  %words = simt.alloc : !simt.array<4 x i32>
  %counter = simt.alloc : !simt.array<1 x i32>
  %window = simt.window %in[%n][%n to %n] : !topk.matrix<i32>
  %set = simt.cached %window in %words size %n if %true
      total %n counter %counter capacity %n
      : !topk.set<i32>, !simt.array<4 x i32>
  simt.sweep %set : !topk.set<i32> (%x: i32, %i: i32) {
    simt.yield
  }
  simt.sweep in_each_block %set : !topk.set<i32> (%x: i32, %i: i32) {
    simt.yield
  }
  %range = topk.range %n
  simt.sweep in_each_block %range : !topk.set<i32> (%x: i32, %i: i32) {
    simt.yield
  }
}
