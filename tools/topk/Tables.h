// Prints results for people to read.

#ifndef TOPK_TOOLS_TABLES_H
#define TOPK_TOOLS_TABLES_H

#include "Result.h"

#include <iosfwd>

namespace topk::command {

/// One line for each selected score. With `mayAbridge`, a very long table shows
/// only its start.
void printResults(std::ostream &out, const Result &result, bool mayAbridge);

/// One line for each row.
void printTraces(std::ostream &out, const Result &result);

} // namespace topk::command

#endif // TOPK_TOOLS_TABLES_H
