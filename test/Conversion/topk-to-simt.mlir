// RUN: topk-opt %s --topk-set-schedule="threads=64 capacity=16" --topk-fuse-consumers --convert-topk-to-simt | FileCheck %s
// RUN: topk-opt %s --topk-set-schedule="threads=64 capacity=2048 cluster" --topk-fuse-consumers --convert-topk-to-simt | FileCheck %s --check-prefix=CLUSTER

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
// CHECK:   simt.append to %[[COUNTER:.*]] capacity %[[CAPACITY]] (
// CHECK-COUNT-2: simt.store exclusive
// CHECK: %[[SIZE:.*]] = simt.load %[[COUNTER]]
// CHECK: %[[FITS:.*]] = arith.cmpi ule, %[[SIZE]], %[[CAPACITY]]
// CHECK: simt.trace_buffer %[[SIZE]], %[[FITS]]
// CHECK: simt.cached {{.*}} size %[[SIZE]] if %[[FITS]] total %[[SIZE]] counter %[[COUNTER]] capacity %[[CAPACITY]] :
// CLUSTER-LABEL: @a_buffer_counts_past_its_capacity
// CLUSTER: simt.count_cluster
// CLUSTER: simt.cached {{.*}} shares(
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
// CHECK: } {topk.likely = "then"}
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

// CHECK-LABEL: @a_schedule_of_registers_loads_at_once
// CHECK: %[[HELD:.*]]:8 = simt.step
// CHECK: simt.vector_load
// CHECK: simt.trace_read
// CHECK-NEXT: simt.window {{.*}} held(%[[HELD]]#0
topk.kernel @a_schedule_of_registers_loads_at_once(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64)
    schedule<threads = 32, loads = 1, capacity = 16, registers = true> {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
}

// CHECK-LABEL: @one_thread_writes_a_scalar
// CHECK: simt.step (%[[THREAD:.*]]: i32)
// CHECK: arith.cmpi eq, %[[THREAD]]
// CHECK: topk.columns %arg1
// CHECK: simt.global_store %arg2, %arg1
// CLUSTER-LABEL: @one_thread_writes_a_scalar
// CLUSTER: simt.leader {
// CLUSTER-NEXT: simt.step
topk.kernel @one_thread_writes_a_scalar(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  topk.write %n to %out[%n] : !topk.matrix<i32>
}

// CHECK-LABEL: @a_store_drops_columns_outside_its_output
// CHECK: simt.sweep {{.*}} (%[[X:.*]]: i32, %[[I:.*]]: i32)
// CHECK: %[[INSIDE:.*]] = arith.cmpi ult, %[[I]]
// CHECK-NEXT: scf.if %[[INSIDE]]
// CHECK-NEXT: simt.global_store %[[X]], %arg1[%{{.*}}, %[[I]]]
topk.kernel @a_store_drops_columns_outside_its_output(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  topk.store %set to %out : !topk.matrix<i32>
}

// CHECK-LABEL: @a_count_adds_ones
// CHECK: %[[PARTIAL:.*]] = simt.variable %c0_i32
// CHECK: simt.sweep
// CHECK: arith.constant 1
// CHECK: simt.set %[[PARTIAL]]
// CHECK: simt.reduce add %[[PARTIAL]]
topk.kernel @a_count_adds_ones(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %count = topk.count %set : !topk.set<i32>
}

// CHECK-LABEL: @a_reduction_starts_from_its_identity
// CHECK: %[[PARTIAL:.*]] = simt.variable %c-2147483648_i32
// CHECK: simt.sweep {{.*}} (%[[X:.*]]: i32, %
// CHECK: arith.maxsi %{{.*}}, %[[X]]
// CHECK: simt.reduce smax %[[PARTIAL]]
topk.kernel @a_reduction_starts_from_its_identity(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %highest = topk.reduce smax %set : !topk.set<i32>
}

// CHECK-LABEL: @a_histogram_counts_strays_in_a_spare_bin
// CHECK: %[[BINS:.*]] = simt.alloc : !simt.array<36 x i32>
// CHECK-NEXT: simt.clear %[[BINS]]
// CHECK: %[[BIN:.*]] = arith.select %{{.*}}, %{{.*}}, %c32_i32
// CHECK: simt.atomic_add %{{.*}}, %[[BINS]][%[[BIN]]]
// CHECK: simt.scan %[[BINS]] : !simt.array<36 x i32> -> !topk.sums<10 x i32>
// CLUSTER-LABEL: @a_histogram_counts_strays_in_a_spare_bin
// CLUSTER: simt.sweep
// CLUSTER: %[[SUM:.*]] = simt.alloc
// CLUSTER: simt.load %{{.*}}] in %
// CLUSTER: simt.scan %[[SUM]]
topk.kernel @a_histogram_counts_strays_in_a_spare_bin(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %bins = topk.histogram %set : !topk.set<i32> -> !topk.bins<10 x i32> (%x: i32, %i: i32) {
    topk.yield %x : i32
  }
  %sums = topk.scan %bins : !topk.bins<10 x i32>
}

// CHECK-LABEL: @wide_totals_are_two_arrays
// CHECK: %[[LOW:.*]] = simt.alloc
// CHECK: %[[HIGH:.*]] = simt.alloc
// CHECK: simt.atomic_add %{{.*}}, %[[LOW]]
// CHECK: scf.if
// CHECK: simt.atomic_add %{{.*}}, %[[HIGH]]
// CHECK: simt.scan %[[LOW]], %[[HIGH]]
topk.kernel @wide_totals_are_two_arrays(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %bins = topk.histogram %set : !topk.set<i32> -> !topk.bins<10 x i64> (%x: i32, %i: i32) {
    topk.yield %x, %to : i32, i64
  }
  %sums = topk.scan %bins : !topk.bins<10 x i64>
}

// CHECK-LABEL: @a_table_is_filled_by_index
// CHECK: %[[WORDS:.*]] = simt.alloc : !simt.array<8 x i32>
// CHECK: simt.sweep {{.*}} (%[[X:.*]]: i32, %[[I:.*]]: i32)
// CHECK: arith.cmpi ult, %[[I]], %c6_i32
// CHECK: simt.store exclusive %[[X]], %[[WORDS]][%[[I]]]
// CHECK: simt.table %[[WORDS]]
// CLUSTER-LABEL: @a_table_is_filled_by_index
// CLUSTER: simt.load %{{.*}}] in %
// CLUSTER: simt.table
topk.kernel @a_table_is_filled_by_index(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %table = topk.tabulate %set : !topk.table<6 x i32>
}

// CHECK-LABEL: @an_append_reserves_each_slot
// CHECK: %[[FIRST:.*]] = simt.cursor %[[SINK:.*]] :
// CHECK: simt.append to %[[COUNTER:.*]] on_leader (%[[TAKEN:.*]]: i32) {
// CHECK-NEXT: %[[SLOT:.*]] = arith.addi %[[FIRST]], %[[TAKEN]]
// CHECK-NEXT: simt.put exclusive %{{.*}} to %[[SINK]][%[[SLOT]]]
// CHECK: %[[COUNT:.*]] = simt.load %[[COUNTER]]
// CHECK-NEXT: topk.commit %[[COUNT]] to %[[SINK]]
topk.kernel @an_append_reserves_each_slot(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %sink = topk.sink %out : !topk.matrix<i32> pad %n : i32 -> !topk.sink<i32> (%x: i32, %i: i32) {
    topk.yield %i : i32
  }
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %high = topk.filter %set : !topk.set<i32> (%x: i32, %i: i32) {
    %0 = arith.cmpi sgt, %x, %n : i32
    topk.yield %0 : i1
  }
  topk.append %high to %sink : !topk.set<i32>
}

// CHECK-LABEL: @a_whole_window_needs_no_reservation
// CHECK-NOT: simt.append
// CHECK: simt.put exclusive
// CHECK: topk.commit
topk.kernel @a_whole_window_needs_no_reservation(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %sink = topk.sink %out : !topk.matrix<i32> pad %n : i32 -> !topk.sink<i32> (%x: i32, %i: i32) {
    topk.yield %i : i32
  }
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  topk.append %set to %sink : !topk.set<i32>
}

// CHECK-LABEL: @a_draft_may_be_overwritten
// CHECK: simt.append
// CHECK: simt.put %
// CHECK-NOT: topk.commit
topk.kernel @a_draft_may_be_overwritten(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %sink = topk.sink %out : !topk.matrix<i32> pad %n : i32 -> !topk.sink<i32> (%x: i32, %i: i32) {
    topk.yield %i : i32
  }
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %count = topk.draft %set to %sink : !topk.set<i32>
}

// CHECK-LABEL: @a_fence_closes_its_sinks_and_parts_two_sweeps
// CHECK: %[[SINK:.*]] = topk.sink
// CHECK: simt.sweep
// CHECK: topk.commit %{{.*}} to %[[SINK]]
// CHECK-NEXT: simt.close %[[SINK]]
// CHECK-NOT: topk.fence
// CHECK: simt.sweep
// CHECK: simt.global_store %{{.*}}, %arg0
topk.kernel @a_fence_closes_its_sinks_and_parts_two_sweeps(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %sink = topk.sink %out : !topk.matrix<i32> pad %n : i32 -> !topk.sink<i32> (%x: i32, %i: i32) {
    topk.yield %i : i32
  }
  %row = topk.row
  %set, %begin, %end = topk.load %in[%row][%to to %to] : !topk.matrix<i32>
  topk.append %set to %sink : !topk.set<i32>
  topk.fence closing %sink : !topk.sink<i32>
  topk.store %set to %in : !topk.matrix<i32>
}

// CHECK-LABEL: @a_buffer_knows_its_size_and_whether_it_fits
// CHECK: simt.cached {{.*}} if %[[FITS:.*]] total %[[TOTAL:[0-9]+]]
// CHECK-NOT: simt.sweep
// CHECK: arith.select %[[FITS]], %[[TOTAL]], %arg2
// CLUSTER-LABEL: @a_buffer_knows_its_size_and_whether_it_fits
// CLUSTER: simt.cached
// CLUSTER: arith.select %false
topk.kernel @a_buffer_knows_its_size_and_whether_it_fits(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %kept = topk.compact %set : !topk.set<i32>
  %count = topk.count %kept : !topk.set<i32>
  %here = topk.resident %kept : !topk.set<i32>
  %0 = arith.select %here, %count, %n : i32
}

// CHECK-LABEL: @the_nth_rank_goes_through_shared_memory
// CHECK: %[[RESULT:.*]] = simt.alloc : !simt.array<1 x i64>
// CHECK: simt.rank_each %{{.*}} most 16
// CHECK: } do (%{{.*}}, %{{.*}}, %[[PLACE:.*]]: i32) {
// CHECK-NEXT: arith.cmpi eq, %[[PLACE]], %arg2
// CHECK: simt.store %{{.*}}, %[[RESULT]]
// CHECK: simt.load %[[RESULT]]
topk.kernel @the_nth_rank_goes_through_shared_memory(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %kept = topk.compact %set : !topk.set<i32>
  %bound = topk.nth %n of %kept : !topk.set<i32> -> i64 (%x: i32, %i: i32) {
    %rank = topk.rank %x, %i ties low : i32
    topk.yield %rank : i64
  }
}

// CHECK-LABEL: @a_place_gives_a_slot
// CHECK: %[[FIRST:.*]] = simt.cursor
// CHECK-NEXT: simt.rank_each %[[TOTAL:.*]] most
// CHECK: } do (%{{.*}}, %{{.*}}, %[[PLACE:.*]]: i32) {
// CHECK-NEXT: arith.cmpi ult, %[[PLACE]], %arg2
// CHECK: arith.addi %[[FIRST]], %[[PLACE]]
// CHECK-NEXT: simt.put exclusive
// CHECK: %[[COUNT:.*]] = arith.minui %arg2, %[[TOTAL]]
// CHECK-NEXT: topk.commit %[[COUNT]]
topk.kernel @a_place_gives_a_slot(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %sink = topk.sink %out : !topk.matrix<i32> pad %n : i32 -> !topk.sink<i32> (%x: i32, %i: i32) {
    topk.yield %i : i32
  }
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %kept = topk.compact %set : !topk.set<i32>
  topk.append_lowest %n of %kept to %sink : !topk.set<i32> (%x: i32, %i: i32) {
    %rank = topk.rank %x, %i ties low : i32
    topk.yield %rank : i64
  }
}

// CHECK-LABEL: @a_refill_reopens_the_first_buffer
// CHECK: simt.cached %{{.*}} in %[[WORDS:.*]] size {{.*}} counter %[[COUNTER:[0-9]+]]
// CHECK: } else {
// CHECK: simt.clear %[[COUNTER]]
// CHECK: simt.sweep
// CHECK-NEXT: simt.append to %[[COUNTER]]
// CHECK: } {topk.likely = "then"}
// CHECK: simt.cached %{{.*}} in %[[WORDS]] size
topk.kernel @a_refill_reopens_the_first_buffer(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %high = topk.filter %set : !topk.set<i32> (%x: i32, %i: i32) {
    %0 = arith.cmpi sgt, %x, %n : i32
    topk.yield %0 : i1
  }
  %first = topk.compact %high : !topk.set<i32>
  %enough = arith.cmpi ult, %n, %end : i32
  %keep = arith.cmpi ult, %n, %begin : i32
  %all = topk.refill %first unless %enough keep %keep add %set as %set : !topk.set<i32>
}

// CHECK-LABEL: @an_arrangement_ranks_the_buffer_or_a_list_of_winners
// CHECK: simt.cached
// CHECK: simt.rank_each %{{.*}} most 16
// CHECK: } else {
// CHECK: simt.sweep
// CHECK-NEXT: simt.append
// CHECK: simt.rank_each %{{.*}} most 8
// CHECK: } {topk.likely = "then"}
// CHECK-COUNT-2: simt.table
topk.kernel @an_arrangement_ranks_the_buffer_or_a_list_of_winners(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %kept = topk.compact %set : !topk.set<i32>
  %few = arith.cmpi ult, %n, %end : i32
  %scores, %indices = topk.arrange %n of %kept direct %few : !topk.table<8 x i32> (%x: i32, %i: i32) {
    %rank = topk.rank %x, %i ties low : i32
    topk.yield %rank : i64
  }
  %best = topk.element %scores[%n] else %n : !topk.table<8 x i32>
  %column = topk.element %indices[%n] else %n : !topk.table<8 x i32>
}

// CHECK-LABEL: @an_estimate_samples_and_is_no_read
// CHECK-NOT: simt.trace_read
// CHECK: arith.mului_extended
// CHECK: simt.vector_load
// CHECK-NOT: {{simt.trace_read|simt.sweep}}
// CHECK: simt.barrier block
// CHECK-NOT: {{simt.trace_read|simt.sweep}}
// CHECK: simt.lookup
// CHECK-COUNT-3: topk.from_key
topk.kernel @an_estimate_samples_and_is_no_read(%in: !topk.matrix<f32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  %threshold, %low, %high = topk.estimate %n of %set : !topk.set<f32>
  %0 = arith.negf %threshold : f32
}

// CHECK-LABEL: @a_sample_is_loaded_before_the_scalars_that_lead_up_to_it
// CHECK: simt.vector_load
// CHECK: math.ctpop %arg1
topk.kernel @a_sample_is_loaded_before_the_scalars_that_lead_up_to_it(%in: !topk.matrix<f32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  %wanted = math.ctpop %n : i32
  %threshold, %low, %high = topk.estimate %wanted of %set : !topk.set<f32>
  %0 = arith.negf %threshold : f32
}

// CHECK-LABEL: @a_search_reads_in_order_until_it_has_enough
// CHECK: simt.trace_read
// CHECK-COUNT-4: simt.global_load
// CHECK-NOT: simt.global_load
// CHECK: simt.warp_reduce add
// CHECK: simt.ballot
// CHECK: } else {
// CHECK: scf.while
// CHECK: scf.condition
// CHECK-COUNT-8: simt.global_load
// CHECK: simt.ballot
topk.kernel @a_search_reads_in_order_until_it_has_enough(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %high = topk.filter %set : !topk.set<i32> (%x: i32, %i: i32) {
    %0 = arith.cmpi sgt, %x, %n : i32
    topk.yield %0 : i1
  }
  %0:3 = topk.locate %n of %high from low : !topk.set<i32>
}

// CHECK-LABEL: @a_sum_of_floats_bounds_its_error
// CHECK: %[[SUM:.*]] = simt.variable
// CHECK: %[[MAGNITUDE:.*]] = simt.variable
// CHECK: simt.sweep
// CHECK: simt.set %[[SUM]]
// CHECK: math.absf
// CHECK: simt.set %[[MAGNITUDE]]
// CHECK: simt.reduce add %[[SUM]]
// CHECK-NEXT: simt.reduce add %[[MAGNITUDE]]
topk.kernel @a_sum_of_floats_bounds_its_error(%in: !topk.matrix<f64>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f64>
  %sum, %magnitude = topk.estimate_sum %set
}
