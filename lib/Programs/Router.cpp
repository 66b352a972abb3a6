#include "Router.h"

using namespace topk;
using namespace topk::dsl;
using namespace topk::programs;

constexpr int kMostExperts = 8192, kMostGroups = 1024, kMostChosen = 1024;

static int readGroups(const Options &options, int experts) {
  int groups = options.integer("groups", 1, std::min(experts, kMostGroups), 1);
  if (experts % groups != 0)
    options.refuse("groups", "must divide the experts");
  return groups;
}

/// Refuses an option that is set, but means nothing without another that is
/// not.
static bool checkNeeds(const Options &options, const std::string &name,
                       bool isSet, const std::string &other, bool hasOther) {
  if (isSet && !hasOther)
    options.refuse(name, "needs " + other);
  return isSet;
}

static bool readFlagFor(const Options &options, const std::string &name,
                        const std::string &other, bool hasOther) {
  return checkNeeds(options, name, options.flag(name), other, hasOther);
}

static std::optional<Matrix<Float>> declareBias(const Options &options,
                                                int experts) {
  bool hasRows = checkNeeds(options, "bias_rows", options.has("bias_rows"),
                            "bias", options.has("bias"));
  if (!options.has("bias"))
    return std::nullopt;
  return Matrix<Float>(
      "bias", options.floatType("bias"),
      {hasRows ? kAnyExtent : Extent(1), experts, options.flag("strided")});
}

static std::optional<Float> scalarIf(bool exists, std::string_view name) {
  if (!exists)
    return std::nullopt;
  return argument<Float>(name, ElementType::F32);
}

/// `real_rows` cuts the batch into equal parts, and counts the real rows at the
/// start of each.
static Bool readPadding(const Options &options, Int rows) {
  Bool isMarked = bitsParameter(options, "padding") != 0;
  if (!options.has("real_rows"))
    return isMarked;
  Matrix<Int> counts("real_rows", options.indexType("real_rows"), {.rows = 1});
  Int perPart = (rows - 1) / max(counts.columns(), 1) + 1;
  return isMarked || row() % perPart >= counts.at(0, row() / perPart, 0);
}

static std::optional<Matrix<Int>> declareSources(const Options &options,
                                                 int width) {
  if (!options.flag("sources"))
    return std::nullopt;
  return Matrix<Int>("sources", ElementType::I32, {.columns = width});
}

Router::Router(const Options &options)
    : experts(options.integer("experts", 1, kMostExperts)),
      groups(readGroups(options, experts)),
      keptGroups(options.integer("kept_groups", 1, groups, groups)),
      k(options.integer("k", 1,
                        std::min(experts / groups * keptGroups, kMostChosen))),
      sharedExperts(options.integer("shared_experts", 0, kMostChosen, 0)),
      scoring(readScoring(options)), renormalizes(options.flag("renormalize")),
      hasBiasOnLogits(
          readFlagFor(options, "bias_on_logits", "bias", options.has("bias"))),
      idType(options.indexType("ids")),
      logits("logits", options.floatType("logits"),
             scoresLayout(options, experts)),
      bias(declareBias(options, experts)),
      scale(argument<Float>("scale", ElementType::F32)),
      weights("weights", ElementType::F32, {.columns = k + sharedExperts}),
      ids("ids", idType, {.columns = k + sharedExperts}), trace(options),
      biasRow(
          int32(clamp(integerParameter(options, "bias_rows"), -1, INT32_MAX))),
      softCap(scalarIf(options.flag("soft_cap"), "soft_cap")),
      epsilon(
          scalarIf(readFlagFor(options, "epsilon", "renormalize", renormalizes),
                   "epsilon")),
      sharedWeight(scalarIf(sharedExperts != 0, "shared_weight")),
      isPadding(readPadding(options, logits.rows())),
      sources(declareSources(options, k + sharedExperts)) {}

Float Router::biasAt(Int id) const { return float32(bias->at(biasRow, id, 0)); }

Int Router::toId(Int expert) const {
  return idType == ElementType::I64 ? int64(expert) : expert;
}

Float Router::logitAt(Int id) const {
  Float logit = float32(logits.at(row(), id, 0));
  if (softCap)
    logit = select(*softCap > 0 && *softCap < INFINITY,
                   *softCap * tanh(logit / *softCap), logit);
  return hasBiasOnLogits ? logit + biasAt(id) : logit;
}
