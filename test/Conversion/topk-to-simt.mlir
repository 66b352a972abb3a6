// RUN: topk-opt %s --topk-set-schedule="threads=64 capacity=16" --convert-topk-to-simt --canonicalize | FileCheck %s
// RUN: topk-opt %s --topk-set-schedule="threads=64 capacity=16 cluster" --convert-topk-to-simt --canonicalize | FileCheck %s --check-prefix=CLUSTER

// CHECK-LABEL: @windows_are_clamped_in_64_bits
// CHECK: %[[LOW:.*]] = arith.maxsi %arg3, %c0_i64
// CHECK: %[[BEGIN:.*]] = arith.minsi %[[LOW]], %[[WIDTH:.*]] : i64
// CHECK: %[[HIGH:.*]] = arith.maxsi %arg4, %[[BEGIN]]
// CHECK: arith.minsi %[[HIGH]], %[[WIDTH]] : i64
// CHECK: simt.window
topk.kernel @windows_are_clamped_in_64_bits(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %from: i64, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%from to %to] : !topk.matrix<i32>
  topk.store %set to %out : !topk.matrix<i32>
}

// CHECK-LABEL: @a_buffer_counts_past_its_capacity
// CHECK: %[[LIMIT:.*]] = simt.capacity_limit
// CHECK: %[[CAPACITY:.*]] = arith.minui %[[LIMIT]], %c16_i32
// CHECK: simt.sweep
// CHECK:   %[[SLOT:.*]] = simt.atomic_add %c1_i32, %[[COUNTER:.*]][%c0_i32]
// CHECK:   arith.cmpi ult, %[[SLOT]], %[[CAPACITY]]
// CHECK: %[[SIZE:.*]] = simt.load %[[COUNTER]]
// CHECK: %[[FITS:.*]] = arith.cmpi ule, %[[SIZE]], %[[CAPACITY]]
// CHECK: simt.cached {{.*}} size %[[SIZE]] if %[[FITS]]
topk.kernel @a_buffer_counts_past_its_capacity(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %from: i64, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%from to %to] : !topk.matrix<i32>
  %kept = topk.compact %set : !topk.set<i32>
  topk.store %kept to %out : !topk.matrix<i32>
}

// CHECK-LABEL: @consumers_of_one_set_share_a_sweep
// CHECK: simt.sweep
// CHECK: simt.atomic_add
// CHECK: arith.maxsi
// CHECK-NOT: simt.sweep
topk.kernel @consumers_of_one_set_share_a_sweep(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %from: i64, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%from to %to] : !topk.matrix<i32>
  %bins = topk.histogram %set : !topk.set<i32> -> !topk.bins<10 x i32> (%x: i32, %i: i32) {
    topk.yield %x : i32
  }
  %highest = topk.reduce smax %set : !topk.set<i32>
  %sums = topk.scan %bins : !topk.bins<10 x i32>
  %bin, %before, %inside = topk.search %sums for %n : !topk.sums<10 x i32>
  topk.write %highest to %out[%bin] : !topk.matrix<i32>
}

// CHECK-LABEL: @a_cluster_gathers_to_its_leader
// CHECK-NOT: simt.leader
// CLUSTER-LABEL: @a_cluster_gathers_to_its_leader
// CLUSTER: scf.if
// CLUSTER:   simt.load %{{.*}}] in %
// CLUSTER:   simt.store exclusive
// CLUSTER:   simt.leader {
// CLUSTER:     simt.sweep
topk.kernel @a_cluster_gathers_to_its_leader(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %from: i64, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%from to %to] : !topk.matrix<i32>
  %kept = topk.compact %set : !topk.set<i32>
  topk.if_fits %kept : !topk.set<i32> (%fits: !topk.set<i32>) {
    topk.store %fits to %out : !topk.matrix<i32>
  } else (%overflowed: !topk.set<i32>) {
  }
}
