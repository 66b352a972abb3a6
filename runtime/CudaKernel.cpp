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

namespace {

/// Collects what the driver's compiler has to say about a kernel.
class CompilerLog {
  const Binary &binary;
  std::array<char, 2048> text{};

public:
  explicit CompilerLog(const Binary &binary) : binary(binary) {}
  CompilerLog(const CompilerLog &) = delete;
  CompilerLog &operator=(const CompilerLog &) = delete;

  template <typename... Parameters>
  void check(const Call<Parameters...> &call,
             std::type_identity_t<Parameters>... arguments) const {
    Status status = call.unchecked(arguments...);
    if (status == Status::UnsupportedPtxVersion) {
      int ptx = findPtxVersion(binary.code);
      throw Error(ErrorKind::Unavailable,
                  "the CUDA driver, for CUDA " + describeVersion() +
                      ", is too old for PTX " + std::to_string(ptx / 10) + "." +
                      std::to_string(ptx % 10) + ", which kernel " +
                      binary.name + " uses; update the driver");
    }
    if (status != Status::Success)
      fail(call.name(), status, "kernel " + binary.name, text.data());
  }

  std::array<JitOption, 2> options = {JitOption::ErrorLog,
                                      JitOption::ErrorLogBytes};
  /// The driver takes an integer option in the place of a pointer.
  std::array<void *, 2> values = {text.data(),
                                  reinterpret_cast<void *>(text.size() - 1)};
};

class CudaKernel final : public LoadedKernel {
public:
  CudaKernel(const ContextRef &context, const Binary &binary)
      : context(context), subject("kernel " + binary.name),
        threads(binary.threads), sharedBytes(binary.sharedBytes),
        cluster(binary.cluster), dependentLaunch(binary.dependentLaunch),
        module(nullptr, Unload{context}) {
    ContextScope scope(context);
    BesideCapture beside;
    CompilerLog log(binary);
    Module loaded = nullptr;
    log.check(driver().moduleLoad, &loaded, binary.code.c_str(),
              log.options.size(), log.options.data(), log.values.data());
    module.reset(loaded);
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
    LaunchConfig config{.grid = {kMaxClusterSize, 1, 1},
                        .block = {threads, 1, 1},
                        .sharedBytes = sharedBytes};
    driver().largestCluster(subject, &largestCluster, function, &config);
  }

  void launch(const Launch &launch) override {
    if (launch.arguments.size() > kMaxKernelArguments)
      throw Error(ErrorKind::BadInput, subject + " has more than " +
                                           std::to_string(kMaxKernelArguments) +
                                           " arguments");
    std::array<void *, kMaxKernelArguments> parameters{};
    std::ranges::transform(launch.arguments, parameters.begin(),
                           parameterAddress);

    // Whether more than 8 blocks fit depends on the chip, and any number gives
    // the same result.
    auto clusterSize = static_cast<unsigned>(
        std::clamp(largestCluster, 1, launch.clusterSize));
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
    if (dependentLaunch && launch.dependent)
      attributes[config.attributeCount++] = {
          LaunchAttribute::Kind::ProgrammaticStreamSerialization, {1}};

    ContextScope scope(context);
    driver().launchKernel(subject, &config, function, parameters.data(),
                          nullptr);
  }

private:
  struct Unload {
    ContextRef context;
    void operator()(Module module) const {
      dispose(context, driver().moduleUnload, module);
    }
  };

  ContextRef context;
  std::string subject;
  unsigned threads;
  unsigned sharedBytes;
  bool cluster;
  int largestCluster = 1;
  bool dependentLaunch;
  std::unique_ptr<OpaqueModule, Unload> module;
  Function function = nullptr;
};

} // namespace

std::string cuda::assemble(const ContextRef &context, const Binary &binary) {
  ContextScope scope(context);
  BesideCapture beside;
  CompilerLog log(binary);
  Link link = nullptr;
  log.check(driver().linkCreate, log.options.size(), log.options.data(),
            log.values.data(), &link);
  auto destroy = [](Link link) { driver().linkDestroy.unchecked(link); };
  std::unique_ptr<OpaqueLink, decltype(destroy)> owner(link);
  log.check(driver().linkAddData, link, JitInput::Ptx, binary.code.c_str(),
            binary.code.size() + 1, binary.name.c_str(), 0, nullptr, nullptr);
  void *cubin = nullptr;
  size_t bytes = 0;
  log.check(driver().linkComplete, link, &cubin, &bytes);
  return {static_cast<const char *>(cubin), bytes};
}

std::unique_ptr<LoadedKernel> cuda::load(const ContextRef &context,
                                         const Binary &binary) {
  return std::make_unique<CudaKernel>(context, binary);
}
