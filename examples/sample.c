/* Draws one token a row with top-k and top-p, in one launch.
 *
 * It runs on the CPU, which takes host memory. On a GPU, leave `device`
 * null, and pass device memory and a stream. */

#include <topk/topk.h>

#include <stdio.h>
#include <stdlib.h>

enum { BATCH = 2, VOCABULARY = 1000, STEPS = 8 };

static void fail(const char *message) {
  fprintf(stderr, "sample: %s\n", message);
  exit(EXIT_FAILURE);
}

static void check(topk_status status) {
  if (status != TOPK_OK)
    fail(topk_last_error());
}

int main(void) {
  topk_runtime_config config = {.size = sizeof(config), .device = "cpu"};
  topk_runtime *runtime;
  check(topk_runtime_create(&config, &runtime));

  /* A type asks for one value a row, and `scalar` for one a launch. */
  topk_kernel *kernel;
  check(topk_kernel_create(
      runtime, "sample(top_k=i32, top_p=scalar, seeds=i64, offsets=scalar)",
      &kernel));
  topk_shapes shapes = {.size = sizeof(shapes),
                        .max_rows = BATCH,
                        .min_columns = VOCABULARY,
                        .max_columns = VOCABULARY};
  check(topk_kernel_prepare(kernel, &shapes, NULL));
  check(topk_runtime_freeze(runtime));

  /* Each token is a little less likely than the one before it. */
  static float logits[BATCH][VOCABULARY];
  for (int row = 0; row < BATCH; ++row)
    for (int token = 0; token < VOCABULARY; ++token)
      logits[row][token] = -0.05f * (float)token;
  int32_t top_k[BATCH] = {1, 50}, tokens[BATCH];
  int64_t seeds[BATCH] = {2024, 7};

  for (int step = 0; step < STEPS; ++step) {
    /* A new offset gives each seed a new draw. */
    topk_argument arguments[] = {
        topk_matrix_argument("logits", TOPK_TYPE_F32,
                             topk_dense(logits, BATCH, VOCABULARY)),
        topk_matrix_argument("top_k", TOPK_TYPE_I32,
                             topk_dense(top_k, BATCH, 1)),
        topk_real_argument("top_p", 0.9),
        topk_matrix_argument("seeds", TOPK_TYPE_I64,
                             topk_dense(seeds, BATCH, 1)),
        topk_integer_argument("offsets", step),
        topk_matrix_argument("tokens", TOPK_TYPE_I32,
                             topk_dense(tokens, BATCH, 1))};
    check(topk_kernel_launch(kernel, arguments,
                             sizeof(arguments) / sizeof(*arguments), NULL));
    printf("step %d: tokens %d and %d\n", step, tokens[0], tokens[1]);
    for (int row = 0; row < BATCH; ++row)
      if (tokens[row] < 0 || tokens[row] >= top_k[row])
        fail("a token is not among its row's best");
  }

  topk_kernel_destroy(kernel);
  topk_runtime_destroy(runtime);
  return EXIT_SUCCESS;
}
