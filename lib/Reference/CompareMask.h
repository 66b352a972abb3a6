// Compares a masked copy of a row with the oracle's survivors.

#ifndef TOPK_LIB_REFERENCE_COMPAREMASK_H
#define TOPK_LIB_REFERENCE_COMPAREMASK_H

#include "topk/Reference/Elements.h"
#include "topk/Support/SelectOptions.h"

#include <optional>
#include <span>

namespace topk::reference {

std::optional<std::string>
compareMask(const SelectOptions &options, const MatrixRef &masked, int32_t row,
            std::span<const std::optional<Bits>> survivors);

} // namespace topk::reference

#endif // TOPK_LIB_REFERENCE_COMPAREMASK_H
