#include "CpuDevice.h"

#include "Plugins.h"
#include "Scratch.h"
#include "Workers.h"
#include "Workspace.h"
#include "topk/Cpu/Loader.h"

#include <atomic>
#include <barrier>
#include <cfenv>
#include <cstring>
#include <deque>
#include <new>

using namespace topk;

constexpr size_t kCacheLine = 64;

/// The caller must have a ForkGuard, since LLVM has locks of its own.
static const SharedLibrary &getLoader() {
  static const SharedLibrary &loader = *new SharedLibrary(
      openPlugin(pluginPath("libtopk-cpu.so"), "topk's loader for the CPU"));
  return loader;
}

namespace {
class Cpu final : public Device {
public:
  Cpu(int threads, std::string processor)
      : workers(threads - 1), own{cpuTarget(std::move(processor)), threads} {}

  std::string name() const override { return "the CPU"; }
  DeviceLimits limits() const override { return own; }
  CodeFormat codeFormat() const override { return CodeFormat::Object; }
  std::unique_ptr<LoadedKernel> load(const Binary &binary) override;

  void *allocate(size_t bytes) override {
    return bytes == 0 ? nullptr : ::operator new(bytes, kAlignment);
  }
  void release(void *memory) noexcept override {
    ::operator delete(memory, kAlignment);
  }
  void upload(void *device, const void *host, size_t bytes) override {
    std::copy_n(static_cast<const std::byte *>(host), bytes,
                static_cast<std::byte *>(device));
  }
  void download(void *host, const void *device, size_t bytes) override {
    upload(host, device, bytes);
  }
  void synchronize(Stream) override {}

  int threads() const { return own.multiprocessors; }

  Workers workers;
  /// A larger workspace is for a sort so long that new pages add little to it.
  ScratchStore shared{SIZE_MAX}, workspaces{size_t{64} << 20};
  std::atomic<int32_t> launches = 0;

private:
  static constexpr std::align_val_t kAlignment{256};

  DeviceLimits own;
};

/// One launch of a kernel.
class Run {
public:
  Run(Cpu &device, const CpuCode &code, const Binary &traits,
      const Launch &launch)
      : device(device), code(code), traits(traits), launch(launch),
        salt(device.launches++),
        // No sorted sink is wider than its output.
        workspace(traits.workspace, /*rows=*/1, findWidest(/*written=*/true)) {}

  /// Returns false, and does nothing, if it cannot get a team's threads.
  bool inTeams();
  void inRows();

private:
  int32_t findWidest(bool written) const;
  /// This leaves room to align the start.
  size_t countSharedBytes() const { return traits.sharedBytes + kCacheLine; }
  void call(CpuTask task, std::byte *shared, std::byte *teamsWorkspace) const;

  Cpu &device;
  const CpuCode &code;
  const Binary &traits;
  const Launch &launch;
  int32_t salt;
  WorkspaceLayout workspace;
};

class CpuKernel final : public LoadedKernel {
public:
  CpuKernel(Cpu &device, const Binary &binary)
      : device(device), traits(binary) {
    std::string().swap(traits.code);
    ForkGuard guard;
    code.reset(getLoader().function<decltype(topk_load_object)>(
        "topk_load_object")(binary));
  }

  void launch(const Launch &launch) override {
    if (Run run(device, *code, traits, launch); !run.inTeams())
      run.inRows();
  }

private:
  Cpu &device;
  Binary traits;
  std::unique_ptr<CpuCode> code;
};
} // namespace

std::unique_ptr<LoadedKernel> Cpu::load(const Binary &binary) {
  return std::make_unique<CpuKernel>(*this, binary);
}

/// The most columns in a matrix, or in one that is written.
int32_t Run::findWidest(bool written) const {
  int32_t widest = 0;
  for (const Argument &argument : launch.arguments)
    if (const auto *given = std::get_if<MatrixArgument>(&argument);
        given && (given->writable || !written))
      widest = std::max(widest, given->matrix.columns);
  return widest;
}

// That sanitizer looks for a signature before a called function, and a kernel
// has none.
[[clang::no_sanitize("function")]]
void Run::call(CpuTask task, std::byte *shared,
               std::byte *teamsWorkspace) const {
  std::array<Argument, 2> last = workspace.arguments(teamsWorkspace);
  // All rows take turns in one workspace.
  std::get<MatrixArgument>(last[0]).matrix.rowStride = 0;
  shared += -reinterpret_cast<uintptr_t>(shared) % kCacheLine;
  task.shared = denseMatrix(shared, 1, traits.sharedBytes / 4);
  task.salt = salt;

  // This stops compiling when the struct gains a field.
  const auto &[own, firstRow, endRow, block, blocks, salted, wait, team] = task;
  std::array<const void *, 8> fields{&own,
                                     &firstRow,
                                     &endRow,
                                     &block,
                                     &blocks,
                                     &salted,
                                     static_cast<const void *>(&wait),
                                     static_cast<const void *>(&team)};
  std::array<const void *, kMaxKernelArguments + fields.size()> pointers;
  auto addressOf = [](const Argument &argument) {
    // A MatrixArgument starts with its MatrixRef.
    return std::visit([](const auto &value) -> const void * { return &value; },
                      argument);
  };
  const void **end =
      std::ranges::transform(launch.arguments, pointers.data(), addressOf).out;
  std::ranges::copy(fields, std::ranges::transform(last, end, addressOf).out);

  // The thread may have been set to flush subnormals, or to round otherwise.
  std::fenv_t theirs;
  std::fegetenv(&theirs);
  std::fesetenv(FE_DFL_ENV);
  code.entry(pointers.data());
  std::fesetenv(&theirs);
}

/// The i-th of `parts` nearly equal parts of the rows.
static CpuTask takeRows(int32_t rows, int64_t i, int parts) {
  return {.firstRow = static_cast<int32_t>(rows * i / parts),
          .endRow = static_cast<int32_t>(rows * (i + 1) / parts)};
}

bool Run::inTeams() {
  int blocks = std::min(launch.clusterSize, device.threads());
  if (blocks == 1)
    return false;
  int teams = std::min(launch.rows, device.threads() / blocks);
  ScratchStore::Loan shared(device.shared, teams * blocks, countSharedBytes()),
      workspaces(device.workspaces, teams, workspace.bytes());
  std::deque<std::barrier<>> barriers;
  for (int team = 0; team < teams; ++team)
    barriers.emplace_back(blocks);
  return device.workers.runTogether(teams * blocks, [&](int thread) {
    CpuTask task = takeRows(launch.rows, thread / blocks, teams);
    task.block = thread % blocks;
    task.blocks = blocks;
    task.wait = [](void *barrier) {
      static_cast<std::barrier<> *>(barrier)->arrive_and_wait();
    };
    task.team = &barriers[thread / blocks];
    call(task, shared[thread], workspaces[thread / blocks]);
  });
}

void Run::inRows() {
  // Work is counted in columns. It takes about so many to start a row, and to
  // repay waking a thread.
  constexpr int64_t kPerRow = 256, kPerThread = 1 << 17;
  // Several jobs for each thread even out rows and threads of different speeds.
  constexpr int kJobsPerThread = 16;
  int64_t work = launch.rows * (findWidest(/*written=*/false) + kPerRow);
  auto threads = static_cast<int>(std::clamp<int64_t>(
      work / kPerThread, 1, std::clamp(launch.rows, 1, device.threads())));
  int jobs = threads == 1 ? 1 : std::min(launch.rows, threads * kJobsPerThread);
  ScratchStore::Loan shared(device.shared, threads, countSharedBytes()),
      workspaces(device.workspaces, threads, workspace.bytes());
  device.workers.share(threads, jobs, [&](int thread, int job) {
    CpuTask task = takeRows(launch.rows, job, jobs);
    task.wait = [](void *) {};
    call(task, shared[thread], workspaces[thread]);
  });
}

std::unique_ptr<Device> topk::createCpu(int threads, std::string processor) {
  ForkGuard guard;
  if (processor.empty())
    getLoader().function<decltype(topk_describe_processor)>(
        "topk_describe_processor")(processor);
  return std::make_unique<Cpu>(threads, std::move(processor));
}
