#include "Given.h"

using namespace topk;
using namespace topk::python;

const char *python::spell(Kind kind) {
  return std::array{"Bool", "Int", "UInt", "Float"}[static_cast<int>(kind)];
}

/// NumPy's numbers count too, through the module `numbers`.
static bool isNumberOfClass(py::handle value, const char *name) {
  return py::isinstance(value, py::module_::import("numbers").attr(name));
}

Given::Given(py::object given) : source(std::move(given)) {
  py::object held = py::getattr(source, "_recorded", source);
  if (py::isinstance<Recorded>(held))
    recorded = held.cast<const Recorded *>();
}

Kind Given::kind() const {
  if (recorded && recorded->object.type() == typeid(Handle))
    return recorded->kind;
  if (py::isinstance<py::bool_>(source))
    return Kind::Bool;
  if (isNumberOfClass(source, "Integral"))
    return py::int_(source) > py::int_(INT64_MAX) ? Kind::UInt : Kind::Int;
  if (!isNumberOfClass(source, "Real"))
    report("wrong_type", "Scalar", source);
  return Kind::Float;
}

Input Given::toInput(Kind wanted) const {
  if (!dsl::detail::fits(kind(), isLiteral(), wanted))
    report("wrong_type", spell(wanted), source);
  if (recorded)
    return {take<Handle>("Scalar"), wanted};
  if (wanted == Kind::Float)
    return {py::float_(source).cast<double>(), wanted};

  py::int_ integer(source);
  bool isUnsigned = wanted == Kind::UInt;
  if (integer < py::int_(isUnsigned ? 0 : INT64_MIN) ||
      integer > py::int_(isUnsigned ? UINT64_MAX : INT64_MAX))
    report("out_of_range", spell(wanted), source);
  return {static_cast<int64_t>(PyLong_AsUnsignedLongLongMask(integer.ptr())),
          wanted};
}

int Given::convert(std::type_identity<int>) const {
  if (!isNumberOfClass(source, "Integral"))
    report("wrong_type", "int", source);
  py::int_ integer(source);
  if (integer < py::int_(INT32_MIN) || integer > py::int_(INT32_MAX))
    report("out_of_range", "32-bit integer", source);
  return integer.cast<int>();
}

ElementType Given::convert(std::type_identity<ElementType>) const {
  return static_cast<ElementType>(source.attr("code").cast<int>());
}

bool Given::isHigh() const {
  std::string word =
      py::isinstance<py::str>(source) ? source.cast<std::string>() : "";
  if (word != "low" && word != "high")
    report("wrong_word", source);
  return word == "high";
}

Kind python::findCommonKind(const Given &a, const Given &b) {
  if (a.isLiteral() && b.isLiteral())
    return std::max(a.kind(), b.kind());
  return (a.isLiteral() ? b : a).kind();
}
