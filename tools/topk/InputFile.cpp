// Reads the kinds of file that come to an end.

#include "InputFile.h"

#include "FileIdentity.h"
#include "Formats/Tensor.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <sys/resource.h>
#include <unistd.h>

using namespace topk;
using formats::reject;

uint64_t command::mostInputBytes() {
  uint64_t memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  rlimit limit{.rlim_cur = RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &limit);
  return std::min<uint64_t>(memory, limit.rlim_cur) / 2;
}

std::string command::nameOfInput(const std::string &path) {
  return path == kStandardStream ? "standard input" : path;
}

std::string
command::readFile(const std::string &path,
                  const std::function<void(std::string_view)> &checkStart) {
  bool isStandard = path == kStandardStream;
  std::optional<FileIdentity> file = identify(path, STDIN_FILENO);
  if (!file)
    reject(std::strerror(errno));
  if (file->kind == S_IFDIR)
    reject("it is a directory, not a file");
  if (isStandard && isatty(STDIN_FILENO))
    reject("it is a terminal; pipe a file into the command, or name one");
  // A device such as /dev/zero may never end.
  if (file->kind != S_IFREG && !file->isPipe())
    reject("it is neither a regular file nor a pipe");

  std::unique_ptr<std::FILE, int (*)(std::FILE *)> stream(
      isStandard ? fdopen(dup(STDIN_FILENO), "rb")
                 : std::fopen(path.c_str(), "rb"),
      std::fclose);
  if (!stream)
    reject(std::strerror(errno));

  std::string contents;
  auto readChunk = [&] {
    std::array<char, 1 << 16> chunk;
    contents.append(chunk.data(),
                    std::fread(chunk.data(), 1, chunk.size(), stream.get()));
    if (std::ferror(stream.get()))
      throw std::runtime_error(nameOfInput(path) + ": " + std::strerror(errno));
  };
  readChunk();
  if (checkStart)
    checkStart(contents);
  if (struct stat status; fstat(fileno(stream.get()), &status) == 0)
    contents.reserve(status.st_size);
  uint64_t mostBytes = mostInputBytes();
  while (!std::feof(stream.get())) {
    if (file->isPipe() && contents.size() > mostBytes)
      reject("it delivers more than the " + std::to_string(mostBytes) +
             " bytes that there is memory for");
    readChunk();
  }
  return contents;
}
