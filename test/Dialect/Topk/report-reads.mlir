// RUN: topk-opt %s --topk-set-schedule="capacity=16" --topk-fuse-consumers --topk-report-reads --verify-diagnostics

topk.kernel @a_threshold_needs_an_earlier_read(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  // expected-remark-re @below {{reads of the row of argument 0 {{.*}}: 2 on the likely path}}
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  // expected-note-re @below {{read 1 is for the maximum and the minimum at report-reads.mlir:{{[0-9]+}}}}
  %highest = topk.reduce smax %set : !topk.set<i32>
  %lowest = topk.reduce smin %set : !topk.set<i32>
  %near = topk.filter %set : !topk.set<i32> (%x: i32, %i: i32) {
    %0 = arith.cmpi eq, %x, %highest : i32
    topk.yield %0 : i1
  }
  // expected-note-re @below {{read 2 is for the count; it needs the result of the maximum at report-reads.mlir:{{[0-9]+}}}}
  %count = topk.count %near : !topk.set<i32>
}

topk.kernel @a_use_between_two_consumers(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  // expected-remark-re @below {{reads of the row of argument 0 {{.*}}: 2 on the likely path}}
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  // expected-note @below {{read 1 is for the maximum}}
  %highest = topk.reduce smax %set : !topk.set<i32>
  %twice = arith.addi %highest, %highest : i32
  // expected-note-re @below {{it comes after report-reads.mlir:{{[0-9]+}}, which uses the result of the maximum}}
  topk.store %set to %out : !topk.matrix<i32>
}

topk.kernel @an_effect_between_two_consumers(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  // expected-remark-re @below {{reads of the row of argument 0 {{.*}}: 2 on the likely path}}
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  // expected-note @below {{read 1 is for the maximum}}
  %highest = topk.reduce smax %set : !topk.set<i32>
  topk.write %n to %out[%n] : !topk.matrix<i32>
  // expected-note-re @below {{it comes after the write at report-reads.mlir:{{[0-9]+}}, which ends a sweep}}
  %lowest = topk.reduce smin %set : !topk.set<i32>
}

topk.kernel @one_output_twice(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  // expected-remark-re @below {{reads of the row of argument 0 {{.*}}: 2 on the likely path}}
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  // expected-note @below {{read 1 is for the store}}
  topk.store %set to %out : !topk.matrix<i32>
  // expected-note @below {{it writes the same output as the store}}
  topk.store %set to %out : !topk.matrix<i32>
}

topk.kernel @branches_and_loops(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  // expected-remark-re @below {{reads of the row of argument 0 {{.*}}: 2 on the likely path, and 1 in each round of a loop}}
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  // expected-note @below {{read 1 is for the maximum}}
  %highest = topk.reduce smax %set : !topk.set<i32>
  %test = arith.cmpi ult, %n, %end : i32
  // expected-note @below {{if this branch goes the unlikely way, more are for the minimum}}
  scf.if %test {
    %lowest = topk.reduce smin %set : !topk.set<i32>
  } else {
    // expected-note @below {{read 2 is for the store; it is not in the same branch or loop as the maximum}}
    topk.store %set to %out : !topk.matrix<i32>
  } {topk.likely = "else"}
  scf.for %i = %n to %end step %n : i32 {
    // expected-note @below {{read 3, in each round of a loop, is for the count}}
    %count = topk.count %set : !topk.set<i32>
  }
}

topk.kernel @a_buffer_is_read_in_place_of_the_row(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  // expected-remark-re @below {{reads of the row of argument 0 {{.*}}: 1 on the likely path, and more if the window has over 16 entries}}
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  // expected-note @+2 {{read 1 is for the compaction}}
  // expected-note @below {{if the window has over 16 entries, more are for the store}}
  %kept = topk.compact %set : !topk.set<i32>
  topk.if_fits %kept : !topk.set<i32> (%fits: !topk.set<i32>) {
    %0 = topk.reduce add %fits : !topk.set<i32>
  } else (%overflowed: !topk.set<i32>) {
    topk.store %overflowed to %out : !topk.matrix<i32>
  }
}

topk.kernel @a_sample_is_not_a_read(%in: !topk.matrix<f32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  // expected-remark-re @below {{reads of the row of argument 0 {{.*}}: 0 on the likely path}}
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<f32>
  %0:3 = topk.estimate %n of %set : !topk.set<f32>
}

topk.kernel @registers_serve_whole_sweeps(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64)
    schedule<threads = 32, capacity = 16, registers = true> {
  // expected-remark-re @+2 {{reads of the row of argument 0 {{.*}}: 2 on the likely path (1 of only a part)}}
  // expected-note @below {{read 1 is for the load into registers}}
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %highest = topk.reduce smax %set : !topk.set<i32>
  %part = topk.slice %set[%highest to %end] : !topk.set<i32>
  // expected-note @below {{read 2 is of a part, for the count; it cannot use the registers}}
  %count = topk.count %part : !topk.set<i32>
}

// expected-remark @below {{the kernel loads no row}}
topk.kernel @a_range_is_computed(%n: i32) {
  %range = topk.range %n
  %sum = topk.reduce add %range : !topk.set<i32>
}

topk.kernel @groups_are_counted_and_then_placed(%in: !topk.matrix<i32>, %out: !topk.matrix<i32>, %n: i32, %to: i64) {
  // expected-remark-re @below {{reads of the row of argument 0 {{.*}}: 2 on the likely path}}
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  // expected-note @+2 {{read 1 is for the grouping}}
  // expected-note @below {{read 2 is for the grouping; it places the entries that the read before it has counted}}
  %0:2 = topk.group %set by %n heads 0 to %out : !topk.matrix<i32> pad %n : i32 : !topk.set<i32> -> !topk.table<9 x i32> (%x: i32, %i: i32) {
    topk.yield %x, %i : i32, i32
  }
}

topk.kernel @of_two_likely_arms_the_first_is_followed(%in: !topk.matrix<i32>, %n: i32, %to: i64) {
  // expected-remark-re @below {{reads of the row of argument 0 {{.*}}: 1 on the likely path}}
  %set, %begin, %end = topk.load %in[%n][%to to %to] : !topk.matrix<i32>
  %odd = arith.trunci %n : i32 to i1
  // expected-note @below {{if this branch goes its other usual way, more are for the minimum}}
  scf.if %odd {
    // expected-note @below {{read 1 is for the maximum}}
    %highest = topk.reduce smax %set : !topk.set<i32>
  } else {
    %lowest = topk.reduce smin %set : !topk.set<i32>
  } {topk.likely = "both"}
}
