#include "ShardedCall.h"

#include "SampleCall.h"

#include <algorithm>
#include <bit>

using namespace topk;
using namespace topk::test;
using enum ElementType;

//===----------------------------------------------------------------------===//
// The stages
//===----------------------------------------------------------------------===//

/// Whether a stage's kernel finds out what the filters keep.
static bool readsCuts(const Call &whole, const std::string &stage) {
  if (stage == "offer_first")
    return whole.has("top_k") || whole.has("top_p") || whole.has("min_p");
  if (stage == "weigh" || stage == "report")
    return whole.program.options.at("logprobs") == "processed";
  return stage == "narrow";
}

static bool isNeeded(const Call &whole, const std::string &stage) {
  bool offersBest = whole.has("offered"), reports = whole.has("logprobs");
  bool cuts = (!offersBest && readsCuts(whole, "offer_first")) ||
              (reports && readsCuts(whole, "report"));
  return std::map<std::string, bool>{
      {"peaks", cuts || reports},
      {"total", cuts && whole.has("top_p")},
      {"narrow", cuts && (whole.has("top_k") || whole.has("top_p"))},
      {"offer_best", offersBest},
      {"offer_first", !offersBest},
      {"draw", true},
      {"weigh", reports},
      {"report", reports}}
      .at(stage);
}

/// A stage refuses any option that it has no use for.
static bool takesOption(const Call &whole, const std::string &stage,
                        const std::string &option) {
  auto isAmong = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, option) != 0;
  };
  bool draws = stage == "draw", reports = stage == "weigh" || stage == "report";
  if (isAmong({"seeds", "spare_seeds", "offsets", "shared_seeds"}))
    return draws || stage == "offer_first";
  if (isAmong({"top_k", "top_p", "min_p", "convention"}))
    return !draws || whole.has("offered");
  if (isAmong({"logprobs", "top_logprobs"}))
    return reports;
  if (option == "tokens")
    return draws || reports;
  if (option == "many")
    return draws;
  if (option == "offered")
    return stage == "offer_best";
  if (option == "token_bits")
    return readsCuts(whole, stage);
  return !draws || isAmong({"requests", "temperature", "vocabulary"});
}

std::vector<ProgramName> test::listStages(const ProgramName &name) {
  Call whole{name};
  std::vector<ProgramName> kernels;
  for (std::string stage : kStages) {
    if (!isNeeded(whole, stage))
      continue;
    ProgramName &kernel = kernels.emplace_back(name);
    std::erase_if(kernel.options, [&](const auto &option) {
      return !takesOption(whole, stage, option.first);
    });
    if (stage != "draw") {
      kernel.options["stage"] = stage;
      continue;
    }
    kernel.program = "sample";
    kernel.options["candidates"] = std::to_string(
        kMostShards *
        (whole.has("offered") ? whole.integerOption("offered") : kMostSamples));
  }
  return kernels;
}

std::string test::stageOf(const ProgramName &kernel) {
  return kernel.program == "sample" ? "draw" : kernel.options.at("stage");
}

static int32_t countRounds(const Call &whole) {
  int32_t bits =
      whole.has("token_bits") ? whole.integerOption("token_bits") : 28;
  return (32 + bits + 9) / 10 * (whole.has("top_k") + whole.has("top_p"));
}

//===----------------------------------------------------------------------===//
// Their outputs
//===----------------------------------------------------------------------===//

namespace {
/// How the shards' outputs are combined.
enum class Combine { Minimum, Sum, Join, AllAgree };

struct StageOutput {
  const char *name;
  ElementType type;
  int32_t columns;
  Combine combine;
};
} // namespace

static int32_t findLargestTopK(const Call &whole) {
  int32_t most = 0;
  for (int32_t row = 0; row < whole.batch(); ++row)
    most = std::max(most, whole.read<int32_t>("top_k", row));
  return most;
}

static std::vector<StageOutput> listOutputs(const Call &whole,
                                            const std::string &stage) {
  using enum Combine;
  ElementType ids = whole.typeOf("tokens");
  int32_t n = whole.k, listed = whole.listed,
          offered = stage == "offer_best" ? findLargestTopK(whole) : n;
  if (stage == "peaks")
    return {{"best", I64, 2, Minimum}};
  if (stage == "total")
    return {{"total", F64, 1, Sum}};
  if (stage == "narrow")
    return {{"round", I64, 1024, Sum}};
  if (stage.starts_with("offer"))
    return {{"offered_ids", I32, offered, Join},
            {"offered_logits", F32, offered, Join}};
  if (stage == "draw")
    return {{"tokens", ids, n, AllAgree}};
  if (stage == "weigh")
    return {{"parts", F64, n + 1, Sum},
            {"listed_ids", I32, listed, Join},
            {"listed_logits", F32, listed, Join}};
  return {{"logprobs", F32, n, AllAgree},
          {"ranks", ids, n, Sum},
          {"top_tokens", ids, listed, AllAgree},
          {"top_logprobs", F32, listed, AllAgree}};
}

/// Adds a shard's row to that of the earlier shards. Returns false if they
/// should agree, and do not.
static bool combineRows(const StageOutput &output, Row &all, const Row &own) {
  if (all.empty() || output.combine == Combine::Join) {
    all.insert(all.end(), own.begin(), own.end());
    return true;
  }
  if (output.combine == Combine::AllAgree)
    return all == own;
  std::ranges::transform(all, own, all.begin(), [&](Bits a, Bits b) -> Bits {
    if (output.combine == Combine::Minimum)
      return std::min(static_cast<int64_t>(a), static_cast<int64_t>(b));
    return output.type == F64 ? std::bit_cast<Bits>(std::bit_cast<double>(a) +
                                                    std::bit_cast<double>(b))
                              : a + b;
  });
  return true;
}

//===----------------------------------------------------------------------===//
// Running them
//===----------------------------------------------------------------------===//

/// Gives every row one value of a parameter, in whichever form it has.
static void setParameter(Call &call, const std::string &name, int64_t value) {
  if (call.program.options.at(name) == "scalar") {
    call.scalars[name] = value;
    return;
  }
  Call::Input column = {.rows = {call.rows.size(), {static_cast<Bits>(value)}},
                        .type = call.typeOf(name)};
  call.inputs[name] = column;
}

static std::vector<Call> cutIntoShards(const Call &whole) {
  auto vocabulary = static_cast<int32_t>(whole.rows.front().size());
  std::vector<int32_t> ends = whole.seams;
  ends.push_back(vocabulary);
  std::vector<Call> shards;
  for (int32_t first = 0; int32_t end : ends) {
    end = std::min(end, vocabulary);
    Call &shard = shards.emplace_back(whole);
    shard.rows.resize(whole.batch());
    for (size_t row = 0; Row &own : shard.rows) {
      const Row &all = whole.rows[row++ % whole.rows.size()];
      own.assign(all.begin() + first, all.begin() + end);
    }
    setParameter(shard, "first_token", std::exchange(first, end));
    setParameter(shard, "vocabulary", vocabulary);
  }
  return shards;
}

namespace {
class ShardedRun {
public:
  using Fault = std::optional<std::string>;

  /// Launches the kernel on every shard, or the draw on their candidates.
  Fault runStage(const ProgramName &kernel);
  Fault judge() const;

  Device &device;
  const std::shared_ptr<Executor> &executor;
  const Call &whole;
  std::optional<int32_t> capacity;
  const LaunchObserver &observe;
  std::vector<Call> shards = cutIntoShards(whole);
  /// The combined outputs so far, by the names under which stages take them.
  std::map<std::string, Call::Input> combined;

private:
  Call makeCall(const ProgramName &kernel, Call call) const;
  Fault launch(const Call &call, std::span<const StageOutput> outputs);
};
} // namespace

Call ShardedRun::makeCall(const ProgramName &kernel, Call call) const {
  call.program = kernel;
  call.inputs.insert(combined.begin(), combined.end());
  if (stageOf(kernel) == "draw") {
    call.rows = combined.at("offered_logits").rows;
    call.scoreLayout = {};
    call.inputs["ids"] = combined.at("offered_ids");
  }
  Signature signature = executor->describe(kernel);
  auto isUnused = [&](const auto &argument) {
    return std::ranges::none_of(signature.parameters, [&](const Parameter &p) {
      return p.name == argument.first && !p.isWritten();
    });
  };
  std::erase_if(call.inputs, isUnused);
  std::erase_if(call.scalars, isUnused);
  return call;
}

ShardedRun::Fault ShardedRun::launch(const Call &call,
                                     std::span<const StageOutput> outputs) {
  Answer form = {.anyNan = true};
  for (const StageOutput &output : outputs)
    form.outputs.push_back({output.name, output.type, Row(output.columns)});
  Trial trial = Trial::ofCall(device, call, form);
  if (Fault fault = trial.run(executor, capacity))
    return fault;

  std::vector<Answer> written(call.batch(), form);
  for (size_t number = 0; const StageOutput &output : outputs) {
    Call::Input &all = combined[output.name];
    all.type = output.type;
    all.rows.resize(written.size());
    for (int32_t row = 0; row < std::ssize(written); ++row) {
      Row &own = written[row].outputs[number].elements;
      own = trial.output(number, row);
      if (!combineRows(output, all.rows[row], own))
        return "row " + std::to_string(row) + ": the shards disagree on " +
               output.name;
    }
    ++number;
  }
  if (observe)
    observe(call, written);
  return std::nullopt;
}

ShardedRun::Fault ShardedRun::runStage(const ProgramName &kernel) {
  std::string stage = stageOf(kernel);
  std::vector<StageOutput> outputs = listOutputs(whole, stage);
  for (const Call &shard :
       std::span(shards).first(stage == "draw" ? 1 : shards.size()))
    if (Fault fault = launch(makeCall(kernel, shard), outputs))
      return stage + ": " + *fault;
  if (auto round = combined.extract("round")) {
    Call::Input &rounds = combined["rounds"];
    rounds.type = I64;
    std::ranges::move(round.mapped().rows, std::back_inserter(rounds.rows));
  }
  return std::nullopt;
}

ShardedRun::Fault ShardedRun::judge() const {
  for (int32_t row = 0; row < whole.batch(); ++row) {
    Answer answer = solveSampling(whole, row);
    if (Fault fault = compareWithAnswer(row, answer, [&](size_t number) {
          return combined.at(answer.outputs[number].name).rows[row];
        }))
      return fault;
  }
  return std::nullopt;
}

std::optional<std::string>
test::runSharded(Device &device, const std::shared_ptr<Executor> &executor,
                 const Call &whole, std::optional<int32_t> capacity,
                 const LaunchObserver &observe) {
  ShardedRun run{device, executor, whole, capacity, observe};
  for (const ProgramName &kernel : listStages(whole.program)) {
    int32_t times = stageOf(kernel) == "narrow" ? countRounds(whole) : 1;
    while (times-- != 0)
      if (std::optional<std::string> fault = run.runStage(kernel))
        return fault;
  }
  return run.judge();
}
