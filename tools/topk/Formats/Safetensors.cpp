// Reads one tensor from a safetensors file, and makes the header for writing
// one.

#include "Safetensors.h"

#include "TypeNames.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <limits>

using namespace topk;
using namespace topk::formats;
using Json = nlohmann::json;
using std::to_string;

constexpr size_t kLengthBytes = 8;

namespace {

struct Record {
  std::string name;
  std::string dtype;
  Extents shape;
  int64_t begin;
  int64_t end;
};

using Records = std::vector<Record>;

} // namespace

bool formats::looksLikeSafetensors(Bytes file) {
  // No header reaches 4 GiB, so the length's upper half is zero.
  return file.size() > kLengthBytes && asText(file)[kLengthBytes] == '{' &&
         loadUnsigned(file.subspan(4, 4)) == 0;
}

[[noreturn]] static void rejectField(const std::string &tensor,
                                     const char *field) {
  reject("the safetensors header has no valid " + std::string(field) +
         " for tensor " + quote(tensor));
}

static Extents parseSizes(const std::string &name, const Json &entry,
                          const char *field) {
  auto list = entry.find(field);
  if (list == entry.end() || !list->is_array())
    rejectField(name, field);
  Extents sizes;
  for (const Json &item : *list) {
    if (!item.is_number_unsigned() ||
        item.get<uint64_t>() > std::numeric_limits<int64_t>::max())
      rejectField(name, field);
    sizes.push_back(item.get<int64_t>());
  }
  return sizes;
}

static Record parseRecord(const std::string &name, const Json &entry) {
  auto dtype = entry.find("dtype");
  if (dtype == entry.end() || !dtype->is_string())
    rejectField(name, "dtype");
  Extents shape = parseSizes(name, entry, "shape");
  if (shape.size() > kMaxDimensions)
    rejectField(name, "shape");
  Extents offsets = parseSizes(name, entry, "data_offsets");
  if (offsets.size() != 2 || offsets[0] > offsets[1])
    rejectField(name, "data_offsets");
  return {name, dtype->get<std::string>(), shape, offsets[0], offsets[1]};
}

static Records parseRecords(std::string_view text) {
  Json header = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!header.is_object())
    reject("the safetensors header is not a valid JSON object");
  Records records;
  for (auto entry = header.begin(); entry != header.end(); ++entry)
    if (entry.key() != "__metadata__")
      records.push_back(parseRecord(entry.key(), entry.value()));
  return records;
}

/// The format requires the tensors to fill the data with no gap or overlap.
static void checkLayout(const Records &records, size_t dataBytes) {
  std::vector<std::pair<int64_t, int64_t>> ranges;
  ranges.reserve(records.size());
  for (const Record &record : records)
    ranges.emplace_back(record.begin, record.end);
  std::ranges::sort(ranges);
  int64_t filled = 0;
  for (auto [begin, end] : ranges) {
    if (begin != filled)
      reject("the safetensors header's data_offsets overlap or leave a gap "
             "at byte " +
             to_string(std::min(begin, filled)));
    filled = end;
  }
  checkDataSize("its tensors take", filled, dataBytes);
}

static const Record &choose(const Records &records,
                            const ReadOptions &options) {
  std::vector<std::string> names(records.size());
  std::ranges::transform(records, names.begin(), &Record::name);
  return records[chooseTensor(names, options)];
}

static ElementType parseType(const std::string &dtype) {
  for (const TypeNames &names : kTypeNames)
    if (dtype == names.safetensors)
      return names.type;
  reject("the dtype " + quote(dtype) +
         " is not supported; save the tensor as " +
         (dtype == "BOOL" ? "uint8" : "float32"));
}

Tensor formats::parseSafetensors(Bytes file, const ReadOptions &options) {
  if (file.size() < kLengthBytes)
    reject("the file is truncated: it ends within the safetensors header");
  uint64_t length = loadUnsigned(file.first(kLengthBytes));
  Bytes rest = file.subspan(kLengthBytes);
  if (length > rest.size())
    reject("the file is truncated or its header is wrong: the safetensors "
           "header claims " +
           to_string(length) + " bytes, but " + to_string(rest.size()) +
           " follow");
  Records records = parseRecords(asText(rest.first(length)));
  Bytes data = rest.subspan(length);
  checkLayout(records, data.size());

  const Record &record = choose(records, options);
  ElementType type = parseType(record.dtype);
  int64_t needed = byteCount(record.shape, byteSize(type));
  if (needed != record.end - record.begin)
    reject("the header is wrong: the shape " + formatShape(record.shape) +
           " of " + record.dtype + " takes " + to_string(needed) +
           " bytes, but its data_offsets span " +
           to_string(record.end - record.begin));
  return viewTensor({type, record.shape}, data.subspan(record.begin, needed));
}

std::string formats::safetensorsHeader(
    std::span<const std::pair<std::string, Layout>> tensors) {
  constexpr size_t kDataAlignment = 8;
  Json header = Json::object();
  int64_t begin = 0;
  for (const auto &[name, layout] : tensors) {
    int64_t end = begin + byteCount(layout.shape, byteSize(layout.type));
    header[name] = {{"dtype", namesOf(layout.type).safetensors},
                    {"shape", layout.shape},
                    {"data_offsets", {begin, end}}};
    begin = end;
  }
  std::string text = header.dump();
  while (text.size() % kDataAlignment != 0)
    text += ' ';
  uint64_t length = text.size();
  return std::string(asText(std::as_bytes(std::span(&length, 1)))) + text;
}
