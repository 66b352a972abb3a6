// Several independent samples from one race. A token that has arrived sets out
// again, so the arrivals of all tokens, in order of time, are such samples.

#ifndef TOPK_LIB_PROGRAMS_SAMPLING_SAMPLES_H
#define TOPK_LIB_PROGRAMS_SAMPLING_SAMPLES_H

#include "Race.h"
#include "Request.h"

namespace topk::programs::sampling {

/// Calls `take` with the number and the id of each of n samples. The first is
/// the race's winner, and no sample depends on n. `tokenOf` looks an id up.
void drawSamples(const Request &request, const Race &race, const Heat &heat,
                 Int n, const std::function<Token(Int)> &tokenOf,
                 const std::function<void(Int, Int)> &take);

} // namespace topk::programs::sampling

#endif // TOPK_LIB_PROGRAMS_SAMPLING_SAMPLES_H
