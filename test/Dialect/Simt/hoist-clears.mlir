// RUN: topk-opt %s --simt-hoist-clears | FileCheck %s

// CHECK-LABEL: @out_of_the_likely_branch_but_not_the_other
// CHECK-NEXT: simt.alloc : !simt.array<1 x i32>
// CHECK-NEXT: simt.clear
// CHECK: } else {
// CHECK-NEXT: simt.alloc : !simt.array<2 x i32>
// CHECK-NEXT: simt.clear
// CHECK-NEXT: simt.barrier
topk.kernel @out_of_the_likely_branch_but_not_the_other(%n: i32) {
  %row = topk.row
  %test = arith.cmpi ult, %n, %row : i32
  scf.if %test {
    %0 = simt.alloc : !simt.array<1 x i32>
    simt.clear %0 : !simt.array<1 x i32>
  } else {
    simt.barrier block
    %0 = simt.alloc : !simt.array<2 x i32>
    simt.clear %0 : !simt.array<2 x i32>
  } {topk.likely = "then"}
}

// CHECK-LABEL: @the_likely_arm_may_be_the_second
// CHECK-NEXT: simt.alloc : !simt.array<2 x i32>
// CHECK-NEXT: simt.clear
// CHECK: scf.if
// CHECK-NEXT: simt.alloc : !simt.array<1 x i32>
topk.kernel @the_likely_arm_may_be_the_second(%n: i32) {
  %test = arith.trunci %n : i32 to i1
  scf.if %test {
    %0 = simt.alloc : !simt.array<1 x i32>
    simt.clear %0 : !simt.array<1 x i32>
  } else {
    %0 = simt.alloc : !simt.array<2 x i32>
    simt.clear %0 : !simt.array<2 x i32>
  } {topk.likely = "else"}
}

// CHECK-LABEL: @not_out_of_a_loop_nor_past_a_use
// CHECK: scf.for
// CHECK-NEXT: simt.alloc
// CHECK-NEXT: simt.clear
// CHECK-NEXT: simt.store
// CHECK-NEXT: simt.clear
topk.kernel @not_out_of_a_loop_nor_past_a_use(%n: i32) {
  scf.for %i = %n to %n step %n : i32 {
    %0 = simt.alloc : !simt.array<1 x i32>
    simt.clear %0 : !simt.array<1 x i32>
    simt.store %i, %0[%n] : !simt.array<1 x i32>
    simt.clear %0 : !simt.array<1 x i32>
  }
}

// CHECK-LABEL: @only_to_the_start_of_one_of_two_likely_arms
// CHECK-NEXT: arith.trunci
// CHECK-NEXT: scf.if
// CHECK-NEXT: simt.alloc : !simt.array<1 x i32>
// CHECK-NEXT: simt.clear
// CHECK-NEXT: scf.if
// CHECK: } else {
// CHECK-NEXT: simt.alloc : !simt.array<2 x i32>
// CHECK-NEXT: simt.clear
// CHECK-NEXT: simt.barrier
topk.kernel @only_to_the_start_of_one_of_two_likely_arms(%n: i32) {
  %test = arith.trunci %n : i32 to i1
  scf.if %test {
    scf.if %test {
      %0 = simt.alloc : !simt.array<1 x i32>
      simt.clear %0 : !simt.array<1 x i32>
    } {topk.likely = "then"}
  } else {
    simt.barrier block
    %0 = simt.alloc : !simt.array<2 x i32>
    simt.clear %0 : !simt.array<2 x i32>
  } {topk.likely = "both"}
}
