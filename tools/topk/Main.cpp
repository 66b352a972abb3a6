// The `topk` command: parses the command line and sets the exit status.

#include "Commands.h"
#include "Flags.h"
#include "Settings.h"

#include <clocale>
#include <iostream>
#include <new>

using namespace topk;
using namespace topk::command;

constexpr int kFailure = 1;
constexpr int kBadInput = 2;

static void parseDevice(const std::string &text, DeviceChoice &choice) {
  constexpr std::string_view kNumbered = "cuda:";
  if (text == "auto") {
    choice.kind = DeviceChoice::Kind::Auto;
  } else if (text == "cpu") {
    choice.kind = DeviceChoice::Kind::Cpu;
  } else if (text == "emulator") {
    choice.kind = DeviceChoice::Kind::Emulator;
  } else if (text == "cuda") {
    choice.kind = DeviceChoice::Kind::Cuda;
  } else if (text.starts_with(kNumbered)) {
    choice.kind = DeviceChoice::Kind::Cuda;
    choice.ordinal =
        parseInteger("N in --device cuda:N", text.substr(kNumbered.size()), 0);
  } else {
    refuse("--device", "one of auto|cuda|cuda:N|cpu|emulator", text);
  }
}

static void addSelect(CLI::App &parent, SelectRequest &request) {
  CLI::App &app = *parent.add_subcommand(
      "select", "Select the k best scores from each row of a file");
  app.add_option("FILE", request.scoresPath,
                 "Scores, as .npy, .npz or .safetensors, or - for standard "
                 "input; a row is the last dimension")
      ->type_name("")
      ->required();
  addInteger(app, "-k", request.k, int64_t{1}, "How many to select from a row")
      ->required();
  addText(app, "--tensor", request.tensorName,
          "Which tensor of a .npz or .safetensors file holds the scores")
      ->type_name("NAME");
  addChoice(app, "--dtype", request.rawType, kRawTypes,
            "The type of scores that NumPy saved as raw bytes");
  addText(app, "--starts", request.startsPath,
          "The column at which each row's window starts");
  addText(app, "--lengths", request.lengthsPath,
          "The length of each row's window");
  request.options.order = Order::Value;
  addOrdering(app, request.options);
  app.add_option_function<std::string>(
         "--device",
         [&request](const std::string &text) {
           parseDevice(text, request.device);
         },
         "Where to run (default: auto, the CPU if there is no GPU)")
      ->type_name("auto|cuda|cuda:N|cpu|emulator");
  addArchitecture(app, request.device.architecture,
                  "The GPU that the emulator models (default: sm_90), or an "
                  "older one for a real GPU to act as");
  addInteger(app, "--capacity", request.capacity, 0,
             "Cap every candidate buffer, to force the overflow fallback");
  app.add_flag("--check", request.check,
               "Compare with a stable sort, and turn on the emulator's checks");
  app.add_flag("--trace", request.trace, "Print the path that each row took");
  addText(app, "-o,--output", request.indicesPath,
          "Save the indices instead of printing a table, as .npy, .npz, "
          ".safetensors or .csv; - writes .npy to standard output");
  addText(app, "--values", request.valuesPath,
          "Save the selected scores likewise; one .npz or .safetensors file "
          "can hold both");
  app.callback([&request] { runSelect(request); });
}

static void addExplain(CLI::App &parent, ExplainRequest &request) {
  CLI::App &app = *parent.add_subcommand(
      "explain", "Show the plan for a shape, or a stage of its compilation");
  addSubject(app, request.subject, /*ranges=*/false);
  addArchitecture(app, request.architecture,
                  "The GPU to compile for (default: sm_90)");
  app.add_flag("--cpu", request.cpu, "Compile for this machine's processor")
      ->excludes("--arch");
  addInteger(app, "--gpu", request.gpu, 0,
             "Compile for this machine's GPU of that number")
      ->excludes("--arch", "--cpu");
  addChoice(app, "--emit", request.emit, kStages,
            "Print this stage, and nothing else");
  app.callback([&request] { runExplain(request); });
}

static void addCompile(CLI::App &parent, CompileRequest &request) {
  CLI::App &app = *parent.add_subcommand(
      "compile", "Write a bundle of the kernels that some shapes can need");
  addSubject(app, request.subject, /*ranges=*/true);
  auto store = [&request](const std::vector<std::string> &words) {
    request.targets.clear();
    for (const std::string &word : words)
      request.targets.insert(
          parseChoice("--arch", word, architectureChoices()).sm);
  };
  for (const Architecture &architecture : kArchitectures)
    request.targets.insert(architecture.sm);
  app.add_option_function<std::vector<std::string>>(
         "--arch", store, "The GPUs to compile for (default: all)")
      ->delimiter(',')
      ->type_name(listWords(architectureChoices()));
  app.add_flag("--emulator", request.emulator,
               "Add the same kernels for the emulator");
  app.add_option("-o,--output", request.path,
                 "The bundle, or - for standard output")
      ->type_name("FILE")
      ->required();
  app.callback([&request] { runCompile(request); });
}

static std::string writeFooter() {
  std::string text = "Environment:\n";
  for (auto [name, meaning] : kVariables)
    text.append("  ").append(name).append("\n      ").append(meaning) += '\n';
  return text + "\nExit status: 0 done, 2 bad input or usage, 1 anything else.";
}

static int run(int argc, char **argv) {
  CLI::App app("Exact top-k on a GPU or a CPU.", "topk");
  app.set_version_flag("--version", "topk " TOPK_VERSION);
  app.footer(writeFooter());
  app.require_subcommand(0, 1);
  SelectRequest select;
  addSelect(app, select);
  ExplainRequest explain;
  addExplain(app, explain);
  CompileRequest compile;
  addCompile(app, compile);
  app.add_subcommand("doctor",
                     "Show the driver, the GPUs and the cache, and test them")
      ->callback(runDoctor);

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
  // libarchive gives a zip entry's name in this encoding.
  std::setlocale(LC_CTYPE, "C.UTF-8");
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
