// The options in a shipped program's name, such as "sample(logits=bf16)".

#ifndef TOPK_SUPPORT_OPTIONS_H
#define TOPK_SUPPORT_OPTIONS_H

#include "topk/Support/ElementType.h"
#include "topk/Support/ProgramName.h"

#include <optional>
#include <set>
#include <vector>

namespace topk {

/// Reading an option makes it known. A value that is missing or unsuitable is
/// thrown as ErrorKind::BadInput, with the option's name.
class Options {
public:
  explicit Options(ProgramName name) : given(std::move(name)) {}

  bool has(const std::string &name) const;
  bool is(const std::string &name, std::string_view word) const;
  /// Whether it is "yes", rather than "no" or absent.
  bool flag(const std::string &name) const;
  /// The value's place among `words`, or 0 if it is absent.
  int choice(const std::string &name,
             const std::vector<std::string_view> &words) const;
  /// Without `absent`, the option is required.
  int32_t integer(const std::string &name, int32_t least, int32_t most,
                  std::optional<int32_t> absent = std::nullopt) const;

  /// These give f32 if the option is absent, or i32 if it must be an integer.
  ElementType type(const std::string &name) const;
  ElementType floatType(const std::string &name) const;
  ElementType integerType(const std::string &name) const;
  /// i32 or i64.
  ElementType indexType(const std::string &name) const;

  /// `problem` continues a sentence such as "sample: the option top_k ...".
  [[noreturn]] void refuse(const std::string &name,
                           const std::string &problem) const;
  /// Refuses an option that the program has not read.
  void refuseUnknown() const;
  /// The values that mean the same as leaving an option out.
  OptionWords defaults() const;

private:
  /// Null if it is absent.
  const std::string *find(const std::string &name) const;
  ElementType typeAmong(const std::string &name,
                        bool (*suits)(ElementType)) const;

  ProgramName given;
  mutable std::set<std::string> known;
  /// Those of which the program has asked whether they are given. Such an
  /// option has no default, since its absence has a meaning of its own.
  mutable std::set<std::string> tested;
  mutable OptionWords fallbacks;
};

} // namespace topk

#endif // TOPK_SUPPORT_OPTIONS_H
