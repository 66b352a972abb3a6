// The C API's kernels: the shipped programs, and users' own.

#include "Api.h"
#include "NamedArguments.h"

using namespace topk;
using namespace topk::api;

// NOLINTNEXTLINE(readability-identifier-naming): topk.h chooses the name.
struct topk_kernel {
  Dispatcher dispatcher;
};

static topk_kernel *createKernel(topk_runtime *runtime,
                                 const ProgramSource &source) {
  return new topk_kernel{{dereference("runtime", runtime).executor, source}};
}

topk_status topk_kernel_create(topk_runtime *runtime, const char *program,
                               topk_kernel **kernel) {
  return guard([&] {
    dereference("kernel", kernel) = nullptr;
    *kernel = createKernel(runtime,
                           parseProgramName(&dereference("program", program)));
  });
}

topk_status topk_kernel_load(topk_runtime *runtime, const char *text,
                             size_t bytes, topk_kernel **kernel) {
  return guard([&] {
    dereference("kernel", kernel) = nullptr;
    *kernel = createKernel(
        runtime, readSavedProgram({&dereference("text", text), bytes}));
  });
}

void topk_kernel_destroy(topk_kernel *kernel) { delete kernel; }

topk_status topk_kernel_get_info(const topk_kernel *kernel,
                                 topk_kernel_info *info) {
  return guard([&] {
    const Signature &signature =
        dereference("kernel", kernel).dispatcher.signature();
    writeStruct("info", info, /*firstBytes=*/24,
                {.name = signature.name.c_str(),
                 .parameters = signature.parameters.size()});
  });
}

static topk_extent writeExtent(const Extent &extent) {
  const auto *name = std::get_if<std::string>(&extent);
  const auto *value = std::get_if<int32_t>(&extent);
  return {name ? name->c_str() : nullptr, value ? *value : -1};
}

static topk_role writeRole(Parameter::Role role) {
  if (role == Parameter::Role::Scalar)
    return TOPK_ROLE_SCALAR;
  if (role == Parameter::Role::InOut)
    return TOPK_ROLE_INOUT;
  return role == Parameter::Role::Input ? TOPK_ROLE_INPUT : TOPK_ROLE_OUTPUT;
}

topk_status topk_kernel_get_parameter(const topk_kernel *kernel, size_t index,
                                      topk_parameter *parameter) {
  return guard([&] {
    const auto &parameters =
        dereference("kernel", kernel).dispatcher.signature().parameters;
    if (index >= parameters.size())
      refuse("index", "must be below " + std::to_string(parameters.size()) +
                          ", but is " + std::to_string(index));
    const Parameter &ours = parameters[index];
    writeStruct("parameter", parameter, /*firstBytes=*/64,
                {.name = ours.name.c_str(),
                 .type = toCType(ours.type),
                 .role = writeRole(ours.role),
                 .rows = writeExtent(ours.rows),
                 .columns = writeExtent(ours.columns),
                 .strided = ours.strided,
                 .optional = ours.optional});
  });
}

topk_status topk_kernel_prepare(topk_kernel *kernel, const topk_shapes *shapes,
                                void *stream) {
  return guard([&] {
    prepare(dereference("kernel", kernel).dispatcher, shapes, stream);
  });
}

topk_status topk_kernel_prepare_with_workspace(topk_kernel *kernel,
                                               const topk_shapes *shapes,
                                               size_t *bytes, void *stream) {
  return guard([&] {
    size_t &result = dereference("bytes", bytes);
    result = prepare(dereference("kernel", kernel).dispatcher, shapes, stream,
                     Workspace::Yes);
  });
}

static Binding bind(topk_kernel *kernel, const topk_argument *arguments,
                    size_t count) {
  const Dispatcher &dispatcher = dereference("kernel", kernel).dispatcher;
  if (count != 0)
    dereference("arguments", arguments);
  return bindByName(dispatcher.binder(), {arguments, count});
}

topk_status topk_kernel_launch(topk_kernel *kernel,
                               const topk_argument *arguments, size_t count,
                               void *stream) {
  return guard([&] {
    Binding binding = bind(kernel, arguments, count);
    kernel->dispatcher.launch(binding, stream);
  });
}

topk_status topk_kernel_launch_with_workspace(topk_kernel *kernel,
                                              const topk_argument *arguments,
                                              size_t count,
                                              const topk_workspace *workspace,
                                              void *stream) {
  return guard([&] {
    Binding binding = bind(kernel, arguments, count);
    launchWithWorkspace(kernel->dispatcher, binding, workspace, stream);
  });
}
