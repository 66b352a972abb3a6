// Takes a launch of one program to a loaded kernel. Every launch comes this
// way.

#ifndef TOPK_RUNTIME_DISPATCHER_H
#define TOPK_RUNTIME_DISPATCHER_H

#include "Binding.h"
#include "Executor.h"
#include "Planner.h"
#include "Workspace.h"

#include <array>
#include <atomic>
#include <span>

namespace topk {

/// Any number of threads may share it.
class TOPK_EXPORT Dispatcher {
public:
  /// A plan serves every shape, in place of the bundles' and the planner's. The
  /// compiler may lower its capacities, but changes nothing else of it.
  Dispatcher(std::shared_ptr<Executor> executor, const ProgramSource &source,
             const std::optional<Plan> &plan = std::nullopt);

  /// What a launch's Binding is made from.
  const Binder &binder() const { return checks; }
  const Signature &signature() const { return checks.signature; }

  /// Launches that have a workspace may take other kernels than those without.
  /// Returns the most bytes that any of them asks its workspace for.
  size_t prepare(const ShapeRange &shapes, Stream stream,
                 Workspace workspace = Workspace::No);

  /// For a prepared shape on a GPU, this takes no lock and allocates nothing.
  /// `capacity` caps every buffer; it is an argument, so it costs no
  /// compilation. `workspace` is called only if the kernel needs one, and may
  /// be empty.
  void launch(Binding &binding, Stream stream,
              int32_t capacity = kNoCapacityCap,
              const GetWorkspace &workspace = nullptr);

private:
  /// How some shapes run in one context. It never changes once it is listed.
  struct Route {
    uint64_t context = 0;
    Workspace workspace = Workspace::No;
    ShapeRange shapes;
    int clusterSize = 1;
    int rowsPerBlock = 1;
    /// What the launch must bring, which is nothing for a CPU.
    WorkspaceSize workspaceSize;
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

  const Route *findRoute(uint64_t context, const Shape &shape,
                         Workspace workspace);
  const Route &getRoute(const Shape &shape, Stream stream, Workspace workspace);
  WorkspaceLayout layOut(const Route &route, const Shape &shape) const;
  std::vector<Route> chooseRoutes(Device &device, const ShapeRange &shapes,
                                  Workspace workspace);
  void loadMissing(Device &device, std::span<const Route *const> wanted);
  void attachKernels(const Placement &placement, std::span<Route> chosen);
  std::vector<size_t> findPositions(const BundledKernel &kernel) const;
  void enqueue(const Route &route, Launch launch) const;

  std::shared_ptr<Executor> executor;
  KernelFamily family;
  Binder checks;
  std::optional<Plan> fixedPlan;

  /// Launches read the routes as a list, which only ever grows at its head.
  std::atomic<const Route *> newest = nullptr;
  /// The route that each hash of a context and a shape took last.
  std::array<std::atomic<const Route *>, 256> recent{};

  Mutex mutex;
  std::map<std::tuple<uint64_t, Workspace, ShapeRange>, Route> routes;
};

} // namespace topk

#endif // TOPK_RUNTIME_DISPATCHER_H
