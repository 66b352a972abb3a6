#include "Tensors.h"

#include <algorithm>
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
  const char *dtype;
};
} // namespace

/// In the order of topk_type, from TOPK_TYPE_F16 on.
constexpr auto kTypes =
    std::to_array<Type>({{{kDLFloat, 16, 1}, "float16"},
                         {{kDLBfloat, 16, 1}, "bfloat16"},
                         {{kDLFloat, 32, 1}, "float32"},
                         {{kDLFloat, 64, 1}, "float64"},
                         {{kDLInt, 32, 1}, "int32"},
                         {{kDLInt, 64, 1}, "int64"},
                         {{kDLInt, 8, 1}, "int8"},
                         {{kDLInt, 16, 1}, "int16"},
                         {{kDLUInt, 8, 1}, "uint8"},
                         {{kDLUInt, 16, 1}, "uint16"},
                         {{kDLUInt, 32, 1}, "uint32"},
                         {{kDLUInt, 64, 1}, "uint64"},
                         {{kFloat8E4M3, 8, 1}, "float8_e4m3fn"},
                         {{kFloat8E5M2, 8, 1}, "float8_e5m2"}});

const char *python::dtypeName(int32_t type) {
  return kTypes.at(type - TOPK_TYPE_F16).dtype;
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

std::string python::dtypeName(DLDataType given) {
  constexpr std::array kCodes = {"int",    "uint",    "float", "opaque",
                                 "bfloat", "complex", "bool"};
  if (int32_t type = convert(given); type != TOPK_TYPE_DEFAULT)
    return dtypeName(type);
  return (given.code < kCodes.size() ? kCodes[given.code]
                                     : "another kind of float") +
         to_string(given.bits);
}

void python::requireType(std::string_view name, DLDataType given,
                         const topk_parameter &wanted) {
  if (given.code == kBool && wanted.role == TOPK_ROLE_INPUT &&
      wanted.type == TOPK_TYPE_U8 && given.bits == 8)
    return;
  if (convert(given) != wanted.type)
    refuse<WrongType>(name, std::string("must be ") + dtypeName(wanted.type) +
                                ", but is " + dtypeName(given));
}

//===----------------------------------------------------------------------===//
// Shapes
//===----------------------------------------------------------------------===//

namespace {
struct Axis {
  int64_t extent = 1, stride = 1;
};
} // namespace

/// CuPy divides a stride's bytes by the element's size as unsigned numbers,
/// which loses the sign. Multiplying them back recovers it, and changes no
/// other stride.
static int64_t strideOf(const DLTensor &tensor, int dimension) {
  int64_t size = std::max(tensor.dtype.bits / 8, 1);
  auto bytes = static_cast<uint64_t>(tensor.strides[dimension]) * size;
  return static_cast<int64_t>(bytes) / size;
}

/// The dimensions [first, last), as one.
static Axis merge(std::string_view name, const DLTensor &tensor, int first,
                  int last) {
  Axis merged;
  bool isEven = true;
  int64_t dense = 1;
  for (int at = tensor.ndim - 1; at >= first; --at) {
    Axis axis{tensor.shape[at], tensor.strides ? strideOf(tensor, at) : dense};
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

bool python::isStacked(const DLTensor &tensor) {
  if (tensor.ndim != 3 || !tensor.strides)
    return false;
  const int64_t *shape = tensor.shape, *strides = tensor.strides;
  return shape[0] > 1 && shape[1] > 1 && shape[2] > 1 &&
         strides[0] != strides[1] * shape[1] &&
         strides[0] == strides[2] * shape[2];
}

topk_matrix python::toMatrix(std::string_view name, const DLTensor &tensor,
                             Form form) {
  void *data = static_cast<char *>(tensor.data) + tensor.byte_offset;
  if (form == Form::Stack || form == Form::Shape) {
    const int64_t *shape = tensor.shape;
    int64_t across = strideOf(tensor, 2);
    return form == Form::Stack
               ? topk_matrix{data, shape[1], shape[0] * shape[2],
                             strideOf(tensor, 1), across}
               : topk_matrix{data, shape[0] * shape[1], shape[2], 0, across};
  }
  bool isMatrix = form == Form::Matrix;
  if (isMatrix && tensor.ndim == 0)
    refuse(name, "must have at least 1 dimension");
  int split = isMatrix ? tensor.ndim - 1 : tensor.ndim;
  Axis rows = merge(name, tensor, 0, split);
  Axis columns = merge(name, tensor, split, tensor.ndim);
  return {data, rows.extent, columns.extent, rows.stride, columns.stride};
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
