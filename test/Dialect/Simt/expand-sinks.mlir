// RUN: topk-opt %s --topk-set-schedule="sort-capacity=8" --simt-expand-sinks | FileCheck %s
// RUN: topk-opt %s --topk-set-schedule="sort-capacity=8 cluster" --simt-expand-sinks | FileCheck %s --check-prefix=CLUSTER

// CHECK-LABEL: @entries_are_written_as_they_come_and_the_rest_is_padded
// CHECK: %[[CURSOR:.*]] = simt.variable %c0_i32
// CHECK: %[[WIDTH:.*]] = arith.select
// CHECK-NEXT: %[[FIRST:.*]] = simt.get %[[CURSOR]]
// CHECK-NEXT: %[[ROOM:.*]] = arith.cmpi ult, %[[FIRST]], %[[WIDTH]]
// CHECK-NEXT: scf.if %[[ROOM]]
// CHECK: simt.global_store exclusive %arg2, %arg0[%{{.*}}, %[[FIRST]]]
// CHECK: %[[NEXT:.*]] = arith.minui %{{.*}}, %[[WIDTH]]
// CHECK-NEXT: simt.set %[[CURSOR]] = %[[NEXT]]
// CHECK: simt.step
// CHECK: scf.for
// CHECK: simt.global_store exclusive %arg1, %arg0
// CLUSTER-LABEL: @entries_are_written_as_they_come_and_the_rest_is_padded
// CLUSTER: simt.leader {
// CLUSTER: simt.step
topk.kernel @entries_are_written_as_they_come_and_the_rest_is_padded(%out: !topk.matrix<i32>, %n: i32, %m: i32) {
  %sink = topk.sink %out : !topk.matrix<i32> pad %n : i32 -> !topk.sink<i32> (%x: i32, %i: i32) {
    topk.yield %i : i32
  }
  %first = simt.cursor %sink : !topk.sink<i32>
  simt.put exclusive %n, %m to %sink[%first] : !topk.sink<i32>
  topk.commit %n to %sink : !topk.sink<i32>
}

// CHECK-LABEL: @a_narrower_output_drops_what_lies_past_it
// CHECK: topk.columns %arg1
// CHECK: simt.global_store exclusive %arg3, %arg0
// CHECK-NEXT: arith.cmpi ult
// CHECK-NEXT: scf.if
// CHECK-NEXT: simt.global_store exclusive %arg2, %arg1
topk.kernel @a_narrower_output_drops_what_lies_past_it(%out: !topk.matrix<i32>, %scores: !topk.matrix<i32>, %n: i32, %m: i32) {
  %sink = topk.sink %out, %scores : !topk.matrix<i32>, !topk.matrix<i32> pad %n, %n : i32, i32
      -> !topk.sink<i32> (%x: i32, %i: i32) {
    topk.yield %i, %x : i32, i32
  }
  %first = simt.cursor %sink : !topk.sink<i32>
  simt.put exclusive %n, %m to %sink[%first] : !topk.sink<i32>
  topk.commit %n to %sink : !topk.sink<i32>
}

// CHECK-LABEL: @a_sorted_sink_stages_entries_if_they_fit
// CHECK: %[[STAGED:.*]] = simt.alloc : !simt.array<16 x i32>
// CHECK: %[[FITS:.*]] = arith.cmpi ule
// CHECK: scf.if %[[FITS]]
// CHECK-COUNT-2: simt.store exclusive %{{.*}}, %[[STAGED]]
// CHECK: } else {
// CHECK: simt.global_store exclusive %arg2, %arg0
// CHECK: scf.if %[[FITS]]
// CHECK-NEXT: simt.sort %{{.*}} of %[[STAGED]]
// CHECK: math.ctpop
// CHECK: arith.shli
// CHECK: arith.ori
// CHECK: } do (%{{.*}}, %[[INDEX:.*]]: i32, %[[PLACE:.*]]: i32) {
// CHECK: simt.global_store exclusive %[[INDEX]], %arg0[%{{.*}}, %[[PLACE]]]
// CHECK: } else {
// CHECK: simt.sort_in_place
// CHECK-COUNT-2: simt.global_load %arg0
// CHECK-COUNT-2: simt.global_store %
// CHECK: } {topk.likely = "then"}
// CLUSTER-LABEL: @a_sorted_sink_stages_entries_if_they_fit
// CLUSTER: simt.store exclusive %{{.*}}] in %c0_i32
// CLUSTER: simt.leader {
// CLUSTER: simt.sort
topk.kernel @a_sorted_sink_stages_entries_if_they_fit(%out: !topk.matrix<i32>, %n: i32, %m: i32) {
  %sink = topk.sink %out : !topk.matrix<i32> pad %n : i32 -> !topk.sink<i32> (%x: i32, %i: i32) {
    topk.yield %i : i32
  }
  %range = topk.range %n
  topk.sort %sink over %range ties low : !topk.set<i32> (%x: i32, %i: i32) {
    topk.yield %x : i32
  }
  %first = simt.cursor %sink : !topk.sink<i32>
  simt.put exclusive %n, %m to %sink[%first] : !topk.sink<i32>
  topk.commit %n to %sink : !topk.sink<i32>
}

// CHECK-LABEL: @an_expanded_entry_fills_several_columns
// CHECK: %[[LENGTH:.*]] = arith.divui %{{.*}}, %c4_i32
// CHECK: arith.cmpi ult, %{{.*}}, %[[LENGTH]]
// CHECK: scf.for {{.*}} to %c4_i32
// CHECK: simt.global_store exclusive
// CHECK: simt.step
// CHECK: arith.cmpi slt, %arg1, %arg2
// CHECK: arith.select
// CHECK: simt.global_store exclusive
topk.kernel @an_expanded_entry_fills_several_columns(%out: !topk.matrix<i32>, %n: i32, %m: i32) {
  %sink = topk.sink %out : !topk.matrix<i32> pad %n : i32 -> !topk.sink<i32> (%x: i32, %i: i32) {
    topk.yield %i : i32
  }
  topk.expand %sink by 4 tail [%n to %m] : !topk.sink<i32>
  %first = simt.cursor %sink : !topk.sink<i32>
  simt.put exclusive %n, %m to %sink[%first] : !topk.sink<i32>
  topk.commit %n to %sink : !topk.sink<i32>
}

// CHECK-LABEL: @a_factor_of_the_kernel_is_at_least_1
// CHECK: %[[FACTOR:.*]] = arith.maxsi %arg2, %c1_i32
// CHECK: arith.divui %{{.*}}, %[[FACTOR]]
// CHECK: scf.for {{.*}} to %[[FACTOR]]
// CHECK: simt.global_store exclusive
topk.kernel @a_factor_of_the_kernel_is_at_least_1(%out: !topk.matrix<i32>, %n: i32, %m: i32) {
  %sink = topk.sink %out : !topk.matrix<i32> pad %n : i32 -> !topk.sink<i32> (%x: i32, %i: i32) {
    topk.yield %i : i32
  }
  topk.expand %sink by dynamic %m tail [%n to %n] : !topk.sink<i32>
  simt.put exclusive %n, %n to %sink[%n] : !topk.sink<i32>
}

// CHECK-LABEL: @a_sink_is_padded_where_it_is_closed
// CHECK: simt.step
// CHECK: simt.global_store exclusive %arg1, %arg0
// CHECK-NOT: simt.close
// CHECK: simt.trace_read
// CHECK-NEXT: }
topk.kernel @a_sink_is_padded_where_it_is_closed(%out: !topk.matrix<i32>, %n: i32) {
  %sink = topk.sink %out : !topk.matrix<i32> pad %n : i32 -> !topk.sink<i32> (%x: i32, %i: i32) {
    topk.yield %i : i32
  }
  simt.close %sink : !topk.sink<i32>
  simt.trace_read
}
