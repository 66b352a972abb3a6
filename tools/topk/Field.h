// Prints the lines of a report, each a name and a value.

#ifndef TOPK_TOOLS_FIELD_H
#define TOPK_TOOLS_FIELD_H

#include <iomanip>
#include <iostream>
#include <string>

namespace topk::command {

/// The caller writes the value, and ends the line.
inline std::ostream &field(const std::string &name) {
  return std::cout << std::left << std::setw(17) << name << ' ';
}

} // namespace topk::command

#endif // TOPK_TOOLS_FIELD_H
