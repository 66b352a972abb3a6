#include "DiskCache.h"

#include "topk/Support/Error.h"

#include <cerrno>
#include <cstdio>
#include <fcntl.h>
#include <filesystem>
#include <random>
#include <sys/resource.h>
#include <sys/stat.h>

using namespace topk;
namespace fs = std::filesystem;

/// It marks entries and their temporaries. The folder may hold other files.
constexpr std::string_view kSuffix = ".topk-kernel";

namespace {
struct File {
  fs::file_time_type used;
  int64_t bytes;
  fs::path path;
};
} // namespace

/// Other processes add and remove files meanwhile, so no error is fatal.
static std::vector<File> listFiles(const std::string &folder) {
  std::vector<File> files;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code noTime;
    std::error_code noSize;
    if (!entry->path().native().ends_with(kSuffix))
      continue;
    File file{entry->last_write_time(noTime),
              static_cast<int64_t>(entry->file_size(noSize)), entry->path()};
    if (!noTime && !noSize)
      files.push_back(std::move(file));
  }
  return files;
}

static std::string temporaryIn(const std::string &folder) {
  std::random_device random;
  return folder + "/partial-" +
         std::to_string(uint64_t{random()} << 32 | random()).append(kSuffix);
}

/// Whether only this user and root can have written to the file.
static bool isPrivate(const FileDescriptor &file) {
  struct stat status{};
  return fstat(file.get(), &status) == 0 &&
         (status.st_uid == geteuid() || status.st_uid == 0) &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

/// Creates a file that did not exist, or leaves none.
static std::error_code createFile(const std::string &path,
                                  std::string_view bytes) {
  // A write past this limit would end the process with a signal.
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes.size() > limit.rlim_cur)
    return std::make_error_code(std::errc::file_too_large);

  std::error_code error;
  fs::create_directories(fs::path(path).parent_path(), error);
  if (error)
    return error;
  // Others may read it, so that a cache which root has filled serves any user.
  FileDescriptor file(
      open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
  if (!file.isOpen())
    return {errno, std::generic_category()};
  // Some file systems choose the owner and the permissions themselves.
  if (!isPrivate(file))
    error = std::make_error_code(std::errc::operation_not_permitted);
  while (!error && !bytes.empty()) {
    ssize_t written =
        TEMP_FAILURE_RETRY(write(file.get(), bytes.data(), bytes.size()));
    if (written < 0)
      error = {errno, std::generic_category()};
    else
      bytes.remove_prefix(written);
  }
  if (error)
    std::remove(path.c_str());
  return error;
}

/// Users who share a folder have separate names, or each would keep replacing
/// the entries of the others.
std::string DiskCache::pathOf(const std::string &key, uid_t user) const {
  size_t hash = std::hash<std::string>()(std::to_string(user) + ' ' + key);
  return settings.folder + "/" + std::to_string(hash).append(kSuffix);
}

std::optional<Bundle> DiskCache::findEntry(const std::string &key,
                                           size_t kernels,
                                           size_t tables) const {
  std::error_code error;
  std::string path = pathOf(key, geteuid());
  if (!fs::exists(path, error))
    path = pathOf(key, /*user=*/0);
  if (!fs::exists(path, error))
    return std::nullopt;
  // The check is of the open file, since the name may be given to another. A
  // link could lead to a file that is ours, but whose bytes somebody sent us.
  FileDescriptor file(
      open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW));
  if (!isPrivate(file))
    throw Error(ErrorKind::BadBundle,
                path + " is unreadable, or open to other users");
  Bundle entry = readBundleFile(file, path);
  if (entry.origin != key || entry.kernels.size() != kernels ||
      entry.tables.size() != tables)
    throw Error(ErrorKind::BadBundle, path + " holds another entry");
  // The time of the last change stands for that of the last use.
  futimens(file.get(), nullptr);
  return entry;
}

std::optional<Binary> DiskCache::find(const std::string &key) const {
  std::optional<Bundle> entry = findEntry(key, /*kernels=*/1, /*tables=*/0);
  if (!entry)
    return std::nullopt;
  return std::move(entry->kernels.front().binary);
}

std::optional<Signature>
DiskCache::findSignature(const std::string &key) const {
  std::optional<Bundle> entry = findEntry(key, /*kernels=*/0, /*tables=*/1);
  return entry ? entry->tables.front().signature : std::nullopt;
}

bool DiskCache::store(const std::string &key,
                      const BundledKernel &kernel) const {
  return storeEntry({key, {kernel}});
}

bool DiskCache::store(const std::string &key,
                      const Signature &signature) const {
  return storeEntry({key, {}, {{.signature = signature}}});
}

bool DiskCache::storeEntry(const Bundle &entry) const {
  std::string bytes = encodeBundle(entry);
  std::string temporary = temporaryIn(settings.folder);
  // An entry that a crash leaves incomplete fails its checksum, so it need not
  // be flushed to the disk.
  if (std::ssize(bytes) > settings.mostBytes || createFile(temporary, bytes))
    return false;
  bool renamed = std::rename(temporary.c_str(),
                             pathOf(entry.origin, geteuid()).c_str()) == 0;
  if (!renamed)
    std::remove(temporary.c_str());
  trim();
  return renamed;
}

void DiskCache::trim() const {
  std::vector<File> files = listFiles(settings.folder);
  std::ranges::sort(files, std::greater(), &File::used);
  int64_t bytes = 0;
  for (const File &file : files) {
    bytes += file.bytes;
    if (bytes > settings.mostBytes)
      std::remove(file.path.c_str());
  }
}

DiskCache::Usage DiskCache::measure() const {
  Usage usage;
  for (const File &file : listFiles(settings.folder)) {
    ++usage.entries;
    usage.bytes += file.bytes;
  }
  return usage;
}

std::error_code DiskCache::probe() const {
  std::string temporary = temporaryIn(settings.folder);
  std::error_code error = createFile(temporary, "probe");
  if (!error)
    std::remove(temporary.c_str());
  return error;
}
