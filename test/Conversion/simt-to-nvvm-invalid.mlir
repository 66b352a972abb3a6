// RUN: topk-opt %s --convert-simt-to-nvvm --split-input-file --verify-diagnostics

module {
  module {
    // expected-error @below {{needs a schedule and a target}}
    topk.kernel @in_a_nested_module() {
    }
  }
}

// -----

// expected-error @below {{needs one 'simt.assign'; run 'simt-assign-blocks' first}}
topk.kernel @k() schedule<threads = 32, capacity = 0, grid = true>
    target<sm = 80, shared_bytes = 0> {
}

// -----

topk.kernel @k() schedule<threads = 32, capacity = 0, long_sorts = true>
    target<sm = 80, shared_bytes = 0> {
  // expected-error @below {{needs an offset; run 'simt-allocate-workspace' first}}
  %0 = simt.alloc : !simt.array<2 x i32, slots>
}
