// RUN: topk-opt %s --split-input-file --verify-diagnostics

topk.kernel @k(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  // expected-error @below {{must yield its results from its consumers}}
  %0 = topk.fused %set : !topk.set<i32> -> (i32) {
    topk.yield %n : i32
  }
}

// -----

topk.kernel @k(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %range = topk.range %n
  topk.fused %set : !topk.set<i32> {
    // expected-error @below {{is not a consumer of the fused set or of a view}}
    topk.store %range to %out : !topk.matrix<i32>
    topk.yield
  }
}

// -----

topk.kernel @k(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  topk.fused %set : !topk.set<i32> {
    topk.store %set to %out : !topk.matrix<i32>
    // expected-error @below {{writes the same output as another in its sweep}}
    topk.store %set to %out : !topk.matrix<i32>
    topk.yield
  }
}

// -----

topk.kernel @k(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  topk.fused %set : !topk.set<i32> {
    // expected-error @below {{has no result until its sweep has ended}}
    %count = topk.count %set : !topk.set<i32>
    %bins = topk.histogram %set : !topk.set<i32> -> !topk.bins<4 x i32> (%x: i32, %i: i32) {
      topk.yield %count : i32
    }
    topk.yield
  }
}
