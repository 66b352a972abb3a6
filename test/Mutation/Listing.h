// A kernel's text at Stage::Simt, as a tree of lines. The printer gives each op
// a line of its own, so that is enough to edit it without linking MLIR.

#ifndef TOPK_TEST_MUTATION_LISTING_H
#define TOPK_TEST_MUTATION_LISTING_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

#include <string>
#include <vector>

namespace topk::mutation {

struct Line {
  /// From 1.
  int number;
  /// Without its indentation and its location.
  llvm::StringRef text;
  /// The op's place in the program, as FILE:LINE, if this line gives one.
  std::string location;
  /// The op's name, and the value that it defines, if it has exactly one.
  llvm::StringRef op, result;
  /// The values that it names after the op, and the lines that define them.
  /// Those of block arguments, and of results that share a line with other
  /// names, are null.
  llvm::SmallVector<llvm::StringRef, 2> operands;
  llvm::SmallVector<const Line *, 2> definitions;
  /// The line that opens its region.
  const Line *parent = nullptr;
  /// If it closes a region, the line that opened that.
  const Line *continues = nullptr;
  /// If it opens a region, the line that closes that.
  const Line *closer = nullptr;

  /// The first and the last line of the op that this line belongs to.
  const Line &owner() const { return continues ? continues->owner() : *this; }
  const Line &end() const { return closer ? closer->end() : *this; }
  llvm::ArrayRef<Line> extent() const { return {this, &end() + 1}; }
  bool isWithin(llvm::StringRef enclosingOp) const;
};

class Listing {
public:
  explicit Listing(std::string text);
  Listing(const Listing &) = delete;
  Listing &operator=(const Listing &) = delete;

  llvm::ArrayRef<Line> lines() const { return all; }
  /// The first line of the module's one kernel.
  const Line &kernel() const { return all.at(1); }

  /// Prints what `edit` makes of each line. The locations are left out, so that
  /// a report on the result points into the listing.
  std::string print(llvm::function_ref<std::string(const Line &)> edit) const;

private:
  std::string source;
  std::vector<Line> all;
};

} // namespace topk::mutation

#endif // TOPK_TEST_MUTATION_LISTING_H
