// RUN: topk-opt %s --convert-simt-to-nvvm --verify-diagnostics

module {
  module {
    // expected-error @below {{needs a schedule and a target}}
    topk.kernel @in_a_nested_module() {
    }
  }
}
