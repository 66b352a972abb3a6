// Turns Python's values into the language's, and back. The types that a call
// declares in C++ decide what it takes, so Python restates none of them.

#ifndef TOPK_PYTHON_RECORDER_GIVEN_H
#define TOPK_PYTHON_RECORDER_GIVEN_H

#include "topk/DSL/DSL.h"

#include <pybind11/pybind11.h>

#include <any>

namespace topk::python {

namespace py = pybind11;
using dsl::detail::Handle;
using dsl::detail::Input;
using dsl::detail::Kind;

/// One of the language's objects, such as a Set<Float>, or a scalar's handle.
/// Each of topk.language's objects holds one as `_recorded`.
struct Recorded {
  std::any object;
  /// A scalar's kind, or that of the scores or the elements.
  Kind kind;
};

const char *spell(Kind kind);

/// Has topk.language word a mistake, and raise it with the user's line.
template <typename... Details>
[[noreturn]] void report(const char *mistake, const Details &...details) {
  py::module_::import("topk.language._mistakes").attr(mistake)(details...);
  throw std::logic_error("a mistake was not raised");
}

/// The name of the class that stands for Of<T> in Python.
template <template <typename> class Of>
constexpr const char *kClassOf = nullptr;
template <>
inline constexpr const char *kClassOf<dsl::Set> = "Set";
template <>
inline constexpr const char *kClassOf<dsl::Table> = "Table";
template <>
inline constexpr const char *kClassOf<dsl::Matrix> = "Matrix";
template <>
inline constexpr const char *kClassOf<dsl::Sink> = "Sink";
template <>
inline constexpr const char *kClassOf<dsl::RunningTotal> = "RunningTotal";

template <typename T>
constexpr const char *kClass = nullptr;
template <>
inline constexpr const char *kClass<dsl::Histogram> = "Histogram";
template <>
inline constexpr const char *kClass<dsl::Sums> = "Sums";
template <>
inline constexpr const char *kClass<dsl::Trace> = "Trace";

inline py::object toPython(py::object object) { return object; }
inline py::object toPython(Recorded recorded) {
  return py::cast(std::move(recorded));
}
template <Kind K>
py::object toPython(const dsl::Scalar<K> &scalar) {
  return toPython(Recorded{scalar.handle(), K});
}
template <template <typename> class Of, Kind K>
py::object toPython(const Of<dsl::Scalar<K>> &object) {
  return toPython(Recorded{object, K});
}
template <typename T>
  requires(kClass<T> != nullptr)
py::object toPython(const T &object) {
  return toPython(Recorded{object, Kind::Int});
}

template <typename... Ts>
py::object toTuple(const Ts &...values) {
  return py::make_tuple(toPython(values)...);
}

/// Calls `function` with the `std::type_identity` of Float, Int or UInt.
template <typename Function>
auto withNumberType(Kind kind, const Function &function) {
  if (kind == Kind::Float)
    return function(std::type_identity<dsl::Float>());
  return kind == Kind::Int ? function(std::type_identity<dsl::Int>())
                           : function(std::type_identity<dsl::UInt>());
}

/// An argument from Python. It becomes whatever the call that takes it needs.
class Given {
public:
  explicit Given(py::object source);

  template <typename T>
  operator T() const {
    return convert(std::type_identity<T>());
  }

  const py::object &get() const { return source; }

  /// These three take a scalar or a number.
  bool isLiteral() const { return !recorded; }
  Kind kind() const;
  Input toInput(Kind wanted) const;

  /// Calls `function` with the Of<T> that this is, whatever its T.
  template <template <typename> class Of, typename Function>
  auto visit(const Function &function) const {
    return withNumberType(recorded ? recorded->kind : Kind::Int,
                          [&]<typename T>(std::type_identity<T>) {
                            return function(take<Of<T>>(kClassOf<Of>));
                          });
  }

  /// A Python function, as one from any Entry<T> to a Result. The call's own
  /// arguments keep it alive.
  template <typename Result>
  auto toEntryFunction() const {
    return [function = py::handle(source)](auto entry) -> typename Result::Arg {
      return Given(function(toPython(entry.score), toPython(entry.index)));
    };
  }

private:
  template <typename T>
  const T &take(const std::string &wanted) const {
    const T *object = recorded ? std::any_cast<T>(&recorded->object) : nullptr;
    if (!object)
      report("wrong_type", wanted, source);
    return *object;
  }

  template <std::derived_from<Input> Arg>
  Arg convert(std::type_identity<Arg>) const {
    Arg arg(0);
    arg.value = toInput(Arg::kKind).value;
    return arg;
  }
  template <Kind K>
  dsl::Scalar<K> convert(std::type_identity<dsl::Scalar<K>>) const {
    return dsl::Scalar<K>(dsl::detail::literal(toInput(K)));
  }
  template <template <typename> class Of, Kind K>
  auto convert(std::type_identity<Of<dsl::Scalar<K>>>) const {
    return take<Of<dsl::Scalar<K>>>(kClassOf<Of> + std::string(" of ") +
                                    spell(K));
  }
  template <typename T>
    requires(kClass<T> != nullptr)
  T convert(std::type_identity<T>) const {
    return take<T>(kClass<T>);
  }
  int convert(std::type_identity<int>) const;
  ElementType convert(std::type_identity<ElementType>) const;
  Ties convert(std::type_identity<Ties>) const {
    return isHigh() ? Ties::High : Ties::Low;
  }
  NanOrder convert(std::type_identity<NanOrder>) const {
    return isHigh() ? NanOrder::High : NanOrder::Low;
  }
  bool isHigh() const;

  py::object source;
  /// It lives as long as the source does.
  const Recorded *recorded = nullptr;
};

/// The kind of a value that is either of the two.
Kind findCommonKind(const Given &a, const Given &b);

} // namespace topk::python

#endif // TOPK_PYTHON_RECORDER_GIVEN_H
