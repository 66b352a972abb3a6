#include "SavedProgram.h"

#include "Describe.h"
#include "topk/Dialect/Topk/IR/Limits.h"
#include "topk/Dialect/Topk/IR/Topk.h"
#include "topk/Dialect/Topk/IR/Updates.h"
#include "topk/Dialect/Topk/Utils/Guards.h"
#include "topk/Support/Formula.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

using namespace mlir;
using namespace topk;

constexpr StringLiteral kVersionAttr = "topk.format";

/// What diagnostics call the text, whose file is not known here.
constexpr StringLiteral kSourceName = "saved program";

/// The words that each version adds, from version 1 on. None may ever leave, or
/// change its meaning.
constexpr StringLiteral kVocabularies[] = {R"(
  module attributes topk.format loc true false
  i1 i16 i32 i64 i128 f16 bf16 f32 f64
  !topk.matrix !topk.set !topk.bins !topk.sums !topk.table !topk.sink
  strided x

  topk.kernel topk.yield topk.row topk.rows topk.columns topk.gather topk.key
  topk.from_key topk.rank topk.load topk.slice topk.map topk.filter topk.compact
  topk.first topk.best topk.count topk.reduce topk.estimate topk.histogram
  topk.scan topk.search topk.sink topk.sort topk.expand topk.append topk.store
  topk.write topk.note topk.range topk.segments topk.tabulate topk.ranking
  topk.element
  as by else expect for from nan of over pad tail ties to
  low high add umin umax smin smax

  scf.if scf.while scf.condition scf.yield do

  arith.constant arith.select arith.bitcast arith.cmpi arith.cmpf
  arith.addi arith.subi arith.muli arith.divsi arith.divui
  arith.andi arith.ori arith.xori arith.shli arith.shrsi arith.shrui
  arith.minsi arith.minui arith.maxsi arith.maxui
  arith.addf arith.subf arith.mulf arith.divf arith.negf
  arith.minnumf arith.maxnumf
  arith.extsi arith.extui arith.trunci arith.extf arith.truncf
  arith.sitofp arith.uitofp arith.fptosi
  math.absf math.fma math.ctlz
  eq ne slt sle sgt sge ult ule ugt uge oeq une olt ole ogt oge
)",
                                           R"(
  topk.totals topk.find in topk.likely
  si8 si16 ui8 ui16 ui32 ui64 f8E4M3FN f8E5M2
  topk.kth paths dynamic optional
  topk.sum topk.running_total topk.reach topk.prefix bits topk.reciprocal
  topk.group heads topk.estimate_exp2
)"};
constexpr int kFormatVersion = std::size(kVocabularies);

/// Updating a matrix in place takes no new word, and nor does a formula for an
/// extent. But version 1 refused the first, and took the second for a name.
constexpr int kFirstVersionWithUpdatesAndFormulas = 2;

namespace {
/// MLIR's parser crashes on some malformed attributes and on deep nesting, and
/// allocates by the number in `%0#999999999`. This reads the text first, and
/// lets through only the tokens that `printSaved` writes.
class Screen {
public:
  Screen(StringRef text, MLIRContext &context)
      : text(text), rest(text), context(context) {}

  LogicalResult checkVersion();
  LogicalResult checkLength();
  LogicalResult checkTokens();
  /// The oldest version that has all of the text's words.
  int findOldestVersion();

private:
  /// Branches and loops, and room for the kernel, a function and its types.
  static constexpr int kMaxBrackets = ir::kNestingLimit.most + 8;
  static constexpr size_t kMaxNumberLength = 48;
  static constexpr size_t kMaxResultDigits = 4;

  /// Takes the next token, which is empty at the end of the text.
  StringRef next();
  InFlightDiagnostic refuse(StringRef token);

  StringRef text, rest;
  MLIRContext &context;
};
} // namespace

/// The length of the string at the start of `text`, to its line's end at most.
static size_t measureString(StringRef text) {
  size_t end = 1;
  while (end < text.size() && text[end] != '"' && text[end] != '\n')
    end += text[end] == '\\' ? 2 : 1;
  return end + 1;
}

StringRef Screen::next() {
  for (rest = rest.ltrim(" \t\r\n"); rest.starts_with("//");
       rest = rest.ltrim(" \t\r\n"))
    rest = rest.drop_until([](char c) { return c == '\n' || c == '\r'; });

  auto measureWord = [&](StringRef others) {
    return rest.find_if_not(
        [&](char c) { return llvm::isAlnum(c) || others.contains(c); }, 1);
  };
  size_t length = 1;
  char first = rest.empty() ? ' ' : rest.front();
  if (first == '"')
    length = measureString(rest);
  else if (rest.starts_with("->"))
    length = 2;
  else if (first == '%' || first == '^')
    length = measureWord("_.$-");
  else if (llvm::isAlnum(first) || StringRef("_!#@").contains(first))
    length = measureWord("_.$");
  StringRef token = rest.take_front(length);
  rest = rest.drop_front(token.size());
  return token;
}

InFlightDiagnostic Screen::refuse(StringRef token) {
  StringRef before = text.take_front(token.data() - text.data());
  size_t lineStart = before.rfind('\n') + 1;
  return emitError(FileLineColLoc::get(&context, kSourceName,
                                       before.count('\n') + 1,
                                       before.size() - lineStart + 1));
}

LogicalResult Screen::checkVersion() {
  constexpr StringLiteral kOpening[] = {"module", "attributes", "{",
                                        kVersionAttr, "="};
  for (StringRef expected : kOpening)
    if (StringRef token = next(); token != expected)
      return refuse(token) << "the text has no format version, so it is not a "
                              "program that topk::dsl::save wrote";
  StringRef token = next();
  int version = 0;
  if (token.getAsInteger(10, version) || version < 1)
    return refuse(token) << "the format version is not a positive number";
  if (version > kFormatVersion)
    return refuse(token) << "the program has format version " << version
                         << ", but this topk reads only up to "
                         << kFormatVersion << "; it needs a newer topk";
  return success();
}

LogicalResult Screen::checkLength() {
  if (std::ssize(text) > ir::kSavedBytesLimit.most)
    return refuse(text.drop_front(ir::kSavedBytesLimit.most))
           << ir::kSavedBytesLimit.explain();
  return success();
}

/// The version that added a word, or 0 if none has it.
static int getFirstVersion(StringRef word) {
  static const auto versions = [] {
    llvm::StringMap<int> map;
    for (int version = 1; version <= kFormatVersion; ++version) {
      SmallVector<StringRef> words;
      llvm::SplitString(kVocabularies[version - 1], words);
      for (StringRef added : words)
        map[added] = version;
    }
    return map;
  }();
  return versions.lookup(word);
}

int Screen::findOldestVersion() {
  int version = 1;
  for (StringRef token = next(); !token.empty(); token = next())
    version = std::max(version, getFirstVersion(token));
  return version;
}

static bool isNumber(StringRef token) {
  if (token.consume_front("0x"))
    return !token.empty() && llvm::all_of(token, llvm::isHexDigit);
  return llvm::isDigit(token.front()) &&
         token.find_first_not_of("0123456789.eE") == StringRef::npos;
}

LogicalResult Screen::checkTokens() {
  // The version has been read, and its brace is open.
  SmallVector<char> open{'{'};
  StringRef previous;
  int64_t ops = 0;
  for (StringRef token = next(); !token.empty();
       previous = std::exchange(token, next())) {
    char first = token.front();
    bool opens = StringRef("([{<").contains(first);
    bool closes = StringRef(")]}>").contains(first);
    if (opens)
      open.push_back(first);
    if (closes && !open.empty())
      open.pop_back();
    if (std::ssize(open) > kMaxBrackets)
      return refuse(token) << ir::kNestingLimit.explain()
                           << ", and its text at most " << kMaxBrackets
                           << " brackets";
    // Text that is all ops would take many times its size to parse.
    if (llvm::isAlpha(first) && token.contains('.') &&
        token != ir::KernelOp::getOperationName() && ++ops > ir::kOpLimit.most)
      return refuse(token) << ir::kOpLimit.explain();
    // This is an op in generic form, which would escape the vocabulary.
    if (first == '(' && previous.starts_with("\""))
      return refuse(previous) << "a saved program cannot hold a quoted op";
    // So would an attribute whose name is a string.
    if (first == '"' && !open.empty() && open.back() == '{' &&
        (previous == "{" || previous == ","))
      return refuse(token) << "a saved program cannot hold a quoted attribute";

    size_t number = 0;
    bool isResult = first == '#' && token.size() <= 1 + kMaxResultDigits &&
                    !token.drop_front().getAsInteger(10, number);
    if (opens || closes || isResult ||
        StringRef("\"%^@,:=?+-").contains(first) ||
        (isNumber(token) && token.size() <= kMaxNumberLength) ||
        getFirstVersion(token) != 0)
      continue;
    std::string shown;
    llvm::raw_string_ostream stream(shown);
    llvm::printEscapedString(token.take_front(kMaxNumberLength), stream);
    return refuse(token) << "a saved program cannot hold '" << shown << "'";
  }
  return success();
}

OwningOpRef<ModuleOp> topk::parseSaved(StringRef text, MLIRContext &context) {
  // Some editors start a file with a byte order mark.
  text.consume_front("\xEF\xBB\xBF");
  Screen screen(text, context);
  if (failed(screen.checkVersion()) || failed(screen.checkLength()) ||
      failed(screen.checkTokens()))
    return nullptr;
  // The parser reads one byte past the text.
  auto module = parseSourceString<ModuleOp>(
      text.str(), ParserConfig(&context, /*verifyAfterParse=*/false),
      kSourceName);
  if (!module || failed(ir::verifyLimits(*module)) || failed(verify(*module)))
    return nullptr;
  auto kernels = module->getOps<ir::KernelOp>();
  if (!llvm::hasSingleElement(*module->getBody()) || kernels.empty() ||
      !(*kernels.begin()).getParameters()) {
    module->emitError("a saved program is one kernel, with named arguments");
    return nullptr;
  }
  (*module)->removeAttr(kVersionAttr);
  // The text may have been edited, and have lost the guards that it was saved
  // with.
  ir::guardArithmetic(*module);
  return module;
}

static bool hasFormula(ir::KernelOp kernel) {
  auto isFormula = [](const Extent &extent) {
    const auto *text = std::get_if<std::string>(&extent);
    return text && toFormula(extent).value_or(Formula{}).name != *text;
  };
  return llvm::any_of(
      getSignature(kernel).parameters, [&](const Parameter &parameter) {
        return isFormula(parameter.rows) || isFormula(parameter.columns);
      });
}

FailureOr<std::string> topk::printSaved(ModuleOp module) {
  MLIRContext &context = *module.getContext();
  auto print = [&](int version) {
    module->setAttr(kVersionAttr, Builder(&context).getI32IntegerAttr(version));
    std::string text;
    llvm::raw_string_ostream stream(text);
    module.print(stream, OpPrintingFlags().useLocalScope().enableDebugInfo());
    stream << '\n';
    return text;
  };
  // Older releases can then load every program that they could have saved.
  std::string text = print(1);
  int version = Screen(text, context).findOldestVersion();
  ir::KernelOp kernel = *module.getOps<ir::KernelOp>().begin();
  if (!ir::getUpdatedMatrices(kernel).empty() || hasFormula(kernel))
    version = std::max(version, kFirstVersionWithUpdatesAndFormulas);
  if (version > 1)
    text = print(version);
  if (!parseSaved(text, context))
    return module.emitError("the program cannot be saved");
  return text;
}
