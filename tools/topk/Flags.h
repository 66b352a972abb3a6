// The kinds of flag, and the groups of flags that subcommands share.

#ifndef TOPK_TOOLS_FLAGS_H
#define TOPK_TOOLS_FLAGS_H

#include "Commands.h"
#include "Spellings.h"
#include "topk/Support/Error.h"

#include <CLI/CLI.hpp>

#include <charconv>
#include <limits>

namespace topk::command {

[[noreturn]] inline void refuse(const std::string &name,
                                const std::string &wanted,
                                const std::string &text) {
  throw Error(ErrorKind::BadInput,
              name + " must be " + wanted + ", not '" + text + "'");
}

/// Unlike CLI11's conversion, this neither takes 010 for 8 nor saturates.
template <typename T>
T parseInteger(const std::string &name, const std::string &text, T least) {
  T value = 0;
  const char *last = text.data() + text.size();
  auto [end, error] = std::from_chars(text.data(), last, value);
  if (error != std::errc() || end != last || value < least)
    refuse(name,
           "a whole number from " + std::to_string(least) + " to " +
               std::to_string(std::numeric_limits<T>::max()),
           text);
  return value;
}

template <typename T, typename Target>
CLI::Option *addInteger(CLI::App &app, const std::string &flag, Target &target,
                        T least, const std::string &help) {
  auto store = [&target, flag, least](const std::string &text) {
    target = parseInteger(flag, text, least);
  };
  return app.add_option_function<std::string>(flag, store, help)
      ->type_name("N");
}

/// Each flag takes N or, with `ranges`, MIN:MAX too.
inline void addShapeFlags(CLI::App &app, Subject &subject, bool ranges) {
  constexpr std::array kHelp = {"Rows in the batch", "Scores in a row",
                                "How many to select from a row"};
  const std::array least = {ranges ? 1 : 0, 0, 1};
  for (size_t axis = 0; axis < kShapeFlags.size(); ++axis) {
    std::string flag = kShapeFlags[axis];
    auto store = [=, &subject](const std::string &text) {
      size_t colon = ranges ? text.find(':') : std::string::npos;
      int32_t first = parseInteger(flag, text.substr(0, colon), least[axis]);
      int32_t last = first;
      if (colon != std::string::npos)
        last = parseInteger("MAX in " + flag, text.substr(colon + 1), first);
      subject.bounds[axis] = {first, last};
    };
    app.add_option_function<std::string>(flag, store, kHelp[axis])
        ->type_name(ranges ? "N|MIN:MAX" : "N");
  }
}

/// `choices` holds pairs of a word and the value that it stands for.
template <typename Choices>
std::string listWords(const Choices &choices) {
  std::string words;
  for (const auto &[word, value] : choices)
    words.append(words.empty() ? "" : "|").append(word);
  return words;
}

template <typename Choices>
auto parseChoice(const std::string &name, const std::string &text,
                 const Choices &choices) {
  for (const auto &[word, value] : choices)
    if (text == word)
      return value;
  refuse(name, "one of " + listWords(choices), text);
}

template <typename Choices, typename Target>
CLI::Option *addChoice(CLI::App &app, const std::string &flag, Target &target,
                       const Choices &choices, const std::string &help) {
  auto store = [&target, flag, choices](const std::string &text) {
    target = parseChoice(flag, text, choices);
  };
  return app.add_option_function<std::string>(flag, store, help)
      ->type_name(listWords(choices));
}

inline CLI::Option *addText(CLI::App &app, const std::string &flag,
                            std::optional<std::string> &target,
                            const std::string &help) {
  auto store = [&target](const std::string &text) { target = text; };
  return app.add_option_function<std::string>(flag, store, help)
      ->type_name("FILE");
}

inline auto architectureChoices() {
  std::vector<std::pair<std::string, Architecture>> choices;
  choices.reserve(kArchitectures.size());
  for (const Architecture &architecture : kArchitectures)
    choices.emplace_back(spellArchitecture(architecture.sm), architecture);
  return choices;
}

template <typename Target>
void addArchitecture(CLI::App &app, Target &target, const std::string &help) {
  addChoice(app, "--arch", target, architectureChoices(), help);
}

inline void addOrdering(CLI::App &app, SelectOptions &options) {
  addChoice(app, "--order", options.order, kOrders,
            "The order of a row's results (default: " +
                spell(kOrders, options.order) + ")");
  app.add_flag_callback(
      "--smallest", [&options] { options.largest = false; },
      "Select the smallest scores rather than the largest");
  addChoice(app, "--ties", options.ties, kTies,
            "Which index wins among equal scores (default: low)");
  addChoice(app, "--nan", options.nan, kNanOrders,
            "Whether NaN is above +inf or below -inf (default: high)");
}

/// A flag for each field of topk_select_options.
inline void addFeatures(CLI::App &app, SelectOptions &options) {
  // They start as for a plain call, which passes no optional argument.
  options.windows = options.values = options.reports = false;
  addChoice(app, "--dtype", options.scoreType, kElementTypes,
            "The type of the scores (default: f32)");
  addOrdering(app, options);
  addChoice(app, "--index-type", options.indexType, kIntegerTypes,
            "The type of the indices (default: i32)");
  addChoice(app, "--bound-type", options.boundType, kIntegerTypes,
            "The type of the starts and the limits (default: i32)");
  app.add_flag("--windows", options.windows, "Take starts and limits");
  app.add_flag("--limits-are-ends", options.limitsAreEnds,
               "Limits are ends rather than lengths");
  app.add_flag("--relative-indices", options.relativeIndices,
               "Count indices from the window's begin");
  app.add_flag("--strided-columns", options.stridedColumns,
               "Take scores with any column stride");
  app.add_flag("--values", options.values, "Write the selected scores");
  app.add_flag("--reports", options.reports, "Write counts and traces");
  app.add_flag("--kth-score", options.kthScore, "Write the k-th score");

  addInteger(app, "--next-n", options.nextN, 1, "The rows that share a limit");
  addInteger(app, "--divisor", options.divisor, 1,
             "What a limit is divided by");
  addInteger(app, "--pool-size", options.poolSize, 1,
             "The indices that a column stands for");
  addInteger(app, "--page-size", options.pageSize, 1,
             "The indices that share an element of the table");
  for (const IntegerInput &input : kIntegerInputs) {
    std::string name = input.name, flag = "--" + name + "-type";
    std::ranges::replace(flag, '_', '-');
    addChoice(app, flag, options.*input.type, kInputTypes,
              "Take " + name + ", of this type");
  }
  app.add_flag("--table-rows-are-bounds", options.tableRowsAreBounds,
               "table_rows holds where the rows of each request begin");
  app.add_flag("--raw-indices", options.rawIndices,
               "Write the indices before the table too");
  app.add_flag_callback(
      "--mask", [&options] { options.mask = Mask::Fill; },
      "Write a masked copy of the scores, and no indices");
  app.add_flag_callback(
      "--renormalize", [&options] { options.mask = Mask::Renormalize; },
      "As --mask, but divide the survivors by their sum");
}

/// The flags that name a program, and those that describe a selection instead.
inline void addSubject(CLI::App &app, Subject &subject, bool ranges) {
  CLI::Option *path =
      addText(app, "FILE", subject.path,
              "A saved program, as .mlir, or - for standard input")
          ->type_name("");
  CLI::Option *program =
      addText(app, "--program", subject.program,
              "A shipped program, such as 'sample(logits=bf16, offsets=i64)'")
          ->type_name("NAME")
          ->excludes(path);
  addShapeFlags(app, subject, ranges);
  size_t before = app.get_options().size();
  addFeatures(app, subject.options);
  std::vector<CLI::Option *> options = app.get_options();
  // CLI11's own exclusions would fill the help with lists of these flags.
  options.erase(options.begin(), options.begin() + before);
  for (CLI::Option *option : options)
    option->group("Options of a selection")->each([=](const std::string &) {
      if (*path || *program)
        throw Error(ErrorKind::BadInput,
                    option->get_name() +
                        " is an option of a selection, not of a program");
    });
}

} // namespace topk::command

#endif // TOPK_TOOLS_FLAGS_H
