/* The C API of topk: describe a selection or another kernel, prepare it, and
 * launch it.
 *
 * - Any thread may call any function, except that an object must not be in use
 *   while it is destroyed.
 * - A struct that begins with `size` may gain fields in later releases. Zero
 *   it, and set `size` to its sizeof: zero is every other field's default.
 * - A `stream` is a CUstream or a cudaStream_t, and work goes to its context. A
 *   default stream stands for the thread's current context or, if there is
 *   none, for the primary context of GPU 0. The other devices ignore streams.
 * - Any thread may fork. In the child the CPU and the emulator work, but CUDA
 *   is TOPK_ERROR_UNAVAILABLE if the parent had used it.
 *
 * docs/integration.md is the guide, and docs/contract.md defines the result.
 */

#ifndef TOPK_TOPK_H
#define TOPK_TOPK_H

#include <stddef.h>
#include <stdint.h>

#define TOPK_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(readability-identifier-naming, modernize-use-nullptr): it's C. */

/*===-- Errors ------------------------------------------------------------===*/

typedef enum topk_status {
  TOPK_OK = 0,
  /** The message names the argument, which may be the stream. Nothing was
     launched. */
  TOPK_ERROR_BAD_ARGUMENT = 1,
  /** A driver, a GPU or one of topk's libraries is missing, too old, or closed
     to this process. */
  TOPK_ERROR_UNAVAILABLE = 2,
  /** A kernel did not compile, or the compiler's process crashed. */
  TOPK_ERROR_COMPILATION = 3,
  /** A driver call failed without losing the context, or the emulator found a
     fault. */
  TOPK_ERROR_DEVICE = 4,
  /** The runtime is frozen, and the call needs a kernel that is not loaded. */
  TOPK_ERROR_NOT_PREPARED = 5,
  /** A bundle is unreadable, damaged, or too new. */
  TOPK_ERROR_BAD_BUNDLE = 6,
  /** Work from before this call lost the context. The process must restart. */
  TOPK_ERROR_CONTEXT_LOST = 7,
  /** Only with `debug_sync`: the context was sound before this launch, and is
   * lost after it. The process must restart. */
  TOPK_ERROR_KERNEL_FAULT = 8,
  /** The host, or the compiler's process, ran out of memory. */
  TOPK_ERROR_OUT_OF_MEMORY = 9,
  /** Anything else. */
  TOPK_ERROR_INTERNAL = 10,
  /** A callback abandoned the call. Nothing was launched. */
  TOPK_ERROR_CANCELLED = 11
} topk_status;

/** The message of this thread's latest failure, valid until its next one. */
TOPK_API const char *topk_last_error(void);

/** The library's version, such as "0.1.0". */
TOPK_API const char *topk_version(void);

/*===-- The runtime -------------------------------------------------------===*/

/** Holds the loaded kernels of every context in which it has been used. */
typedef struct topk_runtime topk_runtime;

typedef enum topk_switch {
  TOPK_SWITCH_DEFAULT = 0,
  TOPK_SWITCH_ON = 1,
  TOPK_SWITCH_OFF = 2
} topk_switch;

/** A field at its default yields to the environment variable named beside it.
 */
typedef struct topk_runtime_config {
  size_t size;
  /** "cuda" (the default) serves every GPU. "cuda:N" serves only GPU N, and a
   * default stream then stands for its primary context unless the current one
   * is on it. "cpu" runs native code on the host's processor. "emulator" and
   * "emulator:sm_XX" check a GPU's code there, far more slowly. These take host
   * pointers, and finish a launch before they return. */
  const char *device;
  /** The disk cache's folder. TOPK_CACHE_DIR, or else ~/.cache/topk. */
  const char *cache_dir;
  /** The disk cache's bound; negative for no cache. TOPK_CACHE_BYTES, or else
   * 256 MiB. */
  int64_t cache_bytes;
  /** A topk_switch: whether a kernel may start while the one before it runs,
   * from sm_90 on. TOPK_DEPENDENT_LAUNCH, or else on. */
  int32_t dependent_launch;
  /** A topk_switch: whether to wait for the stream before and after a launch
   * that is not being captured. TOPK_DEBUG_SYNC, or else off. */
  int32_t debug_sync;
  /** If it is not null, a call that waits for kernels to compile, to load or to
   * be emulated calls this at least every 100 ms, on its own thread and with no
   * lock held. `done` is below `total`, except in one last report when the work
   * ends, however it ends. Work that is too quick for a first report gets no
   * last one.
   *
   * A nonzero result abandons the call with TOPK_ERROR_CANCELLED, and no report
   * follows. The runtime stays usable, and keeps the kernels that are finished.
   * The callback may call topk, and must not throw. */
  int (*progress)(void *user, size_t done, size_t total);
  void *progress_user;
  /** A topk_switch: whether the next kernel, if it is a dependent launch, may
   * start before this one has read its inputs. It is on unless dependent launch
   * is off. */
  int32_t early_release;
  /** The threads that a launch on "cpu" may use, the caller's among them.
   * TOPK_CPU_THREADS, or else one for each core that the process may run on. */
  int32_t cpu_threads;
} topk_runtime_config;

typedef struct topk_counters {
  size_t size;
  /** Kernels that were compiled. */
  uint64_t compiles;
  /** Kernels that came from the disk cache. */
  uint64_t cache_hits;
  /** Entries of the disk cache that were damaged, could have been written by
   * another user, or could not be written. */
  uint64_t cache_errors;
  /** Kernels that came from a bundle. */
  uint64_t bundle_loads;
  /** Launches that were enqueued or captured. */
  uint64_t launches;
} topk_counters;

/** `config` may be null. This checks for a driver and a GPU, but creates no
 * context. */
TOPK_API topk_status topk_runtime_create(const topk_runtime_config *config,
                                         topk_runtime **runtime);

/** The code is unloaded once the runtime's selections and kernels are destroyed
 * too, after any load that a cancelled call left running. By then their
 * launches must have finished, no graph may hold them, and a context from
 * cuCtxCreate that they ran in must still exist. Null is ignored.
 */
TOPK_API void topk_runtime_destroy(topk_runtime *runtime);

/** Adds the kernels that `topk compile` wrote. Shapes that they cover then need
 * no compiler. */
TOPK_API topk_status topk_runtime_add_bundle_file(topk_runtime *runtime,
                                                  const char *path);

/** The same from memory, which is not needed after the call. */
TOPK_API topk_status topk_runtime_add_bundle(topk_runtime *runtime,
                                             const void *data, size_t bytes);

/** While frozen, a call that would have to compile or load a kernel fails with
 * TOPK_ERROR_NOT_PREPARED. */
TOPK_API topk_status topk_runtime_freeze(topk_runtime *runtime);
TOPK_API topk_status topk_runtime_unfreeze(topk_runtime *runtime);

/** The caller sets `counters->size`. */
TOPK_API topk_status topk_runtime_get_counters(const topk_runtime *runtime,
                                               topk_counters *counters);

/** Fails with TOPK_ERROR_CONTEXT_LOST if the stream's context is lost. With a
 * default stream and no current context, it checks every context that the
 * runtime has used. It waits for no work, and disturbs no capture. */
TOPK_API topk_status topk_runtime_check_health(topk_runtime *runtime,
                                               void *stream);

/*===-- Matrices and shapes -----------------------------------------------===*/

typedef enum topk_type {
  /** float32 for scores and other floats, and int32 for integers. */
  TOPK_TYPE_DEFAULT = 0,
  TOPK_TYPE_F16 = 1,
  TOPK_TYPE_BF16 = 2,
  TOPK_TYPE_F32 = 3,
  TOPK_TYPE_F64 = 4,
  TOPK_TYPE_I32 = 5,
  TOPK_TYPE_I64 = 6,
  TOPK_TYPE_I8 = 7,
  TOPK_TYPE_I16 = 8,
  TOPK_TYPE_U8 = 9,
  TOPK_TYPE_U16 = 10,
  TOPK_TYPE_U32 = 11,
  TOPK_TYPE_U64 = 12,
  /** float8_e4m3fn, which has no infinities, and float8_e5m2. */
  TOPK_TYPE_F8E4M3 = 13,
  TOPK_TYPE_F8E5M2 = 14
} topk_type;

/** Device memory. Strides count elements. A zeroed matrix is an absent one. */
typedef struct topk_matrix {
  void *data;
  int64_t rows;
  int64_t columns;
  int64_t row_stride;
  int64_t column_stride;
} topk_matrix;

/** A matrix whose rows follow one another without a gap. */
static inline topk_matrix topk_dense(const void *data, int64_t rows,
                                     int64_t columns) {
  topk_matrix matrix = {(void *)(uintptr_t)data, rows, columns, columns, 1};
  return matrix;
}

/** Every shape within the bounds, which are inclusive. With a `pool_size`, k
 * counts pools. A topk_kernel has the rows and columns of its first matrix, and
 * the extent that it names "k"; bounds on a fixed or absent one are ignored. */
typedef struct topk_shapes {
  size_t size;
  int64_t min_rows, max_rows;
  int64_t min_columns, max_columns;
  int64_t min_k, max_k;
} topk_shapes;

/** Scratch memory on the device, which lets a few long rows use the whole GPU,
 * and a large k be sorted quickly. It needs no alignment and no clearing, and
 * holds nothing between launches. Launches that may overlap need one each. */
typedef struct topk_workspace {
  size_t size;
  void *data;
  size_t bytes;
  /** Optional. If `bytes` is too few, the launch calls this once instead of
   * failing, for memory that stays valid until its kernel ends. Returning null
   * abandons the launch with TOPK_ERROR_CANCELLED. */
  void *(*allocate)(void *user, size_t bytes);
  void *user;
} topk_workspace;

/*===-- Selections --------------------------------------------------------===*/

/** A described selection, for any shape and any context. */
typedef struct topk_selection topk_selection;

typedef enum topk_order {
  TOPK_ORDER_ANY = 0,
  TOPK_ORDER_INDEX = 1,
  TOPK_ORDER_VALUE = 2
} topk_order;

/** What a selection's kernels are compiled for. */
typedef struct topk_select_options {
  size_t size;
  /** Each is a topk_type. Bounds are the starts and the limits; they and the
   * indices are int32 or int64. */
  int32_t score_type, bound_type, index_type;
  /** A topk_order. */
  int32_t order;

  /* These are flags, which any value but 0 sets. */

  /** Selects the smallest scores rather than the largest. */
  int32_t smallest;
  /** NaN lies below -inf rather than above +inf. */
  int32_t nan_low;
  /** Of equal scores, the higher index wins rather than the lower. */
  int32_t ties_high;
  /** `limits` holds the windows' ends rather than their lengths. */
  int32_t limits_are_ends;
  /** Indices count from the window's begin rather than from column 0. */
  int32_t relative_indices;
  /** The scores may have a column stride other than 1. */
  int32_t strided_columns;
  /** A launch may pass `starts` and `limits`. */
  int32_t windows;
  /** A launch may pass `values`. */
  int32_t values;
  /** A launch may pass `counts` and `trace`. */
  int32_t reports;
  /** A launch must pass `kth`. */
  int32_t kth_score;
  /** A launch must pass `raw_indices`. */
  int32_t raw_indices;
  /** `table_rows` holds where the rows of each request begin. */
  int32_t table_rows_are_bounds;
  /** A launch must pass `masked`, and writes no indices. */
  int32_t mask;
  /** As `mask`, but the survivors are divided by their sum, and the rest are 0.
   */
  int32_t renormalize;

  /* In these counts, 0 stands for 1. */

  /** The rows that share a limit, and what each row's is then divided by. */
  int32_t next_n, divisor;
  /** The indices that share an element of `table`. */
  int32_t page_size;
  /** The indices that a column stands for. */
  int32_t pool_size;

  /** TOPK_TYPE_I32 or TOPK_TYPE_I64 if a launch must pass that matrix. */
  int32_t ks_type, offsets_type, table_type, table_rows_type, table_starts_type,
      tails_type;

  /** Ignored. It keeps the struct's layout. */
  int32_t unused;
  /** Must be 0. */
  int32_t reserved;
} topk_select_options;

/** Only `scores` and `indices` are required. */
typedef struct topk_select_args {
  size_t size;
  /** rows x columns. */
  topk_matrix scores;
  /** rows x 1: where each window starts, and its length or end. `limits` has
   * one row for each `next_n`. */
  topk_matrix starts, limits;
  /** rows x k: the width of `indices` is what gives k. */
  topk_matrix indices, values;
  /** rows x 1 of int32: how many results are not padding. */
  topk_matrix counts;
  /** rows x 1: the k-th best score. */
  topk_matrix kth;
  /** rows x 4 of int32: the path, candidates, overflows and reads. */
  topk_matrix trace;
  /** If `has_pad_index`, `pad_index` pads short rows in place of -1. */
  int32_t has_pad_index, pad_index;
  /** rows x 1: each row's own k. With a mask, 0 or less keeps the window. */
  topk_matrix ks;
  /** rows x 1: what is added to a row's indices. */
  topk_matrix offsets;
  /** The pages of each request. */
  topk_matrix table;
  /** rows x 1: each row's request. As bounds, 1 x (requests + 1). */
  topk_matrix table_rows;
  /** rows x 1: the column of `table` that holds a row's first page. */
  topk_matrix table_starts;
  /** rows x 1: modulo `pool_size`, the indices that follow the last pool. */
  topk_matrix tails;
  /** Like `indices`, but before the table and the offsets apply. */
  topk_matrix raw_indices;
  /** A copy of `scores` in which only those as good as the k-th survive. With
   * it, `indices` has k columns but no rows. */
  topk_matrix masked;
  /** Ignored. It keeps the struct's layout. */
  topk_matrix unused;
} topk_select_args;

/** Compiles nothing. `options` may be null. */
TOPK_API topk_status topk_selection_create(topk_runtime *runtime,
                                           const topk_select_options *options,
                                           topk_selection **selection);

/** Null is ignored. The kernels stay with the runtime. */
TOPK_API void topk_selection_destroy(topk_selection *selection);

/** Loads every kernel that the shapes can need into the stream's context, from
 * a bundle, the disk cache or the compiler. It enqueues nothing. A GPU's
 * primary context and all its green contexts share their kernels. */
TOPK_API topk_status topk_selection_prepare(topk_selection *selection,
                                            const topk_shapes *shapes,
                                            void *stream);

/** Enqueues one kernel, or none for no rows. For a prepared shape it allocates
 * nothing and waits for nothing; for another it first prepares that shape. */
TOPK_API topk_status topk_selection_launch(topk_selection *selection,
                                           const topk_select_args *args,
                                           void *stream);

/** As topk_selection_prepare, for launches with a workspace, which may take
 * other kernels. It sets `bytes` to a size that serves all of the shapes; that
 * is often 0. */
TOPK_API topk_status topk_selection_prepare_with_workspace(
    topk_selection *selection, const topk_shapes *shapes, size_t *bytes,
    void *stream);

/** Gives the results of topk_selection_launch, on some shapes far sooner. A
 * workspace that is too small is TOPK_ERROR_BAD_ARGUMENT. */
TOPK_API topk_status topk_selection_launch_with_workspace(
    topk_selection *selection, const topk_select_args *args,
    const topk_workspace *workspace, void *stream);

/*===-- Any program -------------------------------------------------------===*/

/** A shipped program or a user's own, for any shape and any context. */
typedef struct topk_kernel topk_kernel;

typedef enum topk_role {
  TOPK_ROLE_SCALAR = 0,
  TOPK_ROLE_INPUT = 1,
  TOPK_ROLE_OUTPUT = 2,
  /** A matrix that is read and then updated in place. */
  TOPK_ROLE_INOUT = 3
} topk_role;

/** The rows or the columns that a matrix must have. */
typedef struct topk_extent {
  /** If it is not null, all extents of this name must be equal. It may also be
   * a formula, such as "k * 4 + 3" or ">= rows". */
  const char *name;
  /** The one value that is allowed, or -1. */
  int64_t value;
} topk_extent;

/** Its strings, like those of topk_kernel_info, live as long as the kernel. */
typedef struct topk_parameter {
  size_t size;
  const char *name;
  /** A topk_type, and a topk_role. */
  int32_t type, role;
  topk_extent rows, columns;
  /** Whether a matrix may have a column stride other than 1. */
  int32_t strided;
  /** Whether a launch may leave a matrix out. */
  int32_t optional;
} topk_parameter;

typedef struct topk_kernel_info {
  size_t size;
  const char *name;
  size_t parameters;
} topk_kernel_info;

/** Sets one of `matrix`, `integer` and `real`, whichever the parameter is, and
 * leaves the others zero. */
typedef struct topk_argument {
  const char *name;
  /** A topk_type: that of the matrix's elements. A scalar needs none. */
  int64_t type;
  topk_matrix matrix;
  int64_t integer;
  double real;
} topk_argument;

static inline topk_argument
topk_matrix_argument(const char *name, topk_type type, topk_matrix matrix) {
  topk_argument argument = {name, type, matrix, 0, 0};
  return argument;
}

static inline topk_argument topk_integer_argument(const char *name,
                                                  int64_t value) {
  topk_argument argument = {name, 0, {NULL, 0, 0, 0, 0}, value, 0};
  return argument;
}

static inline topk_argument topk_real_argument(const char *name, double value) {
  topk_argument argument = {name, 0, {NULL, 0, 0, 0, 0}, 0, value};
  return argument;
}

/** `program` is a shipped program and its options, in any order, such as
 * "sample(logits=bf16, offsets=i64)". docs/integration.md lists them. Its
 * parameters are learnt from a bundle, the disk cache or the compiler. */
TOPK_API topk_status topk_kernel_create(topk_runtime *runtime,
                                        const char *program,
                                        topk_kernel **kernel);

/** The same for the text of a saved program, which is not needed after the
 * call. A bundle serves it only if it was compiled from the same text, whatever
 * its line endings are. */
TOPK_API topk_status topk_kernel_load(topk_runtime *runtime, const char *text,
                                      size_t bytes, topk_kernel **kernel);

/** Null is ignored. The code stays with the runtime. */
TOPK_API void topk_kernel_destroy(topk_kernel *kernel);

/** The caller sets `info->size`. */
TOPK_API topk_status topk_kernel_get_info(const topk_kernel *kernel,
                                          topk_kernel_info *info);

/** The caller sets `parameter->size`. */
TOPK_API topk_status topk_kernel_get_parameter(const topk_kernel *kernel,
                                               size_t index,
                                               topk_parameter *parameter);

/** As topk_selection_prepare. */
TOPK_API topk_status topk_kernel_prepare(topk_kernel *kernel,
                                         const topk_shapes *shapes,
                                         void *stream);

/** As topk_selection_launch. Every parameter but an optional one needs an
 * argument. Any order will do, and that of the parameters is quickest. */
TOPK_API topk_status topk_kernel_launch(topk_kernel *kernel,
                                        const topk_argument *arguments,
                                        size_t count, void *stream);

/** As topk_selection_prepare_with_workspace. */
TOPK_API topk_status topk_kernel_prepare_with_workspace(
    topk_kernel *kernel, const topk_shapes *shapes, size_t *bytes,
    void *stream);

/** As topk_selection_launch_with_workspace. */
TOPK_API topk_status topk_kernel_launch_with_workspace(
    topk_kernel *kernel, const topk_argument *arguments, size_t count,
    const topk_workspace *workspace, void *stream);

/* NOLINTEND(readability-identifier-naming, modernize-use-nullptr) */

#ifdef __cplusplus
}
#endif

#endif /* TOPK_TOPK_H */
