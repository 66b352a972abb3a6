// Opens shared libraries with dlopen.

#include "SharedLibrary.h"

#include "topk/Support/Error.h"

#include <cerrno>
#include <dlfcn.h>
#include <elf.h>
#include <fstream>
#include <system_error>
#include <utility>

using namespace topk;

SharedLibrary::SharedLibrary(const std::string &path, std::string role)
    : handle(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)),
      role(std::move(role)) {
  if (!handle)
    throw Error(ErrorKind::Unavailable,
                "cannot load " + this->role + ": " + dlerror());
}

bool SharedLibrary::has(const char *name) const {
  return dlsym(handle, name) != nullptr;
}

void *SharedLibrary::symbol(const char *name) const {
  if (void *address = dlsym(handle, name))
    return address;
  throw Error(ErrorKind::Unavailable,
              role + " is too old: it has no function " + name);
}

/// Gives zeros for what lies past the file's end, and leaves `file` failed.
template <typename T>
static T readAt(std::istream &file, uint64_t offset) {
  T value{};
  file.seekg(static_cast<std::streamoff>(offset))
      .read(reinterpret_cast<char *>(&value), sizeof(T));
  return value;
}

static std::string readHexadecimal(std::istream &file, uint64_t offset,
                                   uint32_t bytes) {
  std::string text;
  for (uint32_t at = 0; at < bytes && file; ++at) {
    auto byte = readAt<uint8_t>(file, offset + at);
    text += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
  }
  return text;
}

std::string topk::readBuildId(const std::string &path,
                              const std::string &role) {
  std::string failure = "cannot load " + role + ": " + path + ": ";
  std::ifstream file(path, std::ios::binary);
  if (!file)
    throw Error(ErrorKind::Unavailable,
                failure + std::generic_category().message(errno));

  auto padded = [](uint64_t bytes) { return (bytes + 3) / 4 * 4; };
  auto header = readAt<Elf64_Ehdr>(file, 0);
  for (uint64_t index = 0; index < header.e_phnum; ++index) {
    auto segment =
        readAt<Elf64_Phdr>(file, header.e_phoff + index * header.e_phentsize);
    uint64_t at = segment.p_offset;
    while (file && segment.p_type == PT_NOTE &&
           at < segment.p_offset + segment.p_filesz) {
      auto note = readAt<Elf64_Nhdr>(file, at);
      at += sizeof(note) + padded(note.n_namesz);
      if (note.n_type == NT_GNU_BUILD_ID)
        return readHexadecimal(file, at, note.n_descsz);
      at += padded(note.n_descsz);
    }
  }
  throw Error(ErrorKind::Unavailable, failure + "it has no build ID");
}
