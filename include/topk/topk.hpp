// The C API with owners and exceptions. It needs C++11, and sets each struct's
// `size` itself. topk.h documents the calls.

#ifndef TOPK_TOPK_HPP
#define TOPK_TOPK_HPP

#include "topk/topk.h"

#include <initializer_list>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace topk {

class StatusError : public std::runtime_error {
public:
  StatusError(topk_status status, const char *message)
      : std::runtime_error(message), code(status) {}

  topk_status status() const { return code; }

private:
  topk_status code;
};

/// Throws a StatusError unless the C call succeeded.
inline void throwIfFailed(topk_status status) {
  if (status != TOPK_OK)
    throw StatusError(status, topk_last_error());
}

class Runtime {
public:
  explicit Runtime(topk_runtime_config config = {}) {
    config.size = sizeof(config);
    topk_runtime *created = nullptr;
    throwIfFailed(topk_runtime_create(&config, &created));
    handle.reset(created);
  }

  void addBundleFile(const std::string &path) {
    throwIfFailed(topk_runtime_add_bundle_file(get(), path.c_str()));
  }
  void addBundle(const void *data, size_t bytes) {
    throwIfFailed(topk_runtime_add_bundle(get(), data, bytes));
  }

  void freeze() { throwIfFailed(topk_runtime_freeze(get())); }
  void unfreeze() { throwIfFailed(topk_runtime_unfreeze(get())); }

  topk_counters counters() const {
    topk_counters result{};
    result.size = sizeof(result);
    throwIfFailed(topk_runtime_get_counters(get(), &result));
    return result;
  }

  void checkHealth(void *stream = nullptr) const {
    throwIfFailed(topk_runtime_check_health(get(), stream));
  }

  topk_runtime *get() const { return handle.get(); }

private:
  std::unique_ptr<topk_runtime, void (*)(topk_runtime *)> handle{
      nullptr, topk_runtime_destroy};
};

class Selection {
public:
  explicit Selection(const Runtime &runtime, topk_select_options options = {}) {
    options.size = sizeof(options);
    topk_selection *created = nullptr;
    throwIfFailed(topk_selection_create(runtime.get(), &options, &created));
    handle.reset(created);
  }

  void prepare(topk_shapes shapes, void *stream = nullptr) const {
    shapes.size = sizeof(shapes);
    throwIfFailed(topk_selection_prepare(get(), &shapes, stream));
  }
  /// Returns the workspace's size.
  size_t prepareWithWorkspace(topk_shapes shapes,
                              void *stream = nullptr) const {
    shapes.size = sizeof(shapes);
    size_t bytes = 0;
    throwIfFailed(
        topk_selection_prepare_with_workspace(get(), &shapes, &bytes, stream));
    return bytes;
  }

  void launch(topk_select_args args, void *stream = nullptr) const {
    args.size = sizeof(args);
    throwIfFailed(topk_selection_launch(get(), &args, stream));
  }
  void launchWithWorkspace(topk_select_args args, topk_workspace workspace,
                           void *stream = nullptr) const {
    args.size = sizeof(args);
    workspace.size = sizeof(workspace);
    throwIfFailed(
        topk_selection_launch_with_workspace(get(), &args, &workspace, stream));
  }

  topk_selection *get() const { return handle.get(); }

private:
  std::unique_ptr<topk_selection, void (*)(topk_selection *)> handle{
      nullptr, topk_selection_destroy};
};

class Kernel {
public:
  /// A shipped program, such as "sample(logits=bf16, offsets=i64)".
  Kernel(const Runtime &runtime, const std::string &program) {
    topk_kernel *created = nullptr;
    throwIfFailed(topk_kernel_create(runtime.get(), program.c_str(), &created));
    handle.reset(created);
  }

  /// The program that was saved as `text`.
  static Kernel load(const Runtime &runtime, const std::string &text) {
    topk_kernel *created = nullptr;
    throwIfFailed(
        topk_kernel_load(runtime.get(), text.data(), text.size(), &created));
    return Kernel(created);
  }

  std::string name() const { return info().name; }

  std::vector<topk_parameter> parameters() const {
    std::vector<topk_parameter> result(info().parameters);
    for (size_t index = 0; index < result.size(); ++index) {
      result[index].size = sizeof(topk_parameter);
      throwIfFailed(topk_kernel_get_parameter(get(), index, &result[index]));
    }
    return result;
  }

  void prepare(topk_shapes shapes, void *stream = nullptr) const {
    shapes.size = sizeof(shapes);
    throwIfFailed(topk_kernel_prepare(get(), &shapes, stream));
  }
  /// Returns the workspace's size.
  size_t prepareWithWorkspace(topk_shapes shapes,
                              void *stream = nullptr) const {
    shapes.size = sizeof(shapes);
    size_t bytes = 0;
    throwIfFailed(
        topk_kernel_prepare_with_workspace(get(), &shapes, &bytes, stream));
    return bytes;
  }

  void launch(std::initializer_list<topk_argument> arguments,
              void *stream = nullptr) const {
    throwIfFailed(
        topk_kernel_launch(get(), arguments.begin(), arguments.size(), stream));
  }
  void launch(const std::vector<topk_argument> &arguments,
              void *stream = nullptr) const {
    throwIfFailed(
        topk_kernel_launch(get(), arguments.data(), arguments.size(), stream));
  }
  void launchWithWorkspace(const std::vector<topk_argument> &arguments,
                           topk_workspace workspace,
                           void *stream = nullptr) const {
    workspace.size = sizeof(workspace);
    throwIfFailed(topk_kernel_launch_with_workspace(
        get(), arguments.data(), arguments.size(), &workspace, stream));
  }

  topk_kernel *get() const { return handle.get(); }

private:
  explicit Kernel(topk_kernel *created) { handle.reset(created); }

  topk_kernel_info info() const {
    topk_kernel_info result{};
    result.size = sizeof(result);
    throwIfFailed(topk_kernel_get_info(get(), &result));
    return result;
  }

  std::unique_ptr<topk_kernel, void (*)(topk_kernel *)> handle{
      nullptr, topk_kernel_destroy};
};

} // namespace topk

#endif // TOPK_TOPK_HPP
