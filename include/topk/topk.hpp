// The C API with owners and exceptions. It needs C++11, and sets each struct's
// `size` itself. topk.h documents the calls.

#ifndef TOPK_TOPK_HPP
#define TOPK_TOPK_HPP

#include "topk/topk.h"

#include <memory>
#include <stdexcept>
#include <string>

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

  void launch(topk_select_args args, void *stream = nullptr) const {
    args.size = sizeof(args);
    throwIfFailed(topk_selection_launch(get(), &args, stream));
  }

  topk_selection *get() const { return handle.get(); }

private:
  std::unique_ptr<topk_selection, void (*)(topk_selection *)> handle{
      nullptr, topk_selection_destroy};
};

} // namespace topk

#endif // TOPK_TOPK_HPP
