// `topk explain`: plans and compiles a kernel without running it.

#include "Commands.h"
#include "Field.h"
#include "SelectProgram.h"
#include "Spellings.h"

using namespace topk;
using namespace topk::command;

static void printPlan(const ExplainRequest &request, const DeviceLimits &limits,
                      const Plan &plan, const Binary &binary) {
  const SelectOptions &options = request.options;
  const Schedule &schedule = plan.schedule;
  field("problem") << "the " << request.shape.k
                   << (options.largest ? " largest" : " smallest")
                   << " in each row of " << request.shape.rows << " x "
                   << request.shape.columns << ' '
                   << spell(options.scoreType) << '\n';
  field("ordering") << "order " << spell(kOrders, options.order) << ", ties "
                    << spell(kTies, options.ties) << ", NaN "
                    << spell(kNanOrders, options.nan) << '\n';
  field("target") << spellArchitecture(limits.target.sm) << ", assuming "
                  << limits.multiprocessors << " multiprocessors\n";
  field("method") << spell(kMethods, plan.method) << '\n';
  field("threads per row") << schedule.threads * plan.clusterSize
                           << (schedule.registers
                                   ? ", holding it in registers\n"
                                   : "\n");
  field("blocks per row") << plan.clusterSize
                          << (schedule.cluster ? ", as a cluster\n" : "\n");
  field("grid") << int64_t{countBlocks(plan, request.shape.rows)} *
                       plan.clusterSize
                << " blocks of " << binary.threads << " threads\n";
  field("resident blocks") << schedule.residentBlocks
                           << " per multiprocessor, at least\n";
  field("loads in flight") << schedule.loads << " x 16 bytes per thread\n";
  field("candidate buffer") << schedule.capacity << " entries\n";
  if (options.order != Order::Any)
    field("sort buffer") << schedule.sortCapacity << " entries\n";
  field("shared memory") << binary.sharedBytes << " of "
                         << limits.target.sharedBytes << " bytes per block\n";
  field("dependent launch") << (binary.dependentLaunch ? "yes\n" : "no\n");
  field("kernel") << binary.name << ", " << binary.code.size()
                  << " bytes of PTX\n";
}

void command::runExplain(const ExplainRequest &request) {
  DeviceLimits limits = typicalLimits(request.architecture);
  Plan plan = planSelect(request.options, request.shape, limits);
  Binary binary =
      selectFamily(request.options)
          .compile(plan, limits.target, request.emit.value_or(Stage::Ptx));
  if (request.emit)
    std::cout << binary.code << (binary.code.ends_with('\n') ? "" : "\n");
  else
    printPlan(request, limits, plan, binary);
}
