#include "SelectRequest.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

using namespace topk::python;
using std::to_string;

using Options = topk_select_options;
using Args = topk_select_args;

namespace {
struct OptionField {
  std::string_view name;
  int32_t Options::*field;
  int32_t least = 0;
};

struct ArrayField {
  std::string_view name;
  topk_matrix Args::*field;
  Form form;
  /// The option that holds its type. Without one, it is int32.
  int32_t Options::*type;
  /// The option that says that it is present.
  int32_t Options::*flag = nullptr;

  /// Whether it is as wide as the indices.
  bool isList() const {
    return field == &Args::indices || field == &Args::values ||
           field == &Args::raw_indices;
  }
};
} // namespace

constexpr auto kOptions = std::to_array<OptionField>({
    {"order", &Options::order},
    {"smallest", &Options::smallest},
    {"nan_low", &Options::nan_low},
    {"ties_high", &Options::ties_high},
    {"relative_indices", &Options::relative_indices},
    {"renormalize", &Options::renormalize},
    {"next_n", &Options::next_n, 1},
    {"divisor", &Options::divisor, 1},
    {"page_size", &Options::page_size, 1},
    {"pool_size", &Options::pool_size, 1},
});

using enum Form;
constexpr auto kArrays = std::to_array<ArrayField>({
    {"scores", &Args::scores, Matrix, &Options::score_type},
    {"indices", &Args::indices, Matrix, &Options::index_type},
    {"values", &Args::values, Matrix, &Options::score_type, &Options::values},
    {"starts", &Args::starts, Column, &Options::bound_type, &Options::windows},
    {"lengths", &Args::limits, Column, &Options::bound_type, &Options::windows},
    {"ends", &Args::limits, Column, &Options::bound_type, &Options::windows},
    {"ks", &Args::ks, Column, &Options::ks_type},
    {"offsets", &Args::offsets, Column, &Options::offsets_type},
    {"table", &Args::table, Matrix, &Options::table_type},
    {"table_rows", &Args::table_rows, Column, &Options::table_rows_type},
    {"table_bounds", &Args::table_rows, Row, &Options::table_rows_type,
     &Options::table_rows_are_bounds},
    {"table_starts", &Args::table_starts, Column, &Options::table_starts_type},
    {"tails", &Args::tails, Column, &Options::tails_type},
    {"raw_indices", &Args::raw_indices, Matrix, &Options::index_type,
     &Options::raw_indices},
    {"masked", &Args::masked, Matrix, &Options::score_type, &Options::mask},
    {"kth", &Args::kth, Column, &Options::score_type, &Options::kth_score},
    {"counts", &Args::counts, Column, nullptr, &Options::reports},
    {"trace", &Args::trace, Matrix, nullptr, &Options::reports},
});

template <typename Fields>
static const auto &findField(const Fields &fields, std::string_view name) {
  auto found = std::ranges::find(fields, name, &Fields::value_type::name);
  if (found == fields.end())
    refuse(name, "is not an argument of a selection");
  return *found;
}

static int32_t narrow(std::string_view name, int64_t value, int32_t least) {
  if (value < least || value > INT32_MAX)
    refuse(name, "must be from " + to_string(least) + " to " +
                     to_string(INT32_MAX) + ", but is " + to_string(value));
  return static_cast<int32_t>(value);
}

void SelectRequest::setOption(std::string_view name, int64_t value) {
  if (name == "width") {
    // A mask has no indices to give k.
    width = args.indices.columns = value;
  } else if (name == "prepare_columns") {
    mostColumns = value;
  } else if (name == "prepare_k") {
    mostK = value;
  } else if (name == "pad_index") {
    args.has_pad_index = 1;
    args.pad_index = narrow(name, value, INT32_MIN);
  } else {
    const OptionField &option = findField(kOptions, name);
    options.*option.field = narrow(name, value, option.least);
  }
}

/// The first array that uses a type's option sets it, and the rest must agree.
static void setType(const ArrayField &array, DLDataType given,
                    Options &options) {
  int32_t wanted = array.type ? options.*array.type : TOPK_TYPE_I32;
  if (wanted != TOPK_TYPE_DEFAULT)
    return requireType(array.name, given, wanted);
  options.*array.type =
      readType(array.name, given,
               array.field == &Args::scores ? Kind::Number : Kind::Index);
}

void SelectRequest::setArray(std::string_view name, const DLTensor &tensor) {
  const ArrayField &array = findField(kArrays, name);
  checkDevice(name, tensor.device, gpu);
  setType(array, tensor.dtype, options);
  const topk_matrix &matrix = args.*array.field =
                                  toMatrix(name, tensor, array.form);
  if (array.isList() && matrix.columns != width)
    refuse(name, "must have " + to_string(width) + " columns, but has " +
                     to_string(matrix.columns));
  if (array.flag)
    options.*array.flag = 1;
  options.limits_are_ends |= name == "ends";
  options.strided_columns = args.scores.column_stride != 1;
}

topk_shapes SelectRequest::shapes(Ranges ranges) const {
  auto &[rows, columns, k] = ranges;
  if (mostColumns)
    columns = {0, std::max(*mostColumns, columns ? columns->second : 0)};
  if (mostK)
    k = {1, std::max(*mostK, columns ? columns->second : 1)};
  return toShapes(ranges, args.scores,
                  args.indices.columns / std::max(options.pool_size, 1));
}
