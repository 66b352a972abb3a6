// Views one framework's arrays through DLPack.

#ifndef TOPK_PYTHON_NATIVE_EXPORTER_H
#define TOPK_PYTHON_NATIVE_EXPORTER_H

#include "Tensors.h"

#include <pybind11/pybind11.h>

namespace topk::python {

class Exporter {
public:
  /// `toCapsule` gives an array's DLPack capsule, or a pair of one and the type
  /// code to read it with. Arrays of exactly `usualType` take a quicker way, if
  /// that has DLPack's exchange table.
  Exporter(pybind11::object toCapsule, const pybind11::object &usualType)
      : toCapsule(std::move(toCapsule)) {
    pybind11::object capsule = pybind11::getattr(
        usualType, "__dlpack_c_exchange_api__", pybind11::none());
    if (!PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api"))
      return;
    const auto *table = pybind11::capsule(capsule).get_pointer<ExchangeTable>();
    if (table->major == 1 && table->view) {
      quickType = usualType;
      quickView = table->view;
    }
  }

  /// The view is valid while the array and `capsules` are.
  DLTensor view(std::string_view name, pybind11::handle array, bool isOutput,
                std::vector<pybind11::capsule> &capsules) const {
    try {
      if (!array.get_type().is(quickType))
        return viewByCapsule(name, array, isOutput, capsules);
      DLTensor tensor;
      if (quickView(array.ptr(), &tensor) != 0)
        throw pybind11::error_already_set();
      return tensor;
    } catch (pybind11::error_already_set &error) {
      if (!error.matches(PyExc_Exception))
        throw;
      auto reason = pybind11::str(error.value()).cast<std::string>();
      throw WrongType(
          std::string(name) + " is a " + Py_TYPE(array.ptr())->tp_name +
          " that cannot be used here: " + reason.substr(0, reason.find('\n')));
    }
  }

private:
  // The layouts of DLPack 1, which Debian 12's header predates.

  struct VersionedTensor {
    static constexpr uint64_t kReadOnly = 1;

    uint32_t major, minor;
    void *manager, *deleter;
    uint64_t flags;
    DLTensor tensor;
  };

  struct ExchangeTable {
    uint32_t major, minor;
    void *older, *allocate, *fromObject, *toObject;
    int (*view)(void *object, DLTensor *tensor);
  };

  DLTensor viewByCapsule(std::string_view name, pybind11::handle array,
                         bool isOutput,
                         std::vector<pybind11::capsule> &capsules) const {
    pybind11::object exported = toCapsule(array);
    if (!PyTuple_Check(exported.ptr()))
      return open(capsules.emplace_back(exported), name, isOutput);
    auto [capsule, code] =
        exported.cast<std::pair<pybind11::capsule, uint8_t>>();
    DLTensor tensor = open(capsules.emplace_back(capsule), name, isOutput);
    tensor.dtype.code = code;
    return tensor;
  }

  static const DLTensor &open(const pybind11::capsule &capsule,
                              std::string_view name, bool isOutput) {
    if (PyCapsule_IsValid(capsule.ptr(), "dltensor"))
      return capsule.get_pointer<DLManagedTensor>()->dl_tensor;
    const auto *versioned = capsule.get_pointer<VersionedTensor>();
    if (!PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned") ||
        versioned->major != 1)
      throw WrongType(std::string(name) + " uses an unknown version of DLPack");
    if (isOutput && (versioned->flags & VersionedTensor::kReadOnly))
      throw std::invalid_argument(std::string(name) + " is read-only");
    return versioned->tensor;
  }

  pybind11::object toCapsule, quickType;
  decltype(ExchangeTable::view) quickView = nullptr;
};

} // namespace topk::python

#endif // TOPK_PYTHON_NATIVE_EXPORTER_H
