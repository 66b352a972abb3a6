// RUN: topk-opt %s --topk-expand-selections | FileCheck %s

// CHECK-LABEL: @guess
// CHECK: topk.estimate
// CHECK: %[[FIRST:.*]] = topk.compact
// CHECK: topk.locate
// CHECK: %[[CANDIDATES:.*]] = topk.refill %[[FIRST]]
// CHECK: topk.histogram %[[CANDIDATES]]
// CHECK: %[[BOUNDARY:.*]] = topk.compact
// CHECK: topk.best %{{.*}} of %[[BOUNDARY]]
// On a plateau, the first pass's entries all win.
// CHECK: topk.append %[[FIRST]]
// A short window has no threshold.
// CHECK: topk.alone
// CHECK-NOT: topk.compact
// CHECK: topk.histogram
topk.kernel @guess(%in: !topk.matrix<f32> as "in", %out: !topk.matrix<i32> as "out"[?, "k"], %n: i32 as "n", %to: i64 as "to")
    schedule<threads = 64, capacity = 512, method = guess> target<sm = 90, shared_bytes = 65536> {
  %row, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  %k = topk.columns %out : !topk.matrix<i32>
  %sink = topk.sink %out : !topk.matrix<i32> pad %n : i32 -> !topk.sink<f32> (%score: f32, %index: i32) {
    topk.yield %index : i32
  }
  %top = topk.best %k of %row ties low : !topk.set<f32> (%score: f32, %index: i32) {
    %key = topk.key %score nan high : f32
    topk.yield %key : i32
  }
  topk.append %top to %sink : !topk.set<f32>
}

// CHECK-LABEL: @bracket
// CHECK: topk.compact
// CHECK: topk.draft
// CHECK: topk.commit
// CHECK: topk.refill
topk.kernel @bracket(%in: !topk.matrix<f32> as "in", %out: !topk.matrix<i32> as "out"[?, "k"], %n: i32 as "n", %to: i64 as "to")
    schedule<threads = 64, capacity = 512, method = bracket> target<sm = 90, shared_bytes = 65536> {
  %row, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  %k = topk.columns %out : !topk.matrix<i32>
  %sink = topk.sink %out : !topk.matrix<i32> pad %n : i32 -> !topk.sink<f32> (%score: f32, %index: i32) {
    topk.yield %index : i32
  }
  %top = topk.best %k of %row ties low : !topk.set<f32> (%score: f32, %index: i32) {
    %key = topk.key %score nan high : f32
    topk.yield %key : i32
  }
  topk.append %top to %sink : !topk.set<f32>
}

// CHECK-LABEL: @histogram
// CHECK: %[[ROW:.*]], %{{.*}}, %{{.*}} = topk.load
// CHECK-NOT: topk.compact
// CHECK: topk.histogram %[[ROW]]
// CHECK: %[[BOUNDARY:.*]] = topk.compact
// CHECK: topk.best %{{.*}} of %[[BOUNDARY]]
// A crowded bin is narrowed, and never compacted.
// CHECK-NOT: topk.compact
// CHECK: topk.locate
// CHECK-NOT: topk.compact
// CHECK: topk.append
topk.kernel @histogram(%in: !topk.matrix<f32> as "in", %out: !topk.matrix<i32> as "out"[?, "k"], %n: i32 as "n", %to: i64 as "to")
    schedule<threads = 64, capacity = 512, method = histogram> target<sm = 90, shared_bytes = 65536> {
  %row, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  %k = topk.columns %out : !topk.matrix<i32>
  %sink = topk.sink %out : !topk.matrix<i32> pad %n : i32 -> !topk.sink<f32> (%score: f32, %index: i32) {
    topk.yield %index : i32
  }
  %top = topk.best %k of %row ties low : !topk.set<f32> (%score: f32, %index: i32) {
    %key = topk.key %score nan high : f32
    topk.yield %key : i32
  }
  topk.append %top to %sink : !topk.set<f32>
}

// CHECK-LABEL: @rank
// CHECK: topk.estimate
// CHECK: %[[CLOSE:.*]] = topk.compact
// CHECK-NOT: topk.histogram
// CHECK: } else {
// CHECK-NOT: topk.histogram
// CHECK: topk.locate
// CHECK: scf.while
// CHECK: topk.reduce umax
// CHECK: topk.histogram
// CHECK: %[[WITHOUT_LATE_TIES:.*]] = topk.refill %[[CLOSE]]
// CHECK-NOT: topk.histogram
// CHECK: topk.best %{{.*}} of %[[WITHOUT_LATE_TIES]]
topk.kernel @rank(%in: !topk.matrix<f32> as "in", %out: !topk.matrix<i32> as "out"[?, "k"], %n: i32 as "n", %to: i64 as "to")
    schedule<threads = 64, capacity = 512, method = rank> target<sm = 90, shared_bytes = 65536> {
  %row, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  %k = topk.columns %out : !topk.matrix<i32>
  %sink = topk.sink %out : !topk.matrix<i32> pad %n : i32 -> !topk.sink<f32> (%score: f32, %index: i32) {
    topk.yield %index : i32
  }
  %top = topk.best %k of %row ties low : !topk.set<f32> (%score: f32, %index: i32) {
    %key = topk.key %score nan high : f32
    topk.yield %key : i32
  }
  topk.append %top to %sink : !topk.set<f32>
}

// CHECK-LABEL: @radix
// CHECK: %[[ROW:.*]], %{{.*}}, %{{.*}} = topk.load
// CHECK-NOT: topk.estimate
// CHECK: topk.best %{{.*}} of %[[ROW]]
topk.kernel @radix(%in: !topk.matrix<f32> as "in", %out: !topk.matrix<i32> as "out"[?, "k"], %n: i32 as "n", %to: i64 as "to")
    schedule<threads = 64, capacity = 512, method = radix> target<sm = 90, shared_bytes = 65536> {
  %row, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  %k = topk.columns %out : !topk.matrix<i32>
  %sink = topk.sink %out : !topk.matrix<i32> pad %n : i32 -> !topk.sink<f32> (%score: f32, %index: i32) {
    topk.yield %index : i32
  }
  %top = topk.best %k of %row ties low : !topk.set<f32> (%score: f32, %index: i32) {
    %key = topk.key %score nan high : f32
    topk.yield %key : i32
  }
  topk.append %top to %sink : !topk.set<f32>
}

// Both buffers are filled before anything is counted, and so by one sweep.
// CHECK-LABEL: @two_places_share_a_pass
// CHECK: %[[A:.*]] = topk.compact
// CHECK-NOT: scf.if
// CHECK: %[[B:.*]] = topk.compact
// CHECK: topk.refill %[[A]]
// CHECK: topk.refill %[[B]]
// CHECK-NOT: topk.kth
topk.kernel @two_places_share_a_pass(%in: !topk.matrix<f32>, %out: !topk.matrix<f32>, %m: i32, %n: i32, %to: i64)
    schedule<threads = 64, capacity = 512> target<sm = 90, shared_bytes = 65536> {
  %row, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  %a, %i = topk.kth %m of %row ties low : !topk.set<f32> (%score: f32, %index: i32) {
    %key = topk.key %score nan high : f32
    topk.yield %key : i32
  }
  %b, %j = topk.kth %n of %row ties low : !topk.set<f32> (%score: f32, %index: i32) {
    %key = topk.key %score nan high : f32
    topk.yield %key : i32
  }
  topk.write %a to %out[%i] : !topk.matrix<f32>
  topk.write %b to %out[%j] : !topk.matrix<f32>
}

// The second is the least rank above the first, among the same candidates.
// CHECK-LABEL: @neighbouring_places_share_their_candidates
// CHECK: topk.refill
// CHECK-NOT: topk.refill
// CHECK: topk.best
// CHECK-NOT: topk.best
// CHECK: topk.reduce umin
// CHECK-NOT: topk.best
topk.kernel @neighbouring_places_share_their_candidates(%in: !topk.matrix<f32>, %out: !topk.matrix<f32>, %n: i32, %to: i64)
    schedule<threads = 64, capacity = 512> target<sm = 90, shared_bytes = 65536> {
  %row, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  %one = arith.constant 1 : i32
  %next = arith.addi %n, %one : i32
  %a, %i = topk.kth %n of %row ties low : !topk.set<f32> (%score: f32, %index: i32) {
    %key = topk.key %score nan high : f32
    topk.yield %key : i32
  }
  %b, %j = topk.kth %next of %row ties low : !topk.set<f32> (%score: f32, %index: i32) {
    %key = topk.key %score nan high : f32
    topk.yield %key : i32
  }
  topk.write %a to %out[%i] : !topk.matrix<f32>
  topk.write %b to %out[%j] : !topk.matrix<f32>
}

// CHECK-LABEL: @one_append_gives_distinct_entries
// CHECK: topk.sort {{.*}}distinct
topk.kernel @one_append_gives_distinct_entries(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %row, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %sink = topk.sink %out : !topk.matrix<i32> pad %n : i32 -> !topk.sink<i32> (%score: i32, %index: i32) {
    topk.yield %index : i32
  }
  topk.sort %sink over %row ties low : !topk.set<i32> (%score: i32, %index: i32) {
    topk.yield %score : i32
  }
  topk.append %row to %sink : !topk.set<i32>
}

// CHECK-LABEL: @an_append_in_a_loop_may_repeat_them
// CHECK-NOT: distinct
topk.kernel @an_append_in_a_loop_may_repeat_them(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %row, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %sink = topk.sink %out : !topk.matrix<i32> pad %n : i32 -> !topk.sink<i32> (%score: i32, %index: i32) {
    topk.yield %index : i32
  }
  topk.sort %sink over %row ties low : !topk.set<i32> (%score: i32, %index: i32) {
    topk.yield %score : i32
  }
  scf.for %round = %n to %end step %n : i32 {
    topk.append %row to %sink : !topk.set<i32>
  }
}
