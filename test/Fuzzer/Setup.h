// Draws the choices that a kernel is compiled for.

#ifndef TOPK_TEST_FUZZER_SETUP_H
#define TOPK_TEST_FUZZER_SETUP_H

#include "Dice.h"
#include "topk/Support/Device.h"
#include "topk/Support/Schedule.h"
#include "topk/Support/SelectOptions.h"

#include <array>
#include <optional>
#include <string>

namespace topk::fuzz {

enum class ScheduleKind {
  Block,
  Cluster,
  Warps,
  Registers,
  Planned,
  Grid,
  Lanes
};
inline constexpr std::array kScheduleKindNames = {
    "block", "cluster", "warps", "registers", "planned", "grid", "lanes"};
inline constexpr std::array kMethodNames = {"guess",   "histogram", "rank",
                                            "bracket", "radix",     "network"};
inline constexpr std::array kProgramNames = {
    "select", "sample", "route",        "merge", "select_blocks",
    "group",  "accept", "sample_shard", "kth",   "quantile"};

/// One kernel, which many cases share. A sharded call has one for each stage,
/// all under the same plan.
struct Setup {
  /// The device to model.
  DeviceLimits limits;
  /// Select has `options` in place of these. For any other program, those are
  /// of the selection whose cases its own are made from.
  ProgramName program = {kProgramNames[0]};
  SelectOptions options;
  Signature signature;
  /// The columns and the k of every case, if the options fix them.
  std::optional<Shape> fixed;
  Plan plan;
  /// The shape that the plan is for, if it is the planner's.
  std::optional<Shape> planned;
  /// Whether the planner may count on a workspace.
  bool hasWorkspace = false;

  bool isSelection() const { return program.program == kProgramNames[0]; }
  bool isSharded() const { return program.program == "sample_shard"; }
  ProgramName name() const {
    return isSelection() ? selectName(options) : program;
  }
  std::vector<ProgramName> listKernels() const;
  ScheduleKind kind() const;
  Plan askPlanner(const Shape &shape) const;
  std::string describe() const;
};

/// Consecutive numbers take turns at the kinds of schedule, the methods and the
/// architectures, so that a short run sees them all. The setup asks for no more
/// than `ceiling`, and a planned shape has at most `mostScores`.
Setup drawSetup(const std::string &program, uint32_t number,
                const std::optional<DeviceLimits> &ceiling, bool forCpu,
                int32_t mostScores, Dice &dice);

} // namespace topk::fuzz

#endif // TOPK_TEST_FUZZER_SETUP_H
