// RUN: topk-opt %s --topk-set-schedule="threads=32 rows-per-block=2 shared-bytes=8192 resident-blocks=2" --simt-allocate-shared | FileCheck %s

// CHECK-LABEL: @rows_of_a_block_share_only_arrays_of_one_size
// CHECK-SAME: shared_bytes 6144
// CHECK: simt.alloc at 0
// CHECK: simt.alloc at 0
// CHECK: simt.alloc at 2048
topk.kernel @rows_of_a_block_share_only_arrays_of_one_size() {
  %0 = simt.alloc : !simt.array<512 x i32>
  simt.clear %0 : !simt.array<512 x i32>
  %1 = simt.alloc : !simt.array<256 x i64>
  simt.clear %1 : !simt.array<256 x i64>
  %2 = simt.alloc : !simt.array<256 x i32>
  simt.clear %2 : !simt.array<256 x i32>
}
