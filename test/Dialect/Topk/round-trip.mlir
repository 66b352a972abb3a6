// RUN: topk-opt %s | topk-opt | FileCheck %s
// RUN: topk-opt %s --mlir-print-op-generic | topk-opt | FileCheck %s

// CHECK-LABEL: topk.kernel @scheduled(%arg0: !topk.matrix<bf16, strided>, %arg1: f64)
// CHECK-SAME: schedule<threads = 64, loads = 2, capacity = 8, sort_capacity = 4, resident_blocks = 3, cluster = true>
// CHECK-SAME: target<sm = 90, shared_bytes = 1024> shared_bytes 16 {
topk.kernel @scheduled(%in: !topk.matrix<bf16, strided>, %x: f64)
    schedule<threads = 64, loads = 2, capacity = 8, sort_capacity = 4,
             resident_blocks = 3, cluster = true>
    target<sm = 90, shared_bytes = 1024> shared_bytes 16 {
}

// CHECK-LABEL: @warps
// CHECK-SAME: rows_per_block = 4, registers = true, hostile_estimates = true>
// CHECK-SAME: new_ptx = false>
topk.kernel @warps()
    schedule<threads = 32, capacity = 8, rows_per_block = 4, registers = true,
             hostile_estimates = true>
    target<sm = 90, shared_bytes = 1024, new_ptx = false> {
}

// CHECK-LABEL: @scalars
topk.kernel @scalars(%in: !topk.matrix<f32>, %x: f32, %i: i32) {
  // CHECK: %0 = topk.row
  %row = topk.row
  // CHECK: topk.rows %arg0 : !topk.matrix<f32>
  %rows = topk.rows %in : !topk.matrix<f32>
  // CHECK: topk.columns %arg0 : !topk.matrix<f32>
  %columns = topk.columns %in : !topk.matrix<f32>
  // CHECK: topk.gather %arg0[%0, %arg2] else %arg1 : !topk.matrix<f32>
  %element = topk.gather %in[%row, %i] else %x : !topk.matrix<f32>
  // CHECK: %[[KEY:.*]] = topk.key %arg1 nan low : f32
  %key = topk.key %x nan low : f32
  // CHECK: topk.from_key %[[KEY]] : f32
  %score = topk.from_key %key : f32
  // CHECK: topk.rank %[[KEY]], %arg2 ties high : i32
  %rank = topk.rank %key, %i ties high : i32
  // CHECK: topk.reciprocal %arg1
  %inverse = topk.reciprocal %x
  // CHECK: topk.estimate_exp2 %arg1
  %about = topk.estimate_exp2 %x
}

// CHECK-LABEL: @sets
topk.kernel @sets(%in: !topk.matrix<f32>, %n: i32, %to: i64) {
  // CHECK: %[[SET:.*]], %{{.*}}, %{{.*}} = topk.load %arg0[%arg1][%arg2 to %arg2] : !topk.matrix<f32>
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  // CHECK: topk.slice %[[SET]][%arg1 to %arg1] : !topk.set<f32>
  %slice = topk.slice %set[%n to %n] : !topk.set<f32>
  // CHECK: %[[MAP:.*]] = topk.map %[[SET]] : !topk.set<f32> -> !topk.set<i32> (%{{.*}}: f32, %[[I:.*]]: i32) {
  // CHECK-NEXT: topk.yield %[[I]] : i32
  %map = topk.map %set : !topk.set<f32> -> !topk.set<i32> (%x: f32, %i: i32) {
    topk.yield %i : i32
  }
  // CHECK: topk.filter %[[SET]] : !topk.set<f32> (%{{.*}}: f32, %{{.*}}: i32) {
  %filter = topk.filter %set : !topk.set<f32> (%x: f32, %i: i32) {
    %0 = arith.cmpi slt, %i, %n : i32
    topk.yield %0 : i1
  }
  // CHECK: topk.compact %[[SET]] : !topk.set<f32>
  %compact = topk.compact %set : !topk.set<f32>
  // CHECK: topk.compact %[[SET]] expect 8 : !topk.set<f32>
  %few = topk.compact %set expect 8 : !topk.set<f32>
  // CHECK: topk.first %arg1 of %[[SET]] from high : !topk.set<f32>
  %first = topk.first %n of %set from high : !topk.set<f32>
  // CHECK: topk.best %arg1 of %[[SET]] ties low : !topk.set<f32> (
  %best = topk.best %n of %set ties low : !topk.set<f32> (%x: f32, %i: i32) {
    topk.yield %i : i32
  }
  // CHECK: topk.count %[[SET]] : !topk.set<f32>
  %count = topk.count %set : !topk.set<f32>
  // CHECK: topk.reduce smax %[[MAP]] : !topk.set<i32>
  %last = topk.reduce smax %map : !topk.set<i32>
  // CHECK: topk.estimate %arg1 of %[[SET]] : !topk.set<f32>
  %threshold, %low, %high = topk.estimate %n of %set : !topk.set<f32>
  // CHECK: %[[BINS:.*]] = topk.histogram %[[SET]] : !topk.set<f32> -> !topk.bins<100 x i64> (
  %bins = topk.histogram %set : !topk.set<f32> -> !topk.bins<100 x i64> (%x: f32, %i: i32) {
    topk.yield %i, %to : i32, i64
  }
  // CHECK: %[[SUMS:.*]] = topk.scan %[[BINS]] : !topk.bins<100 x i64>
  %sums = topk.scan %bins : !topk.bins<100 x i64>
  // CHECK: topk.totals %[[BINS]] : !topk.bins<100 x i64>
  %totals = topk.totals %bins : !topk.bins<100 x i64>
  // CHECK: topk.search %[[SUMS]] for %arg2 : !topk.sums<100 x i64>
  %bin, %before, %inside = topk.search %sums for %to : !topk.sums<100 x i64>
}

// CHECK-LABEL: @outputs
topk.kernel @outputs(%in: !topk.matrix<f32>, %indices: !topk.matrix<i32>,
                     %copy: !topk.matrix<f32>, %trace: !topk.matrix<i32>,
                     %n: i32, %to: i64, %y: f32) {
  // CHECK: %[[SET:.*]], %{{.*}}, %{{.*}} = topk.load
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  // CHECK: %[[OUT:.*]] = topk.sink %arg1 : !topk.matrix<i32> pad %arg4 : i32 -> !topk.sink<f32> (
  %out = topk.sink %indices : !topk.matrix<i32> pad %n : i32 -> !topk.sink<f32> (%x: f32, %i: i32) {
    topk.yield %i : i32
  }
  // CHECK: topk.sort %[[OUT]] over %[[SET]] ties high : !topk.set<f32> (
  topk.sort %out over %set ties high : !topk.set<f32> (%x: f32, %i: i32) {
    topk.yield %i : i32
  }
  // CHECK: topk.expand %[[OUT]] by 4 tail [%arg4 to %arg4] : !topk.sink<f32>
  topk.expand %out by 4 tail [%n to %n] : !topk.sink<f32>
  // CHECK: topk.append %[[SET]] to %[[OUT]] : !topk.set<f32>
  topk.append %set to %out : !topk.set<f32>
  // CHECK: topk.store %[[SET]] to %arg2 : !topk.matrix<f32>
  topk.store %set to %copy : !topk.matrix<f32>
  // CHECK: topk.write %arg6 to %arg2[%arg4] : !topk.matrix<f32>
  topk.write %y to %copy[%n] : !topk.matrix<f32>
  // CHECK: topk.note 7 to %arg3 : !topk.matrix<i32>
  topk.note 7 to %trace : !topk.matrix<i32>
}

// CHECK-LABEL: @internal
topk.kernel @internal(%in: !topk.matrix<i64>, %n: i32, %to: i64, %out: !topk.matrix<i32>) {
  %sink = topk.sink %out : !topk.matrix<i32> pad %n : i32 -> !topk.sink<i64> (%x: i64, %i: i32) {
    topk.yield %i : i32
  }
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i64>
  // CHECK: %[[SET:.*]] = topk.compact
  %kept = topk.compact %set : !topk.set<i64>
  // CHECK: topk.locate %arg1 of %[[SET]] from low : !topk.set<i64>
  %from, %until, %found = topk.locate %n of %kept from low : !topk.set<i64>
  // CHECK: topk.resident %[[SET]] : !topk.set<i64>
  %here = topk.resident %kept : !topk.set<i64>
  // CHECK: topk.if_fits %[[SET]] : !topk.set<i64> (%[[FITS:.*]]: !topk.set<i64>) {
  topk.if_fits %kept : !topk.set<i64> (%fits: !topk.set<i64>) {
    // CHECK: topk.nth %arg1 of %[[FITS]] : !topk.set<i64> -> i64 (
    %bound = topk.nth %n of %fits : !topk.set<i64> -> i64 (%x: i64, %i: i32) {
      topk.yield %x : i64
    }
    // CHECK: topk.append_lowest %arg1 of %[[FITS]] to %0 : !topk.set<i64> (
    topk.append_lowest %n of %fits to %sink : !topk.set<i64> (%x: i64, %i: i32) {
      topk.yield %x : i64
    }
  // CHECK: } else (%{{.*}}: !topk.set<i64>) {
  } else (%overflowed: !topk.set<i64>) {
  }
}

// CHECK-LABEL: topk.kernel @named(
// CHECK-NEXT: %scores: !topk.matrix<f32> as "scores"["rows", ?],
// CHECK-NEXT: %bias: !topk.matrix<f16, strided> as "bias"[1, 256],
// CHECK-NEXT: %any: !topk.matrix<i32> as "any",
// CHECK-NEXT: %pools: !topk.matrix<i32> as "pools"[">= rows", "k * 4 + 3"] optional,
// CHECK-NEXT: %scale: f32 as "scale") {
topk.kernel @named(%0: !topk.matrix<f32> as "scores"["rows", ?],
                   %1: !topk.matrix<f16, strided> as "bias"[1, 256],
                   %2: !topk.matrix<i32> as "any"[?, ?],
                   %4: !topk.matrix<i32> as "pools"[">= rows", "k * 4 + 3"] optional,
                   %3: f32 as "scale") {
}

// CHECK-LABEL: @selecting
topk.kernel @selecting(%out: !topk.matrix<i32>, %n: i32) {
  // CHECK: %[[TEST:.*]] = arith.cmpi
  %test = arith.cmpi eq, %n, %n : i32
  // CHECK: %[[SET:.*]] = topk.range
  %set = topk.range %n
  // CHECK: %[[OUT:.*]] = topk.sink
  %sink = topk.sink %out : !topk.matrix<i32> pad %n : i32 -> !topk.sink<i32> (%x: i32, %i: i32) {
    topk.yield %i : i32
  }
  // CHECK: topk.expand %[[OUT]] by dynamic %arg1 tail [%arg1 to %arg1] : !topk.sink<i32>
  topk.expand %sink by dynamic %n tail [%n to %n] : !topk.sink<i32>
  // CHECK: topk.segments %[[SET]][%arg1 to %arg1] by dynamic %arg1 from %arg1 : !topk.set<i32> (
  %runs = topk.segments %set[%n to %n] by dynamic %n from %n : !topk.set<i32> (%a: i32, %b: i32) {
    topk.yield %a : i32
  }
  // CHECK: %score, %index = topk.kth %arg1 of %[[SET]] ties high : !topk.set<i32> (
  %score, %index = topk.kth %n of %set ties high : !topk.set<i32> (%x: i32, %i: i32) {
    topk.yield %x : i32
  }
  // CHECK: %[[FIRST:.*]] = topk.compact
  %first = topk.compact %set : !topk.set<i32>
  // CHECK: %[[ALL:.*]] = topk.refill %[[FIRST]] unless %[[TEST]] keep %[[TEST]] add %[[SET]] as %[[SET]] : !topk.set<i32>
  %all = topk.refill %first unless %test keep %test add %set as %set : !topk.set<i32>
  // CHECK: %[[COUNT:.*]] = topk.draft %[[ALL]] to %[[OUT]] : !topk.set<i32>
  %count = topk.draft %all to %sink : !topk.set<i32>
  // CHECK: topk.commit %[[COUNT]] to %[[OUT]] : !topk.sink<i32>
  topk.commit %count to %sink : !topk.sink<i32>
  // CHECK: topk.fence closing %[[OUT]] : !topk.sink<i32>
  topk.fence closing %sink : !topk.sink<i32>
  // CHECK-NEXT: topk.fence{{$}}
  topk.fence
}

// CHECK-LABEL: @totals
topk.kernel @totals(%in: !topk.matrix<f64>, %n: i32, %to: i64) {
  // CHECK: %[[SET:.*]], %{{.*}}, %{{.*}} = topk.load
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f64>
  // CHECK: topk.sum %[[SET]] over %arg1 bits 24
  %mean = topk.sum %set over %n bits 24
  // CHECK: topk.estimate_sum %[[SET]]
  %sum, %magnitude = topk.estimate_sum %set
  // CHECK: %[[RUNNING:.*]], %[[TOTAL:.*]] = topk.running_total %[[SET]] ties high : !topk.set<f64> (%{{.*}}: f64, %[[I:.*]]: i32) {
  // CHECK-NEXT: topk.yield %[[I]], %arg1 : i32, i32
  %running, %total = topk.running_total %set ties high : !topk.set<f64> (%x: f64, %i: i32) {
    topk.yield %i, %n : i32, i32
  }
  // CHECK: %{{.*}}, %{{.*}}, %[[REACHED:.*]] = topk.reach %[[TOTAL]] of %[[RUNNING]] : !topk.set<f64>
  %score, %index, %reached = topk.reach %total of %running : !topk.set<f64>
  // CHECK: topk.prefix %[[REACHED]] of %[[RUNNING]] : !topk.set<f64>
  %prefix = topk.prefix %reached of %running : !topk.set<f64>
}

// CHECK-LABEL: @tables
topk.kernel @tables(%n: i32) {
  %few = arith.constant true
  // CHECK: %[[SET:.*]] = topk.range
  %set = topk.range %n
  // CHECK: %[[TABLE:.*]] = topk.tabulate %[[SET]] : !topk.table<256 x i32>
  %table = topk.tabulate %set : !topk.table<256 x i32>
  // CHECK: topk.element %[[TABLE]][%arg0] else %arg0 : !topk.table<256 x i32>
  %element = topk.element %table[%n] else %n : !topk.table<256 x i32>
  // CHECK: topk.find %arg0 in %[[TABLE]] : !topk.table<256 x i32>
  %place = topk.find %n in %table : !topk.table<256 x i32>
  // CHECK: topk.ranking %arg0 of %[[SET]] ties high : !topk.table<8 x i32> (
  %scores, %indices, %count = topk.ranking %n of %set ties high : !topk.table<8 x i32> (%x: i32, %i: i32) {
    topk.yield %x : i32
  }
  // CHECK: %[[KEPT:.*]] = topk.compact
  %kept = topk.compact %set : !topk.set<i32>
  // CHECK: topk.arrange %arg0 of %[[KEPT]] direct %true : !topk.table<8 x i32> (
  %sorted, %sources = topk.arrange %n of %kept direct %few : !topk.table<8 x i32> (%x: i32, %i: i32) {
    %rank = topk.rank %x, %i ties low : i32
    topk.yield %rank : i64
  }
}

// CHECK-LABEL: @fused
topk.kernel @fused(%n: i32) {
  // CHECK: %[[SET:.*]] = topk.range
  %set = topk.range %n
  // CHECK: topk.fused %[[SET]] : !topk.set<i32> -> (i32, i32) {
  // CHECK-NEXT: %[[HIGHEST:.*]] = topk.reduce umax
  // CHECK-NEXT: %[[COUNT:.*]] = topk.count
  // CHECK-NEXT: topk.yield %[[HIGHEST]], %[[COUNT]] : i32, i32
  %highest, %count = topk.fused %set : !topk.set<i32> -> (i32, i32) {
    %0 = topk.reduce umax %set : !topk.set<i32>
    %1 = topk.count %set : !topk.set<i32>
    topk.yield %0, %1 : i32, i32
  }
}

// CHECK-LABEL: @groups
topk.kernel @groups(%list: !topk.matrix<i32>, %labels: !topk.matrix<f32>, %n: i32, %none: f32) {
  %set = topk.range %n
  // CHECK: topk.group %{{.*}} by %arg2 heads 1 to %arg0, %arg1 : !topk.matrix<i32>, !topk.matrix<f32> pad %arg2, %arg3 : i32, f32 : !topk.set<i32> -> !topk.table<9 x i32> (
  %size, %starts = topk.group %set by %n heads 1 to %list, %labels : !topk.matrix<i32>, !topk.matrix<f32> pad %n, %none : i32, f32 : !topk.set<i32> -> !topk.table<9 x i32> (%x: i32, %i: i32) {
    topk.yield %x, %i, %none : i32, i32, f32
  }
}
