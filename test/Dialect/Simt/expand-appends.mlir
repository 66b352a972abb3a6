// RUN: topk-opt %s --topk-set-schedule --simt-expand-appends | FileCheck %s
// RUN: topk-opt %s --topk-set-schedule="cluster" --simt-expand-appends | FileCheck %s --check-prefix=CLUSTER

// CHECK-LABEL: @a_full_list_still_counts
// CHECK: %[[SLOT:.*]] = simt.atomic_add %c1_i32, %1[%c0_i32{{[_0-9]*}}] :
// CHECK: %[[ROOM:.*]] = arith.cmpi ult, %[[SLOT]], %arg0
// CHECK-NEXT: scf.if %[[ROOM]]
// CHECK-NEXT: simt.store exclusive %{{.*}}, %0[%[[SLOT]]]
// CLUSTER-LABEL: @a_full_list_still_counts
// CLUSTER: simt.atomic_add %c1_i32, %1[%c0_i32{{[_0-9]*}}] :
topk.kernel @a_full_list_still_counts(%n: i32) {
  %list = simt.alloc : !simt.array<64 x i32>
  %counter = simt.alloc : !simt.array<1 x i32>
  simt.step (%thread: i32) {
    simt.append to %counter capacity %n (%slot: i32) {
      simt.store exclusive %thread, %list[%slot] : !simt.array<64 x i32>
      simt.yield
    }
    simt.yield
  }
}

// CHECK-LABEL: @blocks_share_the_counter_of_their_leader
// CHECK: simt.atomic_add %c1_i32, %1[%c0_i32{{[_0-9]*}}] :
// CHECK-NOT: scf.if
// CHECK: simt.store exclusive
// CLUSTER-LABEL: @blocks_share_the_counter_of_their_leader
// CLUSTER: simt.atomic_add %c1_i32, %1[%{{.*}}] in %c0_i32
topk.kernel @blocks_share_the_counter_of_their_leader(%n: i32) {
  %list = simt.alloc : !simt.array<64 x i32>
  %counter = simt.alloc : !simt.array<1 x i32>
  simt.step (%thread: i32) {
    simt.append to %counter on_leader (%slot: i32) {
      simt.store exclusive %thread, %list[%slot] : !simt.array<64 x i32>
      simt.yield
    }
    simt.yield
  }
}
