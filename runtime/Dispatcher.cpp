#include "Dispatcher.h"

#include "CudaKernel.h"
#include "Launcher.h"

#include <utility>

using namespace topk;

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

/// A kEmptyMatrix gets the position just past the family's arguments.
std::vector<size_t>
Dispatcher::findPositions(const BundledKernel &kernel) const {
  if (kernel.arguments.size() > kMaxKernelArguments)
    throw Error(ErrorKind::BadBundle,
                "a bundled kernel has too many arguments");
  std::vector<size_t> positions;
  for (const std::string &name : kernel.arguments) {
    auto found = std::ranges::find(family.arguments, name);
    if (found == family.arguments.end() && name != kEmptyMatrix)
      throw Error(ErrorKind::BadBundle,
                  "a bundled kernel takes the argument '" + name +
                      "', which needs a newer topk");
    positions.push_back(found - family.arguments.begin());
  }
  return positions;
}

/// Returns routes that cover the shapes, best first. Each is as wide as its
/// rule or its plan, so that a stream of new shapes adds only so many.
std::vector<Dispatcher::Route>
Dispatcher::chooseRoutes(Device &device, const ShapeRange &shapes) {
  DeviceLimits limits = device.limits();
  std::vector<Route> chosen;
  std::vector<ShapeRange> left{shapes};
  for (auto [rule, kernel] : executor->findBundled(family.name, device))
    if (subtract(left, rule->shapes))
      chosen.push_back(
          {.shapes = rule->shapes,
           .clusterSize = std::min(rule->clusterSize, limits.maxClusterSize),
           .rowsPerBlock = rule->rowsPerBlock,
           .bundled = kernel,
           .positions = findPositions(*kernel)});
  // The planners fill static tables at their first use.
  ForkGuard guard;
  for (const ShapeRange &rest : left)
    for (const auto &[planned, plan] : family.plan(rest, limits))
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

void Dispatcher::attachKernels(const cuda::ContextRef &context,
                               std::span<Route> chosen) {
  const auto &[device, owner] = executor->placementOf(context);
  Target target = owner->limits().target;
  std::map<std::pair<const BundledKernel *, std::string>, std::vector<Route *>>
      sharing;
  // The routes have one name, and a saved program's is as long as its text.
  for (Route &route : chosen)
    sharing[{route.bundled, kernelKey(/*name=*/{}, route.plan, target)}]
        .push_back(&route);

  KernelStore &kernels = executor->kernels;
  std::vector<const Route *> distinct;
  distinct.reserve(sharing.size());
  for (const auto &[key, users] : sharing)
    distinct.push_back(users.front());
  if (!kernels.frozen)
    loadMissing(*owner, distinct);

  for (const auto &[key, users] : sharing) {
    const Route &first = *users.front();
    const StoredKernel &kernel = first.bundled
                                     ? kernels.get(*owner, *first.bundled)
                                     : kernels.get(*owner, family, first.plan);
    std::shared_ptr<LoadedKernel> green;
    if (device.get() != owner)
      green = cuda::shareWith(context, *kernel.loaded);
    for (Route *route : users) {
      route->device = device.get();
      route->kernel = green ? green.get() : kernel.loaded.get();
      route->greenKernel = green;
      if (route->bundled)
        continue;
      Plan compiled = asCompiled(route->plan, kernel.traits);
      route->clusterSize = compiled.clusterSize;
      route->rowsPerBlock = compiled.schedule.rowsPerBlock;
    }
  }
}

void Dispatcher::addRoutes(const cuda::ContextRef &context,
                           const ShapeRange &shapes) {
  // A green context takes the whole GPU's plans, so that it needs no kernel of
  // its own.
  Device &device = *executor->placementOf(context).owner;
  std::vector<Route> chosen;
  try {
    chosen = chooseRoutes(device, shapes);
    attachKernels(context, chosen);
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
    route->context = context.id;
    route->older = newest.load(std::memory_order_relaxed);
    auto [listed, isNew] =
        routes.try_emplace({context.id, route->shapes}, *route);
    if (isNew)
      newest.store(&listed->second, std::memory_order_release);
  }
}

void Dispatcher::prepare(const ShapeRange &shapes, Stream stream) {
  addRoutes(executor->locate(stream), shapes);
}

//===----------------------------------------------------------------------===//
// Launching
//===----------------------------------------------------------------------===//

const Dispatcher::Route *Dispatcher::findRoute(uint64_t context,
                                               const Shape &shape) {
  auto serves = [&](const Route *route) {
    return route->context == context && route->shapes.contains(shape);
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

void Dispatcher::launch(const Shape &shape, std::span<const Argument> arguments,
                        Stream stream) {
  cuda::ContextRef context = executor->locate(stream);
  const Route *route = findRoute(context.id, shape);
  if (!route) {
    addRoutes(context, {shape, shape});
    route = findRoute(context.id, shape);
  }

  auto run = [&](std::span<const Argument> ordered) {
    auto enqueue = [&] {
      launchKernel(*route->device, *route->kernel, family.name,
                   {(shape.rows - 1) / route->rowsPerBlock + 1,
                    route->clusterSize, ordered, stream},
                   executor->settings);
    };
    // The emulator runs the kernel before it returns, which can take minutes.
    if (executor->isEmulated() && executor->progress.function)
      runBorrowingJob(enqueue, executor->progress);
    else
      enqueue();
  };
  if (route->bundled) {
    std::array<Argument, kMaxKernelArguments> ordered;
    std::ranges::transform(route->positions, ordered.begin(), [&](size_t at) {
      return at < arguments.size()
                 ? arguments[at]
                 : MatrixArgument{{}, /*elementBytes=*/1, /*writable=*/false};
    });
    run({ordered.data(), route->positions.size()});
  } else {
    run(arguments);
  }
  executor->kernels.counters.launches.fetch_add(1, std::memory_order_relaxed);
}
