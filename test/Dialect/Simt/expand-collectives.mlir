// RUN: topk-opt %s --topk-set-schedule="threads=64" --simt-expand-collectives | FileCheck %s
// RUN: topk-opt %s --topk-set-schedule="threads=32" --simt-expand-collectives | FileCheck %s --check-prefix=WARP
// RUN: topk-opt %s --topk-set-schedule="threads=64 cluster" --simt-expand-collectives | FileCheck %s --check-prefix=CLUSTER

// CHECK-LABEL: @a_reduction_climbs_as_many_levels_as_the_team_has
// CHECK: simt.warp_reduce umax
// CHECK: %[[OF_WARPS:.*]] = simt.alloc : !simt.array<2 x i32>
// CHECK: simt.store %{{.*}}, %[[OF_WARPS]]
// CHECK: simt.load %[[OF_WARPS]]
// CHECK-NEXT: simt.warp_reduce umax
// CHECK-NOT: simt.warp_reduce
// WARP-LABEL: @a_reduction_climbs_as_many_levels_as_the_team_has
// WARP: simt.warp_reduce umax
// WARP-NOT: {{simt.alloc|simt.warp_reduce}}
// CLUSTER-LABEL: @a_reduction_climbs_as_many_levels_as_the_team_has
// CLUSTER-COUNT-2: simt.warp_reduce umax
// CLUSTER: simt.load %{{.*}}] in %
// CLUSTER: simt.warp_reduce umax
topk.kernel @a_reduction_climbs_as_many_levels_as_the_team_has(%n: i32) {
  %partial = simt.variable %n : !simt.variable<i32>
  %highest = simt.reduce umax %partial : !simt.variable<i32>
}

// WARP-LABEL: @reductions_wait_for_each_other_until_one_is_used
// CHECK-LABEL: @reductions_wait_for_each_other_until_one_is_used
// CHECK: simt.set
// CHECK: simt.step
// CHECK: simt.warp_reduce umax
// CHECK-NOT: simt.step
// CHECK: simt.warp_reduce umin
// CHECK: arith.muli
// CHECK: simt.warp_reduce add
topk.kernel @reductions_wait_for_each_other_until_one_is_used(%n: i32) {
  %a = simt.variable %n : !simt.variable<i32>
  %b = simt.variable %n : !simt.variable<i32>
  %highest = simt.reduce umax %a : !simt.variable<i32>
  simt.set %b = %n : !simt.variable<i32>
  %lowest = simt.reduce umin %b : !simt.variable<i32>
  %square = arith.muli %highest, %highest : i32
  %sum = simt.reduce add %a : !simt.variable<i32>
}

// WARP-LABEL: @a_wide_sum_is_added_in_fields
// WARP-COUNT-3: simt.warp_reduce add
// WARP-NOT: simt.{{shuffle|warp_reduce}}
// WARP: simt.yield
// CHECK-LABEL: @a_wide_sum_is_added_in_fields
// CHECK: simt.alloc : !simt.array<2 x i64>
topk.kernel @a_wide_sum_is_added_in_fields(%n: i64) {
  %partial = simt.variable %n : !simt.variable<i64>
  %sum = simt.reduce add %partial : !simt.variable<i64>
}

// CHECK-LABEL: @a_scan_has_two_levels_and_a_search_descends_them
// CHECK: %[[BINS:.*]] = simt.alloc
// CHECK: %[[WITHIN:.*]] = simt.alloc : !simt.array<132 x i32>
// CHECK: %[[BASES:.*]] = simt.alloc : !simt.array<32 x i32>
// CHECK-COUNT-2: simt.load %[[BINS]]
// CHECK: simt.atomic_add %{{.*}}, %[[BASES]]
// CHECK-COUNT-5: simt.shuffle %{{.*}} up
// CHECK-COUNT-2: simt.store %{{.*}}, %[[WITHIN]]
// CHECK: simt.load %[[BASES]]
// CHECK: simt.ballot
// CHECK: simt.load %[[WITHIN]]
// CHECK-COUNT-2: simt.ballot
// CHECK-NOT: {{simt.ballot|topk.search}}
// WARP-LABEL: @a_scan_has_two_levels_and_a_search_descends_them
// WARP: simt.alloc : !simt.array<132 x i32>
topk.kernel @a_scan_has_two_levels_and_a_search_descends_them(%n: i32) {
  %bins = simt.alloc : !simt.array<132 x i32>
  %sums = simt.scan %bins : !simt.array<132 x i32> -> !topk.sums<128 x i32>
  %bin, %before, %inside = topk.search %sums for %n : !topk.sums<128 x i32>
}

// CHECK-LABEL: @a_wide_scan_joins_its_halves
// CHECK: simt.alloc : !simt.array<36 x i64>
// CHECK-COUNT-2: simt.alloc : !simt.array<32 x i32>
// CHECK: arith.shli %{{.*}} : i64
// CHECK: simt.store %{{.*}} : !simt.array<36 x i64>
topk.kernel @a_wide_scan_joins_its_halves(%n: i32) {
  %low = simt.alloc : !simt.array<36 x i32>
  %high = simt.alloc : !simt.array<36 x i32>
  %sums = simt.scan %low, %high : !simt.array<36 x i32>, !simt.array<36 x i32> -> !topk.sums<10 x i64>
}

// CHECK-LABEL: @each_rank_is_compared_with_groups_of_four
// CHECK: %[[RANKS:.*]] = simt.alloc : !simt.array<12 x i64>
// CHECK: topk.rank
// CHECK: simt.store %{{.*}}, %[[RANKS]]
// CHECK: simt.step
// CHECK-COUNT-5: simt.load %[[RANKS]]
// CHECK: simt.global_store exclusive
topk.kernel @each_rank_is_compared_with_groups_of_four(%out: !topk.matrix<i32>, %n: i32) {
  simt.rank_each %n most 10 read (%slot: i32) {
    simt.yield %n, %slot : i32, i32
  } by (%x: i32, %i: i32) {
    %rank = topk.rank %x, %i ties low : i32
    simt.yield %rank : i64
  } do (%x: i32, %i: i32, %place: i32) {
    simt.global_store exclusive %i, %out[%n, %place] : !topk.matrix<i32>
    simt.yield
  }
}

// CHECK-LABEL: @a_short_sort_counts_and_spreads_equal_ranks
// CHECK-NOT: scf.while
// CHECK: %[[TAKEN:.*]] = simt.alloc : !simt.array<8 x i32>
// CHECK-NEXT: simt.clear %[[TAKEN]]
// CHECK: simt.alloc : !simt.array<8 x i64>
// CHECK: simt.atomic_add %{{.*}}, %[[TAKEN]]
// CHECK-NEXT: arith.addi
// CHECK-NEXT: simt.global_store exclusive
// CHECK-NOT: scf.while
topk.kernel @a_short_sort_counts_and_spreads_equal_ranks(%out: !topk.matrix<i32>, %n: i32) {
  %words = simt.alloc : !simt.array<16 x i32>
  simt.sort %n of %words : !simt.array<16 x i32>
  by (%x: i32, %i: i32) {
    %rank = topk.rank %x, %i ties low : i32
    simt.yield %rank : i64
  } do (%x: i32, %i: i32, %place: i32) {
    simt.global_store exclusive %i, %out[%n, %place] : !topk.matrix<i32>
    simt.yield
  }
}

// CHECK-LABEL: @distinct_entries_need_no_count_of_each_place
// CHECK-NOT: simt.atomic_add
// CHECK: simt.global_store
topk.kernel @distinct_entries_need_no_count_of_each_place(%out: !topk.matrix<i32>, %n: i32) {
  %words = simt.alloc : !simt.array<128 x i32>
  simt.sort distinct %n of %words : !simt.array<128 x i32>
  by (%x: i32, %i: i32) {
    %rank = topk.rank %x, %i ties low : i32
    simt.yield %rank : i64
  } do (%x: i32, %i: i32, %place: i32) {
    simt.global_store exclusive %i, %out[%n, %place] : !topk.matrix<i32>
    simt.yield
  }
}

// CHECK-LABEL: @a_long_sort_chooses_counting_buckets_or_a_network
// CHECK: arith.cmpi ule, %arg1, %c128_i32
// CHECK: simt.alloc : !simt.array<128 x i64>
// CHECK: } else {
// CHECK: simt.alloc : !simt.array<516 x i32>
// The splitters are sorted by ballots.
// CHECK: simt.alloc : !simt.array<32 x i64>
// CHECK: simt.ballot
// CHECK: arith.cmpi eq, %{{.*}}, %c511_i32
// CHECK: simt.alloc : !simt.array<1028 x i64>
// CHECK: } else {
// CHECK: scf.while
// CHECK: } {topk.likely = "then"}
// CHECK-NEXT: } {topk.likely = "else"}
// WARP-LABEL: @a_long_sort_chooses_counting_buckets_or_a_network
// WARP: arith.cmpi ule, %arg1, %c128_i32
// WARP: } else {
// WARP-NOT: simt.alloc
// WARP: scf.while
topk.kernel @a_long_sort_chooses_counting_buckets_or_a_network(%out: !topk.matrix<i32>, %n: i32) {
  %words = simt.alloc : !simt.array<2048 x i32>
  simt.sort %n of %words : !simt.array<2048 x i32>
  by (%x: i32, %i: i32) {
    %rank = topk.rank %x, %i ties low : i32
    simt.yield %rank : i64
  } do (%x: i32, %i: i32, %place: i32) {
    simt.global_store exclusive %i, %out[%n, %place] : !topk.matrix<i32>
    simt.yield
  }
}

// CHECK-LABEL: @a_sort_in_place_is_a_network
// CHECK-NOT: simt.alloc
// CHECK: scf.while
// CHECK: simt.step
// CHECK: %[[J:.*]] = arith.xori %[[I:.*]], %
// CHECK-NEXT: arith.cmpi ult, %[[J]], %arg1
// CHECK-NEXT: scf.if
// CHECK-NEXT: simt.global_store %[[I]], %arg0[%arg1, %[[J]]]
topk.kernel @a_sort_in_place_is_a_network(%out: !topk.matrix<i32>, %n: i32) {
  simt.sort_in_place %n by (%i: i32, %j: i32) {
    simt.global_store %i, %out[%n, %j] : !topk.matrix<i32>
    simt.yield
  }
}
