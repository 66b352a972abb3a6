// Draws from top-p's nucleus without finding where it ends. The first token to
// arrive is in it if less than the target weight precedes it. If not, neither
// is any worse token, and the race goes on among the better ones.

#ifndef TOPK_LIB_PROGRAMS_SAMPLING_NUCLEUS_H
#define TOPK_LIB_PROGRAMS_SAMPLING_NUCLEUS_H

#include "Sampler.h"

namespace topk::programs::sampling {

/// Answers with the first to arrive of the tokens that the filters keep. That
/// usually takes one read; docs/sampling.md lists the exceptions.
void drawFiltered(const Sampler &sampler);

} // namespace topk::programs::sampling

#endif // TOPK_LIB_PROGRAMS_SAMPLING_NUCLEUS_H
