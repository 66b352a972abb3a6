// Adds the language's calls to the module.

#ifndef TOPK_PYTHON_RECORDER_CALLS_H
#define TOPK_PYTHON_RECORDER_CALLS_H

#include "Given.h"

namespace topk::python {

class Calls {
public:
  explicit Calls(py::module_ module) : module(std::move(module)) {}

  /// `function` gets a `Given` for each of its parameters.
  template <typename Function>
  void define(const char *name, Function function) {
    add(name, [=](const py::args &given) { return apply(function, given); });
  }

  /// The same, but the first parameter gets an Of<T> of any T.
  template <template <typename> class Of, typename Function>
  void defineOn(const char *name, Function function) {
    add(name, [=](const py::args &given) {
      return Given(given[0]).visit<Of>(
          [&](const auto &first) { return apply(function, given, first); });
    });
  }

private:
  /// Takes one more argument at a time, until `function` has all of its own.
  template <typename Function, typename... Taken>
  static py::object apply(const Function &function, const py::args &given,
                          const Taken &...taken) {
    if constexpr (!std::is_invocable_v<Function, Taken...>)
      return apply(function, given, taken..., Given(given[sizeof...(Taken)]));
    else if constexpr (std::is_void_v<std::invoke_result_t<Function, Taken...>>)
      return function(taken...), py::none();
    else
      return toPython(function(taken...));
  }

  /// One type for all of the functions keeps the module quick to compile.
  void add(const char *name, std::function<py::object(const py::args &)> call);

  py::module_ module;
};

void defineScalarCalls(Calls &calls);
void defineControlCalls(Calls &calls);
void defineSetCalls(Calls &calls);
void defineMatrixCalls(Calls &calls);

} // namespace topk::python

#endif // TOPK_PYTHON_RECORDER_CALLS_H
