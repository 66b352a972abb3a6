// RUN: topk-opt %s --topk-set-schedule --simt-expand-trace | FileCheck %s --implicit-check-not=simt.trace

// CHECK-LABEL: @events_are_counted_and_written_at_the_end
// CHECK: %[[LABEL:.*]] = simt.variable
// CHECK: %[[CANDIDATES:.*]] = simt.variable
// CHECK: %[[OVERFLOWS:.*]] = simt.variable
// CHECK: %[[READS:.*]] = simt.variable
// CHECK: simt.set %[[READS]]
// CHECK: arith.maxui %{{.*}}, %arg1
// CHECK-NEXT: simt.set %[[CANDIDATES]]
// CHECK: simt.set %[[OVERFLOWS]]
// CHECK: simt.set %[[LABEL]] = %c2_i32
// CHECK: simt.step
// CHECK: simt.get %[[LABEL]]
// CHECK-COUNT-4: simt.global_store
topk.kernel @events_are_counted_and_written_at_the_end(%trace: !topk.matrix<i32>, %n: i32, %m: i32) {
  %fits = arith.cmpi ult, %n, %m : i32
  simt.trace_read
  simt.trace_buffer %n, %fits
  topk.note 2 to %trace : !topk.matrix<i32>
}

// CHECK-LABEL: @a_trace_fixes_the_samples
// CHECK-NOT: topk.salt
// CHECK: simt.variable %c0_i32
// CHECK-NOT: topk.salt
topk.kernel @a_trace_fixes_the_samples(%trace: !topk.matrix<i32>) {
  %salt = topk.salt
  %kept = simt.variable %salt : !simt.variable<i32>
  topk.note 2 to %trace : !topk.matrix<i32>
}

// CHECK-LABEL: @without_a_trace_they_cost_nothing
// CHECK-NOT: simt.
topk.kernel @without_a_trace_they_cost_nothing(%n: i32, %m: i32) {
  %fits = arith.cmpi ult, %n, %m : i32
  simt.trace_read
  simt.trace_buffer %n, %fits
}
