// RUN: topk-opt %s --split-input-file --verify-diagnostics

topk.kernel @k(%out: !topk.matrix<i32>, %n: i32) {
  %set = topk.range %n
  // expected-error @below {{has more heads than outputs}}
  %0:2 = topk.group %set by %n heads 2 to %out : !topk.matrix<i32> pad %n : i32 : !topk.set<i32> -> !topk.table<9 x i32> (%x: i32, %i: i32) {
    topk.yield %x, %i : i32, i32
  }
}

// -----

topk.kernel @k(%out: !topk.matrix<i64>, %n: i32) {
  %set = topk.range %n
  // expected-error @below {{cannot pad an output of 'i64' with 'i32'}}
  %0:2 = topk.group %set by %n heads 0 to %out : !topk.matrix<i64> pad %n : i32 : !topk.set<i32> -> !topk.table<9 x i32> (%x: i32, %i: i32) {
    topk.yield %x, %i : i32, i32
  }
}

// -----

topk.kernel @k(%out: !topk.matrix<i32>, %n: i32) {
  %set = topk.range %n
  // expected-error @below {{needs a table of 'i32' for 1 to 4096 bins and their end}}
  %0:2 = topk.group %set by %n heads 0 to %out : !topk.matrix<i32> pad %n : i32 : !topk.set<i32> -> !topk.table<1 x i32> (%x: i32, %i: i32) {
    topk.yield %x, %i : i32, i32
  }
}

// -----

topk.kernel @k(%out: !topk.matrix<i32>, %n: i32) {
  %set = topk.range %n
  // expected-error @below {{region must yield 'i32', 'i32'}}
  %0:2 = topk.group %set by %n heads 0 to %out : !topk.matrix<i32> pad %n : i32 : !topk.set<i32> -> !topk.table<9 x i32> (%x: i32, %i: i32) {
    topk.yield %x : i32
  }
}

// -----

topk.kernel @k(%out: !topk.matrix<i32>, %n: i32) {
  %set = topk.range %n
  // expected-error @below {{this writes groups to one matrix twice}}
  %0:2 = topk.group %set by %n heads 1 to %out, %out : !topk.matrix<i32>, !topk.matrix<i32> pad %n, %n : i32, i32 : !topk.set<i32> -> !topk.table<9 x i32> (%x: i32, %i: i32) {
    topk.yield %x, %i, %i : i32, i32, i32
  }
}

// -----

topk.kernel @k(%out: !topk.matrix<i32>, %n: i32, %to: i64) {
  // expected-note @below {{the matrix is read here}}
  %set, %begin, %end = topk.load %out[%n][%to to %to] : !topk.matrix<i32>
  // expected-error @below {{this writes groups to a matrix that the program reads}}
  %0:2 = topk.group %set by %n heads 0 to %out : !topk.matrix<i32> pad %n : i32 : !topk.set<i32> -> !topk.table<9 x i32> (%x: i32, %i: i32) {
    topk.yield %x, %i : i32, i32
  }
}
