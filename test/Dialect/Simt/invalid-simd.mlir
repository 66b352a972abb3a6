// RUN: topk-opt %s --split-input-file --verify-diagnostics

topk.kernel @outside_a_step(%n: i32) {
  // expected-error @+1 {{is one thread's, so it must be in a step}}
  simt.simd_loop %n to %n (%i: i32) {
    simt.yield
  }
}

// -----

topk.kernel @no_row(%in: !topk.matrix<f32>, %n: i32) {
  // expected-error @+1 {{needs a row for a matrix, and none for an array}}
  %0 = simt.simd_load %in[%n] : !topk.matrix<f32> -> vector<16xf32>
}

// -----

topk.kernel @strided(%in: !topk.matrix<f32, strided>, %n: i32) {
  // expected-error @+1 {{needs a matrix whose columns are adjacent}}
  %0 = simt.simd_load %in row %n[%n] : !topk.matrix<f32, strided> -> vector<16xf32>
}

// -----

topk.kernel @other_elements(%in: !topk.matrix<f32>, %n: i32) {
  %array = simt.alloc : !simt.array<16 x i32>
  %0 = simt.simd_load %in row %n[%n] : !topk.matrix<f32> -> vector<16xf32>
  // expected-error @+1 {{needs a vector of 'i32'}}
  simt.simd_store %0, %array[%n] : vector<16xf32>, !simt.array<16 x i32>
}

// -----

topk.kernel @vectors_in_a_program(%n: i32) {
  // expected-error @+1 {{is not supported in a kernel}}
  %0 = vector.broadcast %n : i32 to vector<16xi32>
}
