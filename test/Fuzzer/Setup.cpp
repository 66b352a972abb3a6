#include "Setup.h"

#include "Calls.h"
#include "Extras.h"
#include "KernelFamily.h"
#include "Planner.h"
#include "Support/Plans.h"
#include "Support/ShardedCall.h"
#include "topk/Support/Error.h"

#include "llvm/Support/FormatVariadic.h"

using namespace topk;
using namespace topk::fuzz;

std::vector<ProgramName> Setup::listKernels() const {
  return isSharded() ? test::listStages(program) : std::vector{name()};
}

ScheduleKind Setup::kind() const {
  const Schedule &schedule = plan.schedule;
  if (planned)
    return ScheduleKind::Planned;
  if (schedule.cluster)
    return ScheduleKind::Cluster;
  if (schedule.grid)
    return ScheduleKind::Grid;
  if (schedule.threads < 32 && !schedule.cpu)
    return ScheduleKind::Lanes;
  if (schedule.rowsPerBlock > 1)
    return ScheduleKind::Warps;
  return schedule.registers ? ScheduleKind::Registers : ScheduleKind::Block;
}

Plan Setup::askPlanner(const Shape &shape) const {
  return planKernel(signature, shape, limits,
                    hasWorkspace ? Workspace::Yes : Workspace::No);
}

static std::string
listFlags(std::initializer_list<std::pair<bool, const char *>> flags) {
  std::string text;
  for (auto [holds, word] : flags)
    text += holds ? word : "";
  return text;
}

std::string Setup::describe() const {
  const Schedule &schedule = plan.schedule;
  std::string text = llvm::formatv(
      "{0}, {1}: threads={2} loads={3} capacity={4} sortCapacity={5} "
      "residentBlocks={6} rowsPerBlock={7}{8}; ",
      limits.target.name(), kScheduleKindNames[static_cast<int>(kind())],
      schedule.threads, schedule.loads, schedule.capacity,
      schedule.sortCapacity, schedule.residentBlocks, schedule.rowsPerBlock,
      listFlags({{schedule.registers, " registers"},
                 {schedule.longSorts, " longSorts"},
                 {schedule.hostileEstimates, " hostileEstimates"},
                 {limits.target.newPtx, " newPtx"}}));
  return text + toString(name()) + " by " +
         kMethodNames[static_cast<int>(schedule.method)];
}

static SelectOptions drawOptions(Dice &dice) {
  using enum ElementType;
  return {.scoreType = dice.pick({F32, F32, F16, BF16, F64}),
          .boundType = dice.pick({I32, I64}),
          .indexType = dice.pick({I32, I64}),
          .largest = dice.oneIn(2),
          .nan = dice.pick({NanOrder::High, NanOrder::Low}),
          .ties = dice.pick({Ties::Low, Ties::High}),
          .order = dice.pick({Order::Any, Order::Index, Order::Value}),
          .limitsAreEnds = dice.oneIn(2),
          .relativeIndices = dice.oneIn(2),
          .stridedColumns = dice.oneIn(5),
          .kthScore = dice.oneIn(3),
          .windows = !dice.oneIn(4),
          .values = !dice.oneIn(3),
          .reports = !dice.oneIn(8)};
}

/// The architecture whose turn it is, among those that the device can run.
static DeviceLimits chooseLimits(uint32_t number, bool wantsClusters,
                                 const std::optional<DeviceLimits> &ceiling) {
  if (ceiling && ceiling->target.isCpu())
    return *ceiling;
  std::vector<Architecture> choices(kArchitectures.begin(),
                                    kArchitectures.end());
  if (ceiling)
    std::erase_if(choices, [&](const Architecture &architecture) {
      return architecture.sm > ceiling->target.sm;
    });
  if (wantsClusters && choices.back().hasClusters())
    std::erase_if(choices, std::not_fn(&Architecture::hasClusters));

  // Each kind of schedule moves on to the next target in each round.
  uint32_t kinds = kScheduleKindNames.size();
  uint32_t turn = number % kinds + number / kinds;
  DeviceLimits limits = typicalLimits(choices[turn % choices.size()]);
  if (ceiling) {
    limits.target.sharedBytes =
        std::min(limits.target.sharedBytes, ceiling->target.sharedBytes);
    limits.target.newPtx = ceiling->target.newPtx;
    limits.maxClusterSize =
        std::min(limits.maxClusterSize, ceiling->maxClusterSize);
  }
  return limits;
}

static Schedule drawSchedule(ScheduleKind kind, uint32_t number, Dice &dice) {
  // The methods with the most paths take the most turns.
  using enum SelectMethod;
  constexpr std::array kMethods = {Guess, Histogram, Bracket, Rank,
                                   Guess, Bracket,   Guess,   Radix};
  auto drawCapacity = [&](int32_t most) {
    if (dice.oneIn(8))
      return dice.between(0, 1);
    return dice.oneIn(2) ? dice.scaleFree(2, most) : 128 << dice.between(0, 6);
  };
  Schedule schedule = {.threads = 32 << dice.between(0, 5),
                       .loads = dice.pick({1, 2, 4}),
                       .capacity = drawCapacity(1 << 15),
                       .sortCapacity = drawCapacity(1 << 13),
                       .cluster = kind == ScheduleKind::Cluster,
                       .registers = kind == ScheduleKind::Registers,
                       // By turns, so that the shortest campaign has both.
                       .hostileEstimates = number % 3 == 1,
                       .method = kMethods[number % kMethods.size()],
                       .grid = kind == ScheduleKind::Grid};
  if (kind == ScheduleKind::Warps) {
    schedule.threads = 32;
    schedule.rowsPerBlock = dice.scaleFree(2, 32);
    schedule.registers = dice.oneIn(2);
  }
  if (kind == ScheduleKind::Lanes) {
    schedule.threads = 1 << dice.between(0, 4);
    schedule.rowsPerBlock = 32 / schedule.threads * dice.scaleFree(1, 8);
  }

  // These two also come by turns, on the kinds of schedule that need them most.
  bool isTurn = number / kScheduleKindNames.size() % 3 == 0;
  if (schedule.threads <= 32 && !schedule.cluster && !schedule.grid &&
      ((isTurn && kind == ScheduleKind::Lanes) || dice.oneIn(3))) {
    schedule.method = Network;
    schedule.capacity =
        dice.scaleFree(1, 8 * schedule.loads * schedule.threads);
  }
  schedule.longSorts =
      schedule.threads >= 32 &&
      ((isTurn && (schedule.grid || kind == ScheduleKind::Warps)) ||
       dice.oneIn(5));
  // Only so little room takes a short list through every level of a long sort.
  if (schedule.longSorts && !dice.oneIn(3))
    schedule.sortCapacity = dice.scaleFree(0, 32);
  if (isTurn && kind == ScheduleKind::Warps)
    schedule.sortCapacity %= 4;

  // The fewest that a multiprocessor holds on any architecture.
  constexpr int kResidentThreads = 1536, kResidentBlocks = 16;
  schedule.residentBlocks = dice.scaleFree(
      1, std::min(kResidentThreads / (schedule.threads * schedule.rowsPerBlock),
                  kResidentBlocks));
  return schedule;
}

/// The compiler lowers the capacities itself, but not the rows of a block.
static bool fitsSharedMemory(const Setup &setup, const ProgramName &name) {
  KernelFamily family(name, describeProgram(name));
  family.fallback = Fallback::No;
  Schedule schedule = setup.plan.schedule;
  schedule.capacity = schedule.sortCapacity = 0;
  try {
    family.compile(schedule, setup.limits.target, Stage::Simt);
    return true;
  } catch (const Error &error) {
    // The first case reports any other error.
    return !llvm::StringRef(error.what()).contains("bytes of shared memory");
  }
}

/// Halves the rows of a block, down to one warp, until they fit.
static void fitRows(Setup &setup) {
  Schedule &schedule = setup.plan.schedule;
  for (const ProgramName &name : setup.listKernels())
    while (schedule.rowsPerBlock > 1 && !fitsSharedMemory(setup, name)) {
      int warps = schedule.rowsPerBlock * schedule.threads / 32;
      if (warps == 1)
        schedule.threads *= 2;
      schedule.rowsPerBlock = std::max(warps / 2, 1) * 32 / schedule.threads;
    }
}

Setup fuzz::drawSetup(const std::string &program, uint32_t number,
                      const std::optional<DeviceLimits> &ceiling,
                      int32_t mostScores, Dice &dice) {
  auto kind = static_cast<ScheduleKind>(number % kScheduleKindNames.size());
  Setup setup = {
      .limits = chooseLimits(number, kind == ScheduleKind::Cluster, ceiling),
      .program = {program},
      .options = drawOptions(dice),
      .plan = {drawSchedule(kind, number, dice)}};
  Schedule &schedule = setup.plan.schedule;
  if (setup.limits.target.isCpu())
    schedule = test::forCpu(schedule);
  if (schedule.longSorts && setup.options.order == Order::Any)
    setup.options.order = dice.pick({Order::Index, Order::Value});
  // A grid shares out its blocks in one way with windows, and another without.
  if (schedule.grid)
    setup.options.windows = number / kScheduleKindNames.size() % 2 == 1;
  if (setup.isSelection())
    drawExtraOptions(setup.options, number, dice);
  else
    drawProgramOptions(setup, dice);
  // The checker is slow on a large cluster, and a sharded call is dozens of
  // launches.
  if (setup.isSharded() && !ceiling)
    setup.limits.maxClusterSize = std::min(setup.limits.maxClusterSize, 3);
  // The stages of a sharded call take turns at being planned for.
  std::vector<ProgramName> kernels = setup.listKernels();
  setup.signature = describeProgram(
      kernels[number / kScheduleKindNames.size() % kernels.size()]);
  setup.limits.target.newPtx &= !dice.oneIn(3);
  if (kind == ScheduleKind::Planned) {
    int32_t columns = dice.between(1, mostScores >> dice.between(0, 10));
    setup.planned = {dice.scaleFree(1, std::min(mostScores / columns, 64)),
                     columns, dice.scaleFree(1, std::min(columns, 4096))};
    if (setup.fixed)
      setup.planned = {setup.planned->rows, setup.fixed->columns,
                       setup.fixed->k};
    setup.hasWorkspace = !dice.oneIn(3);
    setup.plan = setup.askPlanner(*setup.planned);
    if (setup.isSharded())
      fitRows(setup);
    return setup;
  }

  schedule.cluster &= setup.limits.maxClusterSize > 1;
  fitRows(setup);
  // Some programs leave no room for a second row. This turn comes round again,
  // with other options and another architecture.
  if ((kind == ScheduleKind::Warps || kind == ScheduleKind::Lanes) &&
      setup.kind() != kind && !schedule.cpu)
    return drawSetup(program, number + kScheduleKindNames.size(), ceiling,
                     mostScores, dice);
  return setup;
}
