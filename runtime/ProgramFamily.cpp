#include "ProgramFamily.h"

#include "Bundle.h"
#include "CompilerProcess.h"
#include "KernelPlanner.h"
#include "topk/Support/Error.h"
#include "topk/Support/Spelling.h"

#include <set>

using namespace topk;

//===----------------------------------------------------------------------===//
// Names
//===----------------------------------------------------------------------===//

namespace {
class NameParser {
public:
  explicit NameParser(std::string_view text) : text(text), rest(text) {}

  ProgramName parse() {
    ProgramName name{word("a program's name")};
    if (take('(') && !take(')')) {
      do
        parseOption(name);
      while (take(','));
      if (!take(')'))
        expected("',' or ')'");
    }
    skipSpaces();
    if (!rest.empty())
      expected("nothing more");
    return name;
  }

private:
  void parseOption(ProgramName &name) {
    std::string option = word("an option");
    if (!take('='))
      expected("'=' and a value for " + option);
    if (!name.options.emplace(option, word("a value for " + option)).second)
      refuse("gives " + option + " twice");
  }

  std::string_view takeAll(std::string_view characters) {
    std::string_view taken = rest.substr(0, rest.find_first_not_of(characters));
    rest.remove_prefix(taken.size());
    return taken;
  }

  void skipSpaces() { takeAll(" \t\r\n"); }

  bool take(char mark) {
    skipSpaces();
    bool found = rest.starts_with(mark);
    rest.remove_prefix(found ? 1 : 0);
    return found;
  }

  std::string word(const std::string &role) {
    skipSpaces();
    std::string_view taken = takeAll("abcdefghijklmnopqrstuvwxyz0123456789_+-."
                                     "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    if (taken.empty())
      expected(role);
    return std::string(taken);
  }

  [[noreturn]] void expected(const std::string &what) const {
    refuse("should have " + what + " at character " +
           std::to_string(text.size() - rest.size() + 1) +
           ", as in 'sample(logits=bf16, offsets=i64)'");
  }

  [[noreturn]] void refuse(const std::string &problem) const {
    // It may be a whole file that was meant to be loaded.
    constexpr size_t kMostShown = 200;
    throw Error(ErrorKind::BadInput,
                "program '" + std::string(text.substr(0, kMostShown)) +
                    (text.size() > kMostShown ? "...' " : "' ") + problem);
  }

  std::string_view text, rest;
};
} // namespace

ProgramName topk::parseProgramName(std::string_view text) {
  return NameParser(text).parse();
}

std::string topk::normalizeSavedText(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark))
    text.remove_prefix(kByteOrderMark.size());
  text = text.substr(0, text.find_last_not_of("\r\n") + 1);
  std::string normal;
  for (size_t at = 0; at < text.size(); ++at)
    if (!text.substr(at).starts_with("\r\n"))
      normal += text[at];
  return normal + '\n';
}

SavedProgram topk::readSavedProgram(std::string_view text) {
  if (!isStorableText(text))
    throw Error(ErrorKind::BadInput, "a saved program must be UTF-8 text");
  return {normalizeSavedText(text)};
}

ProgramName topk::nameOf(const ProgramSource &source,
                         const std::string &kernel) {
  if (const auto *saved = std::get_if<SavedProgram>(&source))
    return {kernel, {{kTextOption, saved->text}}};
  return std::get<ProgramName>(source);
}

//===----------------------------------------------------------------------===//
// Signatures
//===----------------------------------------------------------------------===//

/// What a kernel takes after its program's arguments. No parameter can have
/// these names.
constexpr std::array kLastArguments = {"(capacity)", "(rows)"};

static bool isMatrix(const Parameter &parameter) {
  return parameter.role != Parameter::Role::Scalar;
}

std::optional<std::string> topk::findFault(const Signature &signature) {
  constexpr size_t kMost = kMaxKernelArguments - kLastArguments.size();
  if (signature.parameters.size() > kMost)
    return "has more than " + std::to_string(kMost) + " parameters";
  if (std::ranges::none_of(signature.parameters, isMatrix))
    return "takes no matrix, and so has no rows";
  std::set<std::string> names(kLastArguments.begin(), kLastArguments.end());
  for (const Parameter &parameter : signature.parameters) {
    if (!names.insert(parameter.name).second)
      return "has two parameters named " + parameter.name;
    if (!isMatrix(parameter) && !isScalarType(parameter.type))
      return "takes " + parameter.name + " as a scalar of " +
             spell(parameter.type) + ", which a launch cannot pass";
  }
  return std::nullopt;
}

Signature topk::describeProgram(const ProgramSource &source) {
  Signature signature = traceSignature(source);
  if (std::optional<std::string> fault = findFault(signature))
    throw Error(ErrorKind::BadInput, signature.name + " " + *fault);
  return signature;
}

const Parameter &topk::firstMatrix(const Signature &signature) {
  return *std::ranges::find_if(signature.parameters, isMatrix);
}

ShapeRange topk::shapesOf(const Signature &signature) {
  ShapeRange shapes = kAllShapes;
  const Parameter &first = firstMatrix(signature);
  if (const auto *rows = std::get_if<int32_t>(&first.rows))
    shapes.least.rows = shapes.most.rows = *rows;
  if (const auto *columns = std::get_if<int32_t>(&first.columns))
    shapes.least.columns = shapes.most.columns = *columns;
  const Extent k = kExtentOfK;
  if (std::ranges::none_of(
          signature.parameters, [&](const Parameter &parameter) {
            return isMatrix(parameter) &&
                   (parameter.rows == k || parameter.columns == k);
          }))
    shapes.least.k = shapes.most.k = 0;
  return shapes;
}

//===----------------------------------------------------------------------===//
// Families
//===----------------------------------------------------------------------===//

static std::pair<Signature, Binary> compileFitted(const ProgramSource &source,
                                                  CompileOptions options,
                                                  Fallback fallback) {
  options.fitSharedMemory = true;
  Schedule plain = options.schedule;
  plain.cluster = false;
  plain.rowsPerBlock = 1;
  try {
    return compileProgram(source, options);
  } catch (const Error &error) {
    if (error.kind() != ErrorKind::Compilation || fallback == Fallback::No ||
        options.schedule == plain)
      throw;
  }
  options.schedule = plain;
  return compileProgram(source, options);
}

KernelFamily topk::programFamily(const ProgramSource &source,
                                 const Signature &signature,
                                 Fallback fallback) {
  KernelFamily family{nameOf(source, signature.name)};
  for (const Parameter &parameter : signature.parameters)
    family.arguments.push_back(parameter.name);
  family.arguments.insert(family.arguments.end(), kLastArguments.begin(),
                          kLastArguments.end());
  family.plan = [signature](const ShapeRange &shapes,
                            const DeviceLimits &limits) {
    return planKernelRange(signature, shapes, limits);
  };
  family.compile = [=](const Plan &plan, const Target &target, Stage stage) {
    auto [compiled, binary] =
        compileFitted(source, {target, plan.schedule, stage}, fallback);
    // The signature may come from the bundle of another release.
    if (compiled.parameters != signature.parameters)
      throw Error(ErrorKind::BadBundle,
                  "the compiler and the bundle differ on the parameters, so "
                  "only the bundle's shapes can run");
    return binary;
  };
  return family;
}
