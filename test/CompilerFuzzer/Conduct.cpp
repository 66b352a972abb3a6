// Makes up a launch's arguments, and lays each matrix between guard bands.

#include "Conduct.h"

#include "Generate.h"
#include "Judge.h"
#include "KernelFamily.h"
#include "Record.h"
#include "Support/GuardedMatrix.h"
#include "Support/GuardedWorkspace.h"
#include "topk/Support/Error.h"

#include <algorithm>
#include <bit>

using namespace topk;
using namespace topk::fuzz;

static test::Row drawRow(Dice &dice, Type type, int32_t columns) {
  if (type.isFloat())
    return dice
        .pick(dice.oneIn(2) ? test::benchmarkDistributions()
                            : test::hostileDistributions())
        .draw(type.inMemory(), columns, dice.engine);
  uint64_t mask = dice.pick<uint64_t>({3, 255, UINT64_MAX});
  test::Row row(columns);
  for (test::Bits &bits : row)
    bits = wrap((dice.engine() & mask) - mask / 4,
                {.bits = 8 * byteSize(type.inMemory())});
  return row;
}

static Argument toArgument(uint64_t bits, Type type) {
  if (type.isFloat())
    return type.bits == 64 ? Argument(std::bit_cast<double>(bits))
                           : std::bit_cast<float>(static_cast<uint32_t>(bits));
  return type.bits == 64 ? Argument(static_cast<int64_t>(bits))
                         : static_cast<int32_t>(bits);
}

namespace {
/// The arguments of one launch, on the device and on the host.
class Arguments {
public:
  Arguments(Device &device, const Program &program, const Run &run,
            const WorkspaceSize &size)
      : workspace(device) {
    for (const Node &node : program.body.nodes) {
      if (!isAmong(node.op, Op::Input, Op::Argument))
        continue;
      // An argument stays the same when shrinking removes another.
      Value value = node.results[0];
      Dice dice{run.seed, static_cast<uint32_t>(value.id)};
      if (node.op != Op::Argument) {
        addMatrix(device, node, run, dice);
        continue;
      }
      uint64_t bits = drawRow(dice, value.type, 1)[0];
      onHost.scalars[value.id] = bits;
      onDevice.push_back(toArgument(bits, value.type));
    }
    onDevice.insert(onDevice.end(), {run.capacityCap, run.rows});
    if (size == WorkspaceSize{})
      return;
    WorkspaceLayout layout(size, run.rows, run.slots);
    std::ranges::copy(layout.arguments(workspace.provider()(layout.bytes())),
                      std::back_inserter(onDevice));
  }

  /// Fetches the matrices, and describes a write outside one.
  std::optional<std::string> download() {
    for (auto &[id, matrix] : matrices) {
      matrix.download();
      if (std::optional<int64_t> offset = matrix.findDamage())
        return "v" + std::to_string(id) + " at element " +
               std::to_string(*offset);
    }
    return workspace.findDamage();
  }

  std::vector<Argument> onDevice;
  HostArguments onHost;

private:
  void addMatrix(Device &device, const Node &node, const Run &run, Dice &dice) {
    auto [id, type] = node.results[0];
    bool isInput = isAmong(node.op, Op::Input, Op::Updated);
    int32_t rows = run.rows - dice.oneIn(10), columns = run.columns;
    if (dice.between(0, 9) < (isInput ? 1 : 6))
      columns = dice.between(0, dice.pick({10, 40, 300, 1200}));
    if (!isInput)
      columns = std::max<int32_t>(columns, node.b);
    else if (node.b != 0)
      columns = std::max(dice.near(columns >> node.b), 0);
    test::Layout layout{.offset = dice.oneIn(3) ? 0 : dice.between(1, 7),
                        .columnStride = node.a ? dice.pick({1, 2, 3, -1}) : 1};
    layout.rowStride =
        columns * std::abs(layout.columnStride) + dice.pick({0, 0, 1, 5});
    test::GuardedMatrix &matrix =
        matrices
            .try_emplace(id, device, type.inMemory(), rows, columns, layout,
                         kPoison)
            .first->second;
    for (int32_t row = 0; isInput && row < rows; ++row) {
      test::Row contents = drawRow(dice, type, columns);
      for (int32_t column = 0; column < columns; ++column)
        matrix.set(row, column, contents[column]);
    }
    matrix.upload();
    onHost.matrices[id] = matrix.onHost();
    onDevice.emplace_back(MatrixArgument{
        matrix.onDevice(), byteSize(type.inMemory()), node.op != Op::Input});
  }

  std::map<int, test::GuardedMatrix> matrices;
  test::GuardedWorkspace workspace;
};
} // namespace

static std::optional<std::string> launch(const Experiment &experiment,
                                         const Run &run, Device &device,
                                         LoadedKernel &kernel,
                                         const WorkspaceSize &workspace,
                                         Executed &executed) {
  const Program &program = experiment.program;
  Arguments arguments(device, program, run, workspace);
  // This comes first, since it refuses a program that would not end.
  std::vector<Expectation> expected;
  expected.reserve(run.rows);
  for (int32_t row = 0; row < run.rows; ++row)
    expected.push_back(evaluate(program, arguments.onHost, row, executed));

  int together = experiment.schedule.rowsPerBlock;
  kernel.launch({.rows = (run.rows + together - 1) / together,
                 .clusterSize = run.clusterSize,
                 .arguments = arguments.onDevice});
  device.synchronize(nullptr);
  if (auto damage = arguments.download())
    return "stray write: " + *damage;
  for (int32_t row = 0; row < run.rows; ++row)
    if (auto difference =
            findDifference(program, arguments.onHost, row, expected[row]))
      return "wrong result: " + *difference;
  return std::nullopt;
}

static std::string describeError(const Error &error) {
  switch (error.kind()) {
  case ErrorKind::BadInput:
    return std::string("invalid experiment: ") + error.what();
  case ErrorKind::Compilation:
    return std::string("not compiled: ") + error.what();
  default:
    return std::string("device error: ") + error.what();
  }
}

std::optional<std::string> fuzz::conduct(Experiment experiment, Device &device,
                                         bool plantFault,
                                         Coverage &coverage) try {
  adapt(experiment, device.limits());
  auto compileTo = [&](Stage stage) {
    return compile(record(experiment.program, plantFault),
                   {experiment.target, experiment.schedule, stage});
  };
  Binary binary = compileTo(stageOf(device.codeFormat()));
  std::unique_ptr<LoadedKernel> kernel = device.load(binary);
  if (experiment.alsoPtx && device.codeFormat() == CodeFormat::Bitcode)
    compileTo(Stage::Ptx);

  Executed executed;
  for (const Run &run : experiment.runs)
    if (auto failure =
            launch(experiment, run, device, *kernel,
                   experiment.schedule.cpu ? WorkspaceSize{} : binary.workspace,
                   executed))
      return failure;
  coverage.add(experiment, device.limits(), executed);
  return std::nullopt;
} catch (const Error &error) {
  if (std::string_view(error.what())
          .find("shared memory, but the target has") == std::string_view::npos)
    return describeError(error);
  // A warp of fewer rows needs fewer copies of each array.
  if (Schedule &schedule = experiment.schedule;
      schedule.threads < 32 && !schedule.cpu) {
    schedule.threads *= 2;
    schedule.rowsPerBlock = 32 / schedule.threads;
    return conduct(std::move(experiment), device, plantFault, coverage);
  }
  coverage.addTooLarge();
  return std::nullopt;
}

std::string fuzz::compileToPtx(Experiment experiment, int sm) {
  const Architecture *architecture = findArchitecture(sm);
  if (!architecture)
    throw Error(ErrorKind::BadInput, "there is no sm_" + std::to_string(sm));
  DeviceLimits limits = typicalLimits(*architecture);
  limits.target.newPtx = true;
  adapt(experiment, limits);
  return compile(record(experiment.program, /*plantFault=*/false),
                 {experiment.target, experiment.schedule, Stage::Ptx})
      .code;
}

void fuzz::rehearse(Experiment experiment, Device &device, Coverage &coverage) {
  adapt(experiment, device.limits());
  Executed executed;
  for (const Run &run : experiment.runs) {
    Arguments arguments(device, experiment.program, run, {});
    for (int32_t row = 0; row < run.rows; ++row)
      evaluate(experiment.program, arguments.onHost, row, executed);
  }
  coverage.add(experiment, device.limits(), executed);
}
