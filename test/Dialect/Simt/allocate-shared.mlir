// RUN: topk-opt %s --topk-set-schedule="shared-bytes=6000 resident-blocks=2" --simt-allocate-shared --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @large_arrays_share_and_small_ones_do_not
// CHECK-SAME: shared_bytes 2080
// CHECK: simt.alloc at 0
// CHECK: simt.alloc at 0
// CHECK: simt.alloc at 2048
// CHECK: simt.alloc at 2064
topk.kernel @large_arrays_share_and_small_ones_do_not() {
  %0 = simt.alloc : !simt.array<512 x i32>
  simt.clear %0 : !simt.array<512 x i32>
  %1 = simt.alloc : !simt.array<256 x i32>
  simt.clear %1 : !simt.array<256 x i32>
  %2 = simt.alloc : !simt.array<1 x i32>
  %3 = simt.alloc : !simt.array<1 x i32>
}

// -----

// CHECK-LABEL: @an_array_lives_through_a_loop_that_uses_it
// CHECK: simt.alloc at 0
// CHECK: simt.alloc at 2048
topk.kernel @an_array_lives_through_a_loop_that_uses_it(%n: i32) {
  %0 = simt.alloc : !simt.array<512 x i32>
  scf.for %i = %n to %n step %n : i32 {
    %value = simt.load %0[%i] : !simt.array<512 x i32>
    %1 = simt.alloc : !simt.array<256 x i32>
    simt.clear %1 : !simt.array<256 x i32>
  }
}

// -----

// expected-error @below {{the program needs 6144 bytes of shared memory, but the target has 6000}}
topk.kernel @a_shortage_names_what_is_alive_at_once() {
  %0 = simt.alloc : !simt.array<1024 x i32>
  simt.clear %0 : !simt.array<1024 x i32>
  // expected-note @below {{4096 bytes for this}}
  %1 = simt.alloc : !simt.array<1024 x i32>
  // expected-note @below {{2048 bytes for this}}
  %2 = simt.alloc : !simt.array<512 x i32>
  simt.clear %1 : !simt.array<1024 x i32>
}

// -----

// CHECK-LABEL: @the_likely_path_does_not_share_if_there_is_room
// CHECK: simt.alloc at 0
// CHECK: simt.alloc at 1024
topk.kernel @the_likely_path_does_not_share_if_there_is_room() {
  %0 = simt.alloc : !simt.array<256 x i32>
  simt.clear %0 : !simt.array<256 x i32>
  %1 = simt.alloc : !simt.array<256 x i32>
}

// -----

// CHECK-LABEL: @two_likely_arms_share_with_each_other_but_not_within
// CHECK: simt.alloc at 0
// CHECK: simt.alloc at 1024
// CHECK: } else {
// CHECK: simt.alloc at 0
// CHECK: simt.alloc at 1024
topk.kernel @two_likely_arms_share_with_each_other_but_not_within(%n: i32) {
  %test = arith.trunci %n : i32 to i1
  scf.if %test {
    %0 = simt.alloc : !simt.array<256 x i32>
    %1 = simt.alloc : !simt.array<1 x i32>
  } else {
    %0 = simt.alloc : !simt.array<256 x i32>
    %1 = simt.alloc : !simt.array<1 x i32>
  } {topk.likely = "both"}
}

// -----

// Two blocks have room for 2,488 bytes each, beside what the driver takes.
// CHECK-LABEL: @small_arrays_share_if_that_lets_the_blocks_fit
// CHECK-SAME: shared_bytes 2048
topk.kernel @small_arrays_share_if_that_lets_the_blocks_fit() {
  %0 = simt.alloc : !simt.array<512 x i32>
  simt.clear %0 : !simt.array<512 x i32>
  %1 = simt.alloc : !simt.array<112 x i32>
}
