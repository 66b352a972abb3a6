#include "XlaHandler.h"

#include <map>
#include <mutex>

using namespace topk;
using namespace topk::python;

namespace {

/// An error that XLA gave us, on its way back there.
struct Failure {
  xla::Error *error;
};

struct Program {
  Kernel kernel;
  std::vector<topk_parameter> parameters;
};

struct Registry {
  std::mutex mutex;
  std::map<std::pair<Place, std::string>, Offer> offers;
  /// By their names or texts. A text is long, so it is looked up with no copy.
  std::map<const Runtime *, std::map<std::string, Program, std::less<>>>
      programs;
};

thread_local bool inCall = false;

} // namespace

/// It is never destroyed, since XLA may still launch while the process exits.
static Registry &getRegistry() {
  static auto *registry = new Registry;
  return *registry;
}

void python::offerToXla(Place gpu, const std::string &device, Offer offer) {
  Registry &registry = getRegistry();
  std::scoped_lock lock(registry.mutex);
  registry.offers[{gpu, device}] = std::move(offer);
}

bool python::isInXlaCall() { return inCall; }

static void check(xla::Error *error) {
  if (error)
    throw Failure{error};
}

template <typename T>
static const T &getAttribute(const xla::Call &call, std::string_view name,
                             int kind) {
  const xla::Attributes &given = call.attributes;
  for (int64_t at = 0; at < given.count; ++at)
    if (given.kinds[at] == kind && given.names[at]->view() == name)
      return *static_cast<const T *>(given.values[at]);
  refuse(name, "is missing");
}

static std::string_view getText(const xla::Call &call, std::string_view name) {
  return getAttribute<xla::Text>(call, name, xla::Attributes::kText).view();
}

static const Program &findProgram(const xla::Call &call, Place gpu) {
  Registry &registry = getRegistry();
  std::unique_lock lock(registry.mutex);
  auto offer =
      registry.offers.find({gpu, std::string(getText(call, "topk.device"))});
  if (offer == registry.offers.end())
    refuse("topk", "has traced no call for this device in this process");
  if (const auto *reason = std::get_if<std::string>(&offer->second))
    throw std::invalid_argument(*reason);
  const Runtime &runtime = *std::get<const Runtime *>(offer->second);
  auto &programs = registry.programs[&runtime];
  std::string_view wanted = getText(call, "topk.program");
  if (auto found = programs.find(wanted); found != programs.end())
    return found->second;

  // This may wait for the compiler.
  lock.unlock();
  std::string source(wanted);
  Kernel kernel = getText(call, "topk.kind") == "saved"
                      ? Kernel::load(runtime, source)
                      : Kernel(runtime, source);
  std::vector<topk_parameter> parameters = kernel.parameters();
  lock.lock();
  return programs
      .try_emplace(source, Program{std::move(kernel), std::move(parameters)})
      .first->second;
}

/// A type that topk lacks becomes one that `requireType` refuses.
static DLDataType convert(xla::Type type) {
  constexpr auto kTypes = std::to_array<std::pair<xla::Type, DLDataType>>(
      {{1, {kBool, 8, 1}},
       {2, {kDLInt, 8, 1}},
       {3, {kDLInt, 16, 1}},
       {4, {kDLInt, 32, 1}},
       {5, {kDLInt, 64, 1}},
       {6, {kDLUInt, 8, 1}},
       {7, {kDLUInt, 16, 1}},
       {8, {kDLUInt, 32, 1}},
       {9, {kDLUInt, 64, 1}},
       {10, {kDLFloat, 16, 1}},
       {11, {kDLFloat, 32, 1}},
       {xla::kF64, {kDLFloat, 64, 1}},
       {16, {kDLBfloat, 16, 1}},
       {19, {kFloat8E5M2, 8, 1}},
       {20, {kFloat8E4M3, 8, 1}}});
  for (auto [known, converted] : kTypes)
    if (known == type)
      return converted;
  return {kDLOpaqueHandle, 0, 1};
}

/// The buffer for a parameter, or null. One that is updated in place is both an
/// operand and a result, and XLA gives those the same memory.
static const xla::Buffer *findBuffer(const xla::Call &call,
                                     std::string_view parameter) {
  std::string_view names = getText(call, "topk.arrays");
  for (const xla::Buffers *list : {&call.operands, &call.results})
    for (const xla::Buffer *buffer : list->all()) {
      size_t end = names.find(' ');
      if (names.substr(0, end) == parameter)
        return buffer;
      names.remove_prefix(end + 1);
    }
  return nullptr;
}

static topk_argument bindScalar(const xla::Call &call, const char *name) {
  const auto &[type, value] =
      getAttribute<xla::Scalar>(call, name, xla::Attributes::kScalar);
  return type == xla::kF64
             ? topk_real_argument(name, *static_cast<double *>(value))
             : topk_integer_argument(name, *static_cast<int64_t *>(value));
}

static topk_argument bindArray(const xla::Buffer &buffer,
                               const topk_parameter &parameter) {
  DLTensor tensor{.data = buffer.data,
                  .device = {kDLExtDev, 0},
                  .ndim = static_cast<int>(buffer.rank),
                  .dtype = convert(buffer.type),
                  .shape = buffer.shape};
  requireType(parameter.name, tensor.dtype, parameter);
  return topk_matrix_argument(
      parameter.name, static_cast<topk_type>(parameter.type),
      toMatrix(parameter.name, tensor, formOf(parameter)));
}

static std::vector<topk_argument> bind(const xla::Call &call,
                                       const Program &program) {
  std::vector<topk_argument> arguments;
  for (const topk_parameter &parameter : program.parameters) {
    if (parameter.role == TOPK_ROLE_SCALAR)
      arguments.push_back(bindScalar(call, parameter.name));
    else if (const xla::Buffer *buffer = findBuffer(call, parameter.name))
      arguments.push_back(bindArray(*buffer, parameter));
  }
  return arguments;
}

static void launchOnGpu(const xla::Call &call) {
  xla::OrdinalQuery gpu{.context = call.context};
  check(call.functions->getOrdinal(&gpu));
  xla::StreamQuery stream{.context = call.context};
  check(call.functions->getStream(&stream));
  const Program &program = findProgram(call, gpu.ordinal);

  struct Scratch {
    const xla::Functions &functions;
    xla::Allocation memory;
    xla::Error *error = nullptr;

    // XLA reuses the memory only for later work on the same stream.
    ~Scratch() {
      xla::Release release{.context = memory.context,
                           .bytes = memory.bytes,
                           .data = memory.data};
      if (memory.data)
        functions.release(&release);
    }
  } scratch{*call.functions, {.context = call.context, .alignment = 1}};
  auto allocate = [](void *user, size_t bytes) {
    auto &self = *static_cast<Scratch *>(user);
    self.memory.bytes = bytes;
    self.error = self.functions.allocate(&self.memory);
    return self.memory.data;
  };
  try {
    program.kernel.launchWithWorkspace(bind(call, program),
                                       {.allocate = allocate, .user = &scratch},
                                       stream.stream);
  } catch (const StatusError &) {
    check(scratch.error);
    throw;
  }
}

/// A launch on the host has ended when it returns.
static void launchOnHost(const xla::Call &call) {
  const Program &program = findProgram(call, std::nullopt);
  using Scratch = std::unique_ptr<std::byte[]>;
  Scratch scratch;
  auto allocate = [](void *user, size_t bytes) -> void * {
    auto &memory = *static_cast<Scratch *>(user);
    memory.reset(new (std::nothrow) std::byte[bytes]);
    return memory.get();
  };
  program.kernel.launchWithWorkspace(bind(call, program),
                                     {.allocate = allocate, .user = &scratch});
}

xla::Error *python::handleXlaCall(const xla::Call &call, bool isOnGpu) {
  if (xla::Extension *asked = call.header.extension;
      asked && asked->kind == xla::Extension::kMetadata) {
    asked->metadata->version = {
        {sizeof(xla::Version)}, xla::kMajorVersion, xla::kMinorVersion};
    asked->metadata->traits = 0;
    return nullptr;
  }
  auto fail = [&](const std::exception &error, xla::Code code) {
    xla::NewError details{.message = error.what(), .code = code};
    return call.functions->makeError(&details);
  };
  struct Mark {
    Mark() { inCall = true; }
    ~Mark() { inCall = false; }
  } mark;
  try {
    (isOnGpu ? launchOnGpu : launchOnHost)(call);
    return nullptr;
  } catch (const Failure &failure) {
    return failure.error;
  } catch (const StatusError &error) {
    return fail(error, error.status() == TOPK_ERROR_BAD_ARGUMENT
                           ? xla::Code::InvalidArgument
                           : xla::Code::FailedPrecondition);
  } catch (const std::exception &error) {
    return fail(error, xla::Code::InvalidArgument);
  }
}
