/* Selects on the emulator, with the bundle that its argument names, if any. */

#include <topk/topk.h>

#include <stdio.h>

int main(int argc, char **argv) {
  float scores[] = {1, 9, 3, 9, 5, 7};
  int32_t indices[3];
  topk_runtime_config config = {.size = sizeof(config), .device = "emulator"};
  topk_select_options options = {.size = sizeof(options),
                                 .order = TOPK_ORDER_VALUE};
  topk_select_args args = {.size = sizeof(args),
                           .scores = topk_dense(scores, 1, 6),
                           .indices = topk_dense(indices, 1, 3)};
  topk_runtime *runtime = NULL;
  topk_selection *selection = NULL;
  int failed = topk_runtime_create(&config, &runtime) ||
               (argc > 1 && topk_runtime_add_bundle_file(runtime, argv[1])) ||
               topk_selection_create(runtime, &options, &selection) ||
               topk_selection_launch(selection, &args, NULL);
  if (failed)
    fprintf(stderr, "%s\n", topk_last_error());
  else
    printf("%d %d %d\n", indices[0], indices[1], indices[2]);
  topk_selection_destroy(selection);
  topk_runtime_destroy(runtime);
  return failed;
}
