// topk._native: the C API, on arrays that come through DLPack.

#include "Exporter.h"
#include "KernelRequest.h"
#include "SelectRequest.h"
#include "topk/topk.hpp"

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <array>
#include <bit>
#include <functional>
#include <map>
#include <utility>

namespace py = pybind11;
using namespace topk::python;

namespace {

struct Program {
  explicit Program(topk::Kernel created)
      : kernel(std::move(created)), parameters(kernel.parameters()) {}

  topk::Kernel kernel;
  std::vector<topk_parameter> parameters;
};

template <typename T>
using ByText = std::map<std::string, T, std::less<>>;

/// Lets Python handle its signals, and show progress, while kernels compile. An
/// exception that it raises stays set, and cancels the call.
int reportProgress(void *, size_t done, size_t total) {
  // A thread that asks for the GIL while Python exits is killed.
  if (!Py_IsInitialized())
    return 0;
  py::gil_scoped_acquire acquired;
  try {
    py::module_::import("topk._runtime").attr("report_progress")(done, total);
    return 0;
  } catch (py::error_already_set &error) {
    error.restore();
    return 1;
  }
}

class Device {
public:
  Device(const std::string &name, Place gpu, bool waits, bool releasesEarly)
      : runtime({.device = name.c_str(),
                 .debug_sync = waits ? TOPK_SWITCH_ON : TOPK_SWITCH_DEFAULT,
                 .progress = reportProgress,
                 .early_release =
                     releasesEarly ? TOPK_SWITCH_DEFAULT : TOPK_SWITCH_OFF}),
        gpu(gpu) {}

  /// With `options`, `source` is a shipped program's name. Without them, it is
  /// a saved program's text.
  void launch(const Exporter &exporter, const py::str &source,
              const std::optional<py::dict> &options, const py::dict &inputs,
              const py::dict &outputs, const py::dict &scalars,
              uintptr_t stream, const std::optional<Ranges> &prepare);

  topk::Runtime runtime;

private:
  void select(const Exporter &exporter, const py::dict &inputs,
              const py::dict &outputs, const py::dict &options,
              uintptr_t stream, const std::optional<Ranges> &prepare);
  const topk::Selection &findSelection(const topk_select_options &options);
  const Program &findProgram(std::string_view source, bool isSaved);
  const Program &findShipped(std::string_view program, const py::dict &options,
                             const KernelRequest &request);

  Place gpu;
  // The GIL guards these. A selection's key is the bytes of its options.
  ByText<topk::Selection> selections;
  ByText<Program> shipped, saved;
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

/// One that is too large saturates, and is then refused.
static int64_t integerOf(std::string_view name, py::handle value) {
  if (!PyIndex_Check(value.ptr()))
    refuse<WrongType>(name, std::string("must be an integer, not ") +
                                Py_TYPE(value.ptr())->tp_name);
  Py_ssize_t integer = PyNumber_AsSsize_t(value.ptr(), nullptr);
  if (PyErr_Occurred())
    throw py::error_already_set();
  return integer;
}

/// Gives `take` each array's name and view. The views need what is returned.
template <typename Take>
static std::vector<py::capsule> viewArrays(const Exporter &exporter,
                                           const py::dict &inputs,
                                           const py::dict &outputs, Take take) {
  std::vector<py::capsule> capsules;
  for (const py::dict *arrays : {&inputs, &outputs}) {
    for (auto [key, array] : *arrays) {
      if (array.is_none())
        continue;
      std::string_view name = textOf(key);
      take(name, exporter.view(name, array, arrays == &outputs, capsules));
    }
  }
  return capsules;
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

void Device::select(const Exporter &exporter, const py::dict &inputs,
                    const py::dict &outputs, const py::dict &options,
                    uintptr_t stream, const std::optional<Ranges> &prepare) {
  SelectRequest request(gpu);
  for (auto [key, value] : options) {
    std::string_view name = textOf(key);
    request.setOption(name, integerOf(name, value));
  }
  std::vector<py::capsule> capsules =
      viewArrays(exporter, inputs, outputs,
                 std::bind_front(&SelectRequest::setArray, &request));
  const topk::Selection &selection = findSelection(request.options);

  py::gil_scoped_release released;
  auto *handle = std::bit_cast<void *>(stream);
  if (prepare)
    selection.prepare(request.shapes(*prepare), handle);
  selection.launch(request.args, handle);
}

const Program &Device::findProgram(std::string_view source, bool isSaved) {
  ByText<Program> &programs = isSaved ? saved : shipped;
  if (auto found = programs.find(source); found != programs.end())
    return found->second;
  std::string key(source);
  topk::Kernel kernel = [&] {
    // This may load the compiler.
    py::gil_scoped_release released;
    return isSaved ? topk::Kernel::load(runtime, key)
                   : topk::Kernel(runtime, key);
  }();
  return programs.try_emplace(std::move(key), std::move(kernel)).first->second;
}

const Program &Device::findShipped(std::string_view program,
                                   const py::dict &options,
                                   const KernelRequest &request) {
  std::string name(program);
  char separator = '(';
  for (auto [key, value] : options) {
    std::string_view option = textOf(key);
    name.append(1, std::exchange(separator, ',')).append(option).append("=");
    if (PyUnicode_Check(value.ptr()))
      name += request.optionValue(option, textOf(value));
    else
      name += std::to_string(integerOf(option, value));
  }
  const Program &dense = findProgram(name + ")", /*isSaved=*/false);
  if (!request.needsStrides(dense.parameters))
    return dense;
  return findProgram(name + ",strided=yes)", /*isSaved=*/false);
}

void Device::launch(const Exporter &exporter, const py::str &source,
                    const std::optional<py::dict> &options,
                    const py::dict &inputs, const py::dict &outputs,
                    const py::dict &scalars, uintptr_t stream,
                    const std::optional<Ranges> &prepare) {
  if (options && textOf(source) == "select")
    return select(exporter, inputs, outputs, *options, stream, prepare);
  KernelRequest request(gpu);
  std::vector<py::capsule> capsules =
      viewArrays(exporter, inputs, outputs,
                 std::bind_front(&KernelRequest::addArray, &request));
  for (auto [key, value] : scalars) {
    const char *name = PyUnicode_AsUTF8(key.ptr());
    if (!name)
      throw py::error_already_set();
    request.addScalar(
        PyFloat_Check(value.ptr())
            ? topk_real_argument(name, PyFloat_AsDouble(value.ptr()))
            : topk_integer_argument(name, integerOf(name, value)));
  }
  const auto &[kernel, parameters] =
      options ? findShipped(textOf(source), *options, request)
              : findProgram(textOf(source), /*isSaved=*/true);
  const std::vector<topk_argument> &arguments = request.bind(parameters);

  py::gil_scoped_release released;
  auto *handle = std::bit_cast<void *>(stream);
  if (prepare)
    kernel.prepare(request.shapes(parameters, *prepare), handle);
  kernel.launch(arguments, handle);
}

static py::object toPython(const topk_extent &extent) {
  if (extent.name)
    return py::str(extent.name);
  return extent.value < 0 ? py::object(py::none()) : py::int_(extent.value);
}

/// A saved program's name and parameters. They are the same on every device.
static py::tuple describe(const std::string &text) {
  constexpr std::array kRoles = {"scalar", "input", "output", "inout"};
  Program program(
      topk::Kernel::load(topk::Runtime({.device = "emulator"}), text));
  py::list parameters;
  for (const topk_parameter &parameter : program.parameters)
    parameters.append(
        py::make_tuple(parameter.name, kRoles.at(parameter.role),
                       dtypeName(parameter.type), toPython(parameter.rows),
                       toPython(parameter.columns), parameter.strided != 0));
  return py::make_tuple(program.kernel.name(), parameters);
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
    // reportProgress has set an exception, such as KeyboardInterrupt.
    if (PyErr_Occurred())
      return;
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
  module.def("describe", describe);

  py::class_<Exporter>(module, "Exporter", py::module_local())
      .def(py::init<py::object, const py::object &>());

  using Released = py::call_guard<py::gil_scoped_release>;
  // A device is never destroyed, since a CUDA graph may hold its kernels.
  py::class_<Device, std::unique_ptr<Device, py::nodelete>>(module, "Device",
                                                            py::module_local())
      .def(py::init<const std::string &, Place, bool, bool>())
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
