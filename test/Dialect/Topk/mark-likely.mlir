// RUN: topk-opt %s --topk-mark-likely | FileCheck %s

// CHECK-LABEL: @an_unmarked_branch_lists_its_usual_case_first
// CHECK: } {topk.likely = "then"}
// CHECK: } {topk.likely = "else"}
topk.kernel @an_unmarked_branch_lists_its_usual_case_first(%out: !topk.matrix<i32>, %n: i32, %m: i32) {
  %test = arith.cmpi ult, %n, %m : i32
  scf.if %test {
    topk.write %n to %out[%n] : !topk.matrix<i32>
  }
  scf.if %test {
    topk.write %m to %out[%n] : !topk.matrix<i32>
  } {topk.likely = "else"}
}

// CHECK-LABEL: @a_branch_of_one_entry_is_left_alone
// CHECK: scf.if
// CHECK-NOT: topk.likely
topk.kernel @a_branch_of_one_entry_is_left_alone(%out: !topk.matrix<i32>, %n: i32, %m: i32) {
  %range = topk.range %n
  %mapped = topk.map %range : !topk.set<i32> -> !topk.set<i32> (%x: i32, %i: i32) {
    %test = arith.cmpi ult, %x, %m : i32
    %0 = scf.if %test -> (i32) {
      scf.yield %n : i32
    } else {
      scf.yield %x : i32
    }
    topk.yield %0 : i32
  }
}
