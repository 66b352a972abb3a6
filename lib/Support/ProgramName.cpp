#include "topk/Support/ProgramName.h"

#include "topk/Support/Error.h"

using namespace topk;

constexpr std::string_view kLocationOpening = " loc(\"";

namespace {
class NameParser {
public:
  explicit NameParser(std::string_view text) : text(text), rest(text) {}

  ProgramName parse() {
    ProgramName name{word("a program's name")};
    if (take('(') && !take(')')) {
      do
        parseOption(name);
      while (take(','));
      if (!take(')'))
        expected("',' or ')'");
    }
    skipSpaces();
    if (!rest.empty())
      expected("nothing more");
    return name;
  }

private:
  void parseOption(ProgramName &name) {
    std::string option = word("an option");
    if (!take('='))
      expected("'=' and a value for " + option);
    std::string value = word("a value for " + option);
    // Leading zeros do not make another number.
    if (value.find_first_not_of("0123456789") == std::string::npos)
      value.erase(0, std::min(value.find_first_not_of('0'), value.size() - 1));
    if (!name.options.emplace(option, value).second)
      refuse("gives " + option + " twice");
  }

  std::string_view takeAll(std::string_view characters) {
    std::string_view taken = rest.substr(0, rest.find_first_not_of(characters));
    rest.remove_prefix(taken.size());
    return taken;
  }

  void skipSpaces() { takeAll(" \t\r\n"); }

  bool take(char mark) {
    skipSpaces();
    bool found = rest.starts_with(mark);
    rest.remove_prefix(found ? 1 : 0);
    return found;
  }

  std::string word(const std::string &role) {
    skipSpaces();
    std::string_view taken = takeAll("abcdefghijklmnopqrstuvwxyz0123456789_+-."
                                     "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    if (taken.empty())
      expected(role);
    return std::string(taken);
  }

  [[noreturn]] void expected(const std::string &what) const {
    refuse("should have " + what + " at character " +
           std::to_string(text.size() - rest.size() + 1) +
           ", as in 'sample(logits=bf16, offsets=i64)'");
  }

  [[noreturn]] void refuse(const std::string &problem) const {
    // It may be a whole file that was meant to be loaded.
    constexpr size_t kMostShown = 200;
    throw Error(ErrorKind::BadInput,
                "program '" + std::string(text.substr(0, kMostShown)) +
                    (text.size() > kMostShown ? "...' " : "' ") + problem);
  }

  std::string_view text, rest;
};
} // namespace

ProgramName topk::parseProgramName(std::string_view text) {
  return NameParser(text).parse();
}

std::string topk::toString(const ProgramName &name) {
  std::string options;
  for (const auto &[option, value] : name.options)
    options += (options.empty() ? "" : ", ") + option + "=" + value;
  return name.program + "(" + options + ")";
}

ProgramName topk::withoutDefaults(ProgramName name,
                                  const OptionWords &defaults) {
  std::erase_if(name.options, [&](const auto &option) {
    auto usual = defaults.find(option.first);
    return usual != defaults.end() && usual->second == option.second;
  });
  return name;
}

std::string topk::normalizeSavedText(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark))
    text.remove_prefix(kByteOrderMark.size());
  text = text.substr(0, text.find_last_not_of("\r\n") + 1);
  std::string normal;
  for (size_t at = 0; at < text.size(); ++at)
    if (!text.substr(at).starts_with("\r\n"))
      normal += text[at];
  return normal + '\n';
}

/// The length of the ` loc("file":1:2)` at the start of `text`, or else 0.
static size_t measureLocation(std::string_view text) {
  size_t at = kLocationOpening.size();
  while (at < text.size() && text[at] != '"' && text[at] != '\n')
    at += text[at] == '\\' && !text.substr(at).starts_with("\\\n") ? 2 : 1;
  if (at >= text.size() || text[at] != '"')
    return 0;
  at = text.find_first_not_of(":0123456789", at + 1);
  return at != std::string_view::npos && text[at] == ')' ? at + 1 : 0;
}

std::string topk::withoutLocations(std::string_view text) {
  std::string kept;
  for (size_t at;
       (at = text.find(kLocationOpening)) != std::string_view::npos;) {
    size_t length = measureLocation(text.substr(at));
    // What only looks like a location stays, for the compiler to judge.
    kept += text.substr(0, length == 0 ? at + 1 : at);
    text.remove_prefix(at + std::max<size_t>(length, 1));
  }
  return kept.append(text);
}

ProgramName topk::nameOf(const ProgramSource &source,
                         const std::string &kernel) {
  if (const auto *saved = std::get_if<SavedProgram>(&source))
    return {kernel, {{kTextOption, withoutLocations(saved->text)}}};
  return std::get<ProgramName>(source);
}

std::string topk::labelOf(const ProgramName &name) {
  return name.options.contains(kTextOption)
             ? "the saved program " + name.program
             : toString(name);
}
