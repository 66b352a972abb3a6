#include "CudaKernel.h"

#include <algorithm>
#include <array>

using namespace topk;
using namespace topk::cuda;

int cuda::findPtxVersion(std::string_view ptx) {
  constexpr std::string_view kDirective = ".version ";
  size_t at = ptx.find(kDirective);
  if (at == std::string_view::npos || ptx.size() < at + kDirective.size() + 3)
    return 0;
  std::string_view number = ptx.substr(at + kDirective.size());
  return 10 * (number[0] - '0') + (number[2] - '0');
}

/// The address of what the kernel takes by value for `argument`.
static void *parameterAddress(const Argument &argument) {
  const void *address = std::visit(
      []<typename T>(const T &value) -> const void * {
        if constexpr (std::is_same_v<T, MatrixArgument>)
          return &value.matrix;
        else
          return &value;
      },
      argument);
  return const_cast<void *>(address);
}

static Module loadModule(const Binary &binary, const std::string &subject) {
  std::array<char, 2048> log{};
  std::array options = {JitOption::ErrorLog, JitOption::ErrorLogBytes};
  // The driver takes an integer option in the place of a pointer.
  std::array<void *, 2> values = {log.data(),
                                  reinterpret_cast<void *>(log.size() - 1)};
  Module module = nullptr;
  Status status = driver().moduleLoad.unchecked(&module, binary.code.c_str(),
                                                options.size(), options.data(),
                                                values.data());
  if (status == Status::UnsupportedPtxVersion) {
    int ptx = findPtxVersion(binary.code);
    throw Error(ErrorKind::Unavailable,
                "the CUDA driver, for CUDA " + describeVersion() +
                    ", is too old for PTX " + std::to_string(ptx / 10) + "." +
                    std::to_string(ptx % 10) + ", which " + subject +
                    " uses; update the driver");
  }
  if (status != Status::Success)
    fail(driver().moduleLoad.name(), status, subject, log.data());
  return module;
}

namespace {

class CudaKernel final : public LoadedKernel {
public:
  CudaKernel(const ContextRef &context, const Binary &binary,
             int multiprocessors)
      : owner(context), context(context), subject("kernel " + binary.name),
        threads(binary.threads), sharedBytes(binary.sharedBytes),
        cluster(binary.cluster), grid(binary.grid),
        residentBlocks(multiprocessors),
        dependentLaunch(binary.dependentLaunch) {
    ContextScope scope(context);
    BesideCapture beside;
    module.reset(loadModule(binary, subject), [context](Module loaded) {
      dispose(context, driver().moduleUnload, loaded);
    });
    // Under lazy loading, this is what brings the code onto the device.
    driver().moduleGetFunction(subject, &function, module.get(),
                               binary.name.c_str());
    driver().functionSetAttribute(subject, function,
                                  FunctionAttribute::MaxDynamicSharedBytes,
                                  binary.sharedBytes);
    if (!cluster)
      return;
    driver().functionSetAttribute(
        subject, function, FunctionAttribute::NonPortableClusterSizeAllowed, 1);
    findLargestCluster();
  }

  void moveTo(const ContextRef &green) {
    context = green;
    if (const auto &getResource = driver().contextGetResource; grid) {
      Resource resource{};
      if (getResource)
        (*getResource)(subject, context.handle, &resource,
                       Resource::Kind::Multiprocessors);
      residentBlocks = static_cast<int>(resource.multiprocessors);
    }
    if (!cluster)
      return;
    ContextScope scope(context);
    BesideCapture beside;
    findLargestCluster();
  }

  void launch(const Launch &launch) override {
    if (launch.arguments.size() > kMaxKernelArguments)
      throw Error(ErrorKind::BadInput, subject + " has more than " +
                                           std::to_string(kMaxKernelArguments) +
                                           " arguments");
    std::array<void *, kMaxKernelArguments> parameters{};
    std::ranges::transform(launch.arguments, parameters.begin(),
                           parameterAddress);

    // How many blocks fit depends on the chip and on the context's share of it,
    // and any number gives the same result.
    auto clusterSize = static_cast<unsigned>(std::clamp(
        grid ? residentBlocks / std::max(launch.rows, 1) : largestCluster, 1,
        launch.clusterSize));
    std::array<LaunchAttribute, 2> attributes;
    LaunchConfig config{
        .grid = {static_cast<unsigned>(launch.rows) * clusterSize, 1, 1},
        .block = {threads, 1, 1},
        .sharedBytes = sharedBytes,
        .stream = launch.stream,
        .attributes = attributes.data(),
        .attributeCount = 0};
    if (cluster)
      attributes[config.attributeCount++] = {
          LaunchAttribute::Kind::ClusterDimension, {clusterSize, 1, 1}};
    if (grid && clusterSize > 1)
      attributes[config.attributeCount++] = {LaunchAttribute::Kind::Cooperative,
                                             {1}};
    if (dependentLaunch && launch.dependent)
      attributes[config.attributeCount++] = {
          LaunchAttribute::Kind::ProgrammaticStreamSerialization, {1}};

    // A green context must not be current in two threads at once. A stream of
    // its own takes the work there, and a default one means that it is current.
    ContextScope scope(isDefaultStream(launch.stream) ? context : owner);
    driver().launchKernel(subject, &config, function, parameters.data(),
                          nullptr);
  }

private:
  /// The answer is for the current context.
  void findLargestCluster() {
    LaunchConfig config{.grid = {kMaxClusterSize, 1, 1},
                        .block = {threads, 1, 1},
                        .sharedBytes = sharedBytes};
    driver().largestCluster(subject, &largestCluster, function, &config);
  }

  /// The module is in `owner`. Work goes to `context`, which is the same or a
  /// green context of it.
  ContextRef owner, context;
  std::string subject;
  unsigned threads;
  unsigned sharedBytes;
  bool cluster, grid;
  /// The blocks that a cooperative launch surely has room for.
  int residentBlocks;
  int largestCluster = 1;
  bool dependentLaunch;
  std::shared_ptr<OpaqueModule> module;
  Function function = nullptr;
};

} // namespace

std::unique_ptr<LoadedKernel> cuda::load(const ContextRef &context,
                                         const Binary &binary,
                                         int multiprocessors) {
  return std::make_unique<CudaKernel>(context, binary, multiprocessors);
}

std::unique_ptr<LoadedKernel> cuda::shareWith(const ContextRef &green,
                                              const LoadedKernel &kernel) {
  auto shared =
      std::make_unique<CudaKernel>(dynamic_cast<const CudaKernel &>(kernel));
  shared->moveTo(green);
  return shared;
}
