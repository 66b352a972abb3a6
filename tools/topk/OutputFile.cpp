// Writes files by way of a temporary and a rename.

#include "OutputFile.h"

#include "topk/Support/Error.h"

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utility>

using namespace topk;
using command::OutputFile;
namespace fs = std::filesystem;

constexpr std::array kInterrupts = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};

/// The paths that an interrupt must remove.
static std::array<std::atomic<const char *>, 2> temporaries;

static void removeTemporariesAndDie(int signal) {
  for (const auto &slot : temporaries)
    if (const char *path = slot.load())
      unlink(path);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

static void replaceTemporary(const char *from, const char *to) {
  for (auto &slot : temporaries)
    if (const char *expected = from; slot.compare_exchange_strong(expected, to))
      return;
}

static void handleSignals() {
  for (int signal : kInterrupts)
    if (std::signal(signal, removeTemporariesAndDie) == SIG_IGN)
      std::signal(signal, SIG_IGN);
  // Makes a write past the limit on file sizes fail rather than kill.
  std::signal(SIGXFSZ, SIG_IGN);
}

namespace {

/// Holds interrupts back from this thread while it lives.
class InterruptGuard {
public:
  InterruptGuard() {
    sigset_t interrupts;
    sigemptyset(&interrupts);
    for (int signal : kInterrupts)
      sigaddset(&interrupts, signal);
    pthread_sigmask(SIG_BLOCK, &interrupts, &previous);
  }
  InterruptGuard(const InterruptGuard &) = delete;
  InterruptGuard &operator=(const InterruptGuard &) = delete;
  ~InterruptGuard() { pthread_sigmask(SIG_SETMASK, &previous, nullptr); }

private:
  sigset_t previous;
};

} // namespace

[[noreturn]] static void refuseOutput(const std::string &path,
                                      const std::string &problem) {
  throw Error(ErrorKind::BadInput, "cannot write '" + path + "': " + problem);
}

OutputFile::OutputFile(std::string name) : path(std::move(name)) {
  std::error_code error;
  fs::file_status status = fs::status(path, error);
  if (!fs::status_known(status))
    refuseOutput(path, error.message());
  if (fs::is_directory(status) || !fs::path(path).has_filename())
    refuseOutput(path, "it is not the name of a file");
  if (fs::exists(status) && access(path.c_str(), W_OK) != 0)
    refuseOutput(path, std::strerror(errno));
  if (fs::is_other(status))
    return;

  destination = fs::weakly_canonical(fs::absolute(path), error);
  if (error)
    refuseOutput(path, error.message());
  fs::path folder = destination.parent_path();
  if (!fs::is_directory(folder, error))
    refuseOutput(path, "there is no directory " + folder.string());
  if (access(folder.c_str(), W_OK | X_OK) != 0)
    refuseOutput(path, std::strerror(errno));
}

OutputFile::~OutputFile() {
  if (stream)
    std::fclose(stream);
  if (!temporary.empty()) {
    unlink(temporary.c_str());
    replaceTemporary(temporary.c_str(), nullptr);
  }
}

bool OutputFile::replaces(const std::string &other) const {
  std::error_code ignored;
  return !destination.empty() &&
         (fs::equivalent(destination, other, ignored) ||
          destination ==
              fs::weakly_canonical(fs::absolute(other, ignored), ignored));
}

void OutputFile::requireSpace(uintmax_t bytes) const {
  if (destination.empty())
    return;
  std::error_code error;
  fs::space_info space = fs::space(destination.parent_path(), error);
  // Some file systems report no sizes at all.
  if (!error && space.capacity != 0 && bytes > space.available)
    refuseOutput(path, "the results take " + std::to_string(bytes) +
                           " bytes (rows x k), but the disk has " +
                           std::to_string(space.available) + " free");
}

void OutputFile::fail() const {
  throw std::runtime_error("cannot write '" + path +
                           "': " + std::strerror(errno));
}

/// The mode of the file being replaced, or else that of any new file.
static mode_t modeFor(const fs::path &destination) {
  if (struct stat status; stat(destination.c_str(), &status) == 0)
    return status.st_mode & 0777;
  mode_t mask = umask(0);
  umask(mask);
  return 0666 & ~mask;
}

void OutputFile::open() {
  if (destination.empty()) {
    stream = std::fopen(path.c_str(), "wb");
  } else {
    InterruptGuard guard;
    handleSignals();
    std::string name = destination.parent_path() / ".topk-XXXXXX";
    int descriptor = mkstemp(name.data());
    if (descriptor < 0)
      fail();
    temporary = name;
    replaceTemporary(nullptr, temporary.c_str());
    // A file system without modes may refuse this, and that is no loss.
    fchmod(descriptor, modeFor(destination));
    stream = fdopen(descriptor, "wb");
  }
  if (!stream)
    fail();
}

void OutputFile::write(std::span<const std::byte> bytes) {
  if (!stream)
    open();
  if (!bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, stream) != 1)
    fail();
}

void OutputFile::close() {
  if (!stream)
    open();
  if (std::fflush(stream) != 0 ||
      (!destination.empty() && fsync(fileno(stream)) != 0) ||
      std::fclose(std::exchange(stream, nullptr)) != 0)
    fail();
}

void OutputFile::install() {
  if (destination.empty())
    return;
  // An exchange keeps the old file for `uninstall`. It fails if there is none,
  // and on file systems that lack it.
  exchanged = renameat2(AT_FDCWD, temporary.c_str(), AT_FDCWD,
                        destination.c_str(), RENAME_EXCHANGE) == 0;
  if (!exchanged && std::rename(temporary.c_str(), destination.c_str()) != 0)
    fail();
}

void OutputFile::uninstall() noexcept {
  if (exchanged)
    std::rename(temporary.c_str(), destination.c_str());
  else if (!destination.empty())
    unlink(destination.c_str());
}

void OutputFile::commit(std::span<OutputFile *const> files) {
  for (OutputFile *file : files)
    file->close();
  InterruptGuard guard;
  size_t installed = 0;
  try {
    for (; installed < files.size(); ++installed)
      files[installed]->install();
  } catch (...) {
    for (OutputFile *file : files.first(installed))
      file->uninstall();
    throw;
  }
}
