// The C API's selections, whose structs stand for the options and the arguments
// of the program `select`.

#include "Api.h"
#include "topk/Support/SelectOptions.h"

using namespace topk;
using namespace topk::api;
using Args = topk_select_args;

namespace {
struct Field {
  const char *name;
  topk_matrix Args::*matrix;
  /// What makes it a parameter.
  const char *option;
};
} // namespace

constexpr auto kFields = std::to_array<Field>({
    {"scores", &Args::scores},
    {"starts", &Args::starts, "windows"},
    {"limits", &Args::limits, "windows"},
    {"indices", &Args::indices},
    {"values", &Args::values,
     "values, and cannot be written with a mask or with pools"},
    {"counts", &Args::counts, "reports"},
    {"kth", &Args::kth, "kth_score"},
    {"trace", &Args::trace, "reports"},
    {"ks", &Args::ks, "ks_type"},
    {"offsets", &Args::offsets, "offsets_type"},
    {"table", &Args::table, "table_type"},
    {"table_rows", &Args::table_rows, "table_rows_type"},
    {"table_starts", &Args::table_starts, "table_starts_type"},
    {"tails", &Args::tails, "tails_type"},
    {"raw_indices", &Args::raw_indices, "raw_indices"},
    {"masked", &Args::masked, "mask"},
});

// NOLINTNEXTLINE(readability-identifier-naming): topk.h chooses the name.
struct topk_selection {
  topk_selection(std::shared_ptr<Executor> executor, const ProgramName &name)
      : dispatcher(std::move(executor), name) {
    for (const Parameter &parameter : dispatcher.signature().parameters) {
      const Field *field =
          std::ranges::find(kFields, parameter.name, &Field::name);
      taken.push_back(parameter.isMatrix() ? field : nullptr);
    }
    for (const Field &field : kFields)
      if (std::ranges::count(taken, &field) == 0)
        unused.push_back(&field);
  }

  Dispatcher dispatcher;
  /// The field of each parameter. The one scalar, `pad_index`, has none.
  std::vector<const Field *> taken;
  std::vector<const Field *> unused;
};

static Order readOrder(int32_t order) {
  if (order < 0 || order >= std::ssize(kOrders))
    refuse("order", "is " + std::to_string(order) + ", which is no topk_order");
  return kOrders[order].value;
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

topk_status topk_selection_create(topk_runtime *runtime,
                                  const topk_select_options *options,
                                  topk_selection **selection) {
  return guard([&] {
    dereference("selection", selection) = nullptr;
    ProgramName name = selectName(readOptions(options));
    *selection =
        new topk_selection(dereference("runtime", runtime).executor, name);
  });
}

void topk_selection_destroy(topk_selection *selection) { delete selection; }

topk_status topk_selection_prepare(topk_selection *selection,
                                   const topk_shapes *shapes, void *stream) {
  return guard([&] {
    prepare(dereference("selection", selection).dispatcher, shapes, stream);
  });
}

topk_status topk_selection_prepare_with_workspace(topk_selection *selection,
                                                  const topk_shapes *shapes,
                                                  size_t *bytes, void *stream) {
  return guard([&] {
    size_t &result = dereference("bytes", bytes);
    result = prepare(dereference("selection", selection).dispatcher, shapes,
                     stream, Workspace::Yes);
  });
}

static Binding bind(topk_selection *selection, const topk_select_args *args) {
  auto &[dispatcher, taken, unused] = dereference("selection", selection);
  Args given = readStruct("args", args, /*firstBytes=*/336);
  // A kernel would ignore a matrix that it was not compiled for.
  for (const Field *field : unused)
    if (isGiven(given.*field->matrix))
      refuse(field->name, std::string("needs the option ") + field->option);
  if (given.scores.columns > 1 && given.scores.column_stride != 1 &&
      !dispatcher.signature().parameters.front().strided)
    refuse("scores", "has a column stride of " +
                         std::to_string(given.scores.column_stride) +
                         ", which needs the strided_columns option");

  Binding binding(dispatcher.binder());
  for (const Field *field : taken) {
    if (field)
      binding.addMatrix(readMatrix(field->name, given.*field->matrix));
    else
      binding.addInteger(given.has_pad_index ? given.pad_index : -1);
  }
  return binding;
}

topk_status topk_selection_launch(topk_selection *selection,
                                  const topk_select_args *args, void *stream) {
  return guard([&] {
    Binding binding = bind(selection, args);
    selection->dispatcher.launch(binding, stream);
  });
}

topk_status topk_selection_launch_with_workspace(
    topk_selection *selection, const topk_select_args *args,
    const topk_workspace *workspace, void *stream) {
  return guard([&] {
    Binding binding = bind(selection, args);
    launchWithWorkspace(selection->dispatcher, binding, workspace, stream);
  });
}
