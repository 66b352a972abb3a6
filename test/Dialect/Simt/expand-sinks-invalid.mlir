// RUN: topk-opt %s --topk-set-schedule --simt-expand-sinks --split-input-file --verify-diagnostics

topk.kernel @closed_in_a_branch(%out: !topk.matrix<i32>, %n: i32) {
  // expected-error @below {{failed to legalize}}
  %sink = topk.sink %out : !topk.matrix<i32> pad %n : i32 -> !topk.sink<i32> (%x: i32, %i: i32) {
    topk.yield %i : i32
  }
  %row = topk.row
  %test = arith.cmpi ult, %row, %n : i32
  scf.if %test {
    // expected-error @below {{must close its sink once, outside any branch or loop}}
    simt.close %sink : !topk.sink<i32>
  }
}
