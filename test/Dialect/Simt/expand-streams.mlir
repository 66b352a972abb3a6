// RUN: topk-opt %s --topk-set-schedule="loads=2" --simt-expand-streams | FileCheck %s

// CHECK-LABEL: @loads_start_early_and_slots_are_reserved_once_a_batch
// CHECK-COUNT-2: simt.vector_load
// CHECK: simt.global_load
// CHECK: simt.clear
// CHECK: scf.while
// CHECK-COUNT-2: simt.vector_load
// CHECK-COUNT-8: arith.cmpf ogt
// CHECK: %[[HITS:.*]] = math.ctpop
// CHECK: simt.atomic_add %[[HITS]]
// CHECK-NEXT: scf.while
// CHECK-NOT: simt.atomic_add
// CHECK: simt.store exclusive
topk.kernel @loads_start_early_and_slots_are_reserved_once_a_batch(%in: !topk.matrix<f32>, %n: i32, %end: i32, %threshold: f32) {
  %array = simt.alloc : !simt.array<64 x i32>
  %counter = simt.alloc : !simt.array<1 x i32>
  simt.clear %counter : !simt.array<1 x i32>
  simt.stream %in[%n][%n to %end] : !topk.matrix<f32>
  where (%x: f32, %i: i32) {
    %0 = arith.cmpf ogt, %x, %threshold : f32
    simt.yield %0 : i1
  } do (%x: f32, %i: i32) {
    simt.append to %counter (%slot: i32) {
      simt.store exclusive %i, %array[%slot] : !simt.array<64 x i32>
      simt.yield
    }
    simt.yield
  }
}

// CHECK-LABEL: @a_column_stride_is_read_element_by_element
// CHECK-NOT: simt.vector_load
// CHECK: simt.global_load
// CHECK-NOT: simt.vector_load
topk.kernel @a_column_stride_is_read_element_by_element(%in: !topk.matrix<f32, strided>, %n: i32, %end: i32) {
  %true = arith.constant true
  simt.stream %in[%n][%n to %end] : !topk.matrix<f32, strided>
  where (%x: f32, %i: i32) {
    simt.yield %true : i1
  } do (%x: f32, %i: i32) {
    simt.yield
  }
}

// CHECK-LABEL: @a_full_list_ends_the_loop_over_hits
// CHECK: simt.atomic_add
// CHECK: arith.cmpi ult, %{{.*}}, %arg1
// CHECK: scf.condition
// CHECK-NOT: arith.cmpi ult
// CHECK: simt.store exclusive
topk.kernel @a_full_list_ends_the_loop_over_hits(%in: !topk.matrix<i32>, %n: i32, %end: i32) {
  %zero = arith.constant 0 : i32
  %array = simt.alloc : !simt.array<64 x i32>
  %counter = simt.alloc : !simt.array<1 x i32>
  simt.stream %in[%n][%n to %end] : !topk.matrix<i32>
  where (%x: i32, %i: i32) {
    %0 = arith.cmpi sgt, %x, %zero : i32
    simt.yield %0 : i1
  } do (%x: i32, %i: i32) {
    simt.append to %counter capacity %n (%slot: i32) {
      simt.store exclusive %i, %array[%slot] : !simt.array<64 x i32>
      simt.yield
    }
    simt.yield
  }
}

// CHECK-LABEL: @a_gather_at_the_entrys_own_column_is_a_vector_load
// CHECK: simt.vector_load %arg0
// CHECK: simt.vector_load %arg1
// Where the second matrix is misaligned or too narrow, it is still gathered.
// CHECK: } else {
// CHECK-COUNT-4: topk.gather %arg1
// CHECK: } {topk.likely = "then"}
topk.kernel @a_gather_at_the_entrys_own_column_is_a_vector_load(%in: !topk.matrix<i32>, %bias: !topk.matrix<i32>, %n: i32, %end: i32) {
  simt.stream %in[%n][%n to %end] : !topk.matrix<i32>
  where (%x: i32, %i: i32) {
    %0 = topk.gather %bias[%n, %i] else %n : !topk.matrix<i32>
    %1 = arith.cmpi sgt, %x, %0 : i32
    simt.yield %1 : i1
  } do (%x: i32, %i: i32) {
    simt.yield
  }
}

// CHECK-LABEL: @a_shifted_gather_is_read_at_the_two_ends_of_a_vector
// CHECK-COUNT-2: simt.vector_load %arg0
// An aligned vector needs only one, and no test of the bounds.
// CHECK: scf.if
// CHECK-COUNT-2: simt.global_load %arg1
// CHECK-NOT: simt.global_load
// CHECK: } else {
// CHECK-COUNT-4: topk.gather %arg1
// CHECK-NOT: topk.gather
// CHECK: scf.while
// CHECK-COUNT-2: simt.vector_load %arg0
// CHECK-COUNT-4: topk.gather %arg1
// One more is for the row's ragged ends.
// CHECK: topk.gather %arg1
// CHECK-NOT: topk.gather
topk.kernel @a_shifted_gather_is_read_at_the_two_ends_of_a_vector(%in: !topk.matrix<i32>, %mask: !topk.matrix<i32>, %n: i32, %end: i32) {
  %five = arith.constant 5 : i32
  simt.stream %in[%n][%n to %end] : !topk.matrix<i32>
  where (%x: i32, %i: i32) {
    %0 = arith.shrsi %i, %five : i32
    %1 = topk.gather %mask[%n, %0] else %n : !topk.matrix<i32>
    %2 = arith.cmpi sgt, %x, %1 : i32
    simt.yield %2 : i1
  } do (%x: i32, %i: i32) {
    simt.yield
  }
}

// CHECK-LABEL: @a_masks_bits_come_from_one_shift_of_two_words
// CHECK: scf.while
// CHECK: arith.shrui %{{.*}} : i64
topk.kernel @a_masks_bits_come_from_one_shift_of_two_words(%in: !topk.matrix<i32>, %mask: !topk.matrix<i32>, %n: i32, %end: i32) {
  %one = arith.constant 1 : i32
  %five = arith.constant 5 : i32
  %low_bits = arith.constant 31 : i32
  simt.stream %in[%n][%n to %end] : !topk.matrix<i32>
  where (%x: i32, %i: i32) {
    %0 = arith.shrsi %i, %five : i32
    %word = topk.gather %mask[%n, %0] else %n : !topk.matrix<i32>
    %place = arith.andi %i, %low_bits : i32
    %1 = arith.shrsi %word, %place : i32
    %bit = arith.andi %1, %one : i32
    %is_set = arith.cmpi eq, %bit, %one : i32
    simt.yield %is_set : i1
  } do (%x: i32, %i: i32) {
    simt.yield
  }
}

// A vector of four may meet three of its elements.
// CHECK-LABEL: @a_shorter_shift_is_gathered_for_each_entry
// CHECK: scf.while
// CHECK-COUNT-8: topk.gather %arg1
topk.kernel @a_shorter_shift_is_gathered_for_each_entry(%in: !topk.matrix<i32>, %mask: !topk.matrix<i32>, %n: i32, %end: i32) {
  %one = arith.constant 1 : i32
  simt.stream %in[%n][%n to %end] : !topk.matrix<i32>
  where (%x: i32, %i: i32) {
    %0 = arith.shrsi %i, %one : i32
    %1 = topk.gather %mask[%n, %0] else %n : !topk.matrix<i32>
    %2 = arith.cmpi sgt, %x, %1 : i32
    simt.yield %2 : i1
  } do (%x: i32, %i: i32) {
    simt.yield
  }
}

// CHECK-LABEL: @a_rare_branch_runs_in_a_loop_over_its_entries
// CHECK: scf.while
// CHECK-NOT: simt.store
// CHECK-COUNT-8: simt.atomic_add %{{.*}} : !simt.array<8 x i32>
// CHECK-NOT: simt.store
// CHECK: math.ctpop
// CHECK: simt.atomic_add
// CHECK-NEXT: scf.while
// CHECK-NOT: simt.atomic_add
// CHECK: simt.store exclusive
// The other copy of the action is for the row's ragged ends.
// CHECK: simt.store exclusive
// CHECK-NOT: simt.store
topk.kernel @a_rare_branch_runs_in_a_loop_over_its_entries(%in: !topk.matrix<i32>, %n: i32, %end: i32) {
  %true = arith.constant true
  %total = simt.alloc : !simt.array<8 x i32>
  %array = simt.alloc : !simt.array<64 x i32>
  %counter = simt.alloc : !simt.array<1 x i32>
  simt.stream %in[%n][%n to %end] : !topk.matrix<i32>
  where (%x: i32, %i: i32) {
    simt.yield %true : i1
  } do (%x: i32, %i: i32) {
    %old = simt.atomic_add %x, %total[%n] : !simt.array<8 x i32>
    %high = arith.cmpi sgt, %x, %n : i32
    scf.if %high {
      simt.append to %counter (%slot: i32) {
        simt.store exclusive %i, %array[%slot] : !simt.array<64 x i32>
        simt.yield
      }
    } {topk.likely = "else"}
    simt.yield
  }
}
