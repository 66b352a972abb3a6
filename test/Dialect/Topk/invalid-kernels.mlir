// RUN: topk-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{name must be a letter}}
topk.kernel @"no spaces"() {
}

// -----

// expected-error @below {{cannot take an argument of type 'i16'}}
topk.kernel @k(%x: i16) {
}

// -----

// expected-error @below {{is scheduled for clusters, which sm_80 lacks}}
topk.kernel @k() schedule<threads = 32, capacity = 0, cluster = true> target<sm = 80, shared_bytes = 0> {
}

// -----

// expected-error @below {{threads must be a power of two from 1 to 1024}}
topk.kernel @k() schedule<threads = 48, capacity = 0> {
}

// -----

// expected-error @below {{loads must be 1, 2 or 4}}
topk.kernel @k() schedule<threads = 32, loads = 3, capacity = 0> {
}

// -----

// expected-error @below {{a capacity cannot be negative}}
topk.kernel @k() schedule<threads = 32, capacity = -1> {
}

// -----

// expected-error @below {{resident_blocks must be from 1 to 32}}
topk.kernel @k() schedule<threads = 32, capacity = 0, resident_blocks = 0> {
}

// -----

// expected-error @below {{sm_75 is not a supported architecture}}
topk.kernel @k() target<sm = 75, shared_bytes = 0> {
}

// -----

// expected-error @below {{sm_89 gives a block at most 101376 bytes}}
topk.kernel @k() target<sm = 89, shared_bytes = 101377> {
}

// -----

topk.kernel @k(%x: f32) {
  // expected-error @below {{is not supported in a kernel}}
  %0 = math.exp %x : f32
}

// -----

topk.kernel @k() {
  // expected-error @below {{can carry only scalars in a kernel, not 'vector<2xi32>'}}
  %0 = arith.constant dense<0> : vector<2xi32>
}

// -----

topk.kernel @k(%in: !topk.matrix<f32>, %n: i32, %to: i64) {
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  %true = arith.constant true
  // expected-error @below {{can carry only scalars in a kernel, not '!topk.set<f32>'}}
  %0 = arith.select %true, %set, %set : !topk.set<f32>
}

// -----

topk.kernel @k() {
  %x = arith.constant 1.0 : bf16
  // expected-error @below {{cannot compute on 'bf16'; widen it to 'f32' first}}
  %0 = arith.addf %x, %x : bf16
}

// -----

topk.kernel @k(%x: f64) {
  // expected-error @below {{can narrow only 'f32' to 'f16'}}
  %0 = arith.truncf %x : f64 to f16
}

// -----

topk.kernel @k(%x: f32) {
  // expected-error @below {{cannot use fast-math flags}}
  %0 = arith.addf %x, %x fastmath<contract> : f32
}

// -----

topk.kernel @k(%in: !topk.matrix<i32>, %n: i32, %to: i64) {
  // expected-note @below {{the other use}}
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  // expected-error @below {{uses a matrix that has another role}}
  topk.note 1 to %in : !topk.matrix<i32>
}

// -----

topk.kernel @k(%a: !topk.matrix<i32>, %b: !topk.matrix<i32>) {
  topk.note 1 to %a : !topk.matrix<i32>
  // expected-error @below {{names a second trace}}
  topk.note 2 to %b : !topk.matrix<i32>
}

// -----

%in = builtin.unrealized_conversion_cast to !topk.matrix<i32>
// expected-error @below {{must be in a kernel}}
topk.note 1 to %in : !topk.matrix<i32>

// -----

// expected-error @below {{rows_per_block must make a block of 1 to 32 whole warps}}
topk.kernel @k() schedule<threads = 32, capacity = 0, rows_per_block = 33> {
}

// -----

// expected-error @below {{rows can share a block only if each has one warp}}
topk.kernel @k() schedule<threads = 64, capacity = 0, rows_per_block = 2> {
}

// -----

// expected-error @below {{only one warp or one block can hold its row in registers}}
topk.kernel @k() schedule<threads = 64, capacity = 0, cluster = true, registers = true> {
}

// -----

topk.kernel @k(%x: f32) {
  // expected-error @below {{cannot convert between floats and integers of more than 64 bits}}
  %0 = arith.fptosi %x : f32 to i128
}

// -----

// expected-error @below {{must name all of its arguments, or none}}
topk.kernel @half_named(%in: !topk.matrix<f32> as "in", %n: i32) {
}

// -----

// expected-error @below {{a scalar has no rows or columns}}
topk.kernel @scalar_extents(%in: !topk.matrix<f32> as "in", %n: i32 as "n"[1, ?]) {
}

// -----

// expected-error @below {{only a matrix can be optional}}
topk.kernel @optional_scalar(%in: !topk.matrix<f32> as "in", %n: i32 as "n" optional) {
}

// -----

// expected-error @below {{an extent must be a name, or a formula}}
topk.kernel @no_formula(%in: !topk.matrix<f32> as "in"["rows", "k - 1"]) {
}

// -----

// expected-error @below {{there is already an argument named "in"}}
// expected-note @below {{it is declared here}}
topk.kernel @same_name(%in: !topk.matrix<f32> as "in", %n: i32 as "in") {
}

// -----

// expected-error @below {{a program needs a matrix}}
topk.kernel @no_matrix(%n: i32 as "n") {
}
