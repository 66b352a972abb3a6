// The planner's plans fit every device, whatever the shape.

#include "Planner.h"
#include "KernelStore.h"
#include "topk/Support/SelectOptions.h"

#include <gtest/gtest.h>

#include <bit>
#include <limits>
#include <random>
#include <set>
#include <vector>

using namespace topk;

constexpr int32_t kMost = std::numeric_limits<int32_t>::max();

static Plan planSelect(const SelectOptions &options, const Shape &shape,
                       const DeviceLimits &limits,
                       Workspace workspace = Workspace::No) {
  return planKernel(selectSignature(options), shape, limits, workspace);
}

/// Plans and compiles a selection. Only its capacities may change to fit.
static Binary compileSelect(const SelectOptions &options, const Shape &shape,
                            const DeviceLimits &limits, Stage stage) {
  KernelFamily family(selectName(options), selectSignature(options));
  family.fallback = Fallback::No;
  return family.compile(planSelect(options, shape, limits).schedule,
                        limits.target, stage);
}

static std::vector<DeviceLimits> devices() {
  std::vector<DeviceLimits> all = {{{90, 232448}, 1, 8},
                                   {{90, 232448}, 132, 1},
                                   {{90, 101376}, 48, 3},
                                   {{80, 48 * 1024}, 14, 1}};
  for (const Architecture &architecture : kArchitectures)
    all.push_back(typicalLimits(architecture));
  return all;
}

static std::vector<Shape> shapes() {
  std::vector<Shape> all;
  for (int32_t rows : {0, 1, 3, 8, 64, 132, 133, 16384, kMost})
    for (int32_t columns :
         {0, 1, 256, 4096, 4097, 65536, 248320, 1 << 24, kMost})
      for (int32_t k : {1, 16, 512, 2048, 2049, 100000, kMost})
        all.push_back({rows, columns, k});
  return all;
}

static void assertFits(const SelectOptions &options, const Shape &shape,
                       const DeviceLimits &limits, Workspace workspace) {
  auto [schedule, clusterSize] = planSelect(options, shape, limits, workspace);
  ASSERT_TRUE(std::has_single_bit<unsigned>(schedule.threads));
  ASSERT_EQ(schedule.threads * schedule.rowsPerBlock % 32, 0);
  ASSERT_LE(schedule.threads * schedule.rowsPerBlock, 1024);
  ASSERT_TRUE(workspace == Workspace::Yes || !schedule.needsWorkspace());
  ASSERT_TRUE(schedule.loads == 1 || schedule.loads == 2 ||
              schedule.loads == 4);
  ASSERT_GE(schedule.residentBlocks, 1);

  ASSERT_TRUE(schedule.rowsPerBlock == 1 || schedule.threads <= 32);
  ASSERT_FALSE(schedule.registers && schedule.cluster);

  ASSERT_GE(clusterSize, 1);
  ASSERT_LE(clusterSize, schedule.grid ? kMaxGridTeam : limits.maxClusterSize);
  ASSERT_EQ(schedule.cluster, clusterSize > 1 && !schedule.grid);
  ASSERT_TRUE(!schedule.grid || 2 * shape.rows <= limits.multiprocessors);
  ASSERT_LE(int64_t{shape.rows} * clusterSize, kMost);

  ASSERT_GE(schedule.capacity, 0);
  ASSERT_GE(schedule.sortCapacity, 0);
}

TEST(Planner, PlansFitTheDevice) {
  for (const DeviceLimits &limits : devices())
    for (ElementType type : {ElementType::F16, ElementType::BF16,
                             ElementType::F32, ElementType::F64})
      for (Order order : {Order::Any, Order::Index, Order::Value})
        for (const Shape &shape : shapes())
          for (Workspace workspace : {Workspace::No, Workspace::Yes})
            ASSERT_NO_FATAL_FAILURE(assertFits(
                {.scoreType = type, .order = order}, shape, limits, workspace))
                << shape.rows << " x " << shape.columns << ", k = " << shape.k
                << ", " << byteSize(type) << "-byte scores, sm_"
                << limits.target.sm << " with " << limits.target.sharedBytes;
}

TEST(Planner, TheLargestPlansCompile) {
  for (const DeviceLimits &limits : {typicalLimits(*findArchitecture(80)),
                                     typicalLimits(*findArchitecture(90)),
                                     typicalLimits(*findArchitecture(120)),
                                     DeviceLimits{{80, 48 * 1024}, 14, 1}})
    for (ElementType type : {ElementType::BF16, ElementType::F32,
                             ElementType::F64, ElementType::I64})
      for (Shape shape : {Shape{1, 1 << 24, 100000}, Shape{kMost, 128, 8}}) {
        SelectOptions options{
            .scoreType = type, .order = Order::Value, .kthScore = true};
        SCOPED_TRACE(testing::Message() << byteSize(type) << "-byte scores in "
                                        << limits.target.sharedBytes);
        Binary binary = compileSelect(options, shape, limits, Stage::Simt);
        EXPECT_LE(binary.sharedBytes, limits.target.sharedBytes);
        EXPECT_GT(std::min(binary.capacity, binary.sortCapacity), 0);
      }
}

TEST(Planner, WithAWorkspaceNoSortIsLeftWithoutRoom) {
  for (int sm : {80, 89, 90})
    for (ElementType type : {ElementType::BF16, ElementType::F64})
      for (int32_t k : {2048, 4096, 8192}) {
        DeviceLimits limits = typicalLimits(*findArchitecture(sm));
        SelectOptions options{.scoreType = type, .order = Order::Value};
        Schedule schedule =
            planSelect(options, {200, 110000, k}, limits, Workspace::Yes)
                .schedule;
        if (schedule.longSorts)
          continue;
        KernelFamily family(selectName(options), selectSignature(options));
        EXPECT_GE(
            family.compile(schedule, limits.target, Stage::Simt).sortCapacity,
            k)
            << byteSize(type) << "-byte scores on sm_" << sm;
      }
}

TEST(Planner, StridedRowsShareAWarpHoweverLongTheyAre) {
  Schedule schedule = planSelect({.stridedColumns = true}, {8192, 1 << 16, 32},
                                 typicalLimits(*findArchitecture(90)))
                          .schedule;
  EXPECT_LE(schedule.threads, 8);
  EXPECT_EQ(schedule.method, SelectMethod::Network);
}

TEST(Planner, ARouterGetsAWarpOrLessIfItsSetsFitOne) {
  DeviceLimits limits = typicalLimits(*findArchitecture(90));
  auto plan = [&](int32_t experts, int32_t k, int32_t rows) {
    Signature signature{.parameters = {{.name = "logits",
                                        .role = Parameter::Role::Input,
                                        .rows = "rows",
                                        .columns = experts}},
                        .fixedK = k,
                        .fixedEntries = experts,
                        .sorts = false};
    return planKernel(signature, {rows, experts, 0}, limits, Workspace::No)
        .schedule;
  };
  for (int32_t experts : {8, 60, 128, 160, 384, 1024})
    for (int32_t rows : {1, 1 << 16})
      for (int32_t k : {2, 6, 8}) {
        Schedule schedule = plan(experts, k, rows);
        EXPECT_EQ(schedule.method, SelectMethod::Network);
        EXPECT_GE(schedule.threads, k);
        EXPECT_GE(schedule.threads * kLongestRun, experts);
        EXPECT_EQ(schedule.threads < 32, rows > 1 && experts <= 128);
      }
  EXPECT_NE(plan(1025, 8, 1).method, SelectMethod::Network);
  EXPECT_NE(plan(256, 64, 1).method, SelectMethod::Network);
}

TEST(Planner, NoNetworkReadsItsRowOnceForEachResult) {
  DeviceLimits limits = typicalLimits(*findArchitecture(86));
  SelectOptions narrow{.scoreType = ElementType::BF16, .stridedColumns = true};
  EXPECT_NE(planSelect(narrow, {1024, 65536, 256}, limits).schedule.method,
            SelectMethod::Network);

  for (ElementType type : {ElementType::F32, ElementType::F64})
    for (Shape shape : {Shape{4096, 4096, 256}, Shape{65536, 4096, 32},
                        Shape{1 << 20, 64, 32}}) {
      SelectOptions options{
          .scoreType = type, .order = Order::Index, .stridedColumns = true};
      Binary binary = compileSelect(options, shape, limits, Stage::Simt);
      EXPECT_GE(std::min(binary.capacity, binary.sortCapacity), shape.k)
          << byteSize(type) << "-byte scores, k = " << shape.k;
    }
}

TEST(Planner, FewLongRowsAreSplitAndManyAreNot) {
  DeviceLimits limits = typicalLimits(*findArchitecture(90));
  EXPECT_GT(planSelect({}, {8, 248320, 16}, limits).clusterSize, 1);
  EXPECT_EQ(planSelect({}, {2048, 131072, 2048}, limits).clusterSize, 1);
  EXPECT_EQ(planSelect({}, {8, 256, 8}, limits).clusterSize, 1);
}

TEST(Planner, AShortRowGetsPartOfAWarp) {
  DeviceLimits limits = typicalLimits(*findArchitecture(90));
  auto threadsFor = [&](Shape shape) {
    return planSelect({}, shape, limits).schedule.threads;
  };
  EXPECT_EQ(threadsFor({1 << 22, 4, 2}), 1);
  EXPECT_LT(threadsFor({1 << 20, 64, 6}), threadsFor({100, 64, 6}));
  EXPECT_GE(threadsFor({1 << 20, 1024, 6}), 32);
}

TEST(Planner, AWorkspaceServesLongRowsAndLongSortsOnEveryTarget) {
  for (const Architecture &architecture : kArchitectures) {
    auto planSorted = [&](Shape shape) {
      return planSelect({.order = Order::Value}, shape,
                        typicalLimits(architecture), Workspace::Yes)
          .schedule;
    };
    EXPECT_TRUE(planSorted({1, 1 << 24, 100}).grid);
    EXPECT_TRUE(planSorted({1000, 1 << 17, 20000}).longSorts);
    EXPECT_FALSE(planSorted({8, 151936, 50}).needsWorkspace());
  }
}

TEST(Planner, AnOldDriverGetsClustersInTheOldestPtxThatHasThem) {
  DeviceLimits limits = typicalLimits(*findArchitecture(90));
  limits.target.newPtx = false;
  Binary binary = compileSelect({}, {8, 248320, 16}, limits, Stage::Ptx);
  EXPECT_TRUE(binary.cluster);
  EXPECT_NE(binary.code.find(".version 7.8"), std::string::npos);
}

static DeviceLimits cpuOf(int threads, const char *processor = "znver3") {
  return {{.processor = processor}, threads};
}

TEST(Planner, ACpusThreadsShareOnlyAFewLongRows) {
  auto threadsFor = [](const Shape &shape, int threads) {
    Plan plan = planSelect({}, shape, cpuOf(threads));
    EXPECT_TRUE(plan.schedule.cpu);
    return plan.clusterSize;
  };
  EXPECT_EQ(threadsFor({1, 1 << 24, 100}, 8), 8);
  EXPECT_EQ(threadsFor({1, 1 << 24, 100}, 1), 1);
  EXPECT_EQ(threadsFor({1, 1 << 24, 1 << 23}, 2), 1);
  EXPECT_EQ(threadsFor({64, 1 << 24, 100}, 8), 1);
  EXPECT_EQ(threadsFor({1, 151936, 100}, 8), 1);
}

TEST(Planner, EachProcessorHasItsOwnEntryInTheCache) {
  auto keyFor = [](const char *processor) {
    DeviceLimits limits = cpuOf(1, processor);
    return kernelKey(selectName({}), planSelect({}, {1, 99, 9}, limits),
                     limits.target);
  };
  EXPECT_NE(keyFor("znver3,+avx2"), keyFor("znver3,-avx2"));
}

TEST(Planner, ARangeHoldsThePlanOfEachOfItsShapesOnce) {
  constexpr ShapeRange kRange{{1, 0, 5}, {3000, 300000, 70}};
  std::mt19937 random;
  // Logarithms are uniform, and half of the draws are next to a power of two.
  auto draw = [&](int32_t Shape::*extent) {
    int32_t scale = 1 << random() % 20;
    auto step = static_cast<int32_t>(random() % (random() % 2 ? 2 : scale));
    return std::clamp(scale + step, kRange.least.*extent, kRange.most.*extent);
  };
  for (const DeviceLimits &limits :
       {typicalLimits(*findArchitecture(90)),
        DeviceLimits{{121, 101376}, 48, 8}, cpuOf(8)})
    for (ElementType type : {ElementType::BF16, ElementType::F64}) {
      SelectOptions options{.scoreType = type, .order = Order::Value};
      std::vector<PlannedRange> ranges =
          planKernelRange(selectSignature(options), kRange, limits);
      for (int count = 0; count < 500; ++count) {
        Shape shape{draw(&Shape::rows), draw(&Shape::columns), draw(&Shape::k)};
        std::vector<Plan> plans;
        for (const auto &[shapes, plan] : ranges)
          if (shapes.contains(shape))
            plans.push_back(plan);
        ASSERT_TRUE(plans == std::vector{planSelect(options, shape, limits)})
            << toString({shape, shape});
      }
    }
}

static Signature groupingOf(int experts, int blockSize) {
  return describeProgram(
      ProgramName{"group",
                  {{"experts", std::to_string(experts)},
                   {"block_size", std::to_string(blockSize)}}});
}

TEST(Planner, AGroupingIsSharedOnceItsStoresAreMany) {
  auto plan = [](int blockSize, int32_t entries, int sm, Workspace workspace) {
    return planKernel(groupingOf(256, blockSize), {1, entries, 0},
                      typicalLimits(*findArchitecture(sm)), workspace);
  };
  EXPECT_EQ(plan(16, 256, 90, Workspace::Yes).clusterSize, 1);
  EXPECT_TRUE(plan(128, 256, 90, Workspace::Yes).schedule.cluster);
  EXPECT_TRUE(plan(16, 8192, 90, Workspace::Yes).schedule.cluster);
  EXPECT_TRUE(plan(16, 8192, 80, Workspace::Yes).schedule.grid);
  EXPECT_TRUE(plan(16, 131072, 90, Workspace::Yes).schedule.grid);
  EXPECT_TRUE(plan(16, 131072, 90, Workspace::No).schedule.cluster);
}

TEST(Planner, AGroupingsPlansFitTheDeviceAndAreFew) {
  Signature signature = groupingOf(896, 64);
  for (const DeviceLimits &limits : devices())
    for (Workspace workspace : {Workspace::No, Workspace::Yes}) {
      std::set<Schedule> schedules;
      for (const auto &[shapes, plan] :
           planKernelRange(signature, shapesOf(signature), limits, workspace)) {
        const auto &[schedule, blocks] = plan;
        ASSERT_TRUE(workspace == Workspace::Yes || !schedule.grid);
        ASSERT_EQ(schedule.cluster, blocks > 1 && !schedule.grid);
        ASSERT_LE(blocks, schedule.grid ? kMaxGridTeam : limits.maxClusterSize);
        ASSERT_TRUE(blocks == 1 || int64_t{blocks} * shapes.most.rows <=
                                       limits.multiprocessors);
        schedules.insert(schedule);
      }
      EXPECT_LE(schedules.size(), 9U);
    }
}

TEST(Planner, AServingEngineNeedsFewKernels) {
  DeviceLimits limits = typicalLimits(*findArchitecture(90));
  std::set<Schedule> schedules;
  for (const auto &[shapes, plan] :
       planKernelRange(selectSignature({}),
                       {{1, 1000, 2048}, {1024, 131072, 2048}}, limits))
    schedules.insert(plan.schedule);
  EXPECT_LE(schedules.size(), 16U);
}

TEST(Planner, AQuantileOfManyShortRowsTakesAWarpAtMostForEach) {
  ProgramName name = parseProgramName("quantile(q=scalar, scores=f64)");
  KernelFamily family(name, describeProgram(name));
  family.fallback = Fallback::No;
  for (int sm : {86, 90})
    for (int32_t columns : {9, 64, 65, 2048}) {
      DeviceLimits limits = typicalLimits(*findArchitecture(sm));
      Schedule schedule =
          planKernel(describeProgram(name), {100'000, columns, 0}, limits)
              .schedule;
      EXPECT_LE(schedule.threads, 32) << columns;
      // A network that is too short would read the row once for each place.
      EXPECT_TRUE(schedule.method != SelectMethod::Network ||
                  schedule.capacity >= columns);
      EXPECT_EQ(family.compile(schedule, limits.target, Stage::Simt).capacity,
                schedule.capacity);
    }
}
