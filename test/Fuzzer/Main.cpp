// topk-fuzz: compares the shipped programs with their oracles, on random input.

#include "Campaign.h"
#include "CpuDevice.h"
#include "CudaDevice.h"
#include "Support/Plans.h"
#include "topk/Support/Error.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/WithColor.h"

using namespace topk;
using namespace topk::fuzz;
namespace cl = llvm::cl;

constexpr Budget kSmall = {.perThread = 32,
                           .perSortedResult = 128,
                           .perCase = 1 << 10,
                           .mostPerCase = 1 << 16,
                           .mostPerSelection = 2 << 20,
                           .mostPerKernel = 1 << 19,
                           .mostRows = 48,
                           .mostColumns = 60'000,
                           .mostGridThreads = 1 << 11};
constexpr Budget kLarge = {.perThread = 0,
                           .perSortedResult = 1,
                           .perCase = 1 << 13,
                           .mostPerCase = 1 << 16,
                           .mostPerSelection = 12 << 20,
                           .mostPerKernel = 6 << 20,
                           .mostRows = 1024,
                           .mostColumns = 260'000,
                           .mostGridThreads = 1 << 18};

namespace {

enum class DeviceKind { Emulator, Cpu, Cuda };
enum class Size { Small, Large };

struct Flags {
  cl::OptionCategory category{"Options"};
  cl::opt<DeviceKind> device{
      "device", cl::desc("Where to run"), cl::cat(category),
      cl::values(clEnumValN(DeviceKind::Emulator, "emulator",
                            "A GPU's code, with every check (default)"),
                 clEnumValN(DeviceKind::Cpu, "cpu", "Native code on the host"),
                 clEnumValN(DeviceKind::Cuda, "cuda", "The first GPU"))};
  cl::opt<Size> size{
      "size", cl::desc("The size of the cases"), cl::cat(category),
      cl::values(
          clEnumValN(Size::Small, "small", "The emulator's default"),
          clEnumValN(Size::Large, "large", "The other devices' default"))};
  cl::list<std::string> programs{
      "program", cl::CommaSeparated,
      cl::desc("Only these: select, sample, route, merge, select_blocks, "
               "group, accept, sample_shard, kth, quantile"),
      cl::cat(category)};
  cl::opt<uint32_t> seed{"seed",
                         cl::desc("Decides every case (default: random)"),
                         cl::cat(category)};
  cl::opt<uint32_t> seconds{"seconds",
                            cl::desc("Stop after this long (default: 60)"),
                            cl::init(60), cl::cat(category)};
  cl::opt<uint32_t> kernels{
      "kernels",
      cl::desc("Stop after this many kernels of each program instead"),
      cl::init(UINT32_MAX), cl::cat(category)};
  cl::opt<unsigned> jobs{"jobs", cl::desc("Threads to use (default: 1)"),
                         cl::init(1), cl::cat(category)};
  cl::opt<std::string> replay{"replay", cl::desc("Run one case of a seed"),
                              cl::value_desc("KERNEL:CASE[:STEPS]"),
                              cl::cat(category)};
  cl::opt<bool> plantFault{
      "plant-fault",
      cl::desc("Hide each row's last score from the kernels, to see a failure"),
      cl::cat(category)};
  cl::opt<bool> cpuSchedules{
      "cpu-schedules",
      cl::desc("Give the kernels a CPU's schedules, for the emulator to check"),
      cl::cat(category)};
  cl::opt<std::string> processor{
      "processor",
      cl::desc("With --device cpu, an older processor to compile for, such as "
               "x86-64"),
      cl::cat(category)};
  cl::opt<bool> verbose{"verbose", cl::desc("Describe each kernel"),
                        cl::cat(category)};
};

} // namespace

static bool isGiven(const cl::Option &option) {
  return option.getNumOccurrences() != 0;
}

static bool run(const Flags &options, const char *program) {
  if (options.jobs < 1 || options.jobs > 1024)
    throw Error(ErrorKind::BadInput, "--jobs must be from 1 to 1024");
  if (isGiven(options.replay) && !isGiven(options.seed))
    throw Error(ErrorKind::BadInput, "--replay needs --seed");
  std::vector<std::string> programs(options.programs.begin(),
                                    options.programs.end());
  if (programs.empty())
    programs.assign(kProgramNames.begin(), kProgramNames.end());
  for (const std::string &name : programs)
    if (!llvm::is_contained(kProgramNames, name))
      throw Error(ErrorKind::BadInput,
                  "there is no program named '" + name + "'");

  // It keeps the GPU's context alive from one kernel to the next.
  std::unique_ptr<Device> hardware;
  if (options.device == DeviceKind::Cuda)
    hardware = createCudaDevice();
  else if (options.device == DeviceKind::Cpu)
    hardware = createCpu(test::kCpuThreads, options.processor);
  constexpr std::array kDeviceNames = {"emulator", "cpu", "cuda"};
  bool large =
      isGiven(options.size) ? options.size == Size::Large : bool(hardware);
  uint32_t seed = isGiven(options.seed) ? options.seed : std::random_device()();
  FuzzSettings settings = {
      .seed = seed,
      .programs = programs,
      .hardware = hardware ? std::optional(hardware->limits()) : std::nullopt,
      .cpuSchedules = options.cpuSchedules || options.device == DeviceKind::Cpu,
      .budget = large ? kLarge : kSmall,
      .plantFault = options.plantFault,
      .verbose = options.verbose,
      .command = llvm::formatv(
          "{0} --device {1} --size {2} --seed {3}{4}{5}", program,
          kDeviceNames.at(static_cast<size_t>(options.device.getValue())),
          large ? "large" : "small", seed,
          options.plantFault ? " --plant-fault" : "",
          options.cpuSchedules ? " --cpu-schedules" : "")};
  if (isGiven(options.processor))
    settings.command += " --processor " + options.processor;
  if (isGiven(options.replay))
    return replay(settings, CaseName::parse(programs.front(), options.replay));

  llvm::outs() << "seed " << seed << ", on "
               << (hardware ? hardware->name() : "the emulator") << '\n';
  llvm::outs().flush();
  bool timed = isGiven(options.seconds) || !isGiven(options.kernels);
  std::chrono::seconds duration(timed ? options.seconds : UINT32_MAX);
  Tally tally(programs, !hardware || hardware->limits().maxClusterSize > 1,
              settings.cpuSchedules);
  if (!runCampaign(settings, {options.kernels, duration, options.jobs}, tally))
    return false;
  tally.print(llvm::outs());
  std::vector<std::string> unreached = tally.findUnreached();
  for (const std::string &name : unreached)
    llvm::outs() << "FAILED: no row reached " << name << '\n';
  return unreached.empty();
}

int main(int argc, char **argv) {
  Flags options;
  cl::HideUnrelatedOptions(options.category);
  if (!cl::ParseCommandLineOptions(
          argc, argv,
          "Compares the programs with their oracles, on random input\n",
          &llvm::errs()))
    return 2;
  try {
    return run(options, argv[0]) ? 0 : 1;
  } catch (const Error &error) {
    llvm::WithColor::error() << error.what() << '\n';
    return error.kind() == ErrorKind::BadInput ? 2 : 1;
  }
}
