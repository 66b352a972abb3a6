// The names by which options and messages refer to a selection's methods.

#ifndef TOPK_SUPPORT_METHODSPELLINGS_H
#define TOPK_SUPPORT_METHODSPELLINGS_H

#include "topk/Support/Schedule.h"
#include "topk/Support/Spelling.h"

namespace topk {

inline constexpr auto kMethods = std::to_array<Spelling<SelectMethod>>(
    {{"guess", SelectMethod::Guess},
     {"histogram", SelectMethod::Histogram},
     {"rank", SelectMethod::Rank},
     {"bracket", SelectMethod::Bracket},
     {"radix", SelectMethod::Radix},
     {"network", SelectMethod::Network}});

} // namespace topk

#endif // TOPK_SUPPORT_METHODSPELLINGS_H
