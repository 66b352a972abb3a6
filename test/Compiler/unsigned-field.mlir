// The assembler would convert a sign-extended byte as a signed number, even where
// the PTX says unsigned. So the PTX converts it as signed, and adds 2^32.

// RUN: topk explain %s --rows 1 --cols 1 --emit ptx | FileCheck %s

// CHECK-NOT: cvt.rn.f32.u32
// CHECK: add.rn.f32 {{.*}}, 0f4F800000
// CHECK-NOT: cvt.rn.f32.u32
module attributes {topk.format = 1 : i32} {
  topk.kernel @field(%out: !topk.matrix<f32> as "out"["rows", ?], %x: i32 as "x") {
    %column = arith.constant 0 : i32
    %sixteen = arith.constant 16 : i32
    %twenty_four = arith.constant 24 : i32
    %high = arith.shli %x, %sixteen : i32
    %byte = arith.shrsi %high, %twenty_four : i32
    %number = arith.uitofp %byte : i32 to f32
    topk.write %number to %out[%column] : !topk.matrix<f32>
  }
}
