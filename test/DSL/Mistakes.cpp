// Every mistake in a program is reported with the author's file and line.

#include "Support/Errors.h"
#include "topk/Compiler/Compiler.h"
#include "topk/DSL/DSL.h"

#include <optional>

using namespace topk;
using namespace topk::dsl;
using enum ElementType;

namespace {
/// Some values, none of which is made on the line of a mistake.
struct Kit {
  Matrix<Float> input{"input", F32}, floatOutput{"floats", F32};
  Matrix<Int> output{"output", I32};
  Trace trace;
  Int n = argument<Int>("n", I32), wide = argument<Int>("wide", I64);
  Float x = argument<Float>("x", F32);
  UInt huge = resize(asUInt(n), 128);
  Bool test = n > 0;
  Set<Float> set = input.load(row()).entries;
  Set<Float> halves =
      set.map([](Entry<Float> e) { return toFloat(e.score, F16); });
  Set<Int> indices = set.map(indexOf);
  Histogram bins = histogram(set, 8, indexOf);
  Sums sums = scan(bins);
  Sink<Float> sink{set, {{output, indexOf, -1}}};

  static Int indexOf(Entry<Float> e) { return e.index; }
  static UInt keyOf(Entry<Float> e) { return asUInt(e.index); }

  void inEntryFunction(const std::function<void()> &body) const {
    set.filter([&](Entry<Float>) {
      body();
      return test;
    });
  }
};
} // namespace

static std::string lineOf(SourceLocation here) {
  return std::string(here.file_name()) + ":" + std::to_string(here.line()) +
         ":";
}

static void expectError(const std::function<void()> &action,
                        const std::string &text,
                        SourceLocation here = SourceLocation::current()) {
  SCOPED_TRACE(lineOf(here));
  EXPECT_THAT(action, test::failsWith(ErrorKind::Compilation, text));
  using namespace testing;
  const char *jargon = "(topk|simt|arith|scf)\\.|'(i|f|bf)[0-9]+'| op ";
  EXPECT_THAT(action, ThrowsMessage<Error>(AllOf(StartsWith(lineOf(here)),
                                                 Not(ContainsRegex(jargon)))));
}

static void saveWithKit(const std::function<void(const Kit &)> &body) {
  save({"test", [&] { body(Kit()); }});
}

// All of a macro's arguments count as being on one line.
#define EXPECT_MISTAKE(text, ...)                                              \
  expectError([&] { saveWithKit([&](const Kit &k) { __VA_ARGS__; }); }, text)

TEST(Mistakes, TheKitHasNone) {
  EXPECT_NO_THROW(saveWithKit([](const Kit &k) { k.sink.append(k.set); }));
}

TEST(Mistakes, InArguments) {
  EXPECT_MISTAKE("a 32-bit float must be declared with Float",
                 Matrix<Int>("a", F32));
  EXPECT_MISTAKE("a bfloat16 must be declared with Float",
                 Matrix<UInt>("a", BF16));
  EXPECT_MISTAKE("a 64-bit integer must be declared with Int or UInt",
                 argument<Float>("a", I64));
  EXPECT_MISTAKE("must be declared with Int or UInt", argument<Bool>("a", I32));
  EXPECT_MISTAKE("a scalar argument has 32 or 64 bits",
                 argument<Float>("a", F16));
}

TEST(Mistakes, InNamesAndLayouts) {
  const char *text = "a name must be a letter, then letters, digits or '_'";
  EXPECT_MISTAKE(text, Matrix<Int>("", I32));
  EXPECT_MISTAKE(text, argument<Int>("top-k", I32));
  for (const char *extent : {"", "8", "k - 1", "k * 0", "2 * k", ">=", "k (a"})
    EXPECT_MISTAKE("an extent must be a name, or a formula",
                   Matrix<Int>("a", I32, {.columns = extent}));
  EXPECT_MISTAKE("cannot have -1 rows or columns",
                 Matrix<Int>("a", I32, {.rows = -1}));
  EXPECT_MISTAKE("already an argument named \"input\"",
                 argument<Int>("input", I32));
  EXPECT_MISTAKE("already an argument named \"trace\"", Trace());
  EXPECT_MISTAKE("a program has at most 30 arguments",
                 for (int i = 0; i < 24; ++i)
                     argument<Int>("a" + std::to_string(i), I32));
}

TEST(Mistakes, InLiterals) {
  EXPECT_MISTAKE("2147483648 does not fit a 32-bit integer", k.n + 2147483648);
  EXPECT_MISTAKE("-1 does not fit a 32-bit integer", asUInt(k.n) + -1);
  EXPECT_MISTAKE("65536 does not fit a 16-bit integer", resize(65536, 16));
  EXPECT_MISTAKE("2147483648 does not fit a 32-bit integer",
                 Int large = 2147483648;
                 k.n + large);
  EXPECT_MISTAKE("2 does not fit a 1-bit integer", k.test && 2);
}

TEST(Mistakes, InConversions) {
  EXPECT_MISTAKE("expected a 32-bit integer, but this is a 64-bit integer",
                 k.set.slice(0, k.wide));
  EXPECT_MISTAKE("expected a 32-bit float, but this is a 64-bit float",
                 k.floatOutput.write(0, toFloat(k.x, F64)));
  EXPECT_MISTAKE("expected a bfloat16, but this is a 16-bit float",
                 Matrix<Float>("a", BF16).write(0, toFloat(k.x, F16)));
  EXPECT_MISTAKE("use toInt", toFloat(k.x, I32));
  EXPECT_MISTAKE("128 bits cannot be converted to a float", toFloat(k.huge));
  EXPECT_MISTAKE("16, 32, 64 or 128 bits, not 8", resize(k.huge, 8));
  EXPECT_MISTAKE("a float cannot be made from a 128-bit integer",
                 floatFromBits(k.huge));
  EXPECT_MISTAKE("the range from 2 to 1 is empty", toInt(k.x, 2, 1));
}

TEST(Mistakes, InKeys) {
  EXPECT_MISTAKE("has at most 64 bits", rank(k.huge, k.n, Ties::Low));
  EXPECT_MISTAKE("needs the type of a float", scoreOf(asUInt(k.n), I32));
  EXPECT_MISTAKE("the key of a 64-bit float is a 64-bit integer",
                 scoreOf(asUInt(k.n), F64));
  EXPECT_MISTAKE("expected a 32-bit integer", scoreOf(k.huge));
}

TEST(Mistakes, InTablesAndSegments) {
  EXPECT_MISTAKE("1 to 8192 elements, not 0", tabulate(k.set, 0));
  EXPECT_MISTAKE("1 to 1024 elements, not 1025",
                 ranking(k.set, 1, 1025, Kit::keyOf));
  EXPECT_MISTAKE("a table cannot hold a 128-bit integer",
                 tabulate(k.set.map([&](auto) { return k.huge; }), 1));
  EXPECT_MISTAKE("expected a 32-bit integer", tabulate(k.set, 1).at(k.wide));
  EXPECT_MISTAKE("find needs a table of 32-bit integers, but each element is a "
                 "32-bit float",
                 tabulate(k.set, 1).find(0));
  EXPECT_MISTAKE("expected a 32-bit integer",
                 tabulate(k.indices, 1).find(k.wide));
  EXPECT_MISTAKE("indices, not 0",
                 segments(k.set, 0, 1, 0, 0, [](Float a, Float) { return a; }));
  EXPECT_MISTAKE(
      "expected a 32-bit integer, but this is a 64-bit integer",
      segments(k.indices, 0, 1, 1, 0, [&](Int, Int) { return k.wide; }));
}

TEST(Mistakes, InSets) {
  EXPECT_MISTAKE("cannot be expected to hold -1 entries", compact(k.set, -1));
  EXPECT_MISTAKE("1 to 1024 bins, not 0", histogram(k.set, 0, Kit::indexOf));
  EXPECT_MISTAKE("1 to 1024 bins, not 1025",
                 histogram(k.set, 1025, Kit::indexOf));
  EXPECT_MISTAKE(
      "expected a 64-bit integer, but this is a 128-bit integer",
      histogram(k.set, 1, Kit::indexOf, [&](auto) { return asInt(k.huge); }));
  EXPECT_MISTAKE("expected a 32-bit integer", search(k.sums, k.wide));
}

TEST(Mistakes, InOutputs) {
  EXPECT_MISTAKE("is a 16-bit float, but the matrix takes a 32-bit float",
                 k.floatOutput.store(k.halves));
  EXPECT_MISTAKE("is a 16-bit float, but the sink takes a 32-bit float",
                 k.sink.append(k.halves));
  EXPECT_MISTAKE("a sink needs an output", Sink<Float>(k.set, {}));
  EXPECT_MISTAKE(
      "a sink cannot be declared in a branch or a loop",
      when(k.test, [&] { Sink<Float>(k.set, {{k.output, Kit::indexOf, 0}}); }));
  EXPECT_MISTAKE("a sink's order cannot be declared in a branch or a loop",
                 when(k.test, [&] { k.sink.sortBy(Kit::keyOf); }));
  EXPECT_MISTAKE("stands for at least 1 index, not 0", k.sink.expand(0));
}

TEST(Mistakes, InControlFlow) {
  EXPECT_MISTAKE(
      "one branch gives a 32-bit integer, but the other gives a 64-bit",
      choose(k.test, [&] { return k.n; }, [&] { return k.wide; }));
  EXPECT_MISTAKE(
      "the loop starts with a 32-bit integer, but its body gives a 64-bit",
      loop(
          std::tuple(k.n), [&](Int) { return k.test; },
          [&](Int) { return std::tuple(k.wide); }));
}

TEST(Mistakes, AValueOutlivesItsScope) {
  const char *text = "used outside the branch, loop or function of an entry";
  std::optional<Int> kept;
  EXPECT_MISTAKE(text, when(k.test, [&] { kept = row(); }), *kept + 1);
  EXPECT_MISTAKE(text, k.inEntryFunction([&] { kept = row(); }), *kept + 1);
  EXPECT_MISTAKE(text, when(k.test, [&] { kept = row(); }, [&] { *kept + 1; }));
  EXPECT_MISTAKE("this value belongs to another program", *kept + 1);
}

TEST(Mistakes, AValueOutOfScopeIsTracedToItsLine) {
  SourceLocation made = SourceLocation::current();
  EXPECT_MISTAKE("\n" + lineOf(made), Int kept = k.n;
                 when(k.test, [&] { kept = row(made); }); kept + 1);
}

TEST(Mistakes, ASetOrATableOutlivesItsScope) {
  const char *text = "used outside the branch";
  EXPECT_MISTAKE(text, Set<Float> kept = k.set;
                 when(k.test, [&] { kept = compact(k.set); }); count(kept));
  EXPECT_MISTAKE(text, std::optional<Table<Float>> kept;
                 when(k.test, [&] { kept = tabulate(k.set, 1); }); kept->at(0));
}

#define EXPECT_FOR_ROW(what, ...)                                              \
  EXPECT_MISTAKE(what " concerns the whole row",                               \
                 k.inEntryFunction([&] { __VA_ARGS__; }))

TEST(Mistakes, AFunctionOfAnEntryActsOnTheRow) {
  EXPECT_FOR_ROW("a load", k.input.load(0));
  EXPECT_FOR_ROW("a map", k.set.map(Kit::indexOf));
  EXPECT_FOR_ROW("a filter", k.set.filter([&](auto) { return k.test; }));
  EXPECT_FOR_ROW("a slice", k.set.slice(0, 1));
  EXPECT_FOR_ROW("compact", compact(k.set));
  EXPECT_FOR_ROW("first", first(k.set, 1));
  EXPECT_FOR_ROW("best", best(k.set, 1, Kit::keyOf));
  EXPECT_FOR_ROW("count", count(k.set));
  EXPECT_FOR_ROW("a reduction", maximum(k.indices));
  EXPECT_FOR_ROW("an estimate", estimate(k.set, 1));
  EXPECT_FOR_ROW("a histogram", histogram(k.set, 1, Kit::indexOf));
  EXPECT_FOR_ROW("a scan", scan(k.bins));
  EXPECT_FOR_ROW("a search", search(k.sums, 1));
  EXPECT_FOR_ROW("a range", range(1));
  EXPECT_FOR_ROW("a table", tabulate(k.set, 1));
  EXPECT_FOR_ROW("a ranking", ranking(k.set, 1, 1, Kit::keyOf));
  EXPECT_FOR_ROW("segments",
                 segments(k.set, 0, 1, 1, 0, [](Float a, Float) { return a; }));
  EXPECT_FOR_ROW("a store", k.floatOutput.store(k.set));
  EXPECT_FOR_ROW("a write", k.floatOutput.write(0, 0));
  EXPECT_FOR_ROW("a note", k.trace.note(1));
  EXPECT_FOR_ROW("a sink", Sink<Float>(k.set, {}));
  EXPECT_FOR_ROW("a sink's order", k.sink.sortBy(Kit::keyOf));
  EXPECT_FOR_ROW("an append", k.sink.append(k.set));
  EXPECT_FOR_ROW("a branch (unlike a select)", when(k.test, [] {}));
  EXPECT_FOR_ROW(
      "a loop",
      loop(std::tuple(), [&] { return k.test; }, [] { return std::tuple(); }));
}

TEST(Mistakes, ThatTheVerifierFinds) {
  EXPECT_MISTAKE("a matrix that has another role",
                 Sink<Float>(k.set, {{k.input, [](auto) { return 0; }, 0}}));
  EXPECT_MISTAKE("come before any append", k.sink.append(k.set),
                 k.sink.sortBy(Kit::keyOf));
  EXPECT_MISTAKE("another role", k.output.write(0, 0));
  EXPECT_MISTAKE("another role",
                 Sink<Float>(k.set, {{k.output, Kit::indexOf, 0}}));
  EXPECT_MISTAKE("a sink has one order", k.sink.sortBy(Kit::keyOf),
                 k.sink.sortBy(Kit::keyOf));
  EXPECT_MISTAKE("a sink has one expansion", k.sink.expand(2),
                 k.sink.expand(2));
  EXPECT_MISTAKE("is not a subset", k.sink.sortBy(Kit::keyOf),
                 k.sink.append(k.input.load(0).entries));
  EXPECT_MISTAKE(
      "whose first output holds integers",
      Sink<Float>(k.set, {{k.floatOutput, [](auto e) { return e.score; }, 0}})
          .sortBy(Kit::keyOf));
}

TEST(Mistakes, InAnUpdateInPlace) {
  const char *text = "only its row() can be read";
  EXPECT_MISTAKE(text, k.input.write(0, k.input.at(row() - 1, 0, 0)));
  EXPECT_MISTAKE(text, k.input.store(k.input.load(k.n).entries));
  EXPECT_MISTAKE("cannot be written in a branch or a loop",
                 when(k.test, [&] { k.input.store(k.set); }));

  text = "a stored entry may read only its own score";
  EXPECT_MISTAKE(text, k.input.store(k.set.filter([&](auto e) {
    return e.score > k.input.at(row(), e.index - 1, 0);
  })));
  EXPECT_MISTAKE(text,
                 k.input.store(segments(k.set, 0, k.n, 2, 0,
                                        [](Float a, Float) { return a; })));

  text = "reads a matrix which has been written by then";
  EXPECT_MISTAKE(text, k.input.write(0, 0), k.input.store(k.set));
  EXPECT_MISTAKE(text, k.input.store(k.floatOutput.load(row()).entries),
                 k.floatOutput.store(k.set));
}

TEST(Mistakes, AVariableIsAssignedInABranch) {
  const char *text = "used outside the branch";
  EXPECT_MISTAKE(text, Int n = 0; when(k.test, [&] { n = 1; }); n + 1);
  EXPECT_MISTAKE(text, Int n = 0; when(k.test, [&] { n += 1; }); n + 1);
  text = "it was assigned to a C++ variable inside this one";
  EXPECT_MISTAKE(text, Int n = 0; when(k.test, {}, [&] { n = k.n; }); n + 1);
  EXPECT_MISTAKE(text, Set<Float> set = k.set;
                 when(k.test, [&] { set = k.halves; }); count(set));
}

TEST(Mistakes, InGroups) {
  using Outputs = std::vector<Sink<Float>::Output>;
  auto to = [](Matrix<Float> matrix) {
    return Outputs{{matrix, [](Entry<Float> e) { return e.score; }, 0.0}};
  };
  auto bin = Kit::indexOf;
  const char *text = "groups have 1 to 4096 bins, not 4097";
  EXPECT_MISTAKE(text, writeGroups(k.set, 4097, bin, 1, to(k.floatOutput)));
  text = "a block has 1 to 65536 slots, not 0";
  EXPECT_MISTAKE(text, writeGroups(k.set, 8, bin, 0, to(k.floatOutput)));
  EXPECT_MISTAKE("groups need an output", writeGroups(k.set, 8, bin, 1, {}));
  text = "this writes groups to a matrix that the program reads";
  EXPECT_MISTAKE(text, writeGroups(k.set, 8, bin, 1, to(k.input)));
}

TEST(Mistakes, InTheProgramAsAWhole) {
  expectError([] { row(); }, "only while a program is compiled");
  expectError([] { Float(0.5); }, "only while a program is compiled");
  expectError([] { compile({"test"}, {}); }, "the program has no body");
  expectError([] { save({"test", [] {}}); }, "a program needs a matrix");
  expectError([] { compile({"a b", [] {}}, {}); }, "name must be a letter");
}

TEST(Mistakes, TooMuchSharedMemoryNamesWhatIsInUseAtOnce) {
  SourceLocation one, other;
  auto body = [&] {
    Kit k;
    auto sumsOf = [&](int bins, SourceLocation &line,
                      SourceLocation here = SourceLocation::current()) {
      line = here;
      return scan(histogram(k.set, bins, Kit::indexOf, here), here);
    };
    Sums a = sumsOf(1024, one);
    Sums b = sumsOf(1000, other);
    k.floatOutput.write(search(b, search(a, k.n).bin).bin, 0);
  };
  Program program{"test", body};
  auto compileFor = [&](int bytes) {
    return compile(program, {.target = {.sharedBytes = bytes},
                             .stage = Stage::Simt,
                             .fitSharedMemory = true});
  };
  auto fallShort = [&] { compileFor(6000); };
  expectError(fallShort, "bytes of shared memory, but the target has 6000",
              program.here);
  expectError(fallShort, "\n" + lineOf(one), program.here);
  expectError(fallShort, "\n" + lineOf(other), program.here);
}
