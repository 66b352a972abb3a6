// Reads .npy files, and makes the header for writing one.

#include "Npy.h"

#include "TypeNames.h"

#include <algorithm>
#include <charconv>
#include <optional>

using namespace topk;
using namespace topk::formats;
using std::to_string;

/// The magic string and the two bytes of the version.
constexpr size_t kPrefixBytes = kNpyMagic.size() + 2;

namespace {

struct Header {
  std::string_view descr;
  bool fortranOrder;
  Extents shape;
};

/// Parses the one kind of Python dictionary that a header holds.
class HeaderParser {
public:
  explicit HeaderParser(std::string_view text) : rest(text) {}

  Header parse() {
    std::optional<std::string_view> descr;
    std::optional<bool> fortranOrder;
    std::optional<Extents> shape;
    parseList("{", "}", [&] {
      std::string_view key = parseString();
      expect(":");
      if (key == "descr" && !descr)
        descr = parseDescr();
      else if (key == "fortran_order" && !fortranOrder)
        fortranOrder = parseBool();
      else if (key == "shape" && !shape)
        shape = parseShape();
      else
        reject("the .npy header has an unknown or repeated key " + quote(key));
    });
    skipSpace();
    if (!rest.empty())
      fail("nothing more");
    if (!descr || !fortranOrder || !shape)
      reject("the .npy header lacks one of descr, fortran_order and shape");
    return {*descr, *fortranOrder, *shape};
  }

private:
  [[noreturn]] void fail(const std::string &wanted) const {
    reject("the .npy header is malformed: expected " + wanted + " at " +
           (rest.empty() ? "its end" : quote(rest.substr(0, 16))));
  }

  void skipSpace() {
    rest.remove_prefix(
        std::min(rest.find_first_not_of(" \t\r\n"), rest.size()));
  }

  bool consume(std::string_view token) {
    skipSpace();
    if (!rest.starts_with(token))
      return false;
    rest.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!consume(token))
      fail(quote(token));
  }

  template <typename ParseItem>
  void parseList(std::string_view open, std::string_view close,
                 ParseItem parseItem) {
    expect(open);
    while (!consume(close)) {
      parseItem();
      if (!consume(",")) {
        expect(close);
        return;
      }
    }
  }

  std::string_view parseString() {
    for (std::string_view mark : {"'", "\""}) {
      if (!consume(mark))
        continue;
      std::string_view text = rest.substr(0, rest.find(mark));
      rest.remove_prefix(text.size());
      expect(mark);
      return text;
    }
    fail("a string");
  }

  std::string_view parseDescr() {
    if (consume("["))
      reject("it holds a structured array; save one field by itself");
    return parseString();
  }

  bool parseBool() {
    if (consume("True"))
      return true;
    if (consume("False"))
      return false;
    fail("True or False");
  }

  Extents parseShape() {
    Extents shape;
    parseList("(", ")", [&] {
      int64_t extent = 0;
      auto [end, error] =
          std::from_chars(rest.data(), rest.data() + rest.size(), extent);
      if (error != std::errc() || extent < 0)
        fail("a dimension of the shape, from 0 to 2^63 - 1,");
      rest.remove_prefix(end - rest.data());
      consume("L"); // Python 2 marks long integers.
      shape.push_back(extent);
      if (shape.size() > kMaxDimensions)
        reject("the shape has more than " + to_string(kMaxDimensions) +
               " dimensions");
    });
    return shape;
  }

  std::string_view rest;
};

} // namespace

/// NumPy has no bfloat16 or float8 of its own, and saves most of ml_dtypes'
/// types as raw bytes.
static ElementType parseRawType(std::string_view descr,
                                const ReadOptions &options) {
  int bytes = descr.back() - '0';
  if (options.type && byteSize(*options.type) == bytes)
    return *options.type;
  // NumPy's own raw type has no byte order, and ml_dtypes has no other type of
  // two bytes.
  if (descr == "<V2" || descr == ">V2")
    return ElementType::BF16;
  reject("the dtype " + quote(descr) + " is " +
         (bytes == 2 ? "two bytes of no known type; if they are bfloat16, add "
                       "--dtype bf16"
                     : "one byte of no known type, since NumPy saves many "
                       "8-bit types alike; "
                       "add --dtype f8e4m3 for float8_e4m3fn, or --dtype "
                       "f8e5m2 for float8_e5m2"));
}

static ElementType parseType(std::string_view descr,
                             const ReadOptions &options) {
  std::string_view code = descr;
  if (code.find_first_of("<>=|") == 0)
    code.remove_prefix(1);
  for (const TypeNames &names : kTypeNames)
    if (!code.empty() && code == names.npy)
      return names.type;
  if (code == "V1" || code == "V2")
    return parseRawType(descr, options);
  // ml_dtypes writes this code for no other type. NumPy cannot load it again,
  // so npyHeader does not use it.
  if (code == "f1")
    return ElementType::F8E5M2;

  if (code.starts_with('O'))
    reject("it holds pickled Python objects rather than numbers; save "
           "array.astype(numpy.float64), with its rows padded to one length");
  std::string problem = "the dtype " + quote(descr) + " is not supported: ";
  if (code.starts_with('b'))
    reject(problem + "it is bool; save array.astype(numpy.uint8)");
  if (code.starts_with('c'))
    reject(problem +
           "complex numbers have no order; save abs(array) or array.real");
  reject(problem + "it is no float or integer of up to 64 bits");
}

/// Splits `count` bytes of the header off the front of `rest`.
static Bytes takeHeaderBytes(Bytes &rest, uint64_t count) {
  if (count > rest.size())
    reject("the file is truncated: it ends within the .npy header");
  Bytes taken = rest.first(count);
  rest = rest.subspan(count);
  return taken;
}

NpyHeader formats::parseNpyHeader(Bytes start, uint64_t fileBytes,
                                  const ReadOptions &options) {
  Bytes rest = start;
  Bytes prefix = takeHeaderBytes(rest, kPrefixBytes);
  if (!asText(prefix).starts_with(kNpyMagic))
    reject("it does not begin as a .npy file does");
  int major = std::to_integer<int>(prefix[kNpyMagic.size()]);
  int minor = std::to_integer<int>(prefix.back());
  if (major < 1 || major > 3 || minor != 0)
    reject(".npy version " + to_string(major) + "." + to_string(minor) +
           " is not supported; 1.0, 2.0 and 3.0 are");
  uint64_t length = loadUnsigned(takeHeaderBytes(rest, major == 1 ? 2 : 4));
  Header header = HeaderParser(asText(takeHeaderBytes(rest, length))).parse();

  ElementType type = parseType(header.descr, options);
  uint64_t size = start.size() - rest.size();
  checkDataSize("the shape " + formatShape(header.shape) + " of " +
                    quote(header.descr) + " takes",
                byteCount(header.shape, byteSize(type)), fileBytes - size);
  return {
      {type, header.shape, header.descr.starts_with('>'), header.fortranOrder},
      size};
}

Tensor formats::parseNpy(Bytes file, const ReadOptions &options) {
  NpyHeader header = parseNpyHeader(file, file.size(), options);
  return viewTensor(header.layout, file.subspan(header.size));
}

/// The dtype as NumPy writes it, or for raw bytes as ml_dtypes does.
static std::string descrOf(ElementType type) {
  std::string code(namesOf(type).npy);
  if (code.empty())
    return "<V" + to_string(byteSize(type));
  return (byteSize(type) == 1 ? "|" : "<") + code;
}

std::string formats::npyHeader(ElementType type, const Extents &shape) {
  constexpr size_t kDataAlignment = 64;
  constexpr size_t kLengthBytes = 2;
  std::string text =
      "{'descr': '" + descrOf(type) +
      "', 'fortran_order': False, 'shape': " + formatShape(shape) + ", }";
  while ((kPrefixBytes + kLengthBytes + text.size() + 1) % kDataAlignment != 0)
    text += ' ';
  text += '\n';

  std::string header(kNpyMagic);
  header += {1, 0, static_cast<char>(text.size() & 0xFF),
             static_cast<char>(text.size() >> 8)};
  return header + text;
}
