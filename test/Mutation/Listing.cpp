#include "Listing.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Regex.h"

using namespace llvm;
using namespace topk::mutation;

bool Line::isWithin(StringRef enclosingOp) const {
  return parent && (parent->op == enclosingOp || parent->isWithin(enclosingOp));
}

static SmallVector<StringRef, 2> findValues(StringRef text) {
  SmallVector<StringRef, 2> values;
  while (text = text.substr(text.find('%')), !text.empty()) {
    values.push_back(text.take_front(text.find_first_of(" ,:[]()", 1)));
    text = text.drop_front(values.back().size());
  }
  return values;
}

static Line parseLine(int number, StringRef text) {
  static const Regex kPlace(R"re("([^"]*)":([0-9]+):)re");
  Line line{.number = number, .text = text.trim()};
  if (line.text.ends_with(")")) {
    StringRef location;
    std::tie(line.text, location) = line.text.rsplit(" loc(");
    if (SmallVector<StringRef> parts; kPlace.match(location, &parts))
      line.location = (parts[1] + ":" + parts[2]).str();
  }
  StringRef rest = line.text;
  if (rest.starts_with("%"))
    std::tie(line.result, rest) = rest.split(" = ");
  if (line.result.find_first_of(",:") != StringRef::npos)
    line.result = {};
  line.op = rest.split(' ').first;
  line.operands = findValues(rest);
  return line;
}

Listing::Listing(std::string text) : source(std::move(text)) {
  // The lines point at each other, so they must not move.
  all.reserve(StringRef(source).count('\n') + 1);
  const Line *open = nullptr;
  // Regions reuse names, but a use always means the latest definition.
  StringMap<const Line *> definitions;
  for (StringRef raw : split(StringRef(source).rtrim(), '\n')) {
    Line &line = all.emplace_back(parseLine(all.size() + 1, raw));
    for (StringRef operand : line.operands)
      line.definitions.push_back(definitions.lookup(operand.split('#').first));
    if (StringRef name = line.text.split(" = ").first.split(':').first;
        name.starts_with("%"))
      definitions[name] = &line;
    if (line.text.starts_with("}") && open) {
      line.continues = open;
      all[open->number - 1].closer = &line;
      open = open->parent;
    }
    line.parent = open;
    // A kernel's arguments have lines of their own, and the last has its brace.
    if (line.text.ends_with("{"))
      open = open == &all.front() ? &kernel() : &line;
  }
}

std::string Listing::print(function_ref<std::string(const Line &)> edit) const {
  std::string text;
  for (const Line &line : all) {
    for (const Line *outer = line.parent; outer; outer = outer->parent)
      text += "  ";
    text += edit(line) + '\n';
  }
  return text;
}
