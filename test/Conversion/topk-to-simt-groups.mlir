// RUN: topk-opt %s --topk-set-schedule="threads=128 loads=1 capacity=8" --convert-topk-to-simt | FileCheck %s
// RUN: topk-opt %s --topk-set-schedule="threads=128 loads=1 capacity=0" --convert-topk-to-simt | FileCheck %s --check-prefix=ONE
// RUN: topk-opt %s --topk-set-schedule="threads=128 loads=1 capacity=8 cluster" --convert-topk-to-simt | FileCheck %s --check-prefix=CLUSTER
// RUN: topk-opt %s --topk-set-schedule="threads=128 loads=1 capacity=8 grid" --convert-topk-to-simt | FileCheck %s --check-prefix=GRID

// The capacity has room for two warps' counters. The first load is issued before
// the padding, and a bin up to 7 takes three ballots to compare.
// CHECK: %[[COUNTERS:.*]] = simt.alloc : !simt.array<16 x i32>
// CHECK: simt.global_load
// CHECK-COUNT-4: simt.global_store %arg2, %arg1
// CHECK: simt.atomic_add %{{.*}}, %[[COUNTERS]]
// CHECK-COUNT-2: simt.load %[[COUNTERS]]
// CHECK-COUNT-3: simt.ballot
// CHECK-NOT: simt.ballot
// CHECK: simt.atomic_add %{{.*}}, %[[COUNTERS]]
// CHECK: simt.shuffle
// CHECK: simt.global_store exclusive

// With one warp's counters, a short row needs none.
// ONE: simt.alloc : !simt.array<8 x i32>
// ONE: arith.cmpi ule, %{{.*}}, %c32_i32
// ONE-NOT: simt.atomic_add
// ONE: simt.global_store exclusive
// ONE: } else {
// ONE: simt.atomic_add

// CLUSTER-COUNT-8: simt.load %{{.*}} in %{{.*}} : !simt.array<7 x i32>

// Each of up to 256 blocks publishes its counts.
// GRID: %[[COUNTS:.*]] = simt.alloc : !simt.array<1792 x i32, workspace>
// GRID: simt.store %{{.*}}, %[[COUNTS]]
// GRID-COUNT-8: simt.load %[[COUNTS]]
topk.kernel @groups(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %from: i64, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%from to %to] : !topk.matrix<i32>
  %0:2 = topk.group %set by %n heads 0 to %out : !topk.matrix<i32> pad %n : i32 : !topk.set<i32> -> !topk.table<8 x i32> (%x: i32, %i: i32) {
    topk.yield %x, %i : i32, i32
  }
}
