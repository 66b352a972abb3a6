// RUN: topk-opt %s --split-input-file --verify-diagnostics

topk.kernel @k() {
  // expected-error @below {{needs one or more outputs, each with its padding}}
  %0 = "topk.sink"() ({
  ^bb0(%x: f32, %i: i32):
    topk.yield
  }) : () -> !topk.sink<f32>
}

// -----

topk.kernel @k(%in: !topk.matrix<f32>, %n: i32, %to: i64, %out: !topk.matrix<i32>) {
  // expected-error @below {{cannot pad an output of 'i32' with 'i64'}}
  %sink = topk.sink %out : !topk.matrix<i32> pad %to : i64 -> !topk.sink<f32> (%x: f32, %i: i32) {
    topk.yield %i : i32
  }
}

// -----

topk.kernel @k(%in: !topk.matrix<f32>, %n: i32, %to: i64, %out: !topk.matrix<i32>) {
  // expected-error @below {{region must yield 'i32'}}
  %sink = topk.sink %out : !topk.matrix<i32> pad %n : i32 -> !topk.sink<f32> (%x: f32, %i: i32) {
    topk.yield %x : f32
  }
}

// -----

topk.kernel @k(%in: !topk.matrix<f32>, %n: i32, %to: i64, %out: !topk.matrix<f32>, %pad: f32) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  %sink = topk.sink %out : !topk.matrix<f32> pad %pad : f32 -> !topk.sink<f32> (%x: f32, %i: i32) {
    topk.yield %x : f32
  }
  // expected-error @below {{only a sink whose first output holds integers of 32 or 64 bits can be sorted}}
  topk.sort %sink over %set ties low : !topk.set<f32> (%x: f32, %i: i32) {
    topk.yield %i : i32
  }
}

// -----

topk.kernel @k(%in: !topk.matrix<f32>, %n: i32, %to: i64, %out: !topk.matrix<i32>) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  %sink = topk.sink %out : !topk.matrix<i32> pad %n : i32 -> !topk.sink<f32> (%x: f32, %i: i32) {
    topk.yield %i : i32
  }
  topk.append %set to %sink : !topk.set<f32>
  // expected-error @below {{a sink has one order, which must come before any append}}
  topk.sort %sink over %set ties low : !topk.set<f32> (%x: f32, %i: i32) {
    topk.yield %i : i32
  }
}

// -----

topk.kernel @k(%in: !topk.matrix<f32>, %n: i32, %to: i64, %out: !topk.matrix<i32>) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  %sink = topk.sink %out : !topk.matrix<i32> pad %n : i32 -> !topk.sink<f32> (%x: f32, %i: i32) {
    topk.yield %i : i32
  }
  topk.sort %sink over %set ties low : !topk.set<f32> (%x: f32, %i: i32) {
    topk.yield %i : i32
  }
  %other = topk.map %set : !topk.set<f32> -> !topk.set<f32> (%x: f32, %i: i32) {
    topk.yield %x : f32
  }
  // expected-error @below {{is not a subset of the one that it is sorted over}}
  topk.append %other to %sink : !topk.set<f32>
}

// -----

topk.kernel @k(%in: !topk.matrix<f32>, %n: i32, %to: i64, %out: !topk.matrix<i32>) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  %sink = topk.sink %out : !topk.matrix<i32> pad %n : i32 -> !topk.sink<f32> (%x: f32, %i: i32) {
    topk.yield %i : i32
  }
  // expected-error @below {{region must yield a key of 16, 32, 64, 128 bits}}
  topk.sort %sink over %set ties low : !topk.set<f32> (%x: f32, %i: i32) {
    topk.yield %x : f32
  }
}

// -----

topk.kernel @k(%in: !topk.matrix<f32>, %n: i32, %to: i64) {
  // expected-error @below {{needs a trace of 'i32'}}
  topk.note 1 to %in : !topk.matrix<f32>
}

// -----

topk.kernel @k(%in: !topk.matrix<f32>, %n: i32, %to: i64, %out: !topk.matrix<i32>) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  %kept = topk.compact %set : !topk.set<f32>
  %sink = topk.sink %out : !topk.matrix<i32> pad %n : i32 -> !topk.sink<f32> (%x: f32, %i: i32) {
    topk.yield %i : i32
  }
  // expected-error @below {{needs the result of a 'topk.compact'}}
  topk.append_lowest %n of %set to %sink : !topk.set<f32> (%x: f32, %i: i32) {
    topk.yield %i : i32
  }
}

// -----

topk.kernel @k(%in: !topk.matrix<f32>, %n: i32, %to: i64, %out: !topk.matrix<i32>) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  %kept = topk.compact %set : !topk.set<f32>
  %sink = topk.sink %out : !topk.matrix<i32> pad %n : i32 -> !topk.sink<f32> (%x: f32, %i: i32) {
    topk.yield %i : i32
  }
  // expected-error @below {{region must yield a rank of 64, 128, 256 bits}}
  topk.append_lowest %n of %kept to %sink : !topk.set<f32> (%x: f32, %i: i32) {
    topk.yield %i : i32
  }
}

// -----

topk.kernel @k(%n: i32, %out: !topk.matrix<i32>) {
  %sink = topk.sink %out : !topk.matrix<i32> pad %n : i32 -> !topk.sink<f32> (%x: f32, %i: i32) {
    topk.yield %i : i32
  }
  // expected-error @below {{a sink has one expansion, which must come before any append}}
  topk.expand %sink by 2 tail [%n to %n] : !topk.sink<f32>
  topk.expand %sink by 3 tail [%n to %n] : !topk.sink<f32>
}

// -----

topk.kernel @k(%out: !topk.matrix<i32>, %n: i32) {
  %sink = topk.sink %out : !topk.matrix<i32> pad %n : i32 -> !topk.sink<f32> (%x: f32, %i: i32) {
    topk.yield %i : i32
  }
  %set = topk.range %n
  // expected-error @below {{the sink takes the set's score type}}
  %0 = "topk.draft"(%set, %sink) : (!topk.set<i32>, !topk.sink<f32>) -> i32
}

// -----

topk.kernel @k(%out: !topk.matrix<i32>, %n: i32) {
  %sink = topk.sink %out : !topk.matrix<i32> pad %n : i32 -> !topk.sink<f32> (%x: f32, %i: i32) {
    topk.yield %i : i32
  }
  %set = topk.range %n
  // expected-note @below {{it is in this op's entry region}}
  %0 = topk.map %set : !topk.set<i32> -> !topk.set<i32> (%x: i32, %i: i32) {
    // expected-error @below {{acts on the whole row}}
    topk.commit %x to %sink : !topk.sink<f32>
    topk.yield %x : i32
  }
}

// -----

topk.kernel @k(%out: !topk.matrix<i32>, %n: i32) {
  %sink = topk.sink %out : !topk.matrix<i32> pad %n : i32 -> !topk.sink<f32> (%x: f32, %i: i32) {
    topk.yield %i : i32
  }
  // expected-error @below {{needs one factor, either constant or dynamic}}
  "topk.expand"(%sink, %n, %n, %n) <{factor = 2 : i32}> : (!topk.sink<f32>, i32, i32, i32) -> ()
}
