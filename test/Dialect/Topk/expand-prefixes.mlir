// RUN: topk-opt %s --topk-expand-prefixes --split-input-file | FileCheck %s

// CHECK-LABEL: @reach
// CHECK: topk.estimate
// CHECK: topk.histogram {{.*}} -> !topk.bins<1024 x i64>
// CHECK: %[[NEAR:.*]] = topk.compact
// CHECK: %[[BIN:.*]] = topk.filter %[[NEAR]]
// CHECK: scf.while
// CHECK: topk.histogram %[[BIN]] {{.*}} -> !topk.bins<256 x i64>
// CHECK-NOT: topk.compact
topk.kernel @reach(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %t: i64) {
  %row, %begin, %end = topk.load %in[%n][%t to %t] : !topk.matrix<i32>
  %running, %total = topk.running_total %row ties low : !topk.set<i32> (%score: i32, %index: i32) {
    topk.yield %score, %n : i32, i32
  }
  %score, %index, %reached = topk.reach %total of %running : !topk.set<i32>
  topk.write %index to %out[%n] : !topk.matrix<i32>
}

// -----

// One pass serves both searches, and a rare one mends a wrong prediction.
// CHECK-LABEL: @dependent_target
// CHECK: %[[NEAR:.*]] = topk.compact
// CHECK-NOT: topk.compact
// CHECK: topk.filter %[[NEAR]]
// CHECK-NOT: topk.compact
// CHECK: topk.filter %[[NEAR]]
// CHECK: topk.compact {{.*}} {topk.rare}
topk.kernel @dependent_target(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %t: i64) {
  %row, %begin, %end = topk.load %in[%n][%t to %t] : !topk.matrix<i32>
  %running, %total = topk.running_total %row ties low : !topk.set<i32> (%score: i32, %index: i32) {
    topk.yield %score, %n : i32, i32
  }
  %first:3 = topk.reach %t of %running : !topk.set<i32>
  %less = arith.subi %first#2, %t : i64
  %score, %index, %reached = topk.reach %less of %running : !topk.set<i32>
  topk.write %index to %out[%n] : !topk.matrix<i32>
}

// -----

// The histogram bounds a search's total, but not its index.
// CHECK-LABEL: @unpredictable_target
// CHECK: topk.compact
// CHECK: scf.while
// CHECK: topk.compact
// CHECK-NOT: topk.rare
// CHECK: scf.while
topk.kernel @unpredictable_target(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %t: i64) {
  %row, %begin, %end = topk.load %in[%n][%t to %t] : !topk.matrix<i32>
  %running, %total = topk.running_total %row ties low : !topk.set<i32> (%score: i32, %index: i32) {
    topk.yield %score, %n : i32, i32
  }
  %first:3 = topk.reach %t of %running : !topk.set<i32>
  %wide = arith.extsi %first#1 : i32 to i64
  %score, %index, %reached = topk.reach %wide of %running : !topk.set<i32>
  topk.write %index to %out[%n] : !topk.matrix<i32>
}

// -----

// CHECK-LABEL: @prefix
// CHECK: %[[HEAD:.*]] = topk.compact %[[EARLY:[^ ]*]]
// CHECK: %[[LAST:.*]] = topk.filter %[[EARLY]]
// CHECK: topk.compact %[[LAST]]
// CHECK: %[[PREFIX:.*]] = topk.filter %[[HEAD]]
// CHECK: topk.store %[[PREFIX]]
topk.kernel @prefix(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %t: i64) {
  %row, %begin, %end = topk.load %in[%n][%t to %t] : !topk.matrix<i32>
  %running, %total = topk.running_total %row ties low : !topk.set<i32> (%score: i32, %index: i32) {
    topk.yield %score, %n : i32, i32
  }
  %prefix = topk.prefix %t of %running : !topk.set<i32>
  topk.store %prefix to %out : !topk.matrix<i32>
}

// -----

// A small range in order of index has a bin for each entry.
// CHECK-LABEL: @by_index
// CHECK-NOT: topk.estimate
// CHECK: topk.histogram {{.*}} -> !topk.bins<100 x i64>
// CHECK-NOT: {{topk.compact|scf.while}}
topk.kernel @by_index(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %t: i64) {
  %size = arith.constant 100 : i32
  %row = topk.range %size
  %running, %total = topk.running_total %row ties low : !topk.set<i32> (%score: i32, %index: i32) {
    topk.yield %index, %n : i32, i32
  }
  %score, %index, %reached = topk.reach %t of %running : !topk.set<i32>
  topk.write %index to %out[%n] : !topk.matrix<i32>
}
