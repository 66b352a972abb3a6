#include "Grid.h"

#include "topk/Support/Error.h"

#include "llvm/Support/FormatVariadic.h"

#include <algorithm>
#include <array>
#include <limits>

using llvm::formatv;

namespace topk::emulator {

static const char *spell(ParameterKind kind) {
  constexpr std::array kNames = {"a matrix", "an int32", "an int64", "a float",
                                 "a double"};
  static_assert(kNames.size() == std::variant_size_v<Argument>);
  return kNames[static_cast<size_t>(kind)];
}

static const void *addressOf(const MatrixArgument &argument) {
  return &argument.matrix;
}

static const void *addressOf(const auto &scalar) { return &scalar; }

Grid::Grid(const Kernel &kernel, const Launch &launch,
           const DeviceLimits &limits)
    : kernel(kernel), arguments(launch.arguments) {
  auto refuse = [&](const std::string &reason) {
    throw Error(ErrorKind::Device,
                "cannot launch kernel '" + kernel.name + "': " + reason);
  };

  int mostBlocks =
      kernel.cluster ? std::min(limits.maxClusterSize, kMaxClusterSize) : 1;
  if (kernel.grid)
    mostBlocks = kMaxGridTeam;
  if (launch.clusterSize < 1 || launch.clusterSize > mostBlocks)
    refuse(formatv("the cluster size is {0}, but must be from 1 to {1}",
                   launch.clusterSize, mostBlocks));
  int rowBlocks = launch.clusterSize;
  if (kernel.grid) {
    int room = std::min<int>(limits.multiprocessors,
                             kMaxWaveThreads / kernel.blockSize);
    rowBlocks = std::clamp(room / std::max(launch.rows, 1), 1, rowBlocks);
  }
  int mostRows = std::numeric_limits<int32_t>::max() / rowBlocks;
  if (launch.rows < 0 || launch.rows > mostRows)
    refuse(formatv("there are {0} rows, but a grid holds from 0 to {1}",
                   launch.rows, mostRows));
  cooperative = kernel.grid && rowBlocks > 1 && launch.rows > 0;
  waves = cooperative ? 1 : launch.rows;
  waveBlocks = cooperative ? launch.rows * rowBlocks : rowBlocks;
  clusterSize = kernel.grid ? 1 : rowBlocks;

  if (arguments.size() != kernel.parameters.size())
    refuse(formatv("it takes {0} arguments, but got {1}",
                   kernel.parameters.size(), arguments.size()));

  for (size_t i = 0; i < arguments.size(); ++i) {
    auto kind = static_cast<ParameterKind>(arguments[i].index());
    if (kind != kernel.parameters[i])
      refuse(formatv("argument {0} is {1}, but must be {2}", i, spell(kind),
                     spell(kernel.parameters[i])));
    values.push_back(std::visit(
        [](const auto &value) { return addressOf(value); }, arguments[i]));
  }
}

std::string Grid::describe(ThreadId thread) const {
  return formatv("block {0}, thread {1}", numberOf(thread / kernel.blockSize),
                 thread % kernel.blockSize);
}

std::string Grid::describe(ThreadId thread, const Site &site) const {
  return describe(thread) + " at " + site.location;
}

void Grid::report(ThreadId thread, const Site &site,
                  const llvm::Twine &fault) const {
  throw Error(ErrorKind::Device, "kernel '" + kernel.name + "', " +
                                     describe(thread, site) + ": " +
                                     fault.str());
}

} // namespace topk::emulator
