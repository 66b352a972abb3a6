// The assembler would run out of predicates on the eight ballots that compare
// these bins, in a part of a warp. The buffer keeps the planner from its rule for
// groups, which never chooses such a team.

// REQUIRES: ptxas
// RUN: topk explain %s --rows 4096 --cols 32 | FileCheck %s
// RUN: topk explain %s --rows 4096 --cols 32 --emit ptx > %t.ptx
// RUN: %ptxas --warning-as-error -arch=sm_90 %t.ptx -o %t.cubin

// CHECK: threads per row {{(2|4|8|16)$}}
module attributes {topk.format = 2 : i32} {
  topk.kernel @k(%in: !topk.matrix<i32> as "in"["rows", ?], %out: !topk.matrix<i32> as "out"["rows", ?], %n: i32 as "n", %from: i64 as "from", %to: i64 as "to") {
    %row = topk.row
    %set, %begin, %end = topk.load %in[%row][%from to %to] : !topk.matrix<i32>
    %kept = topk.compact %set : !topk.set<i32>
    %size, %starts = topk.group %set by %n heads 0 to %out : !topk.matrix<i32> pad %n : i32 : !topk.set<i32> -> !topk.table<129 x i32> (%x: i32, %i: i32) {
      topk.yield %x, %i : i32, i32
    }
  }
}
