// The words that the command reads and prints for each choice.

#ifndef TOPK_TOOLS_SPELLINGS_H
#define TOPK_TOOLS_SPELLINGS_H

#include "topk/Compiler/Compiler.h"
#include "topk/Support/MethodSpellings.h"
#include "topk/Support/SelectOptions.h"
#include "topk/Support/Spelling.h"

#include <array>
#include <string>

namespace topk::command {

inline constexpr auto kInputTypes = std::to_array<Spelling<Integers>>(
    {{"i32", Integers::I32}, {"i64", Integers::I64}});

inline constexpr auto kIntegerTypes = std::to_array<Spelling<ElementType>>(
    {{"i32", ElementType::I32}, {"i64", ElementType::I64}});

/// The types that NumPy saves as raw bytes.
inline constexpr auto kRawTypes =
    std::to_array<Spelling<ElementType>>({{"bf16", ElementType::BF16},
                                          {"f8e4m3", ElementType::F8E4M3},
                                          {"f8e5m2", ElementType::F8E5M2}});

inline constexpr auto kTies =
    std::to_array<Spelling<Ties>>({{"low", Ties::Low}, {"high", Ties::High}});

inline constexpr auto kNanOrders = std::to_array<Spelling<NanOrder>>(
    {{"high", NanOrder::High}, {"low", NanOrder::Low}});

inline constexpr auto kStages =
    std::to_array<Spelling<Stage>>({{"topk", Stage::Topk},
                                    {"simt", Stage::Simt},
                                    {"nvvm", Stage::Nvvm},
                                    {"llvm", Stage::Llvm},
                                    {"ptx", Stage::Ptx}});

inline constexpr auto kPaths = std::to_array<Spelling<SelectPath>>(
    {{"short row", SelectPath::ShortRow},
     {"one pass", SelectPath::OnePass},
     {"refined", SelectPath::Refined},
     {"plateau", SelectPath::Plateau},
     {"missed guess", SelectPath::MissedGuess}});

/// In the order of kShapeAxes.
inline constexpr std::array kShapeFlags = {"--rows", "--cols", "-k"};

inline std::string spellArchitecture(int sm) {
  return "sm_" + std::to_string(sm);
}

} // namespace topk::command

#endif // TOPK_TOOLS_SPELLINGS_H
