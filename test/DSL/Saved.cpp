// Saving a program, and what the runtime learns from the saved text.

#include "Support/Errors.h"
#include "topk/Compiler/Compiler.h"
#include "topk/DSL/DSL.h"
#include "topk/topk.hpp"

#include <bit>
#include <random>

using namespace topk;
using namespace topk::dsl;
using enum ElementType;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// Lists the columns whose scores reach `bar`, and counts them.
static void listHigh() {
  Matrix<Float> scores("scores", F32);
  Float bar = argument<Float>("bar", F32);
  Matrix<Int> columns("columns", I32, {.columns = "k"});
  Matrix<Int> counts("counts", I32, {.columns = 1});
  Set<Float> all = scores.load(row()).entries;
  Set<Float> high =
      compact(all.filter([&](Entry<Float> e) { return e.score >= bar; }));
  Sink<Float> out(all, {{columns, [](Entry<Float> e) { return e.index; }, -1}});
  out.sortBy([](Entry<Float> e) { return asUInt(e.index); });
  out.append(high);
  counts.write(0, count(high));
}

static Program example() { return {"list_high", listHigh}; }

/// The saved example, with the first `from` replaced.
static std::string edited(const std::string &from, const std::string &to) {
  std::string text = save(example());
  return text.replace(text.find(from), from.size(), to);
}

static void expectRefusal(const std::string &text, const std::string &why) {
  SCOPED_TRACE(why);
  auto isRefused = test::failsWith(ErrorKind::Compilation, why);
  EXPECT_THAT([&] { describeSource(SavedProgram{text}); }, isRefused);
  EXPECT_THAT([&] { compileSource(SavedProgram{text}, {}); }, isRefused);
}

TEST(Saved, TextHasAVersionAndLinesButNoSchedule) {
  std::string text = save(example());
  EXPECT_THAT(text, testing::StartsWith("module attributes {topk.format = 1"));
  EXPECT_THAT(text, HasSubstr("Saved.cpp\":"));
  EXPECT_THAT(text, Not(HasSubstr("schedule")));
  EXPECT_EQ(text, save(example()));
}

TEST(Saved, ProgramCompilesAsTheOriginalDoes) {
  CompileOptions options{.stage = Stage::Simt, .locations = true};
  EXPECT_EQ(compileSaved({save(example())}, options).code,
            compile(example(), options).code);
}

TEST(Saved, SignatureHasEveryDeclaration) {
  Program program{
      "all", [] {
        argument<Int>("seed", I64);
        Matrix<Float> first("first", BF16, {.columns = "n", .strided = true});
        Matrix<Float> unused("unused", F16,
                             {.rows = 1, .columns = 256, .optional = true});
        Matrix<Float> out("out", F64, {.rows = kAnyExtent, .columns = "n"});
        Trace().note(1);
        out.write(0, estimate(first.load(row()).entries, 1).low);
      }};
  using enum Parameter::Role;
  Signature expected{
      .name = "all",
      .parameters = {{"seed", I64, Scalar},
                     {"first", BF16, Input, true, "rows", "n"},
                     {"unused", F16, Input, false, 1, 256, /*optional=*/true},
                     {"out", F64, Output, false, kAnyExtent, "n"},
                     {"trace", I32, Output, false, "rows", 4}},
      .estimates = true,
      .sorts = false};
  EXPECT_EQ(describe(program), expected);
  EXPECT_EQ(describeSaved({save(program)}), expected);
  EXPECT_FALSE(describe(example()).estimates);
}

static void halveInPlace() {
  Matrix<Float> scores("scores", F32);
  scores.store(
      scores.load(row()).entries.map([](auto e) { return e.score / 2; }));
}

TEST(Saved, AMatrixThatIsReadAndWrittenIsUpdatedInPlace) {
  std::string text = save({"halve", halveInPlace});
  EXPECT_THAT(text, HasSubstr("topk.format = 2"));
  Kernel kernel =
      Kernel::load(Runtime({.device = "emulator", .cache_bytes = -1}), text);
  EXPECT_EQ(kernel.parameters().at(0).role, TOPK_ROLE_INOUT);

  float scores[] = {2, 4, 6, 8};
  auto launch = [&](int64_t rowStride) {
    kernel.launch({topk_matrix_argument("scores", TOPK_TYPE_F32,
                                        {scores, 2, 2, rowStride, 1})});
  };
  launch(2);
  EXPECT_THAT(scores, ElementsAre(1, 2, 3, 4));
  EXPECT_THAT([&] { launch(1); }, testing::ThrowsMessage<std::exception>(
                                      HasSubstr("has rows that overlap")));
}

// Such a load may give an element that the kernel has since overwritten.
TEST(Saved, AnUpdatedMatrixIsNotReadThroughTheNonCoherentCache) {
  std::string ptx =
      compile({"halve", halveInPlace}, {.stage = Stage::Ptx}).code;
  EXPECT_THAT(ptx, HasSubstr("ld.global"));
  EXPECT_THAT(ptx, Not(HasSubstr("ld.global.nc")));
}

TEST(Saved, OnlyASizeThatIsNotConstantNeedsVersion2) {
  auto saveWith = [](bool isConstant) {
    return save({"runs", [&] {
                   Matrix<Int> out("out", I32);
                   Int size = isConstant ? 4 : row();
                   out.store(segments(range(9), 0, 9, size, 0,
                                      [](Int a, Int b) { return a + b; }));
                 }});
  };
  EXPECT_THAT(saveWith(true), HasSubstr("topk.format = 1"));
  EXPECT_THAT(saveWith(false), HasSubstr("topk.format = 2"));
}

TEST(Saved, FindAndEitherNeedVersion2) {
  auto expectVersion2 = [](void (*body)(Matrix<Int>)) {
    Program program{"new", [&] { body(Matrix<Int>("out", I32)); }};
    std::string text = save(program);
    EXPECT_THAT(text, HasSubstr("topk.format = 2"));
    CompileOptions options{.stage = Stage::Simt};
    EXPECT_EQ(compileSaved({text}, options).code,
              compile(program, options).code);
  };
  expectVersion2(
      [](Matrix<Int> out) { out.write(0, tabulate(range(9), 9).find(row())); });
  expectVersion2([](Matrix<Int> out) {
    either(row() == 0, [&] { out.write(0, 1); }, [&] { out.write(1, 1); });
  });
}

TEST(Saved, AFormulaNeedsVersion2) {
  auto saveWith = [](const char *columns) {
    return save({"wide", [&] {
                   Matrix<Int> in("in", I32, {.columns = "n"});
                   Matrix<Int> out("out", I32, {.columns = columns});
                   out.write(0, in.columns());
                 }});
  };
  EXPECT_THAT(saveWith("n"), HasSubstr("topk.format = 1"));
  EXPECT_THAT(saveWith("n * 2"), HasSubstr("topk.format = 2"));
}

TEST(Saved, OutputsAreWrittenThoughNothingIsPutInThem) {
  std::string text =
      save({"idle", [] {
              Matrix<Float> scores("scores", F32);
              Matrix<Int> list("list", I32), unreached("unreached", I32);
              Trace trace;
              Sink<Float>(scores.load(row()).entries,
                          {{list, [](Entry<Float> e) { return e.index; }, -1}});
              when(int32(0) > 1, [&] { unreached.write(0, 1); });
            }});
  for (const Parameter &parameter : describeSaved({text}).parameters)
    EXPECT_EQ(parameter.role == Parameter::Role::Output,
              parameter.name != "scores")
        << parameter.name;

  float score = 0;
  int32_t list[] = {9, 9}, unreached = 9, trace[] = {9, 9, 9, 9};
  auto words = [](const char *name, int32_t *data, int32_t size) {
    return topk_matrix_argument(name, TOPK_TYPE_I32, topk_dense(data, 1, size));
  };
  Kernel::load(Runtime({.device = "emulator", .cache_bytes = -1}), text)
      .launch({topk_matrix_argument("scores", TOPK_TYPE_F32,
                                    topk_dense(&score, 1, 1)),
               words("list", list, 2), words("unreached", &unreached, 1),
               words("trace", trace, 4)});
  EXPECT_THAT(list, ElementsAre(-1, -1));
  EXPECT_THAT(trace, ElementsAre(0, 0, 0, 0));
}

/// What an expression of `%a` and `%b`, or of the float `%x`, gives in saved
/// text. It is checked to be the same for arguments and for constants.
static int32_t evaluate(const std::string &expression, int32_t a, int32_t b) {
  auto run = [&](const std::string &operands) {
    std::string text = R"(module attributes {topk.format = 1 : i32} {
      topk.kernel @f(%out: !topk.matrix<i32> as "out"["rows", 1],
                     %p: i32 as "p", %q: i32 as "q") {
      %zero = arith.constant 0 : i32
    )" + operands + R"(
      %x = arith.bitcast %a : i32 to f32
      %result = )" + expression +
                       R"(
      topk.write %result to %out[%zero] : !topk.matrix<i32> }})";
    int32_t out = 99;
    Kernel::load(Runtime({.device = "emulator", .cache_bytes = -1}), text)
        .launch(
            {topk_matrix_argument("out", TOPK_TYPE_I32, topk_dense(&out, 1, 1)),
             topk_integer_argument("p", a), topk_integer_argument("q", b)});
    return out;
  };
  int32_t result =
      run("%a = arith.addi %p, %zero : i32 %b = arith.addi %q, %zero : i32");
  EXPECT_EQ(run("%a = arith.constant " + std::to_string(a) +
                " : i32 %b = arith.constant " + std::to_string(b) + " : i32"),
            result)
      << expression;
  return result;
}

TEST(Saved, EditedArithmeticIsAsDefinedAsTheLanguages) {
  EXPECT_EQ(evaluate("arith.divui %a, %b : i32", 7, 0), 0);
  EXPECT_EQ(evaluate("arith.divsi %a, %b : i32", 7, 0), 0);
  EXPECT_EQ(evaluate("arith.divsi %a, %b : i32", INT32_MIN, -1), INT32_MIN);
  EXPECT_EQ(evaluate("arith.divsi %a, %b : i32", -7, 2), -3);
  EXPECT_EQ(evaluate("arith.shli %a, %b : i32", 7, 32), 0);
  EXPECT_EQ(evaluate("arith.shrui %a, %b : i32", 7, 33), 0);
  EXPECT_EQ(evaluate("arith.shrsi %a, %b : i32", -7, 32), -1);
  auto truncate = [](float x) {
    return evaluate("arith.fptosi %x : f32 to i32", std::bit_cast<int32_t>(x),
                    0);
  };
  EXPECT_EQ(truncate(-2.5F), -2);
  EXPECT_EQ(truncate(-0x1p31F), INT32_MIN);
  EXPECT_EQ(truncate(0x1p31F), 0);
  EXPECT_EQ(truncate(NAN), 0);
}

TEST(Saved, ConversionsOfTheLanguageGetNoSecondGuard) {
  Program program{"convert", [] {
                    Matrix<Int>("out", I32)
                        .write(0, toInt(argument<Float>("x", F32), -5, 100));
                  }};
  CompileOptions options{.stage = Stage::Simt};
  EXPECT_EQ(compileSaved({save(program)}, options).code,
            compile(program, options).code);
}

TEST(Saved, TextMayPassThroughAnEditor) {
  std::string text = "\xEF\xBB\xBF// A comment: array<index: 1>\n";
  text += save(example());
  for (size_t at = 0; (at = text.find('\n', at)) != std::string::npos; at += 2)
    text.insert(at, "\r");
  EXPECT_EQ(describeSaved({text}), describe(example()));
}

TEST(Saved, VersionIsCheckedFirst) {
  expectRefusal("", "has no format version");
  expectRefusal(compile(example(), {.stage = Stage::Topk}).code,
                "has no format version");
  expectRefusal(edited("format = 1", "format = 0"), "not a positive number");
  expectRefusal(edited("format = 1", "format = 3") + "topk.from_the_future",
                "has format version 3, but this topk reads only up to 2");
}

TEST(Saved, TextHoldsNothingThatThePassesAdd) {
  expectRefusal(edited("topk.row ", "simt.block "), "cannot hold 'simt.block'");
  expectRefusal(edited("topk.count", "topk.resident"),
                "cannot hold 'topk.resident'");
  expectRefusal(edited("1]) {", "1]) schedule<threads = 32, capacity = 0> {"),
                "saved program:6:");
  expectRefusal(edited("topk.row ", "\"simt.block\"() : () -> i32 "),
                "cannot hold a quoted op");
  expectRefusal(edited("i32}", "i32, \"llvm.data_layout\" = \"e\"}"),
                "cannot hold a quoted attribute");
  const char *text = "one kernel, with named arguments";
  expectRefusal("module attributes {topk.format = 1} {}", text);
  expectRefusal("module attributes {topk.format = 1} { topk.kernel @f() {} }",
                text);
}

TEST(Saved, TextThatWouldCrashTheParserIsRefused) {
  expectRefusal(edited("i32}", "i32, x = array<index: 1>}"), "hold 'array'");
  expectRefusal(edited("i32}", "i32, x = " + std::string(1'000'000, '[')),
                "and its text at most 72 brackets");
  expectRefusal(edited("[%0]", "[%0#999999999]"), "hold '#999999999'");
  expectRefusal(edited("topk.row", std::string(1, '\0')), "hold '\\00'");
}

TEST(Saved, ProgramThatNestsTooDeeplyIsNotSaved) {
  std::function<void(int)> nest = [&](int depth) {
    when(row() > depth, [&] { depth > 0 ? nest(depth - 1) : void(); });
  };
  auto saveNested = [&](int depth) {
    return save({"deep", [&] { Matrix<Int>("input", I32), nest(depth); }});
  };
  EXPECT_NO_THROW(saveNested(63));
  EXPECT_THAT([&] { saveNested(64); },
              test::failsWith(ErrorKind::Compilation, "nests at most"));
}

TEST(Saved, DamagedTextIsRefusedOrCompiles) {
  const std::string whole = save(example());
  std::mt19937 random;
  auto place = [&] { return whole.find(' ', random() % (whole.size() - 99)); };
  int refused = 0;
  constexpr int kTrials = 400;
  for (int trial = 0; trial < kTrials; ++trial) {
    // A word or two from elsewhere gets further than a random byte would.
    std::string text = whole;
    size_t from = place(), to = place();
    text.replace(to, whole.find(' ', to + 1) - to, whole, from,
                 whole.find(' ', from + 1 + trial % 8) - from);
    try {
      compileSource(SavedProgram{text}, {.stage = Stage::Simt});
    } catch (const Error &error) {
      EXPECT_STRNE(error.what(), "") << text;
      ++refused;
    }
  }
  EXPECT_GT(refused, kTrials / 2);
  EXPECT_LT(refused, kTrials);
}

TEST(Fitting, LowersTheCapacitiesOnlyAsFarAsItMust) {
  CompileOptions options{.schedule = {.capacity = 1024, .sortCapacity = 256},
                         .stage = Stage::Simt};
  Binary small = compile(example(), options);
  options.target.sharedBytes = small.sharedBytes;
  options.schedule = {.capacity = 4096, .sortCapacity = 1024};
  EXPECT_THAT([&] { compile(example(), options); },
              test::failsWith(ErrorKind::Compilation, "of shared memory"));
  options.fitSharedMemory = true;
  Binary fitted = compile(example(), options);
  EXPECT_LE(fitted.sharedBytes, small.sharedBytes);
  EXPECT_GE(fitted.capacity, 1024);
  EXPECT_GE(fitted.sortCapacity, 256);
  EXPECT_THAT(fitted.code, HasSubstr(" capacity = " +
                                     std::to_string(fitted.capacity) + ","));

  // Another sixteenth of the wanted buffer is too much, and so is twice the
  // sort.
  options.fitSharedMemory = false;
  for (auto [capacity, sortCapacity] :
       {std::pair(fitted.capacity + 256, fitted.sortCapacity),
        {2 * fitted.sortCapacity, 2 * fitted.sortCapacity}}) {
    options.schedule = {.capacity = capacity, .sortCapacity = sortCapacity};
    EXPECT_THAT([&] { compile(example(), options); },
                test::failsWith(ErrorKind::Compilation, "of shared memory"));
  }
}

TEST(Symbols, AvoidTheWordsOfPtx) {
  Binary binary = compile({"WARP_SZ", listHigh}, {.stage = Stage::Nvvm});
  EXPECT_EQ(binary.name, "topk_program_WARP_SZ");
  EXPECT_THAT(binary.code, HasSubstr("llvm.func @topk_program_WARP_SZ("));
}

TEST(Library, NamesWhatIsWrongWithAName) {
  auto errorOf = [](const ProgramName &name) -> std::string {
    try {
      describeSource(name);
      return "";
    } catch (const Error &error) {
      return error.what();
    }
  };
  EXPECT_THAT(errorOf({"sampel"}), HasSubstr("no program named 'sampel'"));
  EXPECT_THAT(errorOf({"sampel"}), HasSubstr("route, sample"));
  EXPECT_THAT(
      errorOf({"sample", {{"seeds", "scalar"}}}),
      HasSubstr("write offsets=scalar and pass the number of the step"));
  EXPECT_THAT(errorOf({"sample", {{"topk", "scalar"}, {"offsets", "scalar"}}}),
              HasSubstr("sample: the option topk is unknown; it takes"));
  EXPECT_THAT(errorOf({"sample", {{"logits", "i32"}}}),
              HasSubstr("logits must be one of f32, f16, bf16, f64, f8e4m3, "
                        "f8e5m2, not 'i32'"));
  EXPECT_THAT(errorOf({"sample", {{"trace", "true"}, {"offsets", "scalar"}}}),
              HasSubstr("trace must be one of no, yes, not 'true'"));
  EXPECT_THAT(errorOf({"route"}), HasSubstr("experts is required"));
  for (const char *experts : {"", "0", "8x", "8193", "99999999999"})
    EXPECT_THAT(errorOf({"route", {{"experts", experts}}}),
                HasSubstr("experts must be an integer from 1 to 8192"));
}

TEST(Library, ASamplerRefusesOptionsThatDoNotGoTogether) {
  for (auto [options, why] : std::initializer_list<std::array<const char *, 2>>{
           {"frequency_penalty=f32", "frequency_penalty needs output_counts"},
           {"presence_penalty=scalar, prompt_mask=yes, repetition_penalty=f32",
            "presence_penalty needs output_counts"},
           {"repetition_penalty=f32",
            "repetition_penalty needs output_counts or prompt_mask"},
           {"prompt_mask=yes", "prompt_mask needs repetition_penalty"},
           {"output_counts=i32", "output_counts needs a penalty"},
           {"many=yes, drafts=2", "many cannot be given with drafts"},
           {"draft_probs=f32", "draft_probs needs drafts"},
           {"draft_tokens=i32", "draft_tokens needs drafts"},
           {"bitmask_rows=i32", "bitmask_rows needs bitmask"},
           {"bias_counts=i32", "bias_counts needs bias"},
           {"bias_ids=i32", "bias_ids needs bias"},
           {"bias_values=f32", "bias_values needs bias"},
           {"top_logprobs=5", "top_logprobs needs logprobs"},
           {"seeds=scalar, shared_seeds=yes",
            "shared_seeds needs a column of seeds"},
           {"drafts=33", "drafts must be an integer from 0 to 32"},
           {"bias=8193", "bias must be an integer from 0 to 8192"},
           {"logprobs=raw, top_logprobs=1025",
            "top_logprobs must be an integer from 0 to 1024"},
           {"convention=openai",
            "convention must be one of huggingface, vllm, sglang"},
           {"keep_ties=top_p", "keep_ties must be one of none, top_k, all"}})
    EXPECT_THAT([name = std::string("sample(offsets=i64, ") + options +
                        ")"] { describeSource(parseProgramName(name)); },
                test::isRefused(why));
}
