// The layouts of XLA's foreign function interface, as far as topk uses it.
//
// They are those of its version 0.1, to which later minor versions only add.
// Its own header comes only with jaxlib, which a build should not need.
#ifndef TOPK_PYTHON_NATIVE_XLAINTERFACE_H
#define TOPK_PYTHON_NATIVE_XLAINTERFACE_H

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace topk::python::xla {

constexpr int kMajorVersion = 0, kMinorVersion = 1;

struct Context;
struct Error;
struct Extension;

/// Most structs begin with this.
struct Header {
  size_t size;
  Extension *extension = nullptr;
};

struct Version {
  Header header;
  int major, minor;
};

/// With one of this kind, a call only asks the handler to describe itself.
struct Extension {
  static constexpr int kMetadata = 1;
  struct Metadata {
    size_t size;
    Version version;
    uint32_t traits;
  };
  size_t size;
  int kind;
  Extension *next;
  Metadata *metadata;
};

/// A type of element, by its number in XLA.
using Type = int;
constexpr Type kF64 = 12;

struct Buffer {
  Header header;
  Type type;
  void *data;
  int64_t rank;
  int64_t *shape;
};

struct Buffers {
  Header header;
  int64_t count;
  int *kinds;
  Buffer **buffers;

  std::span<Buffer *> all() const { return {buffers, buffers + count}; }
};

struct Text {
  const char *data;
  size_t size;

  std::string_view view() const { return {data, size}; }
};

struct Scalar {
  Type type;
  void *value;
};

struct Attributes {
  static constexpr int kScalar = 3, kText = 4;
  Header header;
  int64_t count;
  int *kinds;
  Text **names;
  void **values;
};

enum class Code { InvalidArgument = 3, FailedPrecondition = 9 };

struct NewError {
  Header header = {sizeof(NewError)};
  const char *message;
  Code code;
};

struct StreamQuery {
  Header header = {sizeof(StreamQuery)};
  Context *context;
  void *stream;
};

struct OrdinalQuery {
  Header header = {sizeof(OrdinalQuery)};
  Context *context;
  int32_t ordinal;
};

struct Allocation {
  Header header = {sizeof(Allocation)};
  Context *context;
  size_t bytes, alignment;
  void *data;
};

struct Release {
  Header header = {sizeof(Release)};
  Context *context;
  size_t bytes;
  void *data;
};

/// XLA's functions. Each returns null, or an error for the handler to return.
struct Functions {
  Header header;
  Version version;
  void *internal;
  Error *(*makeError)(NewError *);
  std::array<void *, 3> beforeStream;
  Error *(*getStream)(StreamQuery *);
  std::array<void *, 4> beforeAllocate;
  Error *(*allocate)(Allocation *);
  Error *(*release)(Release *);
  std::array<void *, 6> beforeOrdinal;
  Error *(*getOrdinal)(OrdinalQuery *);
};

struct Call {
  Header header;
  const Functions *functions;
  Context *context;
  int stage;
  Buffers operands, results;
  Attributes attributes;
};

} // namespace topk::python::xla

#endif // TOPK_PYTHON_NATIVE_XLAINTERFACE_H
