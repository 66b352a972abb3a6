// The calls of Control.h. Python passes and returns their scalars as lists.

#include "Calls.h"

using namespace topk;
using namespace topk::dsl;
using namespace topk::python;

using Kinds = std::vector<Kind>;
using List = std::vector<Given>;

static List toList(const py::object &values) {
  List list;
  for (py::handle value : values)
    list.emplace_back(py::reinterpret_borrow<py::object>(value));
  return list;
}

static Kinds getKinds(const List &values) {
  Kinds kinds;
  for (const Given &value : values)
    kinds.push_back(value.kind());
  return kinds;
}

static detail::Handles toHandles(const List &values, const Kinds &kinds) {
  detail::Handles handles;
  for (size_t i = 0; i < kinds.size(); ++i)
    handles.push_back(detail::literal(values.at(i).toInput(kinds[i])));
  return handles;
}

static py::object toScalars(const detail::Handles &handles,
                            const Kinds &kinds) {
  py::list scalars;
  for (size_t i = 0; i < kinds.size(); ++i)
    scalars.append(toPython(Recorded{handles[i], kinds[i]}));
  return scalars;
}

/// The two functions return equally many values.
static py::object recordBranch(Bool::Arg test, const Given &then,
                               const Given &otherwise,
                               const Given &bothAreUsual) {
  List first;
  Kinds kinds;
  auto recordFirst = [&] {
    first = toList(then.get()());
    kinds = getKinds(first);
    return toHandles(first, kinds);
  };
  // A literal of the first takes the kind that the second gives.
  auto recordSecond = [&] {
    List second = toList(otherwise.get()());
    for (size_t i = 0; i < kinds.size(); ++i) {
      kinds[i] = findCommonKind(first[i], second.at(i));
      first[i].toInput(kinds[i]);
    }
    return toHandles(second, kinds);
  };
  detail::Handles results = detail::branch(test, recordFirst, recordSecond,
                                           bothAreUsual.get().cast<bool>());
  return toScalars(results, kinds);
}

static py::object recordLoop(const Given &initial, const Given &test,
                             const Given &body) {
  List start = toList(initial.get());
  Kinds kinds = getKinds(start);
  auto recordTest = [&](const detail::Handles &state) {
    return detail::literal(
        Given(test.get()(toScalars(state, kinds))).toInput(Kind::Bool));
  };
  auto recordBody = [&](const detail::Handles &state) {
    return toHandles(toList(body.get()(toScalars(state, kinds))), kinds);
  };
  return toScalars(
      detail::loop(toHandles(start, kinds), recordTest, recordBody, {}), kinds);
}

void python::defineControlCalls(Calls &calls) {
  calls.define("branch", recordBranch);
  calls.define("loop", recordLoop);
}
