// Records a kernel's arguments, and what reads and writes them.

#include "Recorder.h"

#include "topk/DSL/Kernel.h"
#include "topk/Dialect/Topk/IR/Limits.h"
#include "topk/Support/KernelABI.h"
#include "topk/Support/Spelling.h"

using namespace mlir;
using namespace topk;
using namespace topk::dsl;
using namespace topk::dsl::detail;

static Type getElementType(Expr matrix) {
  return cast<ir::MatrixType>(matrix.getType()).getElementType();
}

static Type getScoreType(Expr set) {
  return cast<ir::SetType>(set.getType()).getScoreType();
}

static Type getArgumentType(Recorder &r, Kind kind, ElementType type) {
  Type declared = ir::getDeclaredType(r.e.getContext(), type);
  if (kind == Kind::Bool || (kind == Kind::Float) != isFloat(type))
    r.fail("an argument that holds " + Recorder::describe(declared) +
           " must be declared with " +
           (isFloat(type) ? "Float" : "Int or UInt"));
  if (kind == Kind::Int && isUnsigned(type) && byteSize(type) >= 4)
    r.fail("an argument that holds " + spell(type) +
           " must be declared with UInt, as an Int cannot hold its upper half");
  return declared;
}

static Attribute getExtent(Recorder &r, const Extent &extent) {
  if (const auto *number = std::get_if<int32_t>(&extent))
    return r.e.getI32IntegerAttr(*number);
  if (const auto *name = std::get_if<std::string>(&extent))
    return r.e.getStringAttr(*name);
  return {};
}

static Handle addArgument(Recorder &r, StringRef name, Type type,
                          Attribute rows = {}, Attribute columns = {},
                          bool optional = false) {
  SmallVector<Attribute> parameters(r.kernel.getParametersAttr().getValue());
  parameters.push_back(ir::ParameterAttr::get(
      r.e.getContext(), r.e.getStringAttr(name), rows, columns, optional));
  r.kernel.setParametersAttr(r.e.getArrayAttr(parameters));
  Value argument = r.kernel.getBody()->addArgument(type, r.e.getLoc());
  // The context keeps every version of the list, so it must not grow long.
  if (std::ssize(parameters) > ir::kArgumentLimit.most)
    r.checkLimits();
  return r.handle(argument);
}

Handle dsl::detail::matrixArgument(std::string_view name, Kind kind,
                                   ElementType type, const Layout &layout,
                                   SourceLocation here) {
  Recorder &r = Recorder::at(here);
  auto matrix = ir::MatrixType::get(
      r.e.getContext(), getArgumentType(r, kind, type), layout.strided);
  return addArgument(r, name, matrix, getExtent(r, layout.rows),
                     getExtent(r, layout.columns), layout.optional);
}

Handle dsl::detail::scalarArgument(std::string_view name, Kind kind,
                                   ElementType type, SourceLocation here) {
  Recorder &r = Recorder::at(here);
  if (!isScalarType(type))
    r.fail("a scalar argument has 32 or 64 bits, and is f32, f64, i32 or i64");
  return addArgument(r, name, getArgumentType(r, kind, type));
}

void dsl::detail::setLayout(Handle matrix, const Layout &layout) {
  Recorder &r = Recorder::at({});
  auto argument = cast<BlockArgument>(Value(r.get(matrix)));
  argument.setType(ir::MatrixType::get(
      r.e.getContext(),
      cast<ir::MatrixType>(argument.getType()).getDeclaredType(),
      layout.strided));
  SmallVector<Attribute> parameters(r.kernel.getParametersAttr().getValue());
  Attribute &own = parameters[argument.getArgNumber()];
  own = ir::ParameterAttr::get(
      r.e.getContext(), cast<ir::ParameterAttr>(own).getName(),
      getExtent(r, layout.rows), getExtent(r, layout.columns), layout.optional);
  r.kernel.setParametersAttr(r.e.getArrayAttr(parameters));
}

void dsl::detail::replaceByColumns(Handle argument, Handle matrix) {
  Recorder &r = Recorder::at({});
  auto scalar = cast<BlockArgument>(Value(r.get(argument)));
  auto start = OpBuilder::atBlockBegin(r.kernel.getBody());
  Value columns = ir::ColumnsOp::create(start, scalar.getLoc(), r.get(matrix));
  scalar.replaceAllUsesWith(columns);
  r.rebind(scalar, columns);
  SmallVector<Attribute> parameters(r.kernel.getParametersAttr().getValue());
  parameters.erase(parameters.begin() + scalar.getArgNumber());
  r.kernel.setParametersAttr(r.e.getArrayAttr(parameters));
  r.kernel.getBody()->eraseArgument(scalar.getArgNumber());
}

//===----------------------------------------------------------------------===//
// Inputs
//===----------------------------------------------------------------------===//

Handle dsl::detail::row(SourceLocation here) {
  Recorder &r = Recorder::at(here);
  return r.handle(ir::RowIndexOp::create(r.e));
}

Handle dsl::detail::rows(Handle matrix, SourceLocation here) {
  Recorder &r = Recorder::at(here);
  return r.handle(ir::RowsOp::create(r.e, r.get(matrix)));
}

Handle dsl::detail::columns(Handle matrix, SourceLocation here) {
  Recorder &r = Recorder::at(here);
  return r.handle(ir::ColumnsOp::create(r.e, r.get(matrix)));
}

Handle dsl::detail::gather(Handle matrix, const Input &row, const Input &column,
                           const Input &otherwise) {
  Recorder &r = Recorder::at(row.here);
  Expr source = r.get(matrix);
  return r.handle(
      ir::GatherOp::create(r.e, source, r.getI32(row), r.getI32(column),
                           r.widen(otherwise, getElementType(source))));
}

std::array<Handle, 3> dsl::detail::load(Handle matrix, const Input &row,
                                        const Input &from, const Input &to) {
  Recorder &r = Recorder::forRow(row.here, "a load");
  Type bound = r.e.getI64Type();
  return r.threeResults(ir::LoadOp::create(r.e, r.get(matrix), r.getI32(row),
                                           r.widen(from, bound),
                                           r.widen(to, bound)));
}

//===----------------------------------------------------------------------===//
// Outputs
//===----------------------------------------------------------------------===//

static void requireScores(Recorder &r, Expr set, Type type, StringRef taker) {
  if (getScoreType(set) != type)
    r.fail("each score of the set is " + Recorder::describe(getScoreType(set)) +
           ", but the " + taker + " takes " + Recorder::describe(type));
}

static Recorder &atTopLevel(SourceLocation here, StringRef what) {
  Recorder &r = Recorder::forRow(here, what);
  if (r.e.getBlock() != r.kernel.getBody())
    r.fail(what + " cannot be declared in a branch or a loop");
  return r;
}

void dsl::detail::store(Handle matrix, Handle set, SourceLocation here) {
  Recorder &r = Recorder::forRow(here, "a store");
  Type element = getElementType(r.get(matrix));
  bool differs = getScoreType(r.get(set)) != element;
  if (std::optional<Input> literal = r.findLiteral(set); literal && differs)
    set = map(
        set,
        [&](Handle, Handle) {
          return Input{r.handle(r.convert(*literal, element)), literal->kind,
                       here};
        },
        here);
  requireScores(r, r.get(set), element, "matrix");
  ir::StoreOp::create(r.e, r.get(set), r.get(matrix));
}

void dsl::detail::write(Handle matrix, const Input &column,
                        const Input &value) {
  Recorder &r = Recorder::forRow(column.here, "a write");
  Expr output = r.get(matrix);
  ir::WriteOp::create(r.e, r.widen(value, getElementType(output)), output,
                      r.getI32(column));
}

Handle dsl::detail::trace(Handle matrix, SourceLocation here) {
  static_assert(kTraceColumns == 4, "Trace declares its matrix so");
  Recorder &r = Recorder::at(here);
  // A note is what makes a matrix the trace. The program may make none, or only
  // notes that fold away.
  auto start = OpBuilder::atBlockBegin(r.kernel.getBody());
  ir::NoteOp::create(start, r.e.getLoc(), r.e.getI32IntegerAttr(0),
                     r.get(matrix));
  return matrix;
}

void dsl::detail::note(Handle trace, int32_t label, SourceLocation here) {
  Recorder &r = Recorder::forRow(here, "a note");
  ir::NoteOp::create(r.e, r.e.getI32IntegerAttr(label), r.get(trace));
}

void dsl::detail::notePaths(Handle trace, SourceLocation here) {
  Recorder &r = atTopLevel(here, "following the selections");
  ir::NoteOp::create(r.e, /*label=*/0, r.get(trace), /*paths=*/true);
}

namespace {
/// The outputs of a list, as an op takes them.
struct ListOutputs {
  ListOutputs(Recorder &r, ArrayRef<Output> outputs) : r(r), outputs(outputs) {
    for (const Output &output : outputs) {
      Expr matrix = r.get(output.matrix);
      matrices.push_back(matrix);
      padding.push_back(r.widen(output.padding, getElementType(matrix)));
    }
  }

  Exprs getElements(Handle score, Handle index) const {
    Exprs elements;
    for (auto [output, pad] : llvm::zip(outputs, padding))
      elements.push_back(
          r.widen(r.call(output.element, score, index), pad.getType()));
    return elements;
  }

  Recorder &r;
  ArrayRef<Output> outputs;
  SmallVector<Value> matrices, padding;
};
} // namespace

Handle dsl::detail::sink(Handle set, const std::vector<Output> &outputs,
                         SourceLocation here) {
  Recorder &r = atTopLevel(here, "a sink");
  if (outputs.empty())
    r.fail("a sink needs an output");
  ListOutputs list(r, outputs);
  Expr whole = r.get(set);
  auto op = ir::SinkOp::create(
      r.e, ir::SinkType::get(r.e.getContext(), getScoreType(whole)),
      list.matrices, list.padding);
  r.fillEntryRegion(op, whole,
                    [&](Handle x, Handle i) { return list.getElements(x, i); });
  return r.handle(op);
}

void dsl::detail::sort(Handle sink, Handle set, const EntryFunction &key,
                       Ties ties, SourceLocation here) {
  Recorder &r = atTopLevel(here, "a sink's order");
  auto op =
      ir::SortOp::create(r.e, r.get(sink), r.get(set), Recorder::getEnd(ties));
  r.fillEntryRegion(op, op.getSource(), [&](Handle x, Handle i) -> Exprs {
    return {r.get(r.call(key, x, i))};
  });
}

void dsl::detail::expand(Handle sink, const Input &factor, const Input &from,
                         const Input &to) {
  Recorder &r = atTopLevel(from.here, "a sink's expansion");
  auto [constant, dynamic] =
      r.getSize(factor, INT32_MAX, "an entry stands for at least 1 index");
  ir::ExpandOp::create(r.e, r.get(sink), constant, dynamic, r.getI32(from),
                       r.getI32(to));
}

void dsl::detail::append(Handle sink, Handle set, SourceLocation here) {
  Recorder &r = Recorder::forRow(here, "an append");
  requireScores(r, r.get(set),
                cast<ir::SinkType>(r.get(sink).getType()).getScoreType(),
                "sink");
  ir::AppendOp::create(r.e, r.get(set), r.get(sink));
}

std::array<Handle, 2> dsl::detail::group(Handle set, int bins,
                                         const EntryFunction &bin,
                                         const Input &blockSize,
                                         std::vector<Output> outputs,
                                         const std::vector<Output> &heads) {
  Recorder &r = Recorder::forRow(blockSize.here, "writing groups");
  if (bins < 1 || bins > ir::kMaxGroupBins)
    r.fail("groups have 1 to " + Twine(ir::kMaxGroupBins) + " bins, not " +
           Twine(bins));
  auto [constant, dynamic] =
      r.getSize(blockSize, ir::kMaxGroupBlock,
                "a block has 1 to " + Twine(ir::kMaxGroupBlock) + " slots");
  llvm::append_range(outputs, heads);
  if (outputs.empty())
    r.fail("groups need an output");
  ListOutputs list(r, outputs);
  Type word = r.e.getI32Type();
  auto op = ir::GroupOp::create(
      r.e, word, ir::TableType::get(r.e.getContext(), bins + 1, word),
      r.get(set), constant ? r.e.i32(constant.getInt()) : dynamic, heads.size(),
      list.matrices, list.padding);
  r.fillEntryRegion(op, op.getSource(), [&](Handle x, Handle i) {
    Exprs yielded{r.getI32(r.call(bin, x, i))};
    yielded.append(list.getElements(x, i));
    return yielded;
  });
  return {r.handle(op.getSize()), r.handle(op.getStarts())};
}
