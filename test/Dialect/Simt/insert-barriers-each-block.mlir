// RUN: topk-opt %s --topk-set-schedule="cluster" --simt-insert-barriers | FileCheck %s --implicit-check-not=simt.barrier

!array = !simt.array<8 x i32>

// CHECK-LABEL: @before_each_block_reuses_what_another_may_still_read
topk.kernel @before_each_block_reuses_what_another_may_still_read(%n: i32) {
  %array = simt.alloc at 0 : !array
  // CHECK: simt.barrier team light
  %0 = simt.load %array[%n] in %n : !array
  // CHECK: simt.barrier team{{$}}
  // CHECK-NEXT: simt.each_block
  simt.each_block {
    simt.clear %array : !array
  }
}
