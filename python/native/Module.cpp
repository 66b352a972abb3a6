// topk._native: the C API, on arrays that come through DLPack.

#include "Request.h"
#include "XlaHandler.h"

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

/// By the request's key.
using Recipes = std::map<std::string, Recipe, std::less<>>;

/// Lets Python handle its signals, and show progress, while kernels compile. An
/// exception that it raises stays set, and cancels the call.
int reportProgress(void *, size_t done, size_t total) {
  // A thread that asks for the GIL while Python exits is killed.
  if (!Py_IsInitialized() || isInXlaCall())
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

/// Takes a launch's workspace from the arrays' framework, if it needs one.
struct WorkspaceSource {
  static void *allocate(void *user, size_t bytes) {
    auto &self = *static_cast<WorkspaceSource *>(user);
    py::gil_scoped_acquire acquired;
    try {
      self.array = self.framework.attr("make_workspace")(self.inputs,
                                                         self.outputs, bytes);
      return self.request.addWorkspace(self.exporter, self.array);
    } catch (...) {
      self.failure = std::current_exception();
      return nullptr;
    }
  }

  const Exporter &exporter;
  py::handle framework, inputs, outputs;
  Request &request;
  py::object array;
  /// What the framework raised, such as an error for want of memory.
  std::exception_ptr failure;
};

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
              uintptr_t stream, const std::optional<Ranges> &prepare,
              py::handle framework);

  topk::Runtime runtime;

private:
  Recipe makeRecipe(const py::str &source,
                    const std::optional<py::dict> &options,
                    const Request &request) const;

  Recipes &findRecipes(const py::str &source);

  Place gpu;
  /// A capsule of Recipes for each source. Python finds a string that it has
  /// seen without reading it, and a saved program is long. The GIL guards them.
  py::dict recipes;
};

} // namespace

Recipe Device::makeRecipe(const py::str &source,
                          const std::optional<py::dict> &options,
                          const Request &request) const {
  auto create = [&](const std::string &text) {
    // This may run the compiler.
    py::gil_scoped_release released;
    return options ? topk::Kernel(runtime, text)
                   : topk::Kernel::load(runtime, text);
  };
  if (!options)
    return request.makeRecipe(create(source), {});

  py::module_ naming = py::module_::import("topk._naming");
  bool isStack = textOf(source) == "select" && request.hasStackedScores();
  auto shipped = [&](bool isStrided) {
    auto [name, renamed] =
        naming
            .attr("name_program")(source, options, request.dtypes(), isStrided,
                                  isStack)
            .cast<std::pair<std::string, py::dict>>();
    return request.makeRecipe(create(name), renamed, isStack);
  };
  Recipe dense = shipped(/*isStrided=*/false);
  return request.needsStrides(dense) ? shipped(/*isStrided=*/true)
                                     : std::move(dense);
}

Recipes &Device::findRecipes(const py::str &source) {
  if (PyObject *found = PyDict_GetItem(recipes.ptr(), source.ptr()))
    return *static_cast<Recipes *>(PyCapsule_GetPointer(found, nullptr));
  // Like the device, they are never destroyed.
  auto *added = new Recipes;
  recipes[source] = py::capsule(added);
  return *added;
}

void Device::launch(const Exporter &exporter, const py::str &source,
                    const std::optional<py::dict> &options,
                    const py::dict &inputs, const py::dict &outputs,
                    const py::dict &scalars, uintptr_t stream,
                    const std::optional<Ranges> &prepare,
                    py::handle framework) {
  Request request(gpu);
  if (options)
    request.addOptions(*options);
  request.addArrays(exporter, inputs, /*areOutputs=*/false);
  request.addArrays(exporter, outputs, /*areOutputs=*/true);
  request.addScalars(scalars);

  Recipes &known = findRecipes(source);
  auto found = known.find(request.key());
  if (found == known.end())
    found = known.emplace(request.key(), makeRecipe(source, options, request))
                .first;
  const Recipe &recipe = found->second;
  std::vector<topk_argument> arguments = request.bind(recipe);

  WorkspaceSource workspace{exporter, framework, inputs, outputs, request};
  py::gil_scoped_release released;
  auto *handle = std::bit_cast<void *>(stream);
  if (prepare)
    recipe.kernel.prepareWithWorkspace(request.shapes(recipe, *prepare),
                                       handle);
  try {
    recipe.kernel.launchWithWorkspace(
        arguments, {.allocate = WorkspaceSource::allocate, .user = &workspace},
        handle);
  } catch (const topk::StatusError &) {
    std::rethrow_exception(workspace.failure ? workspace.failure
                                             : std::current_exception());
  }
}

static py::object toPython(const topk_extent &extent) {
  if (extent.name)
    return py::str(extent.name);
  return extent.value < 0 ? py::object(py::none()) : py::int_(extent.value);
}

/// A saved program's name and parameters. They are the same on every device.
static py::tuple describe(const Device &device, const std::string &text) {
  constexpr std::array kRoles = {"scalar", "input", "output", "inout"};
  topk::Kernel kernel = topk::Kernel::load(device.runtime, text);
  py::list parameters;
  for (const topk_parameter &parameter : kernel.parameters())
    parameters.append(py::make_tuple(
        parameter.name, kRoles.at(parameter.role), dtypeName(parameter.type),
        toPython(parameter.rows), toPython(parameter.columns),
        parameter.strided != 0, parameter.optional != 0));
  return py::make_tuple(kernel.name(), parameters);
}

template <bool IsOnGpu>
static py::capsule makeXlaHandler() {
  auto *handler =
      +[](xla::Call *call) { return handleXlaCall(*call, IsOnGpu); };
  void *address = reinterpret_cast<void *>(handler);
  return py::capsule(address);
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
    if (error.status() == TOPK_ERROR_BAD_ARGUMENT ||
        error.status() == TOPK_ERROR_BAD_BUNDLE)
      return PyErr_SetString(PyExc_ValueError, error.what());
    py::object type =
        py::module_::import("topk._errors").attr(exceptionFor(error.status()));
    PyErr_SetString(type.ptr(), error.what());
  }
}

PYBIND11_MODULE(_native, module) {
  py::register_local_exception_translator(translate);
  module.attr("version") = topk_version();
  module.attr("xla_host_handler") = makeXlaHandler</*IsOnGpu=*/false>();
  module.attr("xla_gpu_handler") = makeXlaHandler</*IsOnGpu=*/true>();
  module.def("deny_to_xla", [](Place gpu, const std::string &device,
                               const std::string &reason) {
    offerToXla(gpu, device, reason);
  });

  py::class_<Exporter>(module, "Exporter", py::module_local())
      .def(py::init<py::object, const py::object &>());

  using Released = py::call_guard<py::gil_scoped_release>;
  // A device is never destroyed, since a CUDA graph may hold its kernels.
  py::class_<Device, std::unique_ptr<Device, py::nodelete>>(module, "Device",
                                                            py::module_local())
      .def(py::init<const std::string &, Place, bool, bool>())
      .def("launch", &Device::launch)
      .def("describe", describe)
      .def("offer_to_xla",
           [](const Device &self, Place gpu, const std::string &device) {
             offerToXla(gpu, device, &self.runtime);
           })
      .def(
          "add_bundle",
          [](Device &device, const std::string &bundle) {
            device.runtime.addBundle(bundle.data(), bundle.size());
          },
          Released())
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
                              counters.cache_errors, counters.launches,
                              counters.bundle_loads);
      });
}
