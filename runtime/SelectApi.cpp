// The C API's selections.

#include "Api.h"
#include "Dispatcher.h"
#include "SelectProgram.h"
#include "Validation.h"

using namespace topk;
using namespace topk::api;

// NOLINTNEXTLINE(readability-identifier-naming): topk.h chooses the name.
struct topk_selection {
  SelectOptions options;
  Dispatcher dispatcher;
};

static Order readOrder(int32_t order) {
  constexpr std::array kOrders = {Order::Any, Order::Index, Order::Value};
  if (order < 0 || order >= std::ssize(kOrders))
    refuse("order", "is " + std::to_string(order) + ", which is no topk_order");
  return kOrders[order];
}

static Integers readIntegers(const char *name, int32_t type) {
  if (type == TOPK_TYPE_DEFAULT)
    return Integers::None;
  if (type != TOPK_TYPE_I32 && type != TOPK_TYPE_I64)
    refuse(name, "must be int32 or int64");
  return type == TOPK_TYPE_I32 ? Integers::I32 : Integers::I64;
}

static SelectOptions readOptions(const topk_select_options *options) {
  topk_select_options given{};
  if (options)
    given = readStruct("options", options, /*firstBytes=*/64);
  if (given.reserved != 0)
    refuse("options",
           "sets a field that needs a newer topk than " TOPK_VERSION);
  SelectOptions result;
  result.scoreType = readType("score_type", given.score_type, ElementType::F32);
  result.boundType = readType("bound_type", given.bound_type, ElementType::I32);
  result.indexType = readType("index_type", given.index_type, ElementType::I32);
  result.order = readOrder(given.order);
  result.largest = !given.smallest;
  result.nan = given.nan_low ? NanOrder::Low : NanOrder::High;
  result.ties = given.ties_high ? Ties::High : Ties::Low;
  result.limitsAreEnds = given.limits_are_ends;
  result.relativeIndices = given.relative_indices;
  result.stridedColumns = given.strided_columns;
  result.windows = given.windows;
  result.values = given.values;
  result.reports = given.reports;
  result.kthScore = given.kth_score;

  auto orOne = [](int32_t count) { return count == 0 ? 1 : count; };
  result.nextN = orOne(given.next_n);
  result.divisor = orOne(given.divisor);
  result.pageSize = orOne(given.page_size);
  result.poolSize = orOne(given.pool_size);
  result.ks = readIntegers("ks_type", given.ks_type);
  result.offsets = readIntegers("offsets_type", given.offsets_type);
  result.table = readIntegers("table_type", given.table_type);
  result.tableRows = readIntegers("table_rows_type", given.table_rows_type);
  result.tableStarts =
      readIntegers("table_starts_type", given.table_starts_type);
  result.tails = readIntegers("tails_type", given.tails_type);
  result.tableRowsAreBounds = given.table_rows_are_bounds;
  result.rawIndices = given.raw_indices;
  if (given.mask || given.renormalize)
    result.mask = given.renormalize ? Mask::Renormalize : Mask::Fill;
  return result;
}

static SelectArguments readArguments(const SelectOptions &options,
                                     const topk_select_args *args) {
  topk_select_args given = readStruct("args", args, /*firstBytes=*/336);
  // A kernel would ignore a matrix that it was not compiled for.
  auto optional = [](const char *name, const topk_matrix &matrix, bool allowed,
                     const char *option) {
    if (!allowed && isGiven(matrix))
      refuse(name, std::string("needs the option ") + option);
    return readMatrix(name, matrix);
  };
  return {
      .scores = readMatrix("scores", given.scores),
      .starts = optional("starts", given.starts, options.windows, "windows"),
      .limits = optional("limits", given.limits, options.windows, "windows"),
      .indices = readMatrix("indices", given.indices),
      .values = optional("values", given.values, options.values, "values"),
      .counts = optional("counts", given.counts, options.reports, "reports"),
      .kth = optional("kth", given.kth, options.kthScore, "kth_score"),
      .trace = optional("trace", given.trace, options.reports, "reports"),
      .padIndex = given.has_pad_index ? given.pad_index : -1,
      .ks = readMatrix("ks", given.ks),
      .offsets = readMatrix("offsets", given.offsets),
      .table = readMatrix("table", given.table),
      .tableRows = readMatrix("table_rows", given.table_rows),
      .tableStarts = readMatrix("table_starts", given.table_starts),
      .tails = readMatrix("tails", given.tails),
      .rawIndices = readMatrix("raw_indices", given.raw_indices),
      .masked = readMatrix("masked", given.masked)};
}

topk_status topk_selection_create(topk_runtime *runtime,
                                  const topk_select_options *options,
                                  topk_selection **selection) {
  return guard([&] {
    dereference("selection", selection) = nullptr;
    SelectOptions chosen = readOptions(options);
    *selection = new topk_selection{
        chosen,
        {dereference("runtime", runtime).executor, selectFamily(chosen)}};
  });
}

void topk_selection_destroy(topk_selection *selection) { delete selection; }

topk_status topk_selection_prepare(topk_selection *selection,
                                   const topk_shapes *shapes, void *stream) {
  return guard([&] {
    Dispatcher &dispatcher = dereference("selection", selection).dispatcher;
    if (std::optional<ShapeRange> range = readShapes(shapes))
      dispatcher.prepare(*range, stream);
  });
}

topk_status topk_selection_launch(topk_selection *selection,
                                  const topk_select_args *args, void *stream) {
  return guard([&] {
    auto &[options, dispatcher] = dereference("selection", selection);
    SelectArguments arguments = readArguments(options, args);
    validateArguments(options, arguments);
    if (arguments.scores.rows != 0)
      dispatcher.launch(shapeOf(options, arguments),
                        KernelArguments(options, arguments), stream);
  });
}
