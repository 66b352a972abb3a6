#include "Bundle.h"

#include "topk/Support/Error.h"

#include <nlohmann/json.hpp>
#include <zlib.h>

#include <bit>
#include <cerrno>
#include <cstring>
#include <fcntl.h>
#include <sys/stat.h>
#include <system_error>

using namespace topk;
using nlohmann::json;
using std::to_string;

namespace {
struct Header {
  std::array<char, 8> magic = {'T', 'O', 'P', 'K', 'B', 'N', 'D', 'L'};
  uint32_t version = 1;
  /// The CRC-32 of all that follows it.
  uint32_t checksum = 0;
  uint64_t packedBytes = 0;
  uint64_t contentBytes = 0;
};
static_assert(sizeof(Header) == 32 &&
              std::endian::native == std::endian::little);

/// What is wrong with a bundle, to follow its name.
struct Refusal : std::runtime_error {
  using runtime_error::runtime_error;
};
} // namespace

/// In the order of CodeFormat.
constexpr std::array kFormats = {"ptx", "bitcode", "object"};

static void require(bool condition, const std::string &otherwise) {
  if (!condition)
    throw Refusal("is damaged: " + otherwise);
}

//===----------------------------------------------------------------------===//
// The envelope
//===----------------------------------------------------------------------===//

static const Bytef *bytesOf(std::string_view text) {
  return reinterpret_cast<const Bytef *>(text.data());
}

static uint32_t checksumOf(std::string_view file) {
  file.remove_prefix(offsetof(Header, packedBytes));
  return crc32_z(0, bytesOf(file), file.size());
}

static std::string pack(std::string_view contents) {
  uLongf bytes = compressBound(contents.size());
  std::string file(sizeof(Header) + bytes, '\0');
  if (compress(reinterpret_cast<Bytef *>(&file[sizeof(Header)]), &bytes,
               bytesOf(contents), contents.size()) != Z_OK)
    throw std::bad_alloc();
  file.resize(sizeof(Header) + bytes);

  Header header{.packedBytes = bytes, .contentBytes = contents.size()};
  std::memcpy(file.data(), &header, sizeof(header));
  header.checksum = checksumOf(file);
  std::memcpy(file.data(), &header, sizeof(header));
  return file;
}

/// `file` may stop after the header; `fileBytes` is the size of the whole.
static Header readHeader(std::string_view file, uint64_t fileBytes) {
  const Header current;
  std::string_view magic(current.magic.data(), current.magic.size());
  if (file.empty())
    throw Refusal("is empty");
  if (!magic.starts_with(file.substr(0, magic.size())))
    throw Refusal("is not a topk bundle");
  if (file.size() < sizeof(Header))
    throw Refusal("is truncated: it ends within its header");
  Header header;
  std::memcpy(&header, file.data(), sizeof(header));
  if (header.version > current.version)
    throw Refusal("has format version " + to_string(header.version) +
                  ", which needs a newer topk: this one reads up to version " +
                  to_string(current.version));
  require(header.version != 0, "its format version is 0");

  uint64_t rest = fileBytes - sizeof(Header);
  if (rest < header.packedBytes)
    throw Refusal("is truncated: " + to_string(rest) + " of " +
                  to_string(header.packedBytes) + " bytes follow its header");
  require(rest == header.packedBytes, "it is longer than its header says");
  return header;
}

static std::string unpack(std::string_view file) {
  Header header = readHeader(file, file.size());
  std::string_view packed = file.substr(sizeof(Header));
  require(checksumOf(file) == header.checksum, "its checksum does not match");

  // Deflate cannot shrink anything by more, so this bounds the allocation.
  constexpr uint64_t kBestRatio = 1032;
  require(header.contentBytes / kBestRatio <= packed.size(),
          "its header claims too many bytes");
  std::string contents(header.contentBytes, '\0');
  uLongf bytes = contents.size();
  require(uncompress(reinterpret_cast<Bytef *>(contents.data()), &bytes,
                     bytesOf(packed), packed.size()) == Z_OK &&
              bytes == contents.size(),
          "it does not decompress");
  return contents;
}

//===----------------------------------------------------------------------===//
// Writing
//===----------------------------------------------------------------------===//

static json encode(const BundledKernel &kernel) {
  const Binary &binary = kernel.binary;
  json object;
  object["name"] = binary.name;
  object["format"] = kFormats.at(static_cast<size_t>(kernel.format));
  object["sm"] = kernel.sm;
  object["ptx_version"] = kernel.ptxVersion;
  object["threads"] = binary.threads;
  object["shared_bytes"] = binary.sharedBytes;
  object["cluster"] = binary.cluster;
  object["dependent_launch"] = binary.dependentLaunch;
  object["grid"] = binary.grid;
  object["workspace_bytes"] = binary.workspace.bytes;
  object["slot_bytes"] = binary.workspace.slotBytes;
  object["rows_per_block"] = binary.rowsPerBlock;
  object["arguments"] = kernel.arguments;
  if (binary.workspace != WorkspaceSize{})
    for (const char *name : kWorkspaceArguments)
      object["arguments"].push_back(name);
  object["code_bytes"] = binary.code.size();
  return object;
}

static json encode(const BundleRule &rule) {
  json object;
  for (auto [name, extent] : kShapeAxes) {
    object["min"][name] = rule.shapes.least.*extent;
    object["max"][name] = rule.shapes.most.*extent;
  }
  object["kernel"] = rule.kernel;
  object["cluster_size"] = rule.clusterSize;
  object["rows_per_block"] = rule.rowsPerBlock;
  return object;
}

static json encode(const Extent &extent) {
  if (const auto *value = std::get_if<int32_t>(&extent))
    return *value;
  if (const auto *name = std::get_if<std::string>(&extent))
    return *name;
  return nullptr;
}

static json encode(const Parameter &parameter) {
  json object;
  object["name"] = parameter.name;
  object["type"] = spell(parameter.type);
  object["role"] = spell(kRoles, parameter.role);
  object["strided"] = parameter.strided;
  object["rows"] = encode(parameter.rows);
  object["columns"] = encode(parameter.columns);
  object["optional"] = parameter.optional;
  return object;
}

static json encode(const Signature &signature) {
  json object;
  object["name"] = signature.name;
  object["estimates"] = signature.estimates;
  object["only_selects"] = signature.onlySelects;
  object["selects_any_size"] = signature.selectsAnySize;
  object["needs_registers"] = signature.needsRegisters;
  object["fixed_k"] = signature.fixedK;
  object["fixed_entries"] = signature.fixedEntries;
  object["sorts"] = signature.sorts;
  object["group_bins"] = signature.groupBins;
  object["group_block"] = signature.groupBlock;
  object["defaults"] = signature.defaults;
  object["parameters"] = json::array();
  for (const Parameter &parameter : signature.parameters)
    object["parameters"].push_back(encode(parameter));
  return object;
}

static json encode(const BundleTable &table) {
  json object;
  object["program"] = table.name.program;
  object["options"] = table.name.options;
  object["rules"] = json::array();
  for (const BundleRule &rule : table.rules)
    object["rules"].push_back(encode(rule));
  if (table.signature)
    object["signature"] = encode(*table.signature);
  return object;
}

bool topk::isStorableText(std::string_view text) {
  try {
    std::ignore = json(text).dump();
    return true;
  } catch (const json::type_error &) {
    return false;
  }
}

std::string topk::encodeBundle(const Bundle &bundle) {
  json manifest;
  manifest["origin"] = bundle.origin;
  manifest["kernels"] = manifest["tables"] = json::array();
  std::string code;
  for (const BundledKernel &kernel : bundle.kernels) {
    manifest["kernels"].push_back(encode(kernel));
    code += kernel.binary.code;
  }
  for (const BundleTable &table : bundle.tables)
    manifest["tables"].push_back(encode(table));
  return pack(manifest.dump() + '\0' + code);
}

//===----------------------------------------------------------------------===//
// Reading
//===----------------------------------------------------------------------===//

static int32_t readInteger(const json &object, const char *field, int64_t least,
                           int64_t most = INT32_MAX) {
  const json &value = object.at(field);
  int64_t number = value.is_number_unsigned() ? value.get<int64_t>() : -1;
  require(least <= number && number <= most,
          field + (" must be from " + to_string(least)) + " to " +
              to_string(most));
  return static_cast<int32_t>(number);
}

static const json::array_t &readArray(const json &object, const char *field) {
  return object.at(field).get_ref<const json::array_t &>();
}

/// Takes the kernel's code off the front of `code`.
static BundledKernel decodeKernel(const json &object, std::string_view &code) {
  auto word = object.at("format").get<std::string>();
  const auto *format = std::ranges::find(kFormats, word);
  if (format == kFormats.end())
    throw Refusal("holds code of the format '" + word +
                  "', which needs a newer topk");
  size_t bytes = readInteger(object, "code_bytes", 1,
                             std::min<size_t>(code.size(), INT32_MAX));
  BundledKernel kernel{
      {.name = object.at("name").get<std::string>(),
       .code = std::string(code.substr(0, bytes)),
       .threads = readInteger(object, "threads", 1),
       .sharedBytes = readInteger(object, "shared_bytes", 0),
       .cluster = object.at("cluster").get<bool>(),
       .dependentLaunch = object.at("dependent_launch").get<bool>()},
      static_cast<CodeFormat>(format - kFormats.begin()),
      readInteger(object, "sm", 0),
      readInteger(object, "ptx_version", 0),
      object.at("arguments").get<std::vector<std::string>>()};
  if (object.contains("grid")) {
    kernel.binary.grid = object.at("grid").get<bool>();
    kernel.binary.workspace = {readInteger(object, "workspace_bytes", 0),
                               readInteger(object, "slot_bytes", 0)};
    kernel.binary.rowsPerBlock = readInteger(object, "rows_per_block", 1);
  }
  const WorkspaceSize &workspace = kernel.binary.workspace;
  require(workspace.bytes % WorkspaceSize::kAlignment == 0 &&
              workspace.slotBytes % 4 == 0 &&
              (!kernel.binary.grid || workspace.bytes != 0),
          "a kernel's workspace has an impossible size");
  if (workspace != WorkspaceSize{})
    for (const char *name : {kWorkspaceArguments[1], kWorkspaceArguments[0]}) {
      require(!kernel.arguments.empty() && kernel.arguments.back() == name,
              "a kernel lacks the arguments of its workspace");
      kernel.arguments.pop_back();
    }
  code.remove_prefix(bytes);
  return kernel;
}

static BundleRule decodeRule(const json &object,
                             const std::vector<BundledKernel> &kernels) {
  BundleRule rule;
  auto &[least, most] = rule.shapes;
  for (auto [name, extent] : kShapeAxes) {
    least.*extent = readInteger(object.at("min"), name, 0);
    most.*extent = readInteger(object.at("max"), name, least.*extent);
  }
  rule.kernel = readInteger(object, "kernel", 0, std::ssize(kernels) - 1);
  // The blocks of the largest batch must fit a grid.
  const Binary &binary = kernels[rule.kernel].binary;
  int mostBlocks = binary.cluster ? INT32_MAX / std::max(most.rows, 1) : 1;
  rule.clusterSize = readInteger(object, "cluster_size", 1,
                                 binary.grid ? kMaxGridTeam : mostBlocks);
  rule.rowsPerBlock = readInteger(object, "rows_per_block", 1);
  return rule;
}

template <typename T, size_t N>
static T readWord(const json &object, const char *field,
                  const std::array<Spelling<T>, N> &spellings) {
  auto word = object.at(field).get<std::string>();
  if (std::optional<T> value = findSpelled(spellings, word))
    return *value;
  throw Refusal("has a parameter of the " + (field + (" '" + word)) +
                "', which needs a newer topk");
}

static Extent readExtent(const json &object, const char *field) {
  const json &extent = object.at(field);
  if (extent.is_null())
    return {};
  if (extent.is_string())
    return extent.get<std::string>();
  return readInteger(object, field, 0);
}

static Signature decodeSignature(const json &object) {
  Signature signature{
      .name = object.at("name").get<std::string>(),
      .defaults = object.value("defaults", OptionWords()),
      .estimates = object.at("estimates").get<bool>(),
      .onlySelects = object.value("only_selects", false),
      .selectsAnySize = object.value("selects_any_size", false),
      .needsRegisters = object.value("needs_registers", false),
      .fixedK = std::max(object.value("fixed_k", 0), 0),
      .fixedEntries = std::max(object.value("fixed_entries", 0), 0),
      .sorts = object.value("sorts", true),
      .groupBins = std::max(object.value("group_bins", 0), 0),
      .groupBlock = std::max(object.value("group_block", 1), 1)};
  for (const json &parameter : readArray(object, "parameters"))
    signature.parameters.push_back(
        {parameter.at("name").get<std::string>(),
         readWord(parameter, "type", kElementTypes),
         readWord(parameter, "role", kRoles),
         parameter.at("strided").get<bool>(), readExtent(parameter, "rows"),
         readExtent(parameter, "columns"), parameter.value("optional", false)});
  std::optional<std::string> fault = findFault(signature);
  require(!fault, signature.name + " " + fault.value_or(""));
  return signature;
}

/// In release 0.1, a selection took some matrices whatever its options were,
/// and had other names for its last arguments. It could also take a hint, which
/// never changed the result, so such a kernel serves a selection without one.
static void upgradeSelection(BundleTable &table,
                             std::vector<BundledKernel> &kernels) {
  constexpr auto kAlwaysTaken = std::to_array<std::string_view>(
      {"starts", "limits", "values", "counts", "kth", "trace", "hint"});
  table.name.options.erase("hint_type");
  for (const BundleRule &rule : table.rules)
    for (std::string &name : kernels[rule.kernel].arguments) {
      if (name == "capacity" || name == "rows")
        name.insert(0, "(").append(")");
      else if (std::ranges::count(kAlwaysTaken, name) != 0)
        name += kEmptyIfUnknown;
    }
}

static Bundle decode(std::string_view contents) {
  size_t end = contents.find('\0');
  require(end != std::string_view::npos, "its manifest has no end");
  json manifest = json::parse(contents.substr(0, end));
  std::string_view code = contents.substr(end + 1);

  Bundle bundle{manifest.at("origin").get<std::string>()};
  for (const json &kernel : readArray(manifest, "kernels"))
    bundle.kernels.push_back(decodeKernel(kernel, code));
  require(code.empty(), "some code belongs to no kernel");
  for (const json &object : readArray(manifest, "tables")) {
    BundleTable &table = bundle.tables.emplace_back();
    object.at("program").get_to(table.name.program);
    object.at("options").get_to(table.name.options);
    if (auto text = table.name.options.find(kTextOption);
        text != table.name.options.end())
      text->second = withoutLocations(normalizeSavedText(text->second));
    for (const json &rule : readArray(object, "rules"))
      table.rules.push_back(decodeRule(rule, bundle.kernels));
    if (object.contains("signature"))
      table.signature = decodeSignature(object.at("signature"));
    else if (table.name.program == "select")
      upgradeSelection(table, bundle.kernels);
  }
  return bundle;
}

Bundle topk::decodeBundle(std::string_view bytes, const std::string &subject) {
  try {
    return decode(unpack(bytes));
  } catch (const Refusal &refusal) {
    throw Error(ErrorKind::BadBundle, subject + " " + refusal.what());
  } catch (const json::exception &error) {
    throw Error(ErrorKind::BadBundle,
                subject + " has a damaged manifest: " + error.what());
  }
}

[[noreturn]] static void refuseFile(const std::string &path,
                                    const std::string &reason) {
  throw Error(ErrorKind::BadBundle, "cannot read " + path + ": " + reason);
}

Bundle topk::readBundleFile(const std::string &path) {
  // Without O_NONBLOCK, opening a pipe could wait for ever.
  FileDescriptor file(
      open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  if (!file.isOpen())
    refuseFile(path, std::generic_category().message(errno));
  return readBundleFile(file, path);
}

Bundle topk::readBundleFile(const FileDescriptor &file,
                            const std::string &path) {
  struct stat status{};
  if (fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode))
    refuseFile(path, "it is not a regular file");
  uint64_t fileBytes = status.st_size;
  auto readFirst = [&](uint64_t most) {
    std::string bytes(std::min(most, fileBytes), '\0');
    for (off_t at = 0; at < std::ssize(bytes);) {
      ssize_t got = TEMP_FAILURE_RETRY(
          pread(file.get(), &bytes[at], bytes.size() - at, at));
      if (got <= 0)
        refuseFile(path, "the read failed");
      at += got;
    }
    return bytes;
  };
  // The wrong file, such as a model's weights, may not fit in memory.
  try {
    readHeader(readFirst(sizeof(Header)), fileBytes);
  } catch (const Refusal &refusal) {
    throw Error(ErrorKind::BadBundle, path + " " + refusal.what());
  }
  return decodeBundle(readFirst(fileBytes), path);
}
