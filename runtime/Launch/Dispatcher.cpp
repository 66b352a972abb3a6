#include "Dispatcher.h"

#include "topk/Support/Error.h"

#include <utility>

using namespace topk;

Dispatcher::Dispatcher(std::shared_ptr<Executor> shared,
                       const ProgramSource &source,
                       const std::optional<Plan> &plan)
    : executor(std::move(shared)), family(source, executor->describe(source)),
      checks(family.signature), fixedPlan(plan) {
  if (plan)
    family.fallback = Fallback::No;
}

//===----------------------------------------------------------------------===//
// Preparing
//===----------------------------------------------------------------------===//

/// Takes `hole` out of some disjoint ranges. Returns whether it met any.
static bool subtract(std::vector<ShapeRange> &ranges, const ShapeRange &hole) {
  bool met = false;
  for (ShapeRange range : std::exchange(ranges, {})) {
    if (!intersect(range, hole)) {
      ranges.push_back(range);
      continue;
    }
    met = true;
    for (auto [name, extent] : kShapeAxes) {
      if (range.least.*extent < hole.least.*extent) {
        ranges.emplace_back(range).most.*extent = hole.least.*extent - 1;
        range.least.*extent = hole.least.*extent;
      }
      if (range.most.*extent > hole.most.*extent) {
        ranges.emplace_back(range).least.*extent = hole.most.*extent + 1;
        range.most.*extent = hole.most.*extent;
      }
    }
  }
  return met;
}

/// An empty matrix gets the position just past the family's arguments.
std::vector<size_t>
Dispatcher::findPositions(const BundledKernel &kernel) const {
  if (kernel.arguments.size() > kMaxProgramArguments + 2)
    throw Error(ErrorKind::BadBundle,
                "a bundled kernel has too many arguments");
  std::vector<size_t> positions;
  std::vector<std::string> ours = kernelArguments(family.signature);
  for (std::string name : kernel.arguments) {
    bool mayBeEmpty = name.ends_with(kEmptyIfUnknown);
    if (mayBeEmpty)
      name.pop_back();
    auto found = std::ranges::find(ours, name);
    if (found == ours.end() && !mayBeEmpty)
      throw Error(ErrorKind::BadBundle,
                  "a bundled kernel takes the argument '" + name +
                      "', which needs a newer topk");
    positions.push_back(found - ours.begin());
  }
  return positions;
}

/// Checks that a plan can launch `rows`. The compiler checks its schedule.
static void checkPlan(const Plan &plan, int32_t rows,
                      const DeviceLimits &limits, Workspace workspace) {
  if (plan.schedule.needsWorkspace() && workspace == Workspace::No &&
      !limits.providesWorkspace())
    refuse("schedule", "needs a workspace, but the launch has none");
  std::string size = std::to_string(plan.clusterSize);
  if (plan.clusterSize < 1)
    refuse("clusterSize", "must be at least 1, but is " + size);
  if (plan.clusterSize > 1 && !plan.schedule.cluster && !plan.schedule.grid)
    refuse("clusterSize", "is above 1, but the schedule is for one block");
  if (plan.schedule.grid && plan.clusterSize > kMaxGridTeam)
    refuse("clusterSize", "must be at most " + std::to_string(kMaxGridTeam) +
                              ", but is " + size);
  if (plan.schedule.cluster && limits.maxClusterSize == 1)
    refuse("schedule", "uses clusters, but the device has none");
  if (rows > INT32_MAX / plan.clusterSize)
    refuse("clusterSize", "is too large: " + std::to_string(rows) + " x " +
                              size + " blocks do not fit a grid");
}

/// Returns routes that cover the shapes, best first. Each is as wide as its
/// rule or its plan, so that a stream of new shapes adds only so many.
std::vector<Dispatcher::Route>
Dispatcher::chooseRoutes(Device &device, const ShapeRange &shapes,
                         Workspace workspace) {
  DeviceLimits limits = device.limits();
  if (fixedPlan) {
    checkPlan(*fixedPlan, shapes.most.rows, limits, workspace);
    ShapeRange all{{}, kAllShapes.most};
    all.most.rows = INT32_MAX / fixedPlan->clusterSize;
    return {{.shapes = all, .plan = *fixedPlan}};
  }
  std::vector<Route> chosen;
  std::vector<ShapeRange> left{shapes};
  for (auto [rule, kernel] : executor->findBundled(family, device))
    if ((workspace == Workspace::Yes ||
         kernel->binary.workspace == WorkspaceSize{}) &&
        subtract(left, rule->shapes))
      chosen.push_back(
          {.shapes = rule->shapes,
           .clusterSize = std::min(rule->clusterSize, limits.maxClusterSize),
           .rowsPerBlock = rule->rowsPerBlock,
           .bundled = kernel,
           .positions = findPositions(*kernel)});
  // The planner fills static tables at its first use.
  ForkGuard guard;
  for (const ShapeRange &rest : left)
    for (const auto &[planned, plan] :
         planKernelRange(family.signature, rest, limits, workspace))
      chosen.push_back({.shapes = planned, .plan = plan});
  return chosen;
}

void Dispatcher::loadMissing(Device &device,
                             std::span<const Route *const> wanted) {
  // A cancelled job can outlive this dispatcher, though not the executor.
  KernelStore &kernels = executor->kernels;
  auto copy = std::make_shared<const KernelFamily>(family);
  std::vector<Job> jobs;
  for (const Route *route : wanted) {
    if (const BundledKernel *bundled = route->bundled) {
      if (!kernels.has(device, *bundled))
        jobs.emplace_back([&, bundled] { kernels.get(device, *bundled); });
    } else if (!kernels.has(device, family, route->plan)) {
      jobs.emplace_back(
          [&, copy, plan = route->plan] { kernels.get(device, *copy, plan); });
    }
  }
  runJobs(std::move(jobs), executor->progress);
}

void Dispatcher::attachKernels(const Placement &placement,
                               std::span<Route> chosen) {
  Device &owner = placement.owner;
  DeviceLimits limits = owner.limits();
  std::map<std::pair<const BundledKernel *, std::string>, std::vector<Route *>>
      sharing;
  // The routes have one name, and a saved program's is as long as its text.
  for (Route &route : chosen)
    sharing[{route.bundled, kernelKey(/*name=*/{}, route.plan, limits.target)}]
        .push_back(&route);

  KernelStore &kernels = executor->kernels;
  std::vector<const Route *> distinct;
  distinct.reserve(sharing.size());
  for (const auto &[key, users] : sharing)
    distinct.push_back(users.front());
  if (!kernels.frozen)
    loadMissing(owner, distinct);

  for (const auto &[key, users] : sharing) {
    const Route &first = *users.front();
    const StoredKernel &kernel = first.bundled
                                     ? kernels.get(owner, *first.bundled)
                                     : kernels.get(owner, family, first.plan);
    std::shared_ptr<LoadedKernel> green;
    if (placement.share)
      green = placement.share(*kernel.loaded);
    for (Route *route : users) {
      route->device = &placement.device;
      route->kernel = green ? green.get() : kernel.loaded.get();
      route->greenKernel = green;
      if (!limits.providesWorkspace())
        route->workspaceSize = kernel.traits.workspace;
      if (route->bundled)
        continue;
      Plan compiled = asCompiled(route->plan, kernel.traits);
      route->clusterSize = compiled.clusterSize;
      route->rowsPerBlock = compiled.schedule.rowsPerBlock;
    }
  }
}

size_t Dispatcher::prepare(const ShapeRange &shapes, Stream stream,
                           Workspace workspace) {
  Placement placement = executor->platform->placementOf(stream);
  // A green context takes the whole GPU's plans, so that it needs no kernel of
  // its own.
  Device &device = placement.owner;
  std::vector<Route> chosen;
  try {
    chosen = chooseRoutes(device, shapes, workspace);
    attachKernels(placement, chosen);
  } catch (const Error &error) {
    std::string message =
        labelOf(family.name) + " for " + toString(shapes) + ": " + error.what();
    std::string bundled = executor->describeBundles();
    if (!bundled.empty() && !std::ranges::all_of(chosen, &Route::bundled))
      message += "\nthe bundles do not cover this on " + device.name() +
                 "; they hold:" + bundled;
    throw Error(error.kind(), message);
  }

  std::scoped_lock lock(mutex);
  for (auto route = chosen.rbegin(); route != chosen.rend(); ++route) {
    route->context = placement.context;
    route->workspace = workspace;
    route->older = newest.load(std::memory_order_relaxed);
    auto [listed, isNew] = routes.try_emplace(
        {placement.context, workspace, route->shapes}, *route);
    if (isNew)
      newest.store(&listed->second, std::memory_order_release);
  }

  // An older route may still serve some of the shapes.
  size_t most = 0;
  for (const auto &[key, route] : routes)
    if (auto served = intersect(route.shapes, shapes);
        served && route.context == placement.context)
      most = std::max(most, layOut(route, served->most).bytes());
  return most;
}

//===----------------------------------------------------------------------===//
// Launching
//===----------------------------------------------------------------------===//

const Dispatcher::Route *Dispatcher::findRoute(uint64_t context,
                                               const Shape &shape,
                                               Workspace workspace) {
  auto serves = [&](const Route *route) {
    return route->context == context && route->workspace == workspace &&
           route->shapes.contains(shape);
  };
  constexpr uint64_t kGoldenStep = 0x9E3779B97F4A7C15;
  uint64_t hash = context;
  for (auto [name, extent] : kShapeAxes)
    hash = (hash + shape.*extent) * kGoldenStep;
  std::atomic<const Route *> &last = recent[(hash >> 56) % recent.size()];

  const Route *route = last.load(std::memory_order_acquire);
  if (route && serves(route))
    return route;
  route = newest.load(std::memory_order_acquire);
  while (route && !serves(route))
    route = route->older;
  last.store(route, std::memory_order_release);
  return route;
}

const Dispatcher::Route &Dispatcher::getRoute(const Shape &shape, Stream stream,
                                              Workspace workspace) {
  const Route *route = nullptr;
  while (!(route = findRoute(executor->platform->contextOf(stream), shape,
                             workspace)))
    prepare({shape, shape}, stream, workspace);
  return *route;
}

WorkspaceLayout Dispatcher::layOut(const Route &route,
                                   const Shape &shape) const {
  return {route.workspaceSize, shape.rows,
          countSortedEntries(family.signature, shape)};
}

/// Launches the route's kernel as the settings ask.
void Dispatcher::enqueue(const Route &route, Launch launch) const {
  Device &device = *route.device;
  launch.dependent = executor->settings.dependentLaunch;
  // Waiting for a stream would end its capture.
  if (!executor->settings.debugSync || device.isCapturing(launch.stream))
    return route.kernel->launch(launch);

  device.synchronize(launch.stream);
  route.kernel->launch(launch);
  try {
    device.synchronize(launch.stream);
  } catch (const Error &error) {
    if (error.kind() != ErrorKind::ContextLost)
      throw;
    throw Error(ErrorKind::KernelFault,
                "the context was sound before this launch of " +
                    labelOf(family.name) +
                    ", so the fault is its own, or that of work on another "
                    "stream: " +
                    error.what());
  }
}

void Dispatcher::launch(Binding &binding, Stream stream, int32_t capacity,
                        const GetWorkspace &workspace) {
  std::span<const Argument> arguments = binding.finish(capacity);
  const Shape &shape = binding.shape();
  if (shape.rows == 0)
    return;
  const Route &route =
      getRoute(shape, stream, workspace ? Workspace::Yes : Workspace::No);

  Launch launch{countBlocks(shape.rows, route.rowsPerBlock), route.clusterSize,
                arguments, stream};
  bool hasWorkspace = route.workspaceSize != WorkspaceSize{};
  if (route.bundled || hasWorkspace) {
    std::array<Argument, kMaxKernelArguments> ordered;
    auto argumentAt = [&](size_t at) {
      return at < arguments.size()
                 ? arguments[at]
                 : MatrixArgument{{}, /*elementBytes=*/1, /*writable=*/false};
    };
    Argument *end = route.bundled
                        ? std::ranges::transform(route.positions,
                                                 ordered.data(), argumentAt)
                              .out
                        : std::ranges::copy(arguments, ordered.data()).out;
    if (hasWorkspace) {
      WorkspaceLayout layout = layOut(route, shape);
      std::array<Argument, 2> last =
          layout.arguments(workspace(layout.bytes()));
      binding.checkWorkspace(std::get<MatrixArgument>(last[0]));
      end = std::ranges::copy(last, end).out;
    }
    launch.arguments = {ordered.data(), end};
    enqueue(route, launch);
  } else {
    enqueue(route, launch);
  }
  executor->kernels.counters.launches.fetch_add(1, std::memory_order_relaxed);
}
