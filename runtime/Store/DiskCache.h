// Keeps compiled kernels between runs, in a folder that processes may share.

#ifndef TOPK_RUNTIME_DISKCACHE_H
#define TOPK_RUNTIME_DISKCACHE_H

#include "Bundle.h"
#include "Settings.h"

#include <optional>
#include <string>
#include <system_error>

namespace topk {

/// An entry is a bundle of one kernel or one signature. Its origin is the key.
///
/// An entry is code, so one is used only if nobody but this user or root can
/// have written it. Who else can write to the folder therefore does not matter.
class TOPK_EXPORT DiskCache {
public:
  explicit DiskCache(CacheSettings settings) : settings(std::move(settings)) {}

  bool isOn() const { return settings.isOn(); }

  /// These throw ErrorKind::BadBundle if the entry is damaged, unreadable or
  /// open to other users.
  std::optional<Binary> find(const std::string &key) const;
  std::optional<Signature> findSignature(const std::string &key) const;

  /// Adds or replaces an entry, and removes those that were used longest ago
  /// until the rest are within the bound. Returns whether it was written.
  bool store(const std::string &key, const BundledKernel &kernel) const;
  bool store(const std::string &key, const Signature &signature) const;

  struct Usage {
    int64_t entries = 0;
    int64_t bytes = 0;
  };
  Usage measure() const;

  /// Tries to create a private file, and returns why that fails, if it does.
  std::error_code probe() const;

private:
  std::string pathOf(const std::string &key, uid_t user) const;
  std::optional<Bundle> findEntry(const std::string &key, size_t kernels,
                                  size_t tables) const;
  bool storeEntry(const Bundle &entry) const;
  void trim() const;

  CacheSettings settings;
};

} // namespace topk

#endif // TOPK_RUNTIME_DISKCACHE_H
