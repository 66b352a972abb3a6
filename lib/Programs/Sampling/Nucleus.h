// Draws from top-p's nucleus without finding where it ends. The first token to
// arrive is in it if less than the target weight precedes it. If not, neither
// is any worse token, and the race goes on among the better ones.

#ifndef TOPK_LIB_PROGRAMS_SAMPLING_NUCLEUS_H
#define TOPK_LIB_PROGRAMS_SAMPLING_NUCLEUS_H

#include "Filters.h"
#include "Processor.h"
#include "Race.h"

namespace topk::programs::sampling {

/// The first to arrive of the tokens that top-p and min-p keep of those that
/// `topK` keeps. A pool
/// in memory nearly always takes one read.
Arrival firstInNucleus(const Race &race, const Pool &pool, const Cut &topK,
                       const Filters &filters, const Processor &processor);

} // namespace topk::programs::sampling

#endif // TOPK_LIB_PROGRAMS_SAMPLING_NUCLEUS_H
