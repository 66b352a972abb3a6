// Small programs as specimens. The language defines every bit of their outputs,
// so a mutant must give the same bytes as the unchanged kernel, whose results
// the compiler's fuzzer and the result tests judge.

#include "Specimen.h"

#include "Dispatcher.h"
#include "NamedArguments.h"
#include "Support/GuardedMatrix.h"
#include "topk/DSL/DSL.h"
#include "topk/Reference/Elements.h"

using namespace topk;
using namespace topk::dsl;
using namespace topk::mutation;

//===----------------------------------------------------------------------===//
// The programs
//===----------------------------------------------------------------------===//

namespace {
/// Every program takes these. The outputs are as wide as the scores, or as the
/// case's k for `list`.
struct Arguments {
  Matrix<Float> scores{"scores", ElementType::F32};
  Matrix<Int> list{"list", ElementType::I32, {.columns = "k"}};
  Matrix<Float> floats{"floats", ElementType::F32};
  Trace trace;
  /// Any number from 0 to 1023.
  Int dice = argument<Int>("dice", ElementType::I32);
  Set<Float> all = scores.load(row()).entries;

  Int k() const { return list.columns(); }
};
} // namespace

static void findRanks(const Arguments &a) {
  Entry<Float> first = kth(a.all, a.k(), highestFirst());
  Entry<Float> second =
      kth(a.all, a.scores.columns() * a.dice / 1000, highestFirst());
  a.floats.write(0, toFloat(first.index));
  a.floats.write(1, toFloat(second.index));
  a.floats.write(2, first.score - second.score);
}

static void addUp(const Arguments &a) {
  auto widen = [](auto e) { return toFloat(e.score, ElementType::F64); };
  Float average = mean(a.all), total = sum(a.all.map(widen));
  a.floats.write(0, average);
  a.floats.write(1, float32(total));
}

/// The second target jumps about with the first total, and is often
/// mispredicted.
static void searchByWeight(const Arguments &a) {
  RunningTotal<Float> running = runningTotal(
      a.all, highestFirst(), [](auto e) { return e.index % 7 * 1000 - 1; });
  Int target = running.total * a.dice / 1000;
  Set<Float> nucleus = running.prefix(target);
  Int first = running.reach(target).total;
  Reached<Float> second = running.reach(first * 7919 % (running.total + 1));
  a.list.write(0, second.entry.index);
  a.floats.store(nucleus);
}

/// The sink reads the row while other threads are ready to change it.
static void takeOutTheBest(const Arguments &a) {
  Set<Float> top = best(a.all, a.k(), highestFirst());
  auto opposite = [&](auto e) {
    return a.scores.at(row(), a.scores.columns() - 1 - e.index, 0);
  };
  Sink<Float> out(a.all, {{a.list, [](auto e) { return e.index; }, -1},
                          {a.floats, opposite, 0}});
  out.sortBy([](auto e) { return asUInt(e.index); });
  out.append(top);
  a.scores.store(top.map([](auto) { return 0.5; }));
}

static void listBestSegments(const Arguments &a) {
  Int size = a.dice % 40;
  auto keyOf = [](auto e) { return key(e.score, NanOrder::High); };
  Set<UInt> blocks = segments(a.all.map(keyOf), 0, a.scores.columns(), size, 0,
                              [](UInt x, UInt y) { return max(x, y); });
  auto byMaximum = [](auto e) { return ~e.score; };
  Sink<UInt> out(blocks, {{a.list, [](auto e) { return e.index; }, -1}});
  out.expand(size);
  out.sortBy(byMaximum);
  out.append(best(blocks, a.k() / max(size, 1), byMaximum));
}

static void countByColumn(const Arguments &a) {
  constexpr int kBins = 200;
  Table<Int> counts = totals(histogram(
      a.all, kBins, [&](auto e) { return e.index * e.index % (a.dice + 1); }));
  a.floats.store(
      a.all.map([&](auto e) { return toFloat(counts.at(e.index)); }));
}

/// Some of the table's values repeat, and some of the columns are not in it.
static void findColumns(const Arguments &a) {
  constexpr int kSize = 200;
  Table<Int> table = tabulate(range(kSize).map([&](auto e) {
    return e.index * e.index % (a.dice + 1);
  }),
                              kSize);
  a.floats.store(
      a.all.map([&](auto e) { return toFloat(table.find(e.index)); }));
}

/// The stream is screened by the ceiling, and each block mirrors what it keeps,
/// since the second sweep needs the result of the first.
static void keepCapped(const Arguments &a) {
  auto isHigh = [&](auto e) {
    Float lowered = e.score - toFloat(e.index % 3);
    return atMost(lowered, e.score) > toFloat(a.dice % 4 - 1);
  };
  Set<Float> high = compact(a.all.filter(isHigh), 256);
  Float peak = maximum(high);
  Int below = count(high.filter([&](auto e) { return e.score < peak; }));
  a.floats.store(high.map([&](auto e) { return toFloat(e.index + below); }));
}

//===----------------------------------------------------------------------===//
// The cases
//===----------------------------------------------------------------------===//

namespace {
class JudgedByFirstRun final : public Case {
public:
  JudgedByFirstRun(test::Case selection, int32_t dice, Device &device,
                   const std::shared_ptr<Executor> &executor,
                   const SavedProgram &source)
      : rows(std::move(selection.rows)), dice(dice), device(device),
        dispatcher(executor, source, selection.plan) {
    auto columns = static_cast<int32_t>(rows.front().size());
    add("scores", ElementType::F32, columns, selection.scoreLayout);
    add("list", ElementType::I32, selection.k);
    add("floats", ElementType::F32, std::max(columns, 3));
    add("trace", ElementType::I32, kTraceColumns);
    launch(kNoCapacityCap);
    expected = readResults();
  }

  std::optional<std::string> run(std::optional<int32_t> capacity) override {
    if (auto strayWrite = launch(capacity.value_or(kNoCapacityCap)))
      return strayWrite;
    if (readResults() != expected)
      return "the results differ from those of the first run";
    return std::nullopt;
  }

  std::optional<int32_t> candidates() const override {
    return test::readTraces(matrices.back().memory->onHost())[0].candidates;
  }

private:
  struct Placed {
    const char *name;
    ElementType type;
    test::GuardedMatrix *memory;
  };

  void add(const char *name, ElementType type, int32_t columns,
           const test::Layout &layout = {}) {
    matrices.push_back(
        {name, type,
         &guarded.add(name, device, type, static_cast<int32_t>(rows.size()),
                      columns, layout)});
  }
  std::optional<std::string> launch(int32_t capacity);
  /// Every element but the trace's, with all NaNs alike.
  test::Row readResults() const;

  std::vector<test::Row> rows;
  int32_t dice;
  Device &device;
  Dispatcher dispatcher;
  test::GuardedOutputs guarded;
  std::vector<Placed> matrices;
  test::Row expected;
};
} // namespace

std::optional<std::string> JudgedByFirstRun::launch(int32_t capacity) {
  guarded.poison();
  matrices.front().memory->fill(
      [&](int32_t row, int32_t column) { return rows[row][column]; });

  std::vector<topk_argument> arguments{topk_integer_argument("dice", dice)};
  for (auto [name, type, memory] : matrices)
    arguments.push_back(namedMatrix(name, type, memory->onDevice()));
  Binding binding = bindByName(dispatcher.binder(), arguments);
  dispatcher.launch(binding, nullptr, capacity);
  device.synchronize(nullptr);
  return guarded.download();
}

test::Row JudgedByFirstRun::readResults() const {
  test::Row results;
  for (auto [name, type, memory] :
       std::span(matrices).first(matrices.size() - 1)) {
    MatrixRef matrix = memory->onHost();
    for (int32_t row = 0; row < matrix.rows; ++row)
      for (int32_t column = 0; column < matrix.columns; ++column) {
        test::Bits bits = reference::loadBits(matrix, type, row, column);
        bool isNan =
            isFloat(type) && std::isnan(reference::decodeScore(type, bits));
        results.push_back(isNan ? ~test::Bits{0} : bits);
      }
  }
  return results;
}

static Specimen specimenOf(const char *name, void (*body)(const Arguments &),
                           Schedule schedule) {
  schedule.threads = 64;
  schedule.loads = 1;
  SavedProgram source{save({name, [&] { body(Arguments()); }})};
  auto makeCases = [=](Device &device,
                       const std::shared_ptr<Executor> &executor) {
    // The rows of a selection have ties, special values and misleading samples.
    fuzz::Setup selection{.limits = getLimits(),
                          .options = {.windows = false},
                          .plan = {.schedule = schedule}};
    Cases cases;
    for (fuzz::Experiment &experiment : drawExperiments(selection, 300))
      cases.push_back(std::make_unique<JudgedByFirstRun>(
          std::get<test::Case>(experiment.input),
          experiment.capacitySeed % 1024, device, executor, source));
    return cases;
  };
  return {name, source, schedule, makeCases};
}

std::vector<Specimen> mutation::listOwnSpecimens() {
  return {specimenOf("ranks", findRanks,
                     {.capacity = 1280, .method = SelectMethod::Bracket}),
          specimenOf("sums", addUp, {.cluster = true}),
          specimenOf("prefix", searchByWeight, {}),
          specimenOf("update", takeOutTheBest,
                     {.sortCapacity = 128, .cluster = true}),
          specimenOf("segments", listBestSegments, {.sortCapacity = 128}),
          specimenOf("find", findColumns, {}),
          specimenOf("totals", countByColumn, {}),
          specimenOf("screen", keepCapped, {.cluster = true})};
}
