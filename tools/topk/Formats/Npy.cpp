// Reads .npy files, and makes the header for writing one.

#include "Npy.h"

#include <algorithm>
#include <charconv>
#include <optional>

using namespace topk;
using namespace topk::formats;
using Kind = ScalarType::Kind;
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

static ScalarType parseType(std::string_view descr) {
  // The format has no bfloat16. ml_dtypes saves it as two opaque bytes with a
  // byte order, which NumPy's own opaque type lacks.
  if (descr == "<V2" || descr == ">V2")
    return {Kind::BrainFloat, 2};
  if (descr == "|V2")
    reject("the dtype '|V2' is two bytes of no known type; if they are "
           "bfloat16, save array.view(ml_dtypes.bfloat16)");

  std::string_view code = descr;
  if (code.find_first_of("<>=|") == 0)
    code.remove_prefix(1);
  if (code == "O")
    reject("it holds pickled Python objects rather than numbers");
  if (code.size() == 2 && code.find_first_of("1248") == 1) {
    int bytes = code[1] - '0';
    if (code[0] == 'f')
      return {Kind::Float, bytes};
    if (code[0] == 'i')
      return {Kind::Signed, bytes};
    if (code[0] == 'u')
      return {Kind::Unsigned, bytes};
  }
  reject("the dtype " + quote(descr) +
         " is not supported: it is no float or integer of up to 64 bits");
}

/// Splits `count` bytes of the header off the front of `rest`.
static Bytes takeHeaderBytes(Bytes &rest, uint64_t count) {
  if (count > rest.size())
    reject("the file is truncated: it ends within the .npy header");
  Bytes taken = rest.first(count);
  rest = rest.subspan(count);
  return taken;
}

Tensor formats::parseNpy(Bytes file) {
  Bytes prefix = takeHeaderBytes(file, kPrefixBytes);
  if (!asText(prefix).starts_with(kNpyMagic))
    reject("it does not begin as a .npy file does");
  int major = std::to_integer<int>(prefix[kNpyMagic.size()]);
  int minor = std::to_integer<int>(prefix.back());
  if (major < 1 || major > 3 || minor != 0)
    reject(".npy version " + to_string(major) + "." + to_string(minor) +
           " is not supported; 1.0, 2.0 and 3.0 are");
  uint64_t length = loadUnsigned(takeHeaderBytes(file, major == 1 ? 2 : 4));
  Header header = HeaderParser(asText(takeHeaderBytes(file, length))).parse();

  ScalarType type = parseType(header.descr);
  checkDataSize("the shape " + formatShape(header.shape) + " of " +
                    quote(header.descr) + " takes",
                byteCount(header.shape, type.bytes), file.size());
  return {type, header.shape, file, header.descr.starts_with('>'),
          header.fortranOrder};
}

std::string formats::npyHeader(ElementType type, const Extents &shape) {
  constexpr size_t kDataAlignment = 64;
  constexpr size_t kLengthBytes = 2;
  char kind = isFloat(type) ? 'f' : 'i';
  if (type == ElementType::BF16)
    kind = 'V';
  std::string text =
      std::string("{'descr': '<") + kind + to_string(byteSize(type)) +
      "', 'fortran_order': False, 'shape': " + formatShape(shape) + ", }";
  while ((kPrefixBytes + kLengthBytes + text.size() + 1) % kDataAlignment != 0)
    text += ' ';
  text += '\n';

  std::string header(kNpyMagic);
  header += {1, 0, static_cast<char>(text.size() & 0xFF),
             static_cast<char>(text.size() >> 8)};
  return header + text;
}
