// Opens shared libraries with dlopen.

#include "SharedLibrary.h"

#include "topk/Support/Error.h"

#include <dlfcn.h>
#include <utility>

using namespace topk;

SharedLibrary::SharedLibrary(const std::string &path, std::string role)
    : handle(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)),
      role(std::move(role)) {
  if (!handle)
    throw Error(ErrorKind::Unavailable,
                "cannot load " + this->role + ": " + dlerror());
}

void *SharedLibrary::symbol(const char *name) const {
  if (void *address = dlsym(handle, name))
    return address;
  throw Error(ErrorKind::Unavailable,
              role + " is too old: it has no function " + name);
}
