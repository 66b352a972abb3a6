// The order of a selection, in two forms.
//
// The *key*, which the program gives, is exact: a lower key is better. The
// *merit* is a float that the compiler derives from it: an entry of higher
// merit is always better, but entries of equal merit may differ. Thresholds and
// bins use the merit, since one float comparison is far cheaper than making a
// key.

#ifndef TOPK_LIB_DIALECT_TOPK_TRANSFORMS_SELECTION_ORDER_H
#define TOPK_LIB_DIALECT_TOPK_TRANSFORMS_SELECTION_ORDER_H

#include "topk/Dialect/Topk/Utils/SetExpr.h"

namespace topk::ir {

class Order {
public:
  /// `key` is an entry region whose first result is the key.
  Order(Emitter &e, mlir::Region &key, End ties);

  End getTies() const { return ties; }
  unsigned getKeyWidth() const;
  mlir::Type getRankType() const;
  Expr key(Entry entry) const;
  /// The key, joined with the index that breaks its ties.
  Expr rank(Entry entry) const;
  Expr indexOf(Expr rank) const;

  /// It has 64 bits if the scores do, and otherwise 32.
  Expr merit(Entry entry) const;
  /// Whether a merit of NaN is the best, rather than the worst.
  bool isNanBest() const { return nanIsBest; }
  /// The merit as 32 bits, with neither NaN nor -0, so that `<` orders all.
  Expr plainMerit(Entry entry) const;

  // These compare with a threshold, which is a 32-bit float.

  Expr beats(Entry entry, Expr threshold) const;
  Expr reaches(Entry entry, Expr threshold) const;
  /// Whether the entry has that merit, and has the same key as every other
  /// entry of which this holds.
  Expr tiesAt(Entry entry, Expr threshold) const;
  /// Whether `tiesAt` can ever hold.
  bool hasExactTies() const { return isWholeKey; }

private:
  enum class Kind { Float, Signed, Unsigned };

  void findLeadingValue();
  Expr widen(Expr threshold) const;

  Emitter &e;
  mlir::Region &region;
  End ties;

  /// The value in the region that decides the key's highest bits.
  mlir::Value leading;
  Kind kind = Kind::Unsigned;
  /// Whether the key falls as that value rises.
  bool isDescending = false;
  bool nanIsBest = false;
  /// Whether `leading` decides the whole key, and has at most 64 bits.
  bool isWholeKey = true;
};

/// Whether two ops that order entries by a key, such as a `best` and a `sort`,
/// have the same key and the same rule for ties.
bool haveSameOrder(auto a, auto b) {
  return a.getTies() == b.getTies() &&
         mlir::OperationEquivalence::isRegionEquivalentTo(
             &a.getRegion(), &b.getRegion(),
             mlir::OperationEquivalence::IgnoreLocations);
}

/// Maps a float's bits to an unsigned integer that is lower for a higher float,
/// and back again. It is cheaper than a key, but takes no NaN or -0.
Expr flipBits(Expr bits);

} // namespace topk::ir

#endif // TOPK_LIB_DIALECT_TOPK_TRANSFORMS_SELECTION_ORDER_H
