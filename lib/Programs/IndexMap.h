// Turns a row's raw indices into those that an engine's attention reads.

#ifndef TOPK_LIB_PROGRAMS_INDEXMAP_H
#define TOPK_LIB_PROGRAMS_INDEXMAP_H

#include "topk/DSL/DSL.h"
#include "topk/Support/SelectOptions.h"

#include <optional>

namespace topk::programs {

using OptionalIntegers = std::optional<dsl::Matrix<dsl::Int>>;

/// Declares the next argument as the signature has it, if it has it.
template <typename M = dsl::Matrix<dsl::Int>>
std::optional<M>
declare(const Signature &signature, std::string_view name,
        dsl::SourceLocation here = dsl::SourceLocation::current()) {
  auto found = std::ranges::find(signature.parameters, name, &Parameter::name);
  if (found == signature.parameters.end())
    return std::nullopt;
  return M(name, found->type,
           {.rows = found->rows,
            .columns = found->columns,
            .strided = found->strided,
            .optional = found->optional},
           here);
}

class IndexMap {
public:
  /// Declares the inputs from `offsets` to `tails`.
  IndexMap(const SelectOptions &options, const Signature &signature);

  /// Reads what the row's indices share. The result maps a raw index, and gives
  /// `missing` for one that has no page.
  std::function<dsl::Int(dsl::Int)> forRow(dsl::Int missing) const;

  /// How many indices follow the row's last pool.
  dsl::Int tailLength() const;

private:
  dsl::Int readRequest() const;
  dsl::Int toIndexType(dsl::Int::Arg value) const;

  const SelectOptions options;
  OptionalIntegers offsets, table, tableRows, tableStarts, tails;
};

} // namespace topk::programs

#endif // TOPK_LIB_PROGRAMS_INDEXMAP_H
