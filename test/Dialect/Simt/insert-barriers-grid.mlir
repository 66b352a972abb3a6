// RUN: topk-opt %s --topk-set-schedule="grid" --simt-insert-barriers | FileCheck %s --implicit-check-not=simt.barrier

!shared = !simt.array<8 x i32>
!common = !simt.array<8 x i32, workspace>

// CHECK-LABEL: @shared_memory_concerns_only_its_block
topk.kernel @shared_memory_concerns_only_its_block(%n: i32) {
  %array = simt.alloc at 0 : !shared
  simt.clear %array : !shared
  // CHECK: simt.barrier block
  %0 = simt.load %array[%n] : !shared
}

// CHECK-LABEL: @the_zeros_are_awaited_once_and_sums_by_the_whole_team
topk.kernel @the_zeros_are_awaited_once_and_sums_by_the_whole_team(%n: i32) {
  %sums = simt.alloc zeroed at 128 : !common
  %more = simt.alloc zeroed at 256 : !common
  // CHECK: simt.barrier team light
  // CHECK-COUNT-2: simt.atomic_add
  %0 = simt.atomic_add %n, %sums[%n] : !common
  %1 = simt.atomic_add %n, %more[%n] : !common
  // CHECK-NEXT: simt.barrier team{{$}}
  %2 = simt.load %sums[%n] : !common
  %3 = simt.load %more[%n] : !common
}

// CHECK-LABEL: @the_first_full_barrier_waits_for_its_own_word_to_be_cleared
topk.kernel @the_first_full_barrier_waits_for_its_own_word_to_be_cleared(%n: i32) {
  %array = simt.alloc at 128 : !common
  // CHECK: simt.store
  simt.store exclusive %n, %array[%n] : !common
  // CHECK-NEXT: simt.barrier team light
  // CHECK-NEXT: simt.barrier team{{$}}
  // CHECK-NEXT: simt.load
  %0 = simt.load %array[%n] : !common
}

// CHECK-LABEL: @each_block_orders_its_own_accesses_and_the_team_those_around_it
topk.kernel @each_block_orders_its_own_accesses_and_the_team_those_around_it(%n: i32) {
  %array = simt.alloc at 128 : !common
  simt.store exclusive %n, %array[%n] : !common
  // CHECK: simt.barrier team light
  // CHECK-NEXT: simt.barrier team{{$}}
  // CHECK-NEXT: simt.each_block
  simt.each_block {
    %0 = simt.load %array[%n] : !common
    // CHECK: simt.barrier block
    // CHECK-NEXT: simt.store
    simt.store exclusive %n, %array[%n] : !common
  }
  // CHECK: simt.barrier team{{$}}
  // CHECK-NEXT: simt.load
  %1 = simt.load %array[%n] : !common
}
