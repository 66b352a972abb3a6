// The subcommands. Each throws a topk::Error when it fails.

#ifndef TOPK_TOOLS_COMMANDS_H
#define TOPK_TOOLS_COMMANDS_H

#include "topk/Compiler/Compiler.h"
#include "topk/Support/SelectOptions.h"
#include "topk/Support/Target.h"

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string>

namespace topk::command {

struct DeviceChoice {
  enum class Kind { Auto, Cuda, Cpu, Emulator };
  Kind kind = Kind::Auto;
  int ordinal = 0;
  /// What the emulator models, and the most that a GPU is compiled for.
  std::optional<Architecture> architecture;
};

struct SelectRequest {
  std::string scoresPath;
  std::optional<std::string> tensorName;
  /// The type of scores that their file stores as raw bytes.
  std::optional<ElementType> rawType;
  std::optional<std::string> startsPath;
  std::optional<std::string> lengthsPath;
  std::optional<std::string> indicesPath;
  std::optional<std::string> valuesPath;
  int64_t k = 0;
  /// The files decide the types.
  SelectOptions options;
  DeviceChoice device;
  std::optional<int32_t> capacity;
  bool check = false;
  bool trace = false;
};

/// What `explain` and `compile` are about.
struct Subject {
  /// A saved program's file, or else a shipped program, or else `options`.
  std::optional<std::string> path;
  std::optional<std::string> program;
  SelectOptions options;
  /// The bounds that were given, in the order of kShapeAxes.
  std::array<std::optional<std::pair<int32_t, int32_t>>, 3> bounds;
};

struct ExplainRequest {
  Subject subject;
  Architecture architecture = *findArchitecture(90);
  /// Whether it is about the host's processor instead.
  bool cpu = false;
  /// Or about the GPU of this number.
  std::optional<int> gpu;
  /// The stage to print in place of the plan.
  std::optional<Stage> emit;
};

struct CompileRequest {
  Subject subject;
  /// Compute capabilities, as in Architecture.
  std::set<int> targets;
  bool emulator = false;
  std::string path;
};

void runSelect(const SelectRequest &request);
void runExplain(const ExplainRequest &request);
void runCompile(const CompileRequest &request);
void runDoctor();

} // namespace topk::command

#endif // TOPK_TOOLS_COMMANDS_H
