// The shipped programs that are found by name. Each declares its arguments and
// does the work on one row.

#ifndef TOPK_LIB_PROGRAMS_LIBRARY_H
#define TOPK_LIB_PROGRAMS_LIBRARY_H

#include "topk/Support/Options.h"

namespace topk::programs {

using Body = void(const Options &options);

Body accept, group, kthEntries, merge, quantile, route, sample, sampleShard,
    selectBlocks, selectEntries;

} // namespace topk::programs

#endif // TOPK_LIB_PROGRAMS_LIBRARY_H
