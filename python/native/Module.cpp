// topk._native: the C API, on arrays that come through DLPack.

#include "Exporter.h"
#include "topk/topk.hpp"

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <bit>
#include <map>

namespace py = pybind11;
using namespace topk::python;

namespace {

/// Inclusive bounds; without them, a call's own value.
using Range = std::optional<std::pair<int64_t, int64_t>>;
/// For rows, columns and k.
using Ranges = std::tuple<Range, Range, Range>;

class Device {
public:
  Device(const std::string &name, std::optional<int> gpu, bool waits)
      : runtime({.device = name.c_str(),
                 .debug_sync = waits ? TOPK_SWITCH_ON : TOPK_SWITCH_DEFAULT}),
        gpu(gpu) {}

  void launch(const Exporter &exporter, const py::dict &inputs,
              const py::dict &outputs, const py::dict &options,
              uintptr_t stream, const std::optional<Ranges> &prepare);

  topk::Runtime runtime;

private:
  const topk::Selection &findSelection(const topk_select_options &options);

  std::optional<int> gpu;
  /// By the bytes of their options. The GIL guards it.
  std::map<std::string, topk::Selection, std::less<>> selections;
};

} // namespace

/// Quicker than pybind11's cast. A launch's host time is mostly such steps.
static std::string_view textOf(py::handle string) {
  Py_ssize_t size = 0;
  const char *data = PyUnicode_AsUTF8AndSize(string.ptr(), &size);
  if (!data)
    throw py::error_already_set();
  return {data, static_cast<size_t>(size)};
}

static void setOptions(Request &request, const py::dict &options) {
  for (auto [key, value] : options) {
    std::string_view name = textOf(key);
    if (!PyIndex_Check(value.ptr()))
      throw WrongType(std::string(name) + " must be an integer, not " +
                      Py_TYPE(value.ptr())->tp_name);
    // One that is too large saturates, and is then refused.
    Py_ssize_t integer = PyNumber_AsSsize_t(value.ptr(), nullptr);
    if (PyErr_Occurred())
      throw py::error_already_set();
    request.setOption(name, integer);
  }
}

static topk_shapes findShapes(const Request &request, const Ranges &ranges) {
  auto orOnly = [](const Range &range, int64_t value) {
    return range.value_or(std::pair(value, value));
  };
  const topk_select_args &args = request.args;
  auto rows = orOnly(std::get<0>(ranges), args.scores.rows);
  auto columns = orOnly(std::get<1>(ranges), args.scores.columns);
  auto k =
      orOnly(std::get<2>(ranges),
             args.indices.columns / std::max(request.options.pool_size, 1));
  return {0,       rows.first, rows.second, columns.first, columns.second,
          k.first, k.second};
}

const topk::Selection &
Device::findSelection(const topk_select_options &options) {
  std::string_view key(reinterpret_cast<const char *>(&options),
                       sizeof(options));
  auto found = selections.find(key);
  if (found == selections.end())
    found = selections.try_emplace(std::string(key), runtime, options).first;
  return found->second;
}

void Device::launch(const Exporter &exporter, const py::dict &inputs,
                    const py::dict &outputs, const py::dict &options,
                    uintptr_t stream, const std::optional<Ranges> &prepare) {
  Request request(gpu);
  setOptions(request, options);
  std::vector<py::capsule> capsules;
  for (const py::dict *arrays : {&inputs, &outputs}) {
    for (auto [key, array] : *arrays) {
      if (array.is_none())
        continue;
      std::string_view name = textOf(key);
      request.setArray(
          name, exporter.view(name, array, arrays == &outputs, capsules));
    }
  }
  const topk::Selection &selection = findSelection(request.options);

  py::gil_scoped_release released;
  auto *handle = std::bit_cast<void *>(stream);
  if (prepare)
    selection.prepare(findShapes(request, *prepare), handle);
  selection.launch(request.args, handle);
}

static const char *exceptionFor(topk_status status) {
  switch (status) {
  case TOPK_ERROR_NOT_PREPARED:
    return "NotPreparedError";
  case TOPK_ERROR_CONTEXT_LOST:
  case TOPK_ERROR_KERNEL_FAULT:
    return "ContextLostError";
  default:
    return "Error";
  }
}

static void translate(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const WrongType &error) {
    PyErr_SetString(PyExc_TypeError, error.what());
  } catch (const topk::StatusError &error) {
    if (error.status() == TOPK_ERROR_BAD_ARGUMENT)
      return PyErr_SetString(PyExc_ValueError, error.what());
    py::object type =
        py::module_::import("topk._errors").attr(exceptionFor(error.status()));
    PyErr_SetString(type.ptr(), error.what());
  }
}

PYBIND11_MODULE(_native, module) {
  py::register_local_exception_translator(translate);
  module.attr("version") = topk_version();

  py::class_<Exporter>(module, "Exporter", py::module_local())
      .def(py::init<py::object, const py::object &>());

  using Released = py::call_guard<py::gil_scoped_release>;
  // A device is never destroyed, since a CUDA graph may hold its kernels.
  py::class_<Device, std::unique_ptr<Device, py::nodelete>>(module, "Device",
                                                            py::module_local())
      .def(py::init<const std::string &, std::optional<int>, bool>())
      .def("launch", &Device::launch)
      .def(
          "freeze", [](Device &device) { device.runtime.freeze(); }, Released())
      .def(
          "unfreeze", [](Device &device) { device.runtime.unfreeze(); },
          Released())
      .def(
          "check_health", [](Device &device) { device.runtime.checkHealth(); },
          Released())
      .def("counters", [](Device &device) {
        topk_counters counters = device.runtime.counters();
        return py::make_tuple(counters.compiles, counters.cache_hits,
                              counters.cache_errors, counters.launches);
      });
}
