// RUN: topk-opt %s --allow-unregistered-dialect --split-input-file --verify-diagnostics

topk.kernel @k(%in: !topk.matrix<f32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  // expected-note @below {{it is in this op's entry region}}
  %0 = topk.map %set : !topk.set<f32> -> !topk.set<i32> (%x: f32, %i: i32) {
    // expected-error @below {{acts on the whole row, so it cannot depend on one entry}}
    %1 = topk.count %set : !topk.set<f32>
    topk.yield %1 : i32
  }
}

// -----

topk.kernel @k() {
  // expected-error @below {{must end an entry region}}
  topk.yield
}

// -----

topk.kernel @k(%in: !topk.matrix<f32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  // expected-error @below {{region must take a score of type 'f32' and an 'i32' index}}
  %0 = topk.map %set : !topk.set<f32> -> !topk.set<i32> (%i: i32) {
    topk.yield %i : i32
  }
}

// -----

topk.kernel @k(%in: !topk.matrix<f32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  // expected-error @below {{region must end in 'topk.yield'}}
  %0 = topk.map %set : !topk.set<f32> -> !topk.set<i32> (%x: f32, %i: i32) {
    "test.end"() : () -> ()
  }
}

// -----

topk.kernel @k(%in: !topk.matrix<f32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  %0 = topk.map %set : !topk.set<f32> -> !topk.set<i32> (%x: f32, %i: i32) {
    // expected-error @below {{has effects, but an entry region may be evaluated any number of times}}
    %1 = simt.shuffle %i up %i
    topk.yield %i : i32
  }
}

// -----

topk.kernel @k(%in: !topk.matrix<f32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  // expected-error @below {{region must yield 'f32'}}
  %0 = topk.map %set : !topk.set<f32> -> !topk.set<f32> (%x: f32, %i: i32) {
    topk.yield %i : i32
  }
}

// -----

topk.kernel @k(%in: !topk.matrix<f32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  // expected-error @below {{region must yield 'i1'}}
  %0 = topk.filter %set : !topk.set<f32> (%x: f32, %i: i32) {
    topk.yield %i : i32
  }
}

// -----

topk.kernel @k(%in: !topk.matrix<f32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  // expected-error @below {{region must yield a key of 16, 32, 64, 128 bits}}
  %0 = topk.best %n of %set ties low : !topk.set<f32> (%x: f32, %i: i32) {
    topk.yield %x : f32
  }
}

// -----

topk.kernel @k(%in: !topk.matrix<f32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  // expected-error @below {{region must yield 'i32', 'i32'}}
  %0 = topk.histogram %set : !topk.set<f32> -> !topk.bins<8 x i32> (%x: f32, %i: i32) {
    topk.yield %i, %to : i32, i64
  }
}

// -----

// expected-error @below {{a histogram has 1 to 1024 bins, not 1025}}
topk.kernel @k(%bins: !topk.bins<1025 x i32>) {
}

// -----

// expected-error @below {{a histogram has 1 to 1024 bins, not 0}}
topk.kernel @k(%sums: !topk.sums<0 x i32>) {
}

// -----

topk.kernel @k(%in: !topk.matrix<i32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  // expected-error @below {{needs floating-point scores}}
  %0:3 = topk.estimate %n of %set : !topk.set<i32>
}

// -----

topk.kernel @k(%in: !topk.matrix<f32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  // expected-error @below {{must be signless integer}}
  %0 = topk.reduce add %set : !topk.set<f32>
}

// -----

topk.kernel @k(%in: !topk.matrix<f32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  // expected-error @below {{needs the result of a 'topk.compact'}}
  %0 = topk.resident %set : !topk.set<f32>
}

// -----

topk.kernel @k(%in: !topk.matrix<f32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  // expected-error @below {{needs the result of a 'topk.compact'}}
  %0 = topk.nth %n of %set : !topk.set<f32> -> i64 (%x: f32, %i: i32) {
    topk.yield %to : i64
  }
}

// -----

topk.kernel @k(%in: !topk.matrix<f32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  // expected-error @below {{needs the result of a 'topk.compact'}}
  topk.if_fits %set : !topk.set<f32> (%a: !topk.set<f32>) {
  } else (%b: !topk.set<f32>) {
  }
}

// -----

topk.kernel @k(%in: !topk.matrix<f32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  %kept = topk.compact %set : !topk.set<f32>
  // expected-error @below {{regions must take the set as their one argument}}
  topk.if_fits %kept : !topk.set<f32> () {
  } else () {
  }
}

// -----

topk.kernel @k(%in: !topk.matrix<f32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  %kept = topk.compact %set : !topk.set<f32>
  // expected-error @below {{must be the last thing that the kernel does}}
  topk.if_fits %kept : !topk.set<f32> (%a: !topk.set<f32>) {
  } else (%b: !topk.set<f32>) {
  }
  %0 = topk.row
}

// -----

topk.kernel @k() {
  // expected-error @below {{must be the last thing that the kernel does}}
  topk.alone {
  ^bb0:
  }
  %0 = topk.row
}

// -----

topk.kernel @k(%n: i32) {
  %early = arith.addi %late, %n : i32
  %set = topk.range %n
  // expected-error @below {{a value of this region is used before it}}
  %0 = topk.map %set : !topk.set<i32> -> !topk.set<i32> (%x: i32, %i: i32) {
    %late = arith.addi %x, %i : i32
    topk.yield %late : i32
  }
}

// -----

topk.kernel @reach_without_total(%n: i32, %t: i64) {
  %set = topk.range %n
  // expected-error @below {{needs the result of a 'topk.running_total'}}
  %found:3 = topk.reach %t of %set : !topk.set<i32>
}

// -----

topk.kernel @prefix_without_total(%n: i32, %t: i64) {
  %set = topk.range %n
  // expected-error @below {{needs the result of a 'topk.running_total'}}
  %found = topk.prefix %t of %set : !topk.set<i32>
}

// -----

topk.kernel @wide_weight(%n: i32, %t: i64) {
  %set = topk.range %n
  // expected-error @below {{must yield a key of 16, 32 or 64 bits, and an 'i32' weight}}
  %running:2 = topk.running_total %set ties low : !topk.set<i32> (%score: i32, %index: i32) {
    topk.yield %score, %t : i32, i64
  }
}

// -----

topk.kernel @k(%n: i32) {
  %set = topk.range %n
  // expected-error @below {{region must yield a key of 16, 32, 64 bits}}
  %score, %index = topk.kth %n of %set ties low : !topk.set<i32> (%x: i32, %i: i32) {
    %wide = arith.extui %x : i32 to i128
    topk.yield %wide : i128
  }
}

// -----

topk.kernel @k(%n: i32) {
  %set = topk.range %n
  // expected-error @below {{region must take a score of type 'i32'}}
  %score, %index = topk.kth %n of %set ties low : !topk.set<i32> (%x: f32, %i: i32) {
    topk.yield %i : i32
  }
}

// -----

topk.kernel @k(%n: i32) {
  %set = topk.range %n
  %test = arith.constant true
  // expected-error @below {{needs the result of a 'topk.compact' to refill}}
  %0 = topk.refill %set unless %test keep %test add %set as %set : !topk.set<i32>
}

// -----

topk.kernel @k(%n: i32) {
  %set = topk.range %n
  // expected-error @below {{needs one size, either constant or dynamic}}
  %0 = "topk.segments"(%set, %n, %n, %n) ({
  ^bb0(%a: i32, %b: i32):
    topk.yield %a : i32
  }) : (!topk.set<i32>, i32, i32, i32) -> !topk.set<i32>
}
