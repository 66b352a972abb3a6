#include "Request.h"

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

enum class Form {
  /// Its last dimension gives the columns, and the others give the rows.
  Matrix,
  /// A matrix that is as wide as the indices.
  List,
  /// All of its elements make one column, or one row.
  Column,
  Row,
};

struct ArrayField {
  std::string_view name;
  topk_matrix Args::*field;
  Form form;
  /// The option that holds its type. Without one, it is int32.
  int32_t Options::*type;
  /// The option that says that it is present.
  int32_t Options::*flag = nullptr;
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
    {"indices", &Args::indices, List, &Options::index_type},
    {"values", &Args::values, List, &Options::score_type, &Options::values},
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
    {"raw_indices", &Args::raw_indices, List, &Options::index_type,
     &Options::raw_indices},
    {"masked", &Args::masked, Matrix, &Options::score_type, &Options::mask},
    {"kth", &Args::kth, Column, &Options::score_type, &Options::kth_score},
    {"counts", &Args::counts, Column, nullptr, &Options::reports},
    {"trace", &Args::trace, Matrix, nullptr, &Options::reports},
});

template <typename Error = std::invalid_argument>
[[noreturn]] static void refuse(std::string_view name,
                                const std::string &problem) {
  throw Error(std::string(name) + " " + problem);
}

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

void Request::setOption(std::string_view name, int64_t value) {
  if (name == "width") {
    // A mask has no indices to give k.
    width = args.indices.columns = value;
  } else if (name == "pad_index") {
    args.has_pad_index = 1;
    args.pad_index = narrow(name, value, INT32_MIN);
  } else {
    const OptionField &option = findField(kOptions, name);
    options.*option.field = narrow(name, value, option.least);
  }
}

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

/// In the order of topk_type, from TOPK_TYPE_F16 on.
constexpr auto kTypes = std::to_array<DLDataType>({{kDLFloat, 16, 1},
                                                   {kDLBfloat, 16, 1},
                                                   {kDLFloat, 32, 1},
                                                   {kDLFloat, 64, 1},
                                                   {kDLInt, 32, 1},
                                                   {kDLInt, 64, 1}});

/// TOPK_TYPE_DEFAULT stands for any type that topk lacks.
static int32_t convert(DLDataType type) {
  for (int32_t result = TOPK_TYPE_F16; const DLDataType &known : kTypes) {
    if (type.code == known.code && type.bits == known.bits && type.lanes == 1)
      return result;
    ++result;
  }
  return TOPK_TYPE_DEFAULT;
}

static std::string describe(DLDataType type) {
  constexpr std::array kKinds = {"int",    "uint",    "float", "opaque",
                                 "bfloat", "complex", "bool"};
  return (type.code < kKinds.size() ? kKinds[type.code] : "float") +
         to_string(type.bits);
}

/// The first array that uses a type's option sets it, and the rest must agree.
static void setType(const ArrayField &array, DLDataType given,
                    Options &options) {
  int32_t type = convert(given);
  int32_t wanted = array.type ? options.*array.type : TOPK_TYPE_I32;
  auto fail = [&](const std::string &types) {
    refuse<WrongType>(array.name,
                      "must be " + types + ", but is " + describe(given));
  };
  if (wanted != TOPK_TYPE_DEFAULT) {
    if (type != wanted)
      fail(describe(kTypes[wanted - TOPK_TYPE_F16]));
    return;
  }
  if (array.field != &Args::scores && type != TOPK_TYPE_I32 &&
      type != TOPK_TYPE_I64)
    fail("int32 or int64");
  if (type == TOPK_TYPE_DEFAULT)
    fail("float16, bfloat16, float32, float64, int32 or int64");
  options.*array.type = type;
}

//===----------------------------------------------------------------------===//
// Shapes
//===----------------------------------------------------------------------===//

namespace {
struct Axis {
  int64_t extent = 1, stride = 1;
};
} // namespace

/// The dimensions [first, last), as one.
static Axis merge(std::string_view name, const DLTensor &tensor, int first,
                  int last) {
  Axis merged;
  bool isEven = true;
  int64_t dense = 1;
  for (int at = tensor.ndim - 1; at >= first; --at) {
    Axis axis{tensor.shape[at], tensor.strides ? tensor.strides[at] : dense};
    dense *= axis.extent;
    if (at >= last || axis.extent == 1)
      continue;
    if (merged.extent == 1)
      merged.stride = axis.stride;
    isEven &= axis.stride == merged.stride * merged.extent;
    merged.extent *= axis.extent;
  }
  if (!isEven && dense != 0)
    refuse(name, "has dimensions that cannot be merged without a copy");
  return merged;
}

static topk_matrix view(const ArrayField &array, const DLTensor &tensor) {
  bool isMatrix = array.form == Matrix || array.form == List;
  if (isMatrix && tensor.ndim == 0)
    refuse(array.name, "must have at least 1 dimension");
  int split =
      isMatrix ? tensor.ndim - 1 : (array.form == Row ? 0 : tensor.ndim);
  Axis rows = merge(array.name, tensor, 0, split);
  Axis columns = merge(array.name, tensor, split, tensor.ndim);
  return {static_cast<char *>(tensor.data) + tensor.byte_offset, rows.extent,
          columns.extent, rows.stride, columns.stride};
}

void Request::checkDevice(std::string_view name, DLDevice device) const {
  DLDeviceType kind = device.device_type;
  bool onGpu = kind == kDLCUDA || kind == kDLCUDAManaged;
  bool onHost = kind == kDLCPU || kind == kDLCUDAHost;
  if (gpu ? onGpu && device.device_id == *gpu : onHost)
    return;
  auto describe = [](std::optional<int> ordinal) {
    return ordinal ? "cuda:" + to_string(*ordinal) : "the host";
  };
  std::string where = onHost ? describe({}) : "another kind of device";
  refuse(name, "must be on " + describe(gpu) + ", but is on " +
                   (onGpu ? describe(device.device_id) : where));
}

void Request::setArray(std::string_view name, const DLTensor &tensor) {
  const ArrayField &array = findField(kArrays, name);
  checkDevice(name, tensor.device);
  setType(array, tensor.dtype, options);
  const topk_matrix &matrix = args.*array.field = view(array, tensor);
  if (array.form == List && matrix.columns != width)
    refuse(name, "must have " + to_string(width) + " columns, but has " +
                     to_string(matrix.columns));
  if (array.flag)
    options.*array.flag = 1;
  options.limits_are_ends |= name == "ends";
  options.strided_columns = args.scores.column_stride != 1;
}
