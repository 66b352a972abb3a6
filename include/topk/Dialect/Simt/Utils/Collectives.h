// Builds the ops of TeamOps.td, and sweeps, from C++ lambdas.

#ifndef TOPK_DIALECT_SIMT_UTILS_COLLECTIVES_H
#define TOPK_DIALECT_SIMT_UTILS_COLLECTIVES_H

#include "topk/Dialect/Simt/Utils/EntryArray.h"

namespace topk::simt {

using ir::OfEntry;
using EntryAt = llvm::function_ref<Entry(Expr slot)>;
using AtPlace = llvm::function_ref<void(Entry, Expr place)>;

/// Each makes the op of its name.
void emitSweep(Emitter &e, mlir::Value set,
               llvm::function_ref<void(Entry)> visit, bool inEachBlock = false);
void emitAppend(Emitter &e, const Array &counter, Expr capacity,
                llvm::function_ref<void(Expr slot)> fill);
void emitAppendOnLeader(Emitter &e, const Array &counter,
                        llvm::function_ref<void(Expr slot)> fill);
void emitRankEach(Expr size, int64_t most, EntryAt read, OfEntry rankOf,
                  AtPlace action);
Expr emitRankLowest(Expr n, Expr size, int64_t most, ir::End ties, bool dense,
                    llvm::function_ref<Viewed(Expr slot)> read, OfEntry keyOf,
                    AtPlace action);
void emitSort(Expr size, const EntryArray &entries, OfEntry rankOf,
              AtPlace action, bool distinct);
void emitSortInPlace(Expr size, llvm::function_ref<void(Expr, Expr)> order);

/// A region that yields one value for an entry, as a function.
inline auto asFunction(mlir::Region &region) {
  return [&region](Entry entry) {
    return entry.index.getEmitter().evaluate(region, entry.score,
                                             entry.index)[0];
  };
}

} // namespace topk::simt

#endif // TOPK_DIALECT_SIMT_UTILS_COLLECTIVES_H
