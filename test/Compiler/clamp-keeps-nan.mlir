// The assembler would turn a clamp to [0, 1] into a saturation, which sends NaN
// to 0. Where NaN must go to 1, the PTX says so itself.

// RUN: topk explain %s --rows 1 --cols 1 --emit ptx | FileCheck %s

// CHECK: setp.nan.f32 [[NAN:%p[0-9]+]], [[X:%r[0-9]+]], [[X]]
// CHECK: selp.f32 {{.*}}, 0f3F800000, {{.*}}[[NAN]]
module attributes {topk.format = 1 : i32} {
  topk.kernel @clamp(%out: !topk.matrix<f32> as "out"["rows", ?], %x: f32 as "x") {
    %column = arith.constant 0 : i32
    %zero = arith.constant 0.0 : f32
    %one = arith.constant 1.0 : f32
    %below = arith.minnumf %x, %one : f32
    %clamped = arith.maxnumf %below, %zero : f32
    topk.write %clamped to %out[%column] : !topk.matrix<f32>
  }
}
