#include "topk/Support/SelectOptions.h"

#include "topk/Support/Error.h"
#include "topk/Support/KernelABI.h"

using namespace topk;
using std::to_string;

//===----------------------------------------------------------------------===//
// Options
//===----------------------------------------------------------------------===//

template <typename T>
static auto flag(T off, T on) {
  return std::to_array<Spelling<T>>({{"no", off}, {"yes", on}});
}

/// Calls `choice` with an option's name, its field and its spellings, of which
/// the first is the default, and `count` for an option that is a number. A
/// mask is left to the caller, since it takes two options.
static void forEachOption(SelectOptions &options, auto choice, auto count) {
  // The name keys the kernels, so a new field must not be left out. This stops
  // compiling when there is one.
  auto &[scoreType, boundType, indexType, largest, nan, ties, order,
         limitsAreEnds, relativeIndices, stridedColumns, stacked, kthScore,
         nextN, divisor, ks, offsets, table, tableRows, tableStarts, tails,
         tableRowsAreBounds, pageSize, poolSize, rawIndices, mask, windows,
         values, reports] = options;
  constexpr auto kIndexTypes = std::to_array<Spelling<ElementType>>(
      {{"i32", ElementType::I32}, {"i64", ElementType::I64}});
  constexpr auto kInputTypes =
      std::to_array<Spelling<Integers>>({{"none", Integers::None},
                                         {"i32", Integers::I32},
                                         {"i64", Integers::I64}});
  choice("score_type", scoreType, kElementTypes);
  choice("bound_type", boundType, kIndexTypes);
  choice("index_type", indexType, kIndexTypes);
  choice("order", order, kOrders);
  choice("smallest", largest, flag(true, false));
  choice("nan_low", nan, flag(NanOrder::High, NanOrder::Low));
  choice("ties_high", ties, flag(Ties::Low, Ties::High));
  for (auto [name, field] : {std::pair{"limits_are_ends", &limitsAreEnds},
                             {"relative_indices", &relativeIndices},
                             {"strided_columns", &stridedColumns},
                             {"stacked", &stacked},
                             {"windows", &windows},
                             {"values", &values},
                             {"reports", &reports},
                             {"kth_score", &kthScore},
                             {"table_rows_are_bounds", &tableRowsAreBounds},
                             {"raw_indices", &rawIndices}})
    choice(name, *field, flag(false, true));
  for (auto [name, type] : kIntegerInputs)
    choice(std::string(name) + "_type", options.*type, kInputTypes);
  count("next_n", nextN);
  count("divisor", divisor);
  count("page_size", pageSize);
  count("pool_size", poolSize);
}

static void checkTogether(const SelectOptions &options) {
  if (options.table == Integers::None)
    for (auto [name, isSet] :
         {std::pair{"page_size", options.pageSize > 1},
          {"table_rows", options.tableRows != Integers::None},
          {"table_starts", options.tableStarts != Integers::None}})
      if (isSet)
        refuse(name, "needs a table");
  if (options.stacked && (options.mask != Mask::None || options.poolSize > 1))
    refuse("stacked", "cannot be combined with a mask or with pools");
  if (options.tableRowsAreBounds && options.tableRows == Integers::None)
    refuse("table_rows_are_bounds", "needs table_rows");
  if (options.mask == Mask::Renormalize && !isFloat(options.scoreType))
    refuse("scores", "must be floats to be renormalised");
  if (options.mask != Mask::None &&
      (options.offsets != Integers::None || options.table != Integers::None ||
       options.poolSize > 1 || options.rawIndices))
    refuse("mask", "writes no indices, so it takes no index map");
}

ProgramName topk::selectName(SelectOptions options) {
  if (!isIndexType(options.boundType))
    refuse("bound_type", "must be int32 or int64");
  if (!isIndexType(options.indexType))
    refuse("index_type", "must be int32 or int64");
  OptionWords words;
  forEachOption(
      options,
      [&](const std::string &name, auto value, const auto &spellings) {
        if (value != spellings.front().value)
          words[name] = spell(spellings, value);
      },
      [&](const char *name, int32_t value) {
        if (value < 1)
          refuse(name, "must be at least 1, but is " + to_string(value));
        if (value != 1)
          words[name] = to_string(value);
      });
  if (options.mask != Mask::None)
    words["mask"] = "yes";
  if (options.mask == Mask::Renormalize)
    words["renormalize"] = "yes";
  checkTogether(options);
  return {"select", words};
}

SelectOptions topk::readSelectOptions(const Options &words) {
  SelectOptions options;
  forEachOption(
      options,
      [&](const std::string &name, auto &value, const auto &spellings) {
        std::vector<std::string_view> choices(spellings.size());
        std::ranges::transform(spellings, choices.begin(),
                               [](const auto &each) { return each.word; });
        value = spellings[words.choice(name, choices)].value;
      },
      [&](const char *name, int32_t &value) {
        value = words.integer(name, 1, INT32_MAX, 1);
      });
  if (words.flag("mask"))
    options.mask = Mask::Fill;
  if (words.flag("renormalize"))
    options.mask = Mask::Renormalize;
  checkTogether(options);
  return options;
}

//===----------------------------------------------------------------------===//
// Parameters
//===----------------------------------------------------------------------===//

/// An entry of a pool is `poolSize` indices wide, and a tail follows the last.
static std::string listWidth(const SelectOptions &options) {
  if (options.poolSize == 1)
    return "k";
  std::string pools = "k * " + to_string(options.poolSize);
  return options.tails == Integers::None
             ? pools
             : pools + " + " + to_string(options.poolSize - 1);
}

static Extent scoresWidth(const SelectOptions &options) {
  if (options.mask != Mask::None)
    return "columns";
  if (options.poolSize == 1)
    return kAnyExtent;
  // The indices of the pools, and of a tail after them, must fit 31 bits.
  int64_t most = (int64_t{1} << 31) / options.poolSize - 1;
  return "<= " + to_string(most) + " (pool_size)";
}

Signature topk::selectSignature(const SelectOptions &options) {
  using enum Parameter::Role;
  using enum ElementType;
  Signature signature{.name = "select",
                      .estimates = true,
                      .onlySelects = true,
                      .sorts = options.order != Order::Any};
  auto addIf = [&](bool isWanted, Parameter parameter) {
    if (isWanted)
      signature.parameters.push_back(std::move(parameter));
  };
  std::string requests = "rows", rows = "rows", width = listWidth(options);
  if (options.nextN != 1) {
    requests = "requests";
    rows = "requests * " + to_string(options.nextN) + " (next_n)";
  }
  constexpr bool kOptional = true;
  ElementType score = options.scoreType, bound = options.boundType,
              index = options.indexType;
  bool masks = options.mask != Mask::None;

  addIf(true, {"scores", score, Input, options.stridedColumns, rows,
               scoresWidth(options)});
  addIf(options.stacked, {"stack", score, Input, options.stridedColumns,
                          kAnyExtent, kAnyExtent});
  addIf(options.windows, {"starts", bound, Input, false, rows, 1, kOptional});
  addIf(options.windows,
        {"limits", bound, Input, false, requests, 1, kOptional});
  // With a mask, `indices` has no rows, and only gives k.
  addIf(masks, {"indices", index, Input, false, 0, width});
  addIf(!masks, {"indices", index, Output, false, rows, width});
  addIf(options.values && !masks && options.poolSize == 1,
        {"values", score, Output, false, rows, width, kOptional});
  addIf(options.reports, {"counts", I32, Output, false, rows, 1, kOptional});
  addIf(options.kthScore, {"kth", score, Output, false, rows, 1});
  addIf(options.reports,
        {"trace", I32, Output, false, rows, kTraceColumns, kOptional});
  addIf(true, {"pad_index", I32});

  for (auto [name, type] : kIntegerInputs) {
    Parameter input{name, elementType(options.*type), Input, true, rows, 1};
    if (type == &SelectOptions::table) {
      // Without `table_rows`, each request has the row of its own number.
      input.rows =
          options.tableRows == Integers::None ? ">= " + requests : "tables";
      input.columns = kAnyExtent;
    }
    if (type == &SelectOptions::tableRows && options.tableRowsAreBounds) {
      input.rows = 1;
      input.columns = "tables + 1";
    }
    addIf(options.*type != Integers::None, input);
  }
  addIf(options.rawIndices, {"raw_indices", index, Output, false, rows, width});
  addIf(masks, {"masked", score, Output, false, rows, "columns"});
  return signature;
}
