// `topk select`: runs a selection on the scores in a file.

#include "Commands.h"
#include "CpuDevice.h"
#include "CudaDevice.h"
#include "DeviceBuffer.h"
#include "Dispatcher.h"
#include "EmulatorDevice.h"
#include "Inputs.h"
#include "NamedArguments.h"
#include "Outputs.h"
#include "Progress.h"
#include "Spellings.h"
#include "Tables.h"
#include "topk/Reference/Compare.h"
#include "topk/Support/Error.h"

#include <algorithm>
#include <iostream>
#include <unistd.h>

using namespace topk;
using namespace topk::command;

/// Remarks go to standard error, which leaves the tables alone on the output.
static std::ostream &remark() { return std::cerr << "topk: "; }

static std::unique_ptr<Device>
openDevice(const SelectRequest &request,
           std::function<void(int64_t, int64_t)> onEmulated) {
  const DeviceChoice &choice = request.device;
  std::optional<DeviceLimits> limits;
  if (choice.architecture)
    limits = typicalLimits(*choice.architecture);

  using enum DeviceChoice::Kind;
  if (choice.kind == Cpu && limits)
    refuse("--arch", "names a GPU, but the device is cpu");
  if (choice.kind == Auto || choice.kind == Cuda) {
    try {
      return createCudaDevice(choice.ordinal, limits);
    } catch (const Error &error) {
      if (choice.kind == Cuda || error.kind() != ErrorKind::Unavailable)
        throw;
      // The advice that follows the cause is for those who asked for a GPU.
      std::string_view cause = error.what();
      remark() << "no usable GPU, so using the "
               << (limits ? "emulator" : "CPU") << " ("
               << cause.substr(0, cause.find("; ")) << ")\n";
    }
  }
  // Only the emulator can act as a GPU that was asked for.
  if (choice.kind != Emulator && !limits)
    return createCpu(readSettings().cpuThreads);

  EmulatorOptions options;
  options.limits = limits.value_or(options.limits);
  options.check = request.check;
  options.progress = std::move(onEmulated);
  return createEmulator(options);
}

static Result selectOn(Device &device, const SelectRequest &request,
                       const Inputs &inputs) {
  Result result{request.options, inputs.scores.rows, request.k,
                static_cast<int32_t>(
                    std::min<int64_t>(request.k, inputs.scores.columns))};
  result.options.scoreType = inputs.scores.type;
  result.options.boundType = ElementType::I64;
  result.options.windows = !inputs.starts.empty() || !inputs.lengths.empty();
  result.options.reports = request.trace;
  size_t rows = result.rows;
  size_t slots = rows * result.width;
  if (slots == 0)
    return result;

  DeviceBuffer scores(device, inputs.scores.data);
  DeviceBuffer starts(device, std::as_bytes(std::span(inputs.starts)));
  DeviceBuffer lengths(device, std::as_bytes(std::span(inputs.lengths)));
  DeviceBuffer indices(device, slots * sizeof(int32_t));
  DeviceBuffer values(device, slots * byteSize(inputs.scores.type));
  DeviceBuffer trace(device, request.trace ? rows * sizeof(RowTrace) : 0);

  std::vector arguments{topk_integer_argument("pad_index", -1)};
  auto add = [&](const char *name, ElementType type, const DeviceBuffer &buffer,
                 int32_t columns) {
    if (buffer.data())
      arguments.push_back(namedMatrix(
          name, type, denseMatrix(buffer.data(), result.rows, columns)));
  };
  add("scores", inputs.scores.type, scores, inputs.scores.columns);
  add("starts", ElementType::I64, starts, 1);
  add("limits", ElementType::I64, lengths, 1);
  add("indices", ElementType::I32, indices, result.width);
  add("values", inputs.scores.type, values, result.width);
  add("trace", ElementType::I32, trace, kTraceColumns);

  Dispatcher dispatcher(std::make_shared<Executor>(device, readSettings()),
                        selectName(result.options));
  Binding binding = bindByName(dispatcher.binder(), arguments);
  std::optional<DeviceBuffer> workspace;
  dispatcher.launch(
      binding, nullptr, request.capacity.value_or(kNoCapacityCap),
      [&](size_t bytes) { return workspace.emplace(device, bytes).data(); });
  device.synchronize(nullptr);
  result.indices = indices.download();
  result.values = values.download();
  result.trace = trace.download();
  return result;
}

static void check(Inputs &inputs, Result &result) {
  Progress progress("comparing with a stable sort");
  auto matrix = [&](auto &vector, int32_t columns) {
    return vector.empty() ? MatrixRef{}
                          : denseMatrix(vector.data(), result.rows, columns);
  };
  if (std::optional<std::string> difference = reference::findDifference(
          result.options,
          {.scores = matrix(inputs.scores.data, inputs.scores.columns),
           .starts = matrix(inputs.starts, 1),
           .limits = matrix(inputs.lengths, 1),
           .indices = matrix(result.indices, result.width),
           .values = matrix(result.values, result.width)}))
    throw Error(ErrorKind::Device,
                "the result differs from a stable sort, which is a bug in "
                "topk: " +
                    *difference);
}

void command::runSelect(const SelectRequest &request) {
  Outputs outputs(request);
  Inputs inputs = readInputs(request);
  outputs.requireSpace(inputs.scores, request.k);
  std::optional<Progress> progress;
  // The emulator counts blocks or clusters, and one may hold several rows.
  auto onEmulated = [&](int64_t done, int64_t all) {
    int64_t rows = inputs.scores.rows;
    progress->update("emulated " + std::to_string(done * rows / all) + " of " +
                     std::to_string(rows) + " rows");
  };
  std::unique_ptr<Device> device = openDevice(request, onEmulated);
  remark() << inputs.scores.rows << " x " << inputs.scores.columns << ' '
           << spell(inputs.scores.type) << ", k = " << request.k << ", "
           << device->limits().target.name() << " code on " << device->name()
           << '\n';

  progress.emplace("selecting");
  Result result = selectOn(*device, request, inputs);
  progress.reset();
  if (request.check) {
    check(inputs, result);
    remark() << "check passed: every row matches a stable sort exactly\n";
  }
  outputs.save(inputs.scores, result);

  bool printsResults = !request.indicesPath && !outputs.takeStandardOutput();
  if (printsResults)
    printResults(std::cout, result, /*mayAbridge=*/isatty(STDOUT_FILENO));
  if (request.trace) {
    std::ostream &out = outputs.takeStandardOutput() ? std::cerr : std::cout;
    printTraces(out << (printsResults ? "\n" : ""), result);
  }
}
