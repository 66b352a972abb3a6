// The `topk` command: parses the command line and sets the exit status.

#include "Commands.h"
#include "SelectProgram.h"
#include "Spellings.h"
#include "topk/Support/Error.h"

#include <CLI/CLI.hpp>

#include <charconv>
#include <iostream>
#include <limits>
#include <new>

using namespace topk;
using namespace topk::command;

constexpr int kFailure = 1;
constexpr int kBadInput = 2;

[[noreturn]] static void refuse(const std::string &name,
                                const std::string &wanted,
                                const std::string &text) {
  throw Error(ErrorKind::BadInput,
              name + " must be " + wanted + ", not '" + text + "'");
}

/// Unlike CLI11's conversion, this neither takes 010 for 8 nor saturates.
template <typename T>
static T parseInteger(const std::string &name, const std::string &text,
                      T least) {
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
static CLI::Option *addInteger(CLI::App &app, const std::string &flag,
                               Target &target, T least,
                               const std::string &help) {
  auto store = [&target, flag, least](const std::string &text) {
    target = parseInteger(flag, text, least);
  };
  return app.add_option_function<std::string>(flag, store, help)
      ->type_name("N");
}

/// `choices` holds pairs of a word and the value that it stands for.
template <typename Choices, typename Target>
static CLI::Option *addChoice(CLI::App &app, const std::string &flag,
                              Target &target, const Choices &choices,
                              const std::string &help) {
  std::string words;
  for (const auto &[word, value] : choices)
    words.append(words.empty() ? "" : "|").append(word);
  auto store = [&target, flag, choices, words](const std::string &text) {
    for (const auto &[word, value] : choices) {
      if (text == word) {
        target = value;
        return;
      }
    }
    refuse(flag, "one of " + words, text);
  };
  return app.add_option_function<std::string>(flag, store, help)
      ->type_name(words);
}

static CLI::Option *addText(CLI::App &app, const std::string &flag,
                            std::optional<std::string> &target,
                            const std::string &help) {
  auto store = [&target](const std::string &text) { target = text; };
  return app.add_option_function<std::string>(flag, store, help)
      ->type_name("FILE");
}

template <typename Target>
static void addArchitecture(CLI::App &app, Target &target,
                            const std::string &help) {
  std::vector<std::pair<std::string, Architecture>> choices;
  choices.reserve(kArchitectures.size());
  for (const Architecture &architecture : kArchitectures)
    choices.emplace_back(spellArchitecture(architecture.sm), architecture);
  addChoice(app, "--arch", target, choices, help);
}

static void addOrdering(CLI::App &app, SelectOptions &options,
                        const std::string &defaultOrder) {
  addChoice(app, "--order", options.order, kOrders,
            "The order of a row's results (default: " + defaultOrder + ")");
  app.add_flag_callback(
      "--smallest", [&options] { options.largest = false; },
      "Select the smallest scores rather than the largest");
  addChoice(app, "--ties", options.ties, kTies,
            "Which index wins among equal scores (default: low)");
  addChoice(app, "--nan", options.nan, kNanOrders,
            "Whether NaN is above +inf or below -inf (default: high)");
}

/// The options of topk_select_options that `addOrdering` leaves.
static void addFeatures(CLI::App &app, SelectOptions &options) {
  // They start as for a plain call, which passes no optional argument.
  options = specialize(options, {});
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
}

static void parseDevice(const std::string &text, DeviceChoice &choice) {
  constexpr std::string_view kNumbered = "cuda:";
  if (text == "auto") {
    choice.kind = DeviceChoice::Kind::Auto;
  } else if (text == "emulator") {
    choice.kind = DeviceChoice::Kind::Emulator;
  } else if (text == "cuda") {
    choice.kind = DeviceChoice::Kind::Cuda;
  } else if (text.starts_with(kNumbered)) {
    choice.kind = DeviceChoice::Kind::Cuda;
    choice.ordinal =
        parseInteger("N in --device cuda:N", text.substr(kNumbered.size()), 0);
  } else {
    refuse("--device", "one of auto|cuda|cuda:N|emulator", text);
  }
}

static void addSelect(CLI::App &parent, SelectRequest &request) {
  CLI::App &app = *parent.add_subcommand(
      "select", "Select the k best scores from each row of a file");
  app.add_option("FILE", request.scoresPath,
                 "Scores, as .npy or .safetensors; a row is the last dimension")
      ->type_name("")
      ->required();
  addInteger(app, "-k", request.k, int64_t{1}, "How many to select from a row")
      ->required();
  addText(app, "--tensor", request.tensorName,
          "Which tensor of a .safetensors file holds the scores")
      ->type_name("NAME");
  addText(app, "--starts", request.startsPath,
          "The column at which each row's window starts");
  addText(app, "--lengths", request.lengthsPath,
          "The length of each row's window");
  addOrdering(app, request.options, "any with -o, else value");
  app.add_option_function<std::string>(
         "--device",
         [&request](const std::string &text) {
           parseDevice(text, request.device);
         },
         "Where to run (default: auto, the emulator if there is no GPU)")
      ->type_name("auto|cuda|cuda:N|emulator");
  addArchitecture(app, request.device.architecture,
                  "The GPU that the emulator models (default: sm_90), or an "
                  "older one for a real GPU to act as");
  addInteger(app, "--capacity", request.capacity, 0,
             "Cap every candidate buffer, to force the overflow fallback");
  app.add_flag("--check", request.check,
               "Compare with a stable sort, and turn on the emulator's checks");
  app.add_flag("--trace", request.trace, "Print the path that each row took");
  addText(app, "-o,--output", request.indicesPath,
          "Save the indices as .npy instead of printing a table");
  addText(app, "--values", request.valuesPath,
          "Save the selected scores as .npy");
  app.callback([&app, &request] {
    if (app.count("--order") == 0 && !request.indicesPath)
      request.options.order = Order::Value;
    runSelect(request);
  });
}

static void addExplain(CLI::App &parent, ExplainRequest &request) {
  CLI::App &app = *parent.add_subcommand(
      "explain", "Show the plan for a shape, or a stage of its compilation");
  addInteger(app, "--rows", request.shape.rows, 0, "Rows in the batch")
      ->required();
  addInteger(app, "--cols", request.shape.columns, 0, "Scores in a row")
      ->required();
  addInteger(app, "-k", request.shape.k, 1, "How many to select from a row")
      ->required();
  addChoice(app, "--dtype", request.options.scoreType, kScoreTypes,
            "The type of the scores (default: f32)");
  addOrdering(app, request.options, "any");
  addFeatures(app, request.options);
  addArchitecture(app, request.architecture,
                  "The GPU to compile for (default: sm_90)");
  addChoice(app, "--emit", request.emit, kStages,
            "Print this stage, and nothing else");
  app.callback([&request] { runExplain(request); });
}

static int run(int argc, char **argv) {
  CLI::App app("Exact top-k on the GPU, or on an emulator of it.", "topk");
  app.set_version_flag("--version", "topk " TOPK_VERSION);
  app.footer("Exit status: 0 done, 2 bad input or usage, 1 anything else.");
  app.require_subcommand(0, 1);
  SelectRequest select;
  addSelect(app, select);
  ExplainRequest explain;
  addExplain(app, explain);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success &request) {
    return app.exit(request);
  } catch (const CLI::ParseError &error) {
    throw Error(ErrorKind::BadInput,
                error.what() + std::string("; --help lists the options"));
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return kBadInput;
  }
  if (!std::cout.flush())
    throw std::runtime_error("cannot write to standard output");
  return 0;
}

static int report(const char *message, int status) {
  std::cerr << "topk: error: " << message << '\n';
  return status;
}

int main(int argc, char **argv) {
  try {
    return run(argc, argv);
  } catch (const Error &error) {
    return report(error.what(),
                  error.kind() == ErrorKind::BadInput ? kBadInput : kFailure);
  } catch (const std::bad_alloc &) {
    return report("out of memory", kFailure);
  } catch (const std::exception &error) {
    return report(error.what(), kFailure);
  }
}
