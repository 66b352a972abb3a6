// Takes a shape and a stream to a loaded kernel of one family, and launches it.

#ifndef TOPK_RUNTIME_DISPATCHER_H
#define TOPK_RUNTIME_DISPATCHER_H

#include "Executor.h"

#include <array>
#include <atomic>
#include <span>

namespace topk {

/// Any number of threads may share it.
class Dispatcher {
public:
  Dispatcher(std::shared_ptr<Executor> executor, KernelFamily family)
      : executor(std::move(executor)), family(std::move(family)) {}

  void prepare(const ShapeRange &shapes, Stream stream);

  /// `arguments` are those that the family names. For a prepared shape, this
  /// takes no lock and allocates nothing.
  void launch(const Shape &shape, std::span<const Argument> arguments,
              Stream stream);

private:
  /// How some shapes run in one context. It never changes once it is listed.
  struct Route {
    uint64_t context = 0;
    ShapeRange shapes;
    int clusterSize = 1;
    int rowsPerBlock = 1;
    /// The kernel is the bundled one if there is one, and otherwise the plan's.
    const BundledKernel *bundled = nullptr;
    Plan plan;
    Device *device = nullptr;
    LoadedKernel *kernel = nullptr;
    /// For a green context, this owns `kernel`. Otherwise the store does.
    std::shared_ptr<LoadedKernel> greenKernel;
    /// Where each of a bundled kernel's arguments is among the family's.
    std::vector<size_t> positions;
    const Route *older = nullptr;
  };

  const Route *findRoute(uint64_t context, const Shape &shape);
  void addRoutes(const cuda::ContextRef &context, const ShapeRange &shapes);
  std::vector<Route> chooseRoutes(Device &device, const ShapeRange &shapes);
  void loadMissing(Device &device, std::span<const Route *const> wanted);
  void attachKernels(const cuda::ContextRef &context, std::span<Route> chosen);
  std::vector<size_t> findPositions(const BundledKernel &kernel) const;

  std::shared_ptr<Executor> executor;
  KernelFamily family;

  /// Launches read the routes as a list, which only ever grows at its head.
  std::atomic<const Route *> newest = nullptr;
  /// The route that each hash of a context and a shape took last.
  std::array<std::atomic<const Route *>, 256> recent{};

  Mutex mutex;
  std::map<std::pair<uint64_t, ShapeRange>, Route> routes;
};

} // namespace topk

#endif // TOPK_RUNTIME_DISPATCHER_H
