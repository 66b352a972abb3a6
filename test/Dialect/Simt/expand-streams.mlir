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
