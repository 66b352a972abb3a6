// RUN: topk-opt %s --topk-set-schedule="cluster" --simt-insert-barriers | FileCheck %s --implicit-check-not=simt.barrier

!array = !simt.array<8 x i32>

// CHECK-LABEL: @only_between_accesses_that_do_not_commute
topk.kernel @only_between_accesses_that_do_not_commute(%n: i32) {
  %array = simt.alloc at 0 : !array
  // CHECK: simt.clear
  simt.clear %array : !array
  // CHECK-NEXT: simt.barrier block
  %0 = simt.atomic_add %n, %array[%n] : !array
  // CHECK-COUNT-2: simt.atomic_add
  %1 = simt.atomic_add %n, %array[%n] : !array
  // CHECK-NEXT: simt.barrier block
  %2 = simt.load %array[%n] : !array
  %3 = simt.load %array[%n] : !array
}

// CHECK-LABEL: @before_a_clear_that_the_last_round_may_still_read
topk.kernel @before_a_clear_that_the_last_round_may_still_read(%n: i32) {
  %array = simt.alloc at 0 : !array
  scf.for %i = %n to %n step %n : i32 {
    // CHECK: simt.barrier block
    // CHECK-NEXT: simt.clear
    simt.clear %array : !array
    // CHECK-NEXT: simt.barrier block
    %0 = simt.load %array[%i] : !array
  }
}

// CHECK-LABEL: @between_arrays_that_share_bytes
topk.kernel @between_arrays_that_share_bytes(%n: i32) {
  %first = simt.alloc at 0 : !array
  %apart = simt.alloc at 64 : !array
  %overlapping = simt.alloc at 16 : !array
  %0 = simt.atomic_add %n, %first[%n] : !array
  // CHECK-COUNT-2: simt.atomic_add
  %1 = simt.atomic_add %n, %apart[%n] : !array
  // CHECK-NEXT: simt.barrier block
  %2 = simt.atomic_add %n, %overlapping[%n] : !array
}

// CHECK-LABEL: @the_other_block_has_started_and_has_not_exited
topk.kernel @the_other_block_has_started_and_has_not_exited(%n: i32) {
  %array = simt.alloc at 0 : !array
  // CHECK: simt.barrier team light
  // CHECK-NEXT: simt.load
  %0 = simt.load %array[%n] in %n : !array
  // CHECK-NEXT: simt.barrier team light
}

// CHECK-LABEL: @a_light_barrier_does_not_order_remote_accesses
topk.kernel @a_light_barrier_does_not_order_remote_accesses(%n: i32) {
  %array = simt.alloc at 0 : !array
  // CHECK: simt.barrier team light
  simt.store %n, %array[%n] in %n : !array
  // CHECK: simt.barrier team{{$}}
  %0 = simt.load %array[%n] : !array
}

// CHECK-LABEL: @outside_a_leader_for_what_other_blocks_wrote
topk.kernel @outside_a_leader_for_what_other_blocks_wrote(%out: !topk.matrix<i32>, %n: i32) {
  simt.global_store exclusive %n, %out[%n, %n] : !topk.matrix<i32>
  // CHECK: simt.barrier team
  // CHECK-NEXT: simt.leader
  simt.leader {
    %0 = simt.global_load %out[%n, %n] : !topk.matrix<i32>
  }
}

// CHECK-LABEL: @a_branch_settles_its_own_remote_accesses
topk.kernel @a_branch_settles_its_own_remote_accesses(%n: i32) {
  %array = simt.alloc at 0 : !array
  %row = topk.row
  %test = arith.cmpi ult, %n, %row : i32
  scf.if %test {
    // CHECK: simt.barrier team
    %0 = simt.load %array[%n] in %n : !array
    // CHECK: simt.barrier team
    // CHECK-NEXT: }
    // CHECK-NEXT: }
  }
}

// CHECK-LABEL: @a_leader_does_not_wait_for_the_blocks_that_it_has_read
topk.kernel @a_leader_does_not_wait_for_the_blocks_that_it_has_read(%n: i32) {
  %array = simt.alloc at 0 : !array
  // CHECK: simt.barrier team light
  // CHECK-NEXT: simt.load
  %0 = simt.load %array[%n] in %n : !array
  // CHECK-NEXT: simt.barrier block
  // CHECK-NEXT: simt.leader split_barrier
  simt.leader {
    %1 = simt.load %array[%n] : !array
  }
}

// CHECK-LABEL: @a_test_that_reads_other_blocks_is_settled_only_before_it_repeats
topk.kernel @a_test_that_reads_other_blocks_is_settled_only_before_it_repeats(%n: i32) {
  %array = simt.alloc at 0 : !array
  // CHECK: scf.while
  scf.while : () -> () {
    // CHECK-NEXT: simt.clear
    simt.clear %array : !array
    // CHECK-NEXT: simt.barrier team light
    %0 = simt.load %array[%n] in %n : !array
    %again = arith.cmpi ult, %0, %n : i32
    scf.condition(%again)
  // CHECK: } do {
  } do {
    // CHECK-NEXT: simt.barrier team{{$}}
    scf.yield
  }
  // CHECK: simt.barrier team light
}

// CHECK-LABEL: @the_likely_arm_does_not_settle_for_the_other
topk.kernel @the_likely_arm_does_not_settle_for_the_other(%n: i32) {
  %array = simt.alloc at 0 : !array
  %test = arith.trunci %n : i32 to i1
  scf.if %test {
    // CHECK: simt.barrier team light
    // CHECK-NEXT: simt.load
    // CHECK-NEXT: }
    %0 = simt.load %array[%n] in %n : !array
  } {topk.likely = "then"}
  // CHECK-NEXT: simt.load
  %1 = simt.load %array[%n] : !array
  // CHECK-NEXT: simt.barrier team light
}
