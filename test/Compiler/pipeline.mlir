// The program's own text goes through the registered pipeline.
// RUN: topk explain --rows 8 --cols 248320 -k 16 --reports --emit topk > %t.mlir
// RUN: FileCheck %s --check-prefix=PLAIN < %t.mlir
// RUN: topk-opt %t.mlir --topk-expand-selections | FileCheck %s --check-prefix=TOPK
// RUN: topk-opt %t.mlir --topk-lower-to-simt | topk-opt --convert-simt-to-nvvm | FileCheck %s
// RUN: topk-opt %t.mlir --topk-lower-to-nvvm | FileCheck %s

// PLAIN-NOT: topk.estimate
// PLAIN: topk.best
// PLAIN-NOT: topk.best

// TOPK: topk.note 0
// TOPK: topk.estimate
// TOPK: %[[FIRST:.*]] = topk.compact
// TOPK: %[[CANDIDATES:.*]] = topk.refill %[[FIRST]]
// TOPK: topk.histogram %[[CANDIDATES]]
// TOPK: topk.scan
// TOPK: topk.search
// TOPK: %[[BOUNDARY:.*]] = topk.compact
// TOPK: topk.best %{{.*}} of %[[BOUNDARY]]

// CHECK: llvm.func @select
// CHECK-NOT: {{simt\.|topk\.|scf\.|arith\.}}
