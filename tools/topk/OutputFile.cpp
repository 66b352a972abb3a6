// Writes files by way of a temporary and a rename.

#include "OutputFile.h"

#include "InputFile.h"
#include "Interrupts.h"
#include "topk/Support/Error.h"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <unistd.h>
#include <utility>

using namespace topk;
using namespace topk::command;
namespace fs = std::filesystem;

static bool isTerminal(const std::string &device) {
  int descriptor = device == kStandardStream
                       ? dup(STDOUT_FILENO)
                       : open(device.c_str(), O_WRONLY | O_NOCTTY | O_NONBLOCK);
  if (descriptor < 0)
    return false;
  bool result = isatty(descriptor);
  close(descriptor);
  return result;
}

OutputFile::OutputFile(std::string name)
    : path(std::move(name)), existing(identify(path, STDOUT_FILENO)) {
  if (!existing && errno != ENOENT && errno != ENOTDIR)
    refuse(std::strerror(errno));
  if ((existing && existing->kind == S_IFDIR) || !fs::path(path).has_filename())
    refuse("it is not the name of a file");
  if (existing && existing->kind == S_IFCHR && isTerminal(path))
    refuse("it is a terminal, and the output is not for reading there; name a "
           "file, or redirect the output");
  if (isStandardOutput())
    return;
  if (existing && access(path.c_str(), W_OK) != 0)
    refuse(std::strerror(errno));
  if (existing && existing->kind != S_IFREG)
    return;

  std::error_code error;
  destination = fs::weakly_canonical(fs::absolute(path), error);
  if (error)
    refuse(error.message());
  fs::path folder = destination.parent_path();
  if (!fs::is_directory(folder, error))
    refuse("there is no directory " + folder.string());
  if (access(folder.c_str(), W_OK | X_OK) != 0)
    refuse(std::strerror(errno));
}

OutputFile::~OutputFile() {
  if (opened)
    std::fclose(opened);
  if (!temporary.empty()) {
    unlink(temporary.c_str());
    InterruptGuard().keepOnInterrupt(temporary.c_str());
  }
}

std::string OutputFile::name() const {
  return path == kStandardStream ? "standard output" : "'" + path + "'";
}

std::string OutputFile::extension() const {
  std::string ending = fs::path(path).extension();
  // Neither the number in run.2 nor the random letters of mktemp's names, as in
  // tmp.Xq3hT0bZ9a, say anything about a format.
  if (ending.find_first_not_of(".0123456789") == std::string::npos ||
      (fs::path(path).stem() == "tmp" &&
       ending.size() == std::strlen(".XXXXXXXXXX")))
    return "";
  for (char &c : ending)
    c = std::tolower(static_cast<unsigned char>(c));
  return ending;
}

bool OutputFile::isStandardOutput() const {
  // Any number of outputs can share a device such as /dev/null.
  return path == kStandardStream ||
         (existing && existing->kind != S_IFCHR &&
          existing == identify(std::string(kStandardStream), STDOUT_FILENO));
}

bool OutputFile::isSameAs(const OutputFile &other) const {
  if (!existing)
    return destination == other.destination;
  return existing == other.existing &&
         (existing->kind != S_IFCHR ||
          (isStandardOutput() && other.isStandardOutput()));
}

void OutputFile::refuse(const std::string &problem) const {
  throw Error(ErrorKind::BadInput, "cannot write " + name() + ": " + problem);
}

void OutputFile::refuseToOverwrite(const std::string &input) const {
  if (existing && existing->kind == S_IFREG &&
      existing == identify(input, STDIN_FILENO))
    refuse("that would overwrite the input, " + nameOfInput(input));
}

void OutputFile::requireSpace(uintmax_t bytes) const {
  if (isDirect())
    return;
  std::error_code error;
  fs::space_info space = fs::space(destination.parent_path(), error);
  // Some file systems report no sizes at all.
  if (!error && space.capacity != 0 && bytes > space.available)
    refuse("the results take " + std::to_string(bytes) +
           " bytes, but the disk has " + std::to_string(space.available) +
           " free");
}

void OutputFile::fail() const {
  throw std::runtime_error("cannot write " + name() + ": " +
                           std::strerror(errno));
}

/// The mode of the file being replaced, or else that of any new file.
static mode_t modeFor(const fs::path &destination) {
  if (struct stat status; stat(destination.c_str(), &status) == 0)
    return status.st_mode & 0777;
  mode_t mask = umask(0);
  umask(mask);
  return 0666 & ~mask;
}

std::FILE *OutputFile::openTemporary() {
  InterruptGuard guard;
  std::string pattern = destination.parent_path() / ".topk-XXXXXX";
  int descriptor = mkstemp(pattern.data());
  if (descriptor < 0)
    fail();
  temporary = pattern;
  guard.removeOnInterrupt(temporary.c_str());
  // A file system without modes may refuse this, and that is no loss.
  fchmod(descriptor, modeFor(destination));
  return fdopen(descriptor, "wb");
}

std::FILE *OutputFile::stream() {
  if (opened)
    return opened;
  // Makes a write past the limit on file sizes fail rather than kill.
  std::signal(SIGXFSZ, SIG_IGN);
  if (isStandardOutput())
    opened = fdopen(dup(STDOUT_FILENO), "wb");
  else
    opened = isDirect() ? std::fopen(path.c_str(), "wb") : openTemporary();
  if (!opened)
    fail();
  return opened;
}

void OutputFile::sync() {
  if (std::fflush(stream()) != 0 || (!isDirect() && fsync(fileno(opened)) != 0))
    fail();
  unsyncedBytes = 0;
}

void OutputFile::write(std::span<const std::byte> bytes) {
  // No signal interrupts a wait for the disk, so each wait is kept short.
  constexpr size_t kMostUnsyncedBytes = 32 << 20;
  while (!bytes.empty()) {
    size_t step = std::min(bytes.size(), kMostUnsyncedBytes - unsyncedBytes);
    if (std::fwrite(bytes.data(), step, 1, stream()) != 1)
      fail();
    bytes = bytes.subspan(step);
    unsyncedBytes += step;
    if (unsyncedBytes == kMostUnsyncedBytes)
      sync();
  }
}

void OutputFile::close() {
  sync();
  if (std::fclose(std::exchange(opened, nullptr)) != 0)
    fail();
}

void OutputFile::install() {
  if (isDirect())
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
  else if (!isDirect())
    unlink(destination.c_str());
}

void OutputFile::commit(std::span<OutputFile *const> files) {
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
