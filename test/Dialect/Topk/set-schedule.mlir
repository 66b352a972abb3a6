// RUN: topk-opt %s --topk-set-schedule="threads=128 capacity=7 sm=86" | FileCheck %s
// RUN: not topk-opt %s --topk-set-schedule="threads=100" 2>&1 | FileCheck %s --check-prefix=THREADS
// RUN: not topk-opt %s --topk-set-schedule="cluster sm=80" 2>&1 | FileCheck %s --check-prefix=CLUSTER

// THREADS: error: threads must be a power of two
// CLUSTER: error: 'topk.kernel' op is scheduled for clusters, which sm_80 lacks

// CHECK: @bare() schedule<threads = 128, capacity = 7, sort_capacity = 1024> target<sm = 86, shared_bytes = 101376>
topk.kernel @bare() {
}

// CHECK: @keeps_its_own() schedule<threads = 32, capacity = 1> target<sm = 90, shared_bytes = 64>
topk.kernel @keeps_its_own() schedule<threads = 32, capacity = 1> target<sm = 90, shared_bytes = 64> {
}
