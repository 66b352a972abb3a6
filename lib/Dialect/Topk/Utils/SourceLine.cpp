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
