/* Sparse attention's selection in a decode loop, under a CUDA graph.
 *
 * Each sequence attends to the best K tokens of its window, which is given by
 * an int64 start and end and is clamped to the row. The indices are absolute
 * and ascending, and -1 pads a short window. The graph is captured once; the
 * scores and the windows then change in place. */

#include <topk/topk.h>

#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>

enum { BATCH = 4, CONTEXT = 32768, K = 512, STEPS = 16 };

/* What the indexer's kernels would write, and the attention would read. */
typedef struct {
  float scores[BATCH][CONTEXT];
  int64_t starts[BATCH], ends[BATCH];
  int32_t indices[BATCH][K];
} buffers;

static void fail(const char *message) {
  fprintf(stderr, "decode_loop: %s\n", message);
  exit(EXIT_FAILURE);
}

static void check_topk(topk_status status) {
  if (status != TOPK_OK)
    fail(topk_last_error());
}

static void check_cuda(cudaError_t status) {
  if (status != cudaSuccess)
    fail(cudaGetErrorString(status));
}

static int64_t clamp(int64_t value, int64_t least, int64_t most) {
  return value < least ? least : value > most ? most : value;
}

/* Stands in for a model. The first window grows past K, and the last one
 * slides past the row's end. */
static void run_model(buffers *step_data, int step) {
  static const int64_t prompts[BATCH] = {K - 8, 3000, 20000, CONTEXT - 8};
  for (int row = 0; row < BATCH; ++row) {
    step_data->ends[row] = prompts[row] + step;
    step_data->starts[row] = step_data->ends[row] - 16384;
    for (int column = 0; column < CONTEXT; ++column)
      step_data->scores[row][column] = (float)rand() / (float)RAND_MAX;
  }
}

/* Whether the indices ascend, and no token that was left out beats one in. */
static int is_right(const buffers *step_data, int row) {
  int64_t begin = clamp(step_data->starts[row], 0, CONTEXT);
  int64_t end = clamp(step_data->ends[row], begin, CONTEXT);
  float worst_in = 2, best_out = -1;
  int taken = 0;
  for (int64_t column = begin; column < end; ++column) {
    float score = step_data->scores[row][column];
    if (taken < K && step_data->indices[row][taken] == column) {
      worst_in = score < worst_in ? score : worst_in;
      ++taken;
    } else {
      best_out = score > best_out ? score : best_out;
    }
  }
  for (int slot = taken; slot < K; ++slot)
    if (step_data->indices[row][slot] != -1)
      return 0;
  return taken == clamp(end - begin, 0, K) && worst_in >= best_out;
}

int main(void) {
  topk_runtime *runtime;
  check_topk(topk_runtime_create(NULL, &runtime));
  cudaStream_t stream;
  check_cuda(cudaStreamCreate(&stream));
  buffers *data;
  check_cuda(
      cudaMallocManaged((void **)&data, sizeof(*data), cudaMemAttachGlobal));

  /* Load the kernels for every batch size, and then forbid compiling. */
  topk_select_options options = {.size = sizeof(options),
                                 .order = TOPK_ORDER_INDEX,
                                 .windows = 1,
                                 .bound_type = TOPK_TYPE_I64,
                                 .limits_are_ends = 1};
  topk_selection *selection;
  check_topk(topk_selection_create(runtime, &options, &selection));
  topk_shapes shapes = {.size = sizeof(shapes),
                        .max_rows = BATCH,
                        .min_columns = CONTEXT,
                        .max_columns = CONTEXT,
                        .min_k = K,
                        .max_k = K};
  check_topk(topk_selection_prepare(selection, &shapes, stream));
  check_topk(topk_runtime_freeze(runtime));

  /* Capture one launch. An engine's own kernels would stand around it. */
  topk_select_args args = {.size = sizeof(args),
                           .scores = topk_dense(data->scores, BATCH, CONTEXT),
                           .starts = topk_dense(data->starts, BATCH, 1),
                           .limits = topk_dense(data->ends, BATCH, 1),
                           .indices = topk_dense(data->indices, BATCH, K)};
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  check_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  check_topk(topk_selection_launch(selection, &args, stream));
  check_cuda(cudaStreamEndCapture(stream, &graph));
  check_cuda(cudaGraphInstantiateWithFlags(&executable, graph, 0));

  for (int step = 0; step < STEPS; ++step) {
    run_model(data, step);
    check_cuda(cudaGraphLaunch(executable, stream));
    check_cuda(cudaStreamSynchronize(stream));
    for (int row = 0; row < BATCH; ++row)
      if (!is_right(data, row))
        fail("a row's indices are wrong");
  }
  check_topk(topk_runtime_check_health(runtime, stream));
  printf("%d steps of one graph were right\n", STEPS);

  /* The graph goes first, since it holds the runtime's kernel. */
  check_cuda(cudaGraphExecDestroy(executable));
  check_cuda(cudaGraphDestroy(graph));
  topk_selection_destroy(selection);
  topk_runtime_destroy(runtime);
  check_cuda(cudaFree(data));
  check_cuda(cudaStreamDestroy(stream));
  return EXIT_SUCCESS;
}
