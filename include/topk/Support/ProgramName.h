// How a program is named.

#ifndef TOPK_SUPPORT_PROGRAMNAME_H
#define TOPK_SUPPORT_PROGRAMNAME_H

#include <map>
#include <string>
#include <string_view>
#include <variant>

namespace topk {

/// Each option's value, by the option's name.
using OptionWords = std::map<std::string, std::string>;

/// A shipped program with its options, in the words that bundles store. Their
/// meanings must therefore never change.
struct ProgramName {
  std::string program;
  OptionWords options;

  bool operator==(const ProgramName &) const = default;
};

/// Returns text such as "select(order=value, values=yes)".
std::string toString(const ProgramName &name);

/// Reads what toString writes, in any order and with any spacing.
ProgramName parseProgramName(std::string_view text);

/// Leaves out the options that are at their defaults. Two names mean the same
/// if they are then equal.
ProgramName withoutDefaults(ProgramName name, const OptionWords &defaults);

/// The text of a `.mlir` file.
struct SavedProgram {
  std::string text;
};

using ProgramSource = std::variant<ProgramName, SavedProgram>;

/// Undoes what an editor or git may do to a text as it saves it: a byte-order
/// mark, CR LF for LF, and any number of newlines at its end but one.
std::string normalizeSavedText(std::string_view text);

/// A saved program's text without its source files and lines, which change no
/// kernel but the emulator's.
std::string withoutLocations(std::string_view text);

/// The only option of a saved program.
inline constexpr char kTextOption[] = "(text)";

/// How the cache and the bundles know a program. A saved one has its kernel's
/// name, and its text without locations as its only option.
ProgramName nameOf(const ProgramSource &source, const std::string &kernel);

/// A program's name for a message, which has no room for a saved one's text.
std::string labelOf(const ProgramName &name);

} // namespace topk

#endif // TOPK_SUPPORT_PROGRAMNAME_H
