// RUN: topk-opt %s --topk-canonicalize | FileCheck %s

// CHECK-LABEL: @it_follows_its_arm_when_the_arms_swap
// CHECK-NOT: arith.xori
// CHECK: scf.if
// CHECK-NEXT: topk.write %arg2
// CHECK-NEXT: } else {
// CHECK-NEXT: topk.write %arg1
// CHECK-NEXT: } {topk.likely = "else"}
topk.kernel @it_follows_its_arm_when_the_arms_swap(%out: !topk.matrix<i32>, %n: i32, %m: i32) {
  %true = arith.constant true
  %odd = arith.trunci %n : i32 to i1
  %even = arith.xori %odd, %true : i1
  scf.if %even {
    topk.write %n to %out[%n] : !topk.matrix<i32>
  } else {
    topk.write %m to %out[%n] : !topk.matrix<i32>
  } {topk.likely = "then"}
}

// CHECK-LABEL: @it_outlives_an_unused_result
// CHECK: scf.if %{{.*}} {
// CHECK: } {topk.likely = "else"}
topk.kernel @it_outlives_an_unused_result(%out: !topk.matrix<i32>, %n: i32, %m: i32) {
  %test = arith.cmpi ult, %n, %m : i32
  %0 = scf.if %test -> (i32) {
    topk.write %n to %out[%n] : !topk.matrix<i32>
    scf.yield %n : i32
  } else {
    topk.write %m to %out[%n] : !topk.matrix<i32>
    scf.yield %m : i32
  } {topk.likely = "else"}
}

// CHECK-LABEL: @it_outlives_a_result_that_becomes_a_select
// CHECK: arith.select
// CHECK: scf.if %{{.*}} {
// CHECK: } {topk.likely = "else"}
topk.kernel @it_outlives_a_result_that_becomes_a_select(%out: !topk.matrix<i32>, %n: i32, %m: i32) {
  %test = arith.cmpi ult, %n, %m : i32
  %0 = scf.if %test -> (i32) {
    topk.write %n to %out[%n] : !topk.matrix<i32>
    scf.yield %n : i32
  } else {
    topk.write %m to %out[%n] : !topk.matrix<i32>
    scf.yield %m : i32
  } {topk.likely = "else"}
  topk.write %0 to %out[%n] : !topk.matrix<i32>
}

// CHECK-LABEL: @neighbours_merge
// CHECK: scf.if
// CHECK-COUNT-2: topk.write
// CHECK-NEXT: } {topk.likely = "then"}
topk.kernel @neighbours_merge(%out: !topk.matrix<i32>, %n: i32, %m: i32) {
  %test = arith.cmpi ult, %n, %m : i32
  scf.if %test {
    topk.write %n to %out[%n] : !topk.matrix<i32>
  } {topk.likely = "then"}
  scf.if %test {
    topk.write %n to %out[%n] : !topk.matrix<i32>
  } {topk.likely = "then"}
}

// CHECK-LABEL: @nested_branches_are_unlikely_if_either_is
// CHECK: arith.andi
// CHECK-NEXT: scf.if
// CHECK-NEXT: topk.write
// CHECK-NEXT: } {topk.likely = "else"}
topk.kernel @nested_branches_are_unlikely_if_either_is(%out: !topk.matrix<i32>, %n: i32, %m: i32) {
  %test = arith.cmpi ult, %n, %m : i32
  %odd = arith.trunci %n : i32 to i1
  scf.if %test {
    scf.if %odd {
      topk.write %n to %out[%n] : !topk.matrix<i32>
    } {topk.likely = "else"}
  } {topk.likely = "then"}
}

// CHECK-LABEL: @two_likely_arms_stay_so_when_they_swap
// CHECK: scf.if
// CHECK-NEXT: topk.write %arg2
// CHECK: } {topk.likely = "both"}
topk.kernel @two_likely_arms_stay_so_when_they_swap(%out: !topk.matrix<i32>, %n: i32, %m: i32) {
  %true = arith.constant true
  %odd = arith.trunci %n : i32 to i1
  %even = arith.xori %odd, %true : i1
  scf.if %even {
    topk.write %n to %out[%n] : !topk.matrix<i32>
  } else {
    topk.write %m to %out[%n] : !topk.matrix<i32>
  } {topk.likely = "both"}
}
