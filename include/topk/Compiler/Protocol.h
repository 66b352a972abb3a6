// What the runtime and the compiler's process say to each other.
//
// The compiler writes a greeting, reads one request, writes one reply, and
// ends. The greeting names its release. The runtime talks to no other release,
// so nothing after the greeting needs to stay compatible.

#ifndef TOPK_COMPILER_PROTOCOL_H
#define TOPK_COMPILER_PROTOCOL_H

#include "topk/Compiler/Compiler.h"

#include <nlohmann/json.hpp>

#include <array>
#include <concepts>
#include <cstring>
#include <optional>

namespace topk::protocol {

/// The greeting is this, the version, and a newline.
inline constexpr std::string_view kGreeting = "topk ";

/// Its reply is a CompiledProgram.
using CompileProgram = std::pair<ProgramSource, CompileOptions>;
using CompiledProgram = std::pair<Signature, Binary>;
/// Its reply is a Signature.
using Describe = ProgramSource;

using Request = std::variant<CompileProgram, Describe>;
/// A string holds the diagnostics of a request that failed.
using Reply = std::variant<std::string, CompiledProgram, Signature>;

/// These structs are sent as their bytes, so a new field is sent too. They must
/// hold no pointer.
template <typename T>
concept Flat = std::same_as<T, Schedule> || std::same_as<T, std::monostate>;

} // namespace topk::protocol

// NOLINTBEGIN(readability-identifier-naming): the library chooses the names.
template <topk::protocol::Flat T>
struct nlohmann::adl_serializer<T> {
  static_assert(std::is_trivially_copyable_v<T>,
                "send this struct with TOPK_SEND_FIELDS instead");

  static void to_json(json &out, const T &value) {
    const auto *bytes = reinterpret_cast<const uint8_t *>(&value);
    out = json::binary({bytes, bytes + sizeof(T)});
  }
  static void from_json(const json &in, T &value) {
    const json::binary_t &bytes = in.get_binary();
    if (bytes.size() != sizeof(T))
      throw std::runtime_error("libtopk.so is of another build");
    std::memcpy(&value, bytes.data(), sizeof(T));
  }
};

template <typename... Types>
struct nlohmann::adl_serializer<std::variant<Types...>> {
  static void to_json(json &out, const std::variant<Types...> &variant) {
    std::visit(
        [&](const auto &value) { out = json::array({variant.index(), value}); },
        variant);
  }
  static void from_json(const json &in, std::variant<Types...> &variant) {
    variant =
        std::array{std::variant<Types...>(std::in_place_type<Types>)...}.at(
            in.at(0).get<size_t>());
    std::visit([&](auto &value) { in.at(1).get_to(value); }, variant);
  }
};

/// Sends a struct field by field. It stops compiling when a field is missing.
#define TOPK_SEND_FIELDS(Type, ...)                                            \
  NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Type, __VA_ARGS__)                        \
  inline void requireEveryField(const Type &value) {                           \
    [[maybe_unused]] const auto &[__VA_ARGS__] = value;                        \
  }

namespace topk {
TOPK_SEND_FIELDS(Target, sm, sharedBytes, newPtx, processor)
TOPK_SEND_FIELDS(CompileOptions, target, schedule, stage, locations,
                 fitSharedMemory)
TOPK_SEND_FIELDS(ProgramName, program, options)
TOPK_SEND_FIELDS(SavedProgram, text)
TOPK_SEND_FIELDS(Parameter, name, type, role, strided, rows, columns, optional)
TOPK_SEND_FIELDS(Signature, name, parameters, defaults, estimates, onlySelects,
                 selectsAnySize, needsRegisters, fixedK, fixedEntries, sorts,
                 groupBins, groupBlock)
TOPK_SEND_FIELDS(WorkspaceSize, bytes, slotBytes)
TOPK_SEND_FIELDS(Binary, name, code, threads, sharedBytes, cluster,
                 dependentLaunch, capacity, sortCapacity, grid, workspace,
                 rowsPerBlock)
} // namespace topk
// NOLINTEND(readability-identifier-naming)

namespace topk::protocol {

/// The encoding is CBOR, since bitcode is not text.
template <typename Message>
std::string encode(const Message &message) {
  std::string bytes;
  nlohmann::json::to_cbor(message, bytes);
  return bytes;
}

/// Gives nothing if the bytes stop short of a whole message.
template <typename Message>
std::optional<Message> decode(std::string_view bytes) {
  auto value = nlohmann::json::from_cbor(bytes, /*strict=*/true,
                                         /*allow_exceptions=*/false);
  if (value.is_discarded())
    return std::nullopt;
  return value.get<Message>();
}

} // namespace topk::protocol

#endif // TOPK_COMPILER_PROTOCOL_H
