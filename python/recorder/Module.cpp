// topk._recorder: the recorder of C++'s programs, for topk.language.

#include "Calls.h"
#include "topk/DSL/Embedding.h"

using namespace topk;
using namespace topk::python;

void Calls::add(const char *name,
                std::function<py::object(const py::args &)> call) {
  module.def(name, [call = std::move(call)](const py::args &given) {
    try {
      return call(given);
    } catch (const py::builtin_exception &) {
      throw;
    } catch (const std::runtime_error &error) {
      // This is how the recorder and the verifier report a mistake.
      report("diagnosed", error.what());
    }
  });
}

/// `locate` gives the file and the line that the program is at.
static py::object record(const Given &name, const Given &body,
                         const Given &locate) {
  auto run = [&] {
    dsl::detail::followLines([&] {
      auto [file, number] =
          locate.get()().cast<std::pair<std::string, unsigned>>();
      return dsl::detail::Line{file, number};
    });
    body.get()();
  };
  return py::str(dsl::save({py::str(name.get()), run}));
}

PYBIND11_MODULE(_recorder, module) {
  py::class_<Recorded>(module, "Recorded", py::module_local())
      .def_property_readonly(
          "kind", [](const Recorded &self) { return spell(self.kind); });

  Calls calls(module);
  calls.define("record", record);
  defineScalarCalls(calls);
  defineControlCalls(calls);
  defineSetCalls(calls);
  defineMatrixCalls(calls);
}
