// RUN: topk-opt %s --topk-set-schedule --simt-expand-collectives | FileCheck %s

// CHECK-LABEL: @part_of_a_warp_reduces_by_shuffles
// CHECK-NOT: simt.warp_reduce
// CHECK-COUNT-2: simt.shuffle %{{.*}} xor %{{.*}} {lanes = 4 : i32}
// CHECK-NOT: {{simt.shuffle|simt.warp_reduce}}
topk.kernel @part_of_a_warp_reduces_by_shuffles(%n: i32)
    schedule<threads = 4, capacity = 0, rows_per_block = 8> {
  %partial = simt.variable %n : !simt.variable<i32>
  %highest = simt.reduce umax %partial : !simt.variable<i32>
}

// CHECK-LABEL: @a_grid_reduces_through_the_workspace
// CHECK: simt.warp_reduce umax
// CHECK: %[[OF_BLOCKS:.*]] = simt.alloc : !simt.array<256 x i32, workspace>
// CHECK: %[[BLOCK:.*]] = simt.block{{$}}
// CHECK: simt.store %{{.*}}, %[[OF_BLOCKS]][%[[BLOCK]]]
// CHECK-COUNT-8: simt.load %[[OF_BLOCKS]]
// CHECK: simt.warp_reduce umax
topk.kernel @a_grid_reduces_through_the_workspace(%n: i32)
    schedule<threads = 32, capacity = 0, grid = true> {
  %partial = simt.variable %n : !simt.variable<i32>
  %highest = simt.reduce umax %partial : !simt.variable<i32>
}

// Batcher's network sorts four ranks with five comparisons. A larger n takes the
// places one by one.
// CHECK-LABEL: @one_thread_ranks_in_its_registers
// CHECK-NOT: {{simt.alloc|simt.shuffle}}
// CHECK: scf.while
// CHECK-COUNT-4: topk.gather
// CHECK-COUNT-5: arith.cmpi ult, %{{.*}} : i64
// CHECK-COUNT-4: simt.global_store exclusive
// CHECK: } else {
// CHECK: scf.while
// CHECK: scf.for
// CHECK: simt.global_store exclusive
// CHECK: } {topk.likely = "then"}
topk.kernel @one_thread_ranks_in_its_registers(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32)
    schedule<threads = 1, loads = 1, capacity = 0, rows_per_block = 32> {
  %true = arith.constant true
  %found = simt.rank_lowest %n most 4 of dense %n ties low read (%slot: i32) {
    %x = topk.gather %in[%n, %slot] else %n : !topk.matrix<i32>
    simt.yield %true, %x, %slot : i1, i32, i32
  } by (%x: i32, %i: i32) {
    simt.yield %x : i32
  } do (%x: i32, %i: i32, %place: i32) {
    simt.global_store exclusive %i, %out[%n, %place] : !topk.matrix<i32>
    simt.yield
  }
}

// CHECK-LABEL: @lanes_merge_their_lists_and_deal_out_the_places
// CHECK: %[[SLOTS:.*]] = simt.alloc : !simt.array<8 x i32>
// CHECK: simt.shuffle %{{.*}} xor %{{.*}} {lanes = 4 : i32}
// CHECK-COUNT-4: simt.store %{{.*}}, %[[SLOTS]]
// CHECK: simt.step
// CHECK: simt.load %[[SLOTS]][%[[PLACE:.*]]] :
// CHECK: simt.global_store exclusive %{{.*}}, %arg0[%arg1, %[[PLACE]]]
topk.kernel @lanes_merge_their_lists_and_deal_out_the_places(%out: !topk.matrix<i32>, %n: i32)
    schedule<threads = 4, loads = 1, capacity = 0, rows_per_block = 8> {
  %true = arith.constant true
  %found = simt.rank_lowest %n most 8 of dense %n ties low read (%slot: i32) {
    simt.yield %true, %n, %slot : i1, i32, i32
  } by (%x: i32, %i: i32) {
    simt.yield %x : i32
  } do (%x: i32, %i: i32, %place: i32) {
    simt.global_store exclusive %i, %out[%n, %place] : !topk.matrix<i32>
    simt.yield
  }
}

// CHECK-LABEL: @constant_sizes_are_ranked_in_rounds
// CHECK-NOT: simt.alloc
// CHECK-COUNT-2: simt.in_run %{{.*}} of 2
// CHECK-COUNT-3: simt.warp_reduce smax
// CHECK-NOT: simt.warp_reduce
// CHECK: scf.if
topk.kernel @constant_sizes_are_ranked_in_rounds(%out: !topk.matrix<i32>, %row: i32)
    schedule<threads = 32, capacity = 0> {
  %true = arith.constant true
  %n = arith.constant 3 : i32
  %size = arith.constant 64 : i32
  %found = simt.rank_lowest %n most 4 of dense %size ties low read (%slot: i32) {
    simt.yield %true, %slot, %slot : i1, i32, i32
  } by (%x: i32, %i: i32) {
    simt.yield %x : i32
  } do (%x: i32, %i: i32, %place: i32) {
    simt.global_store exclusive %i, %out[%row, %place] : !topk.matrix<i32>
    simt.yield
  }
}

// The team counts the buckets and moves the entries. Each block then sorts runs
// of buckets on its chip.
// CHECK-LABEL: @a_grid_divides_a_long_sort_among_its_blocks
// CHECK: %[[LIST:.*]] = simt.alloc : !simt.array<4 x i32, slots>
// CHECK: %[[SIZES:.*]] = simt.alloc zeroed : !simt.array<{{.*}} x i32, workspace>
// CHECK: simt.atomic_add %{{.*}}, %[[SIZES]]
// CHECK: simt.store {{.*}}, %[[LIST]][
// CHECK: simt.each_block {
// CHECK-NOT: workspace>
// CHECK: simt.alloc : !simt.array<32 x i32>
// CHECK: simt.global_store exclusive
topk.kernel @a_grid_divides_a_long_sort_among_its_blocks(%out: !topk.matrix<i32>, %n: i32)
    schedule<threads = 64, capacity = 0, sort_capacity = 16, grid = true, long_sorts = true> {
  %words = simt.alloc : !simt.array<4 x i32, slots>
  simt.sort distinct %n of %words : !simt.array<4 x i32, slots>
  by (%x: i32, %i: i32) {
    %rank = topk.rank %x, %i ties low : i32
    simt.yield %rank : i64
  } do (%x: i32, %i: i32, %place: i32) {
    simt.global_store exclusive %i, %out[%n, %place] : !topk.matrix<i32>
    simt.yield
  }
}

// A batch's ranks go to a queue, which a network drains now and then.
// CHECK-LABEL: @a_strided_row_is_filtered_before_it_is_sorted
// CHECK: %[[QUEUE:.*]] = simt.alloc : !simt.array<20 x i64>
// CHECK: scf.while
// CHECK-COUNT-4: simt.global_load
// CHECK-COUNT-4: simt.store exclusive %{{.*}}, %[[QUEUE]]
// CHECK: scf.if
// CHECK: simt.load %[[QUEUE]]
// CHECK: simt.shuffle %{{.*}} xor
topk.kernel @a_strided_row_is_filtered_before_it_is_sorted(%in: !topk.matrix<i32, strided>, %n: i32)
    schedule<threads = 4, loads = 1, capacity = 0, rows_per_block = 8> {
  %true = arith.constant true
  %found = simt.rank_lowest %n most 4 of dense %n ties low read (%slot: i32) {
    %x = simt.global_load %in[%n, %slot] : !topk.matrix<i32, strided>
    simt.yield %true, %x, %slot : i1, i32, i32
  } by (%x: i32, %i: i32) {
    simt.yield %x : i32
  } do (%x: i32, %i: i32, %place: i32) {
    simt.yield
  }
}

// CHECK-LABEL: @a_count_and_a_reduction_read_the_other_blocks_in_one_step
// CHECK: simt.load %{{.*}}] in %
// CHECK-NOT: simt.step
// CHECK: simt.load %{{.*}}] in %
// CHECK-NOT: simt.step
topk.kernel @a_count_and_a_reduction_read_the_other_blocks_in_one_step(%n: i32)
    schedule<threads = 64, capacity = 0, cluster = true> {
  %counter = simt.alloc : !simt.array<1 x i32>
  %shares = simt.alloc : !simt.array<32 x i32>
  %partial = simt.variable %n : !simt.variable<i32>
  %total = simt.count_cluster %counter into %shares : !simt.array<32 x i32>
  %highest = simt.reduce umax %partial : !simt.variable<i32>
}

// CHECK-LABEL: @a_block_that_has_all_terms_reads_no_other
// CHECK-NOT: simt.load %{{.*}}] in %
// CHECK: scf.if %[[HAS_ALL:[0-9]+]] -> (i32) {
// CHECK-NEXT: scf.yield
// CHECK-NEXT: } else {
// CHECK: simt.load %{{.*}}] in %
topk.kernel @a_block_that_has_all_terms_reads_no_other(%n: i32)
    schedule<threads = 64, capacity = 0, cluster = true> {
  %has_all = arith.trunci %n : i32 to i1
  %partial = simt.variable %n : !simt.variable<i32>
  %highest = simt.reduce umax %partial in_each_block if %has_all : !simt.variable<i32>
}
