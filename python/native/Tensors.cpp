#include "Tensors.h"

#include <array>

using namespace topk;
using namespace topk::python;
using std::to_string;

void python::checkDevice(std::string_view name, DLDevice device, Place gpu) {
  DLDeviceType kind = device.device_type;
  bool onGpu = kind == kDLCUDA || kind == kDLCUDAManaged;
  bool onHost = kind == kDLCPU || kind == kDLCUDAHost;
  if (gpu ? onGpu && device.device_id == *gpu : onHost)
    return;
  auto describe = [](Place place) {
    return place ? "cuda:" + to_string(*place) : "the host";
  };
  std::string where = onHost ? describe({}) : "another kind of device";
  refuse(name, "must be on " + describe(gpu) + ", but is on " +
                   (onGpu ? describe(device.device_id) : where));
}

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

namespace {
struct Type {
  DLDataType dlpack;
  const char *dtype, *word;
};
} // namespace

/// In the order of topk_type, from TOPK_TYPE_F16 on.
constexpr auto kTypes =
    std::to_array<Type>({{{kDLFloat, 16, 1}, "float16", "f16"},
                         {{kDLBfloat, 16, 1}, "bfloat16", "bf16"},
                         {{kDLFloat, 32, 1}, "float32", "f32"},
                         {{kDLFloat, 64, 1}, "float64", "f64"},
                         {{kDLInt, 32, 1}, "int32", "i32"},
                         {{kDLInt, 64, 1}, "int64", "i64"}});

const char *python::dtypeName(int32_t type) {
  return kTypes.at(type - TOPK_TYPE_F16).dtype;
}

const char *python::optionWord(int32_t type) {
  return kTypes.at(type - TOPK_TYPE_F16).word;
}

/// TOPK_TYPE_DEFAULT stands for any type that topk lacks.
static int32_t convert(DLDataType type) {
  for (int32_t result = TOPK_TYPE_F16; const Type &known : kTypes) {
    if (type.code == known.dlpack.code && type.bits == known.dlpack.bits &&
        type.lanes == 1)
      return result;
    ++result;
  }
  return TOPK_TYPE_DEFAULT;
}

[[noreturn]] static void refuseType(std::string_view name, DLDataType given,
                                    const std::string &wanted) {
  constexpr std::array kCodes = {"int",    "uint",    "float", "opaque",
                                 "bfloat", "complex", "bool"};
  refuse<WrongType>(
      name, "must be " + wanted + ", but is " +
                (given.code < kCodes.size() ? kCodes[given.code] : "float") +
                to_string(given.bits));
}

int32_t python::readType(std::string_view name, DLDataType given, Kind kind) {
  int32_t type = convert(given);
  bool isInteger = type == TOPK_TYPE_I32 || type == TOPK_TYPE_I64;
  if (kind == Kind::Integer && !isInteger)
    refuseType(name, given, "int32 or int64");
  if (kind == Kind::Float && (isInteger || type == TOPK_TYPE_DEFAULT))
    refuseType(name, given, "float16, bfloat16, float32 or float64");
  if (type == TOPK_TYPE_DEFAULT)
    refuseType(name, given,
               "float16, bfloat16, float32, float64, int32 or int64");
  return type;
}

void python::requireType(std::string_view name, DLDataType given,
                         int32_t wanted) {
  if (convert(given) != wanted)
    refuseType(name, given, dtypeName(wanted));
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

topk_matrix python::toMatrix(std::string_view name, const DLTensor &tensor,
                             Form form) {
  bool isMatrix = form == Form::Matrix;
  if (isMatrix && tensor.ndim == 0)
    refuse(name, "must have at least 1 dimension");
  int split =
      isMatrix ? tensor.ndim - 1 : (form == Form::Row ? 0 : tensor.ndim);
  Axis rows = merge(name, tensor, 0, split);
  Axis columns = merge(name, tensor, split, tensor.ndim);
  return {static_cast<char *>(tensor.data) + tensor.byte_offset, rows.extent,
          columns.extent, rows.stride, columns.stride};
}

topk_shapes python::toShapes(const Ranges &ranges, const topk_matrix &first,
                             int64_t k) {
  auto orOnly = [](const Range &range, int64_t value) {
    return range.value_or(std::pair(value, value));
  };
  auto rows = orOnly(std::get<0>(ranges), first.rows);
  auto columns = orOnly(std::get<1>(ranges), first.columns);
  auto ks = orOnly(std::get<2>(ranges), k);
  return {0,        rows.first, rows.second, columns.first, columns.second,
          ks.first, ks.second};
}
