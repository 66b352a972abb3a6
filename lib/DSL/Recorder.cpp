#include "Recorder.h"

#include "topk/Compiler/Frontend.h"
#include "topk/Dialect/Topk/IR/Limits.h"
#include "topk/Dialect/Topk/Utils/SourceLine.h"
#include "topk/Support/Error.h"
#include "topk/Support/Spelling.h"

#include "llvm/Support/SaveAndRestore.h"

#include <atomic>

using namespace mlir;
using namespace topk;
using namespace topk::dsl;
using namespace topk::dsl::detail;

/// A check of the limits walks the whole program, so it is not made at every
/// call of the language. It still names the line that went past the limit.
constexpr int64_t kCallsPerCheck = 4096;

static thread_local Recorder *current = nullptr;

static Location getLocation(MLIRContext *context, SourceLocation here) {
  return FileLineColLoc::get(context, here.file_name(), here.line(),
                             here.column());
}

[[noreturn]] static void failAt(const std::string &place,
                                const Twine &message) {
  throw Error(ErrorKind::Compilation, place + "error: " + message.str());
}

[[noreturn]] static void failAt(SourceLocation here, const Twine &message) {
  failAt(ir::spellPlace(here.file_name(), here.line(), here.column()), message);
}

OwningOpRef<ModuleOp> topk::record(const Program &program,
                                   MLIRContext &context) {
  Location loc = getLocation(&context, program.here);
  OwningOpRef<ModuleOp> module = ModuleOp::create(loc);
  auto builder = OpBuilder::atBlockEnd(module->getBody());
  auto kernel =
      ir::KernelOp::create(builder, loc, program.name, builder.getArrayAttr({}),
                           nullptr, nullptr, nullptr);
  kernel.getRegion().emplaceBlock();
  Recorder recorder(kernel);
  if (!program.body)
    failAt(program.here, "the program has no body");
  program.body();
  recorder.checkLimits();
  return module;
}

static uint32_t nextRecording() {
  static std::atomic<uint32_t> last = 0;
  return ++last;
}

Recorder::Recorder(ir::KernelOp kernel)
    : kernel(kernel), e(kernel), id(nextRecording()),
      outer(std::exchange(current, this)), line(kernel.getLoc()) {
  e.setInsertionPointToEnd(kernel.getBody());
}

Recorder::~Recorder() { current = outer; }

Recorder *Recorder::getCurrent() { return current; }

void Recorder::moveTo(SourceLocation here) {
  if (locate) {
    auto [file, number] = locate();
    line = FileLineColLoc::get(e.getContext(), file, number, /*column=*/0);
  } else {
    line = getLocation(e.getContext(), here);
  }
  e.setLoc(line);
}

void Recorder::followLines(std::function<Line()> given) {
  locate = std::move(given);
  moveTo({});
  kernel->setLoc(line);
  kernel->getParentOp()->setLoc(line);
}

void dsl::detail::followLines(std::function<Line()> locate) {
  Recorder::at({}).followLines(std::move(locate));
}

Recorder &Recorder::at(SourceLocation here) {
  if (!current)
    failAt(here, "the language can be used only while a program is compiled");
  current->moveTo(here);
  if (++current->calls % kCallsPerCheck == 0)
    current->checkLimits();
  return *current;
}

Recorder &Recorder::forRow(SourceLocation here, StringRef what) {
  Recorder &recorder = at(here);
  if (recorder.inEntryFunction)
    recorder.fail(what + " concerns the whole row, so it cannot be in a "
                         "function of one entry");
  // A program that nests without end could overflow the stack between checks.
  if (ir::getNesting(recorder.e.getBlock()->getParentOp()) >
      ir::kNestingLimit.most)
    recorder.checkLimits();
  return recorder;
}

void Recorder::checkLimits() const {
  if (std::optional<ir::Excess> excess = ir::findExcess(kernel))
    failAt(ir::spellPlace(excess->loc), excess->limit.explain());
}

void Recorder::fail(const Twine &message) const {
  failAt(ir::spellPlace(line), message);
}

//===----------------------------------------------------------------------===//
// Handles
//===----------------------------------------------------------------------===//

Handle Recorder::handle(Value value, std::optional<Input> literal) {
  bindings.push_back({value, value, literal});
  return {id, static_cast<uint32_t>(bindings.size() - 1)};
}

void Recorder::rebind(Value from, Value to) {
  for (Binding &binding : bindings)
    for (Value *value : {&binding.value, &binding.scope})
      if (*value == from)
        *value = to;
}

bool Recorder::isVisible(Value value) const {
  return value.getParentRegion()->isAncestor(e.getBlock()->getParent());
}

Handle Recorder::confine(Handle original) {
  // A handle that is already unusable is reported where it is used.
  if (!owns(original))
    return original;
  Binding binding = bindings[original.id];
  if (!isVisible(binding.scope) ||
      binding.scope.getParentBlock() == e.getBlock())
    return original;
  Handle confined = handle(binding.value, binding.literal);
  bindings.back().scope = e.boolean(true);
  return confined;
}

Handles Recorder::handles(const Exprs &exprs) {
  Handles result;
  for (Expr expr : exprs)
    result.push_back(handle(expr));
  return result;
}

std::array<Handle, 3> Recorder::threeResults(Operation *op) {
  return {handle(op->getResult(0)), handle(op->getResult(1)),
          handle(op->getResult(2))};
}

Expr Recorder::get(Handle handle) {
  if (!owns(handle))
    fail("this value belongs to another program");
  Value value = bindings[handle.id].value, scope = bindings[handle.id].scope;
  if (isVisible(scope))
    return e(value);
  std::string origin =
      scope == value
          ? ir::spellPlace(value.getLoc()) + "note: it was made here"
          : ir::spellPlace(scope.getParentRegion()->getLoc()) +
                "note: it was assigned to a C++ variable inside this one";
  fail("this value is used outside the branch, loop or function of an entry "
       "that made it; only what choose or loop returns can leave\n" +
       origin);
}

std::optional<Input> Recorder::findLiteral(const Input &input) {
  const auto *handle = std::get_if<Handle>(&input.value);
  if (!handle)
    return input;
  // This reports a handle that is out of scope.
  get(*handle);
  return findLiteral(*handle);
}

Exprs Recorder::get(const Handles &handles) {
  return llvm::map_to_vector<4>(handles, [&](Handle one) { return get(one); });
}

Input Recorder::call(const EntryFunction &function, Handle score,
                     Handle index) {
  Input result = function(score, index);
  at(result.here);
  return result;
}

Exprs Recorder::fillEntryRegion(Operation *op, Value set,
                                function_ref<Exprs(Handle, Handle)> body) {
  Type score = cast<ir::SetType>(set.getType()).getScoreType();
  return fillRegion(op, {score, e.getI32Type()}, body);
}

Exprs Recorder::fillRegion(Operation *op, TypeRange types,
                           function_ref<Exprs(Handle, Handle)> body) {
  llvm::SaveAndRestore inside(inEntryFunction, true);
  return e.fill<ir::YieldOp>(op->getRegion(0), types, [&](const Exprs &entry) {
    return body(handle(entry[0]), handle(entry[1]));
  });
}

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

Type Recorder::getType(ElementType type) {
  if (valueType(type) != type)
    fail("only a matrix can hold " + spell(type) +
         "; in the kernel, its elements are " + spell(valueType(type)));
  return ir::getDeclaredType(e.getContext(), type);
}

Format dsl::detail::formatOf(Handle value) {
  Type type = Recorder::at({}).get(value).getType();
  if (auto set = dyn_cast<ir::SetType>(type))
    type = set.getScoreType();
  return {static_cast<int>(type.getIntOrFloatBitWidth()), type.isBF16()};
}

std::string Recorder::describe(Type type) {
  if (type.isBF16())
    return "a bfloat16";
  return "a " + std::to_string(type.getIntOrFloatBitWidth()) +
         (type.isInteger() ? "-bit integer" : "-bit float");
}

Expr Recorder::getLiteral(const Input &input, Type type) {
  if (const auto *real = std::get_if<double>(&input.value))
    return e.emit<arith::ConstantOp>(e.getFloatAttr(type, *real));
  int64_t integer = std::get<int64_t>(input.value);
  unsigned width = std::min(type.getIntOrFloatBitWidth(), 64U);
  if (input.kind == Kind::Int ? !llvm::isIntN(width, integer)
                              : !llvm::isUIntN(width, integer))
    fail(Twine(integer) + " does not fit " + describe(type));
  if (input.kind == Kind::Int)
    return e.constant(type, integer);
  return e.constant(e.getI64Type(), integer)
      .resize(type.getIntOrFloatBitWidth());
}

Expr Recorder::get(const Input &input) {
  if (const auto *handle = std::get_if<Handle>(&input.value))
    return get(*handle);
  if (input.kind == Kind::Float)
    return getLiteral(input, e.getF32Type());
  if (input.kind == Kind::Bool)
    return getLiteral(input, e.getI1Type());
  int64_t integer = std::get<int64_t>(input.value);
  bool narrow = input.kind == Kind::Int ? llvm::isInt<32>(integer)
                                        : llvm::isUInt<32>(integer);
  return getLiteral(input, e.getIntegerType(narrow ? 32 : 64));
}

Expr Recorder::widen(const Input &input, Type type) {
  if (!findLiteral(input))
    if (Expr value = get(input);
        value.getType() != type &&
        value.getWidth() >= type.getIntOrFloatBitWidth())
      fail("expected " + describe(type) + ", but this is " +
           describe(value.getType()));
  return convert(input, type);
}

Expr Recorder::convert(const Input &input, Type type) {
  if (std::optional<Input> literal = findLiteral(input);
      literal && (input.kind == Kind::Float || type.isInteger()))
    return getLiteral(*literal, type);
  Expr value = get(input);
  if (value.getType() == type)
    return value;
  unsigned width = type.getIntOrFloatBitWidth();
  if (type.isInteger())
    return input.kind == Kind::Int && width > value.getWidth()
               ? value.signExtend(width)
               : value.resize(width);

  // A 16-bit float is reached by way of a 32-bit one.
  Type wide = type.isF64() ? type : e.getF32Type();
  if (input.kind == Kind::Float) {
    value = type.isF64() ? e.emit<arith::ExtFOp>(type, Value(value))
                         : value.toFloat32();
  } else {
    if (value.getWidth() > 64)
      fail("an integer of 128 bits cannot be converted to a float");
    value = input.kind == Kind::Int
                ? e.emit<arith::SIToFPOp>(wide, Value(value))
                : e.emit<arith::UIToFPOp>(wide, Value(value));
    // Adding zero keeps a later rounding from being folded into this one.
    value = e.emit<arith::AddFOp>(Value(value), Value(value.like(0)));
  }
  return type == wide ? value : e.emit<arith::TruncFOp>(type, Value(value));
}

std::pair<IntegerAttr, Value> Recorder::getSize(const Input &size, int32_t most,
                                                const Twine &rule) {
  std::optional<Input> literal = findLiteral(size);
  if (!literal)
    return {nullptr, getI32(size)};
  int64_t number = std::get<int64_t>(literal->value);
  if (number < 1 || number > most)
    fail(rule + ", not " + Twine(number));
  return {e.getI32IntegerAttr(static_cast<int32_t>(number)), nullptr};
}
