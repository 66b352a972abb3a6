// RUN: topk-opt %s --convert-topk-to-simt --split-input-file --verify-diagnostics

// expected-error @below {{needs a schedule and a target; run 'topk-set-schedule' first}}
topk.kernel @k() {
}

// -----

topk.kernel @k(%in: !topk.matrix<f32>, %n: i32, %to: i64) schedule<threads = 64, capacity = 16> target<sm = 90, shared_bytes = 4096> {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  // expected-error @below {{must be lowered first; run 'topk-expand-cutoffs'}}
  %0 = topk.first %n of %set from low : !topk.set<f32>
}

// -----

topk.kernel @k() schedule<threads = 64, capacity = 16> target<sm = 90, shared_bytes = 4096> {
  // expected-error @below {{is already scheduled}}
  simt.barrier block
}

// -----

topk.kernel @k(%n: i32) schedule<threads = 64, capacity = 16> target<sm = 90, shared_bytes = 4096> {
  %set = topk.range %n
  // expected-error @below {{must be fused first; run 'topk-fuse-consumers'}}
  %0 = topk.reduce add %set : !topk.set<i32>
}
