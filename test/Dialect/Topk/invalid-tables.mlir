// RUN: topk-opt %s --split-input-file --verify-diagnostics

topk.kernel @k(%n: i32) {
  %set = topk.range %n
  // expected-error @below {{a table has 1 to 8192 elements, not 8193}}
  %table = topk.tabulate %set : !topk.table<8193 x i32>
}

// -----

topk.kernel @k(%n: i32) {
  %set = topk.range %n
  // expected-error @below {{ranks at most 1024 entries}}
  %0:3 = topk.ranking %n of %set ties low : !topk.table<1025 x i32> (%x: i32, %i: i32) {
    topk.yield %x : i32
  }
}

// -----

topk.kernel @k(%n: i32) {
  %set = topk.range %n
  // expected-error @below {{region must take two scores of type 'i32'}}
  %0 = topk.segments %set[%n to %n] by 4 from %n : !topk.set<i32> (%a: i32) {
    topk.yield %a : i32
  }
}

// -----

topk.kernel @k(%n: i32, %x: f32) {
  %set = topk.range %n
  // expected-error @below {{region must yield 'i32'}}
  %0 = topk.segments %set[%n to %n] by 4 from %n : !topk.set<i32> (%a: i32, %b: i32) {
    topk.yield %x : f32
  }
}

// -----

topk.kernel @k(%n: i32, %rank: i64) {
  %set = topk.range %n
  %true = arith.constant true
  // expected-error @below {{needs the result of a 'topk.compact'}}
  %0:2 = topk.arrange %n of %set direct %true : !topk.table<8 x i32> (%x: i32, %i: i32) {
    topk.yield %rank : i64
  }
}

// -----

topk.kernel @k() {
  %words = simt.alloc : !simt.array<4 x i32>
  // expected-error @below {{needs an array with an 'i32' for each element}}
  %table = simt.table %words : !simt.array<4 x i32> -> !topk.table<8 x f32>
}

// -----

topk.kernel @k(%x: f32) {
  %words = simt.alloc : !simt.array<8 x i32>
  %table = simt.table %words : !simt.array<8 x i32> -> !topk.table<8 x f32>
  // expected-error @below {{must be 32-bit signless integer, but got 'f32'}}
  %0 = topk.find %x in %table : !topk.table<8 x f32>
}
