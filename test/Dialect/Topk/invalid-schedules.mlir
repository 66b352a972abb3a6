// RUN: topk-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{rows_per_block must make a block of 1 to 32 whole warps}}
topk.kernel @k() schedule<threads = 4, capacity = 0, rows_per_block = 12> {
}

// -----

// expected-error @below {{rows can share a block only if each has one warp or less}}
topk.kernel @k() schedule<threads = 32, capacity = 0, rows_per_block = 2, grid = true> {
}

// -----

// expected-error @below {{a row cannot have both a cluster and the grid}}
topk.kernel @k() schedule<threads = 64, capacity = 0, cluster = true, grid = true> {
}

// -----

// expected-error @below {{only one warp or one block can hold its row in registers}}
topk.kernel @k() schedule<threads = 64, capacity = 0, registers = true, grid = true> {
}

// -----

// expected-error @below {{only one warp or one block can hold its row in registers}}
topk.kernel @k() schedule<threads = 16, capacity = 0, rows_per_block = 2, registers = true> {
}

// -----

// expected-error @below {{the method 'network' needs one warp or less}}
topk.kernel @k() schedule<threads = 64, capacity = 0, method = network> {
}

// -----

// expected-error @below {{long sorts need a warp or more}}
topk.kernel @k() schedule<threads = 16, capacity = 0, rows_per_block = 2, long_sorts = true> {
}
