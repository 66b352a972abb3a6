#include "topk/Support/Formula.h"

#include <algorithm>
#include <charconv>

using namespace topk;

namespace {
/// Each call takes a token and the spaces after it, if the text goes on so.
struct Scanner {
  bool take(std::string_view mark) {
    bool found = rest.starts_with(mark);
    if (found)
      skip(mark.size());
    return found;
  }

  bool takeName(std::string &name) {
    auto isLetter = [](char c) { return (c | ' ') >= 'a' && (c | ' ') <= 'z'; };
    if (rest.empty() || !isLetter(rest.front()))
      return false;
    name.assign(rest.begin(), std::ranges::find_if_not(rest, [&](char c) {
                  return isLetter(c) || c == '_' || (c >= '0' && c <= '9');
                }));
    skip(name.size());
    return true;
  }

  bool takeNumber(int32_t &number, int32_t least) {
    auto [end, error] =
        std::from_chars(rest.data(), rest.data() + rest.size(), number);
    skip(end - rest.data());
    return error == std::errc() && number >= least;
  }

  void skip(size_t length) {
    rest.remove_prefix(
        std::min(rest.find_first_not_of(' ', length), rest.size()));
  }

  std::string_view rest;
};
} // namespace

std::optional<Formula> topk::parseFormula(std::string_view text) {
  Scanner scanner{text};
  Formula formula;
  if (scanner.take(">="))
    formula.relation = Formula::Relation::AtLeast;
  else if (scanner.take("<="))
    formula.relation = Formula::Relation::AtMost;

  if (scanner.takeName(formula.name)) {
    if ((scanner.take("*") && !scanner.takeNumber(formula.factor, 1)) ||
        (scanner.take("+") && !scanner.takeNumber(formula.offset, 0)))
      return std::nullopt;
  } else if (formula.relation == Formula::Relation::Equal ||
             !scanner.takeNumber(formula.offset, 0)) {
    // A fixed extent has one spelling, which is the number itself.
    return std::nullopt;
  }

  if (scanner.take("(") &&
      !(scanner.takeName(formula.option) && scanner.take(")")))
    return std::nullopt;
  return scanner.rest.empty() ? std::optional(formula) : std::nullopt;
}

std::optional<Formula> topk::toFormula(const Extent &extent) {
  if (const auto *text = std::get_if<std::string>(&extent))
    return parseFormula(*text);
  if (const auto *number = std::get_if<int32_t>(&extent))
    return Formula{.offset = *number};
  return Formula{Formula::Relation::AtLeast};
}

bool topk::givesK(const Extent &extent) {
  std::optional<Formula> formula = toFormula(extent);
  return formula && formula->name == kExtentOfK &&
         formula->relation == Formula::Relation::Equal;
}
