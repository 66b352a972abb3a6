// RUN: topk-opt %s --topk-set-schedule="grid" --simt-allocate-workspace | FileCheck %s

// CHECK-LABEL: @zeroed_arrays_follow_the_barrier_and_each_starts_a_line
// CHECK-NEXT: simt.alloc at 256 : !simt.array<40 x i32, workspace>
// CHECK-NEXT: simt.alloc zeroed at 128 : !simt.array<1 x i32, workspace>
// CHECK-NEXT: simt.alloc at 0 : !simt.array<4 x i32, slots>
// CHECK-NEXT: simt.alloc at 512 : !simt.array<1 x i64, workspace>
// CHECK-NEXT: simt.alloc at 16 : !simt.array<6 x i32, slots>
// CHECK-NEXT: simt.alloc : !simt.array<8 x i32>
topk.kernel @zeroed_arrays_follow_the_barrier_and_each_starts_a_line() {
  %0 = simt.alloc : !simt.array<40 x i32, workspace>
  %1 = simt.alloc zeroed : !simt.array<1 x i32, workspace>
  %2 = simt.alloc : !simt.array<4 x i32, slots>
  %3 = simt.alloc : !simt.array<1 x i64, workspace>
  %4 = simt.alloc : !simt.array<6 x i32, slots>
  %5 = simt.alloc : !simt.array<8 x i32>
}

// CHECK-LABEL: @only_a_grid_has_a_barrier_there
// CHECK-NEXT: simt.alloc at 0 : !simt.array<40 x i32, workspace>
topk.kernel @only_a_grid_has_a_barrier_there()
    schedule<threads = 64, capacity = 0, long_sorts = true> {
  %0 = simt.alloc : !simt.array<40 x i32, workspace>
}
