// A hash index of a table, through which `topk.find` searches it.

#ifndef TOPK_LIB_DIALECT_SIMT_TRANSFORMS_TABLEINDEX_H
#define TOPK_LIB_DIALECT_SIMT_TRANSFORMS_TABLEINDEX_H

#include "topk/Dialect/Simt/IR/Simt.h"

namespace topk::simt {

/// Replaces each `topk.find` in the table. If there is one, every block builds
/// the index where the table is made.
void expandFinds(TableOp table);

} // namespace topk::simt

#endif // TOPK_LIB_DIALECT_SIMT_TRANSFORMS_TABLEINDEX_H
