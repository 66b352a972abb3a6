// Reads one tensor from a safetensors file.

#include "Safetensors.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <limits>
#include <map>

using namespace topk;
using namespace topk::formats;
using Json = nlohmann::json;
using Kind = ScalarType::Kind;
using std::to_string;

constexpr size_t kLengthBytes = 8;

namespace {

struct Record {
  std::string dtype;
  Extents shape;
  int64_t begin;
  int64_t end;
};

using Records = std::map<std::string, Record>;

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
  return {dtype->get<std::string>(), shape, offsets[0], offsets[1]};
}

static Records parseRecords(std::string_view text) {
  Json header = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!header.is_object())
    reject("the safetensors header is not a valid JSON object");
  Records records;
  for (auto entry = header.begin(); entry != header.end(); ++entry)
    if (entry.key() != "__metadata__")
      records.emplace(entry.key(), parseRecord(entry.key(), entry.value()));
  return records;
}

/// The format requires the tensors to fill the data with no gap or overlap.
static void checkLayout(const Records &records, size_t dataBytes) {
  std::vector<std::pair<int64_t, int64_t>> ranges;
  for (const auto &[name, record] : records)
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

static std::string listNames(const Records &records) {
  constexpr size_t kMostNames = 8;
  std::string text;
  size_t listed = 0;
  for (const auto &[name, record] : records) {
    if (listed++ == kMostNames)
      return text + " and " + to_string(records.size() - kMostNames) + " more";
    text += (text.empty() ? "" : ", ") + quote(name);
  }
  return text;
}

static const Record &choose(const Records &records,
                            const TensorChoice &choice) {
  if (records.empty())
    reject("it holds no tensors");
  if (records.size() == 1 && (!choice.name || choice.anySingle))
    return records.begin()->second;
  if (!choice.name)
    reject("it holds several tensors (" + listNames(records) +
           "); choose one with --tensor");
  auto found = records.find(*choice.name);
  if (found == records.end())
    reject("it has no tensor " + quote(*choice.name) + ", only " +
           listNames(records));
  return found->second;
}

static ScalarType parseType(const std::string &dtype) {
  if (dtype == "BF16")
    return {Kind::BrainFloat, 2};
  for (auto [letter, kind] :
       {std::pair{"F", Kind::Float}, std::pair{"I", Kind::Signed},
        std::pair{"U", Kind::Unsigned}})
    for (int bytes : {1, 2, 4, 8})
      if (dtype == letter + to_string(8 * bytes))
        return {kind, bytes};
  reject("the dtype " + quote(dtype) + " is not supported");
}

Tensor formats::parseSafetensors(Bytes file, const TensorChoice &choice) {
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

  const Record &record = choose(records, choice);
  ScalarType type = parseType(record.dtype);
  int64_t needed = byteCount(record.shape, type.bytes);
  if (needed != record.end - record.begin)
    reject("the header is wrong: the shape " + formatShape(record.shape) +
           " of " + record.dtype + " takes " + to_string(needed) +
           " bytes, but its data_offsets span " +
           to_string(record.end - record.begin));
  return {type, record.shape, data.subspan(record.begin, needed)};
}
