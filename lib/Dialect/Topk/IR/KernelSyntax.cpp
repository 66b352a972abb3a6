// The syntax of a kernel and of its parameters.

#include "topk/Dialect/Topk/IR/Topk.h"

using namespace mlir;
using namespace topk::ir;

//===----------------------------------------------------------------------===//
// Parameters
//===----------------------------------------------------------------------===//

static ParseResult parseExtent(AsmParser &parser, Attribute &extent) {
  if (succeeded(parser.parseOptionalQuestion()))
    return success();
  if (std::string name; succeeded(parser.parseOptionalString(&name))) {
    extent = parser.getBuilder().getStringAttr(name);
    return success();
  }
  int32_t number = 0;
  if (parser.parseInteger(number))
    return failure();
  extent = parser.getBuilder().getI32IntegerAttr(number);
  return success();
}

static void printExtent(AsmPrinter &printer, Attribute extent) {
  if (extent)
    printer.printAttributeWithoutType(extent);
  else
    printer << '?';
}

static ParameterAttr parseParameter(AsmParser &parser) {
  SMLoc loc = parser.getCurrentLocation();
  std::string name;
  Attribute rows, columns;
  if (parser.parseString(&name) ||
      (succeeded(parser.parseOptionalLSquare()) &&
       (parseExtent(parser, rows) || parser.parseComma() ||
        parseExtent(parser, columns) || parser.parseRSquare())))
    return {};
  bool optional = succeeded(parser.parseOptionalKeyword("optional"));
  return parser.getChecked<ParameterAttr>(
      loc, parser.getContext(), parser.getBuilder().getStringAttr(name), rows,
      columns, optional);
}

static void printParameter(AsmPrinter &printer, ParameterAttr parameter) {
  printer << parameter.getName();
  if (parameter.getRows() || parameter.getColumns()) {
    printer << '[';
    printExtent(printer, parameter.getRows());
    printer << ", ";
    printExtent(printer, parameter.getColumns());
    printer << ']';
  }
  if (parameter.getOptional())
    printer << " optional";
}

Attribute ParameterAttr::parse(AsmParser &parser, Type) {
  if (parser.parseLess())
    return {};
  ParameterAttr parameter = parseParameter(parser);
  return parameter && succeeded(parser.parseGreater()) ? parameter : nullptr;
}

void ParameterAttr::print(AsmPrinter &printer) const {
  printer << '<';
  printParameter(printer, *this);
  printer << '>';
}

//===----------------------------------------------------------------------===//
// Kernels
//===----------------------------------------------------------------------===//

ParseResult KernelOp::parse(OpAsmParser &parser, OperationState &state) {
  auto has = [&](StringRef keyword) {
    return succeeded(parser.parseOptionalKeyword(keyword));
  };
  SmallVector<OpAsmParser::Argument> arguments;
  SmallVector<Attribute> parameters;
  auto parseArgument = [&]() -> ParseResult {
    if (parser.parseArgument(arguments.emplace_back(), /*allowType=*/true))
      return failure();
    return failure(has("as") &&
                   !parameters.emplace_back(parseParameter(parser)));
  };

  Builder &builder = parser.getBuilder();
  auto &properties = state.getOrAddProperties<Properties>();
  Region &region = *state.addRegion();
  if (parser.parseSymbolName(properties.sym_name) ||
      parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren,
                                     parseArgument) ||
      (has("schedule") &&
       parser.parseCustomAttributeWithFallback(properties.schedule)) ||
      (has("target") &&
       parser.parseCustomAttributeWithFallback(properties.target)) ||
      (has("shared_bytes") &&
       parser.parseAttribute(properties.shared_bytes, builder.getI32Type())) ||
      parser.parseRegion(region, arguments) ||
      parser.parseOptionalAttrDict(state.attributes))
    return failure();
  if (!parameters.empty())
    properties.parameters = builder.getArrayAttr(parameters);
  if (region.empty())
    region.emplaceBlock();
  return success();
}

void KernelOp::print(OpAsmPrinter &printer) {
  printer << ' ';
  printer.printSymbolName(getSymName());
  printer << '(';
  ArrayAttr parameters = getParametersAttr();
  for (BlockArgument argument : getBody()->getArguments()) {
    unsigned number = argument.getArgNumber();
    if (number > 0)
      printer << (parameters ? "," : ", ");
    if (parameters) {
      printer.printNewline();
      printer << "    ";
    }
    printer.printRegionArgument(argument);
    if (parameters) {
      printer << " as ";
      printParameter(printer, cast<ParameterAttr>(parameters[number]));
    }
  }
  printer << ") ";

  auto printClause = [&](StringRef keyword, auto attribute) {
    if (!attribute)
      return;
    printer << keyword;
    printer.printStrippedAttrOrType(attribute);
    printer << ' ';
  };
  printClause("schedule", getScheduleAttr());
  printClause("target", getTargetAttr());
  if (IntegerAttr sharedBytes = getSharedBytesAttr())
    printer << "shared_bytes " << sharedBytes.getInt() << ' ';
  printer.printRegion(getRegion(), /*printEntryBlockArgs=*/false);
  printer.printOptionalAttrDict((*this)->getAttrs(), getAttributeNames());
}

void KernelOp::getAsmBlockArgumentNames(Region &region,
                                        OpAsmSetValueNameFn setName) {
  if (ArrayAttr parameters = getParametersAttr())
    for (auto [argument, parameter] :
         llvm::zip(region.getArguments(), parameters))
      setName(argument, cast<ParameterAttr>(parameter).getName());
}
