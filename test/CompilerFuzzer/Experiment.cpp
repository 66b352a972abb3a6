// Draws and prints schedules and launches.

#include "Experiment.h"

#include "Generate.h"
#include "Support/Plans.h"

#include <algorithm>
#include <ostream>

using namespace topk;
using namespace topk::fuzz;

constexpr int kRuns = 6;

/// Gives each row one warp or less, and a block one or two warps.
static void drawLanes(Schedule &schedule, int lanes, Dice &dice) {
  schedule.threads = lanes;
  schedule.rowsPerBlock = 32 / lanes * dice.between(1, lanes < 8 ? 1 : 2);
  schedule.capacity = std::min(schedule.capacity, 16 * lanes);
  schedule.sortCapacity = std::min(schedule.sortCapacity, 16 * lanes);
}

static void drawTeam(Schedule &schedule, Dice &dice) {
  if (schedule.method == SelectMethod::Network)
    return drawLanes(schedule, 1 << dice.between(0, 5), dice);
  if (dice.oneIn(10))
    return drawLanes(schedule, dice.pick({4, 8, 16}), dice);
  if (dice.between(0, 4) < 3) {
    schedule.grid = dice.oneIn(2);
    schedule.cluster = !schedule.grid;
    return;
  }
  schedule.registers = dice.oneIn(2);
  if (dice.oneIn(3)) {
    schedule.threads = 32;
    schedule.rowsPerBlock = dice.between(2, 4);
  }
}

static Schedule drawSchedule(uint32_t seed, Dice &dice) {
  Schedule schedule{.threads = dice.oneIn(16) ? dice.pick({512, 1024})
                                              : dice.pick({32, 64, 128, 256}),
                    .loads = dice.pick({1, 1, 2, 4}),
                    .capacity = dice.pick({0, 1, 37, 128, 300, 1024, 1024}),
                    .sortCapacity = dice.pick({0, 1, 37, 128, 300, 1024}),
                    .hostileEstimates = dice.oneIn(2)};
  // The methods take turns, so that a short campaign gives each its share.
  schedule.method = kMethods[seed % kMethods.size()].value;
  drawTeam(schedule, dice);
  schedule.longSorts = schedule.threads >= 32 && dice.oneIn(2);
  // Only so little room takes a short list through every level of a long sort.
  if (schedule.longSorts && dice.oneIn(2))
    schedule.sortCapacity = dice.between(0, 4);
  return schedule;
}

static Run drawRun(Dice &dice, const Schedule &schedule) {
  // Large clusters of large blocks would take most of the emulator's time.
  int mostBlocks = std::clamp(1024 / schedule.threads, 3, kMaxClusterSize);
  // A warp that has many rows takes long over each.
  bool isShort =
      schedule.threads < 32 || schedule.method == SelectMethod::Network;
  if (schedule.grid && schedule.threads == 32)
    mostBlocks = 40;
  return {.seed = static_cast<uint32_t>(dice.engine()),
          .rows = dice.between(1, std::min(2 * schedule.rowsPerBlock + 1, 35)),
          .columns =
              dice.between(0, isShort ? dice.pick({8, 40, 300})
                                      : dice.pick({8, 100, 400, 400, 400, 1500,
                                                   1500, kMaxColumns})),
          .capacityCap = dice.pick(
              {INT32_MAX, INT32_MAX, INT32_MAX, 0, dice.between(1, 200)}),
          .clusterSize = schedule.cluster || (schedule.grid && !dice.oneIn(8))
                             ? dice.between(2, mostBlocks)
                             : 1,
          .slots = dice.oneIn(6) ? dice.between(0, 300) : kMaxColumns};
}

Experiment fuzz::drawExperiment(uint32_t seed) {
  Dice dice{seed};
  Experiment experiment{.seed = seed,
                        .program = generateProgram(seed, dice),
                        .schedule = drawSchedule(seed, dice),
                        .alsoPtx = dice.oneIn(4)};
  Architecture architecture = dice.pick(kArchitectures);
  while (experiment.schedule.cluster && !architecture.hasClusters())
    architecture = dice.pick(kArchitectures);
  experiment.target = {architecture.sm, architecture.sharedBytes,
                       dice.oneIn(2)};
  for (int i = 0; i < kRuns; ++i)
    experiment.runs.push_back(drawRun(dice, experiment.schedule));
  return experiment;
}

void fuzz::adapt(Experiment &experiment, const DeviceLimits &limits) {
  bool newPtx = experiment.target.newPtx;
  experiment.target = limits.target;
  experiment.target.newPtx &= newPtx;
  if (limits.target.isCpu())
    experiment.schedule = test::forCpu(experiment.schedule);
  experiment.schedule.cluster &= limits.maxClusterSize > 1;
  for (Run &run : experiment.runs)
    if (!experiment.schedule.grid)
      run.clusterSize = std::min(run.clusterSize, limits.maxClusterSize);
}

std::ostream &fuzz::operator<<(std::ostream &stream,
                               const Experiment &experiment) {
  const Schedule &s = experiment.schedule;
  stream << experiment.program << "target: sm_" << experiment.target.sm
         << " newPtx=" << experiment.target.newPtx
         << "\nschedule: threads=" << s.threads << " loads=" << s.loads
         << " capacity=" << s.capacity << " sortCapacity=" << s.sortCapacity
         << " cluster=" << s.cluster << " grid=" << s.grid
         << " longSorts=" << s.longSorts << " rowsPerBlock=" << s.rowsPerBlock
         << " registers=" << s.registers
         << " hostileEstimates=" << s.hostileEstimates
         << " method=" << spell(kMethods, s.method) << '\n';
  for (const Run &run : experiment.runs)
    stream << "launch: rows=" << run.rows << " columns=" << run.columns
           << " capacityCap=" << run.capacityCap
           << " clusterSize=" << run.clusterSize << " slots=" << run.slots
           << '\n';
  return stream;
}
