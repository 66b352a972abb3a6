#include "topk/Dialect/Topk/Utils/SourceLine.h"

#include "llvm/Support/Path.h"

using namespace mlir;

std::string topk::ir::spellLine(Location loc) {
  auto line = loc->findInstanceOf<FileLineColLoc>();
  if (!line)
    return "an unknown line";
  return (llvm::sys::path::filename(line.getFilename().getValue()) + ":" +
          Twine(line.getLine()))
      .str();
}

std::string topk::ir::spellPlace(StringRef file, unsigned line,
                                 unsigned column) {
  std::string place = (file + ":" + Twine(line)).str();
  return (column == 0 ? place : place + ":" + std::to_string(column)) + ": ";
}

std::string topk::ir::spellPlace(Location loc) {
  auto place = loc->findInstanceOf<FileLineColLoc>();
  return place ? spellPlace(place.getFilename(), place.getLine(),
                            place.getColumn())
               : "";
}
