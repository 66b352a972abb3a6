// The compiler's remarks on a program's reads, beside what a Trace counts.

#include "EmulatorDevice.h"
#include "topk/Compiler/Compiler.h"
#include "topk/DSL/DSL.h"

#include <gmock/gmock.h>

#include <random>
#include <regex>

using namespace topk;
using namespace topk::dsl;
using enum ElementType;
using testing::HasSubstr;

namespace {
struct ReadKit {
  Matrix<Float> scores{"scores", F32}, results{"results", F32};
  Matrix<Int> list{"list", I32, {.columns = "k"}};
  Trace trace;
  Set<Float> all = scores.load(row()).entries;

  Set<Float> above(Float threshold) const {
    return all.filter([&](Entry<Float> e) { return e.score > threshold; });
  }
};

using Body = std::function<void(const ReadKit &)>;

/// What the compiler says of a program, and what the program then does.
struct Reads {
  Reads(const Body &body, const Schedule &schedule, int capacity = INT32_MAX);

  std::string remarks;
  int predicted = -1, counted = -1;
};
} // namespace

Reads::Reads(const Body &body, const Schedule &schedule, int capacity) {
  Program program{"test", [&] { body(ReadKit()); }};
  remarks =
      compile(program, {.schedule = schedule, .stage = Stage::Remarks}).code;
  if (std::smatch match; std::regex_search(
          remarks, match, std::regex("([0-9]+) on the likely path")))
    predicted = std::stoi(match[1]);

  std::vector<float> scores(schedule.registers ? 512 : 8192), results(4);
  std::vector<int32_t> list(8), trace(kTraceColumns);
  std::ranges::generate(scores, [random = std::mt19937(1)]() mutable {
    return std::normal_distribution<float>()(random);
  });
  auto matrixOf = [](auto &row, bool writable) {
    return MatrixArgument{
        {row.data(), 0, 1, 1, static_cast<int32_t>(row.size())}, 4, writable};
  };
  Argument arguments[] = {matrixOf(scores, false),
                          matrixOf(results, true),
                          matrixOf(list, true),
                          matrixOf(trace, true),
                          capacity,
                          1};
  createEmulator({.check = true})
      ->load(compile(program, {.schedule = schedule, .stage = Stage::Bitcode}))
      ->launch({.rows = 1,
                .clusterSize = schedule.cluster ? 2 : 1,
                .arguments = arguments});
  counted = trace[offsetof(RowTrace, reads) / sizeof(int32_t)];
}

constexpr Schedule kBlock{.threads = 128};
constexpr Schedule kCluster{.threads = 64, .cluster = true};
constexpr Schedule kRegisters{
    .threads = 32, .registers = true, .method = SelectMethod::Histogram};

/// Checks the remarks against the trace, and both against the reads that the
/// program should take if it streams the row, and if it holds it in registers.
static void expectReads(int streamed, int held, const Body &body,
                        SourceLocation here = SourceLocation::current()) {
  for (const Schedule &schedule : {kBlock, kCluster, kRegisters}) {
    Reads reads(body, schedule);
    SCOPED_TRACE("line " + std::to_string(here.line()) + "\n" + reads.remarks);
    EXPECT_EQ(reads.predicted, reads.counted);
    EXPECT_EQ(reads.counted, schedule.registers ? held : streamed);
  }
}

static void topK(const ReadKit &k) {
  Sink<Float> sink(k.all,
                   {{k.list, [](Entry<Float> e) { return e.index; }, -1}});
  sink.append(best(k.all, k.list.columns(), highestFirst()));
}

TEST(Reads, OfConsumers) {
  expectReads(0, 1, [](const ReadKit &k) { k.list.write(0, count(k.all)); });
  expectReads(1, 1, [](const ReadKit &k) {
    Int a = count(k.above(float32(0))), b = count(k.above(float32(1)));
    k.list.write(0, a + b);
  });
  expectReads(1, 1, [](const ReadKit &k) {
    Float low = minimum(k.all), high = maximum(k.all);
    k.results.write(0, high - low + logSumExp(k.all));
  });
  expectReads(2, 1, [](const ReadKit &k) {
    k.list.write(0, count(k.above(maximum(k.all) - 1)));
  });
  expectReads(2, 1, [](const ReadKit &k) {
    k.results.store(k.all);
    k.results.store(k.above(float32(0)));
  });
}

TEST(Reads, OfPartsOfTheRow) {
  expectReads(1, 2, [](const ReadKit &k) {
    k.results.write(0, maximum(k.all.slice(1, 100)));
  });
  expectReads(2, 3, [](const ReadKit &k) {
    k.results.write(0, maximum(first(k.above(float32(0)), 5)));
  });
  expectReads(1, 2, [](const ReadKit &k) {
    auto larger = [](Float a, Float b) { return max(a, b); };
    k.results.write(0, minimum(segments(k.all, 0, 512, 16, -100, larger)));
  });
}

TEST(Reads, OfSelectionsLeaveOutTheSample) {
  expectReads(1, 1, topK);
  expectReads(2, 1, [](const ReadKit &k) {
    Float eighth = kth(k.all, 8, highestFirst()).score;
    k.results.write(0, sum(k.above(eighth)));
  });
}

TEST(Reads, AreSharedBySelectionsAndSums) {
  expectReads(1, 1, [](const ReadKit &k) {
    Float eighth = kth(k.all, 8, highestFirst()).score;
    auto [peak, total] = sumExp(k.all, 0.5);
    k.results.write(0, eighth + peak + total);
  });
  expectReads(1, 1, [](const ReadKit &k) {
    Float high = kth(k.all, 8, highestFirst()).score;
    k.results.write(0, high - kth(k.all, 8, lowestFirst()).score);
  });
}

TEST(Reads, FollowTheFirstArmEvenOfANegatedTest) {
  expectReads(1, 1, [](const ReadKit &k) {
    when(
        !(k.scores.at(0, 0, 0) > 100),
        [&] { k.results.write(0, maximum(k.all)); },
        [&] { k.list.write(0, count(k.above(minimum(k.all)))); });
  });
}

TEST(Reads, NameTheLineWhoseResultIsNeeded) {
  int line = __LINE__ + 2;
  Body body = [](const ReadKit &k) {
    Float peak = maximum(k.all);
    k.list.write(0, count(k.above(peak - 1)));
  };
  EXPECT_THAT(Reads(body, kBlock).remarks,
              HasSubstr("Reads.cpp:" + std::to_string(line + 1) +
                        ": read 2 is for the count; it needs the result of the "
                        "maximum at Reads.cpp:" +
                        std::to_string(line)));
}

TEST(Reads, OfALoopAreCountedForOneRound) {
  Body body = [](const ReadKit &k) {
    loop(
        std::tuple(int32(0)), [](Int i) { return i < 3; },
        [&](Int i) {
          k.list.write(i, count(k.above(toFloat(i))));
          return std::tuple(i + 1);
        });
  };
  Reads reads(body, kBlock);
  EXPECT_THAT(reads.remarks,
              HasSubstr("0 on the likely path, and 1 in each round of a loop"));
  EXPECT_EQ(reads.counted, 3);
}

TEST(Reads, OfAnOverflowAreListedApart) {
  Body body = [](const ReadKit &k) {
    k.results.write(0, minimum(compact(k.above(float32(2)))));
  };
  expectReads(1, 1, body);
  Reads cramped(body, kBlock, /*capacity=*/1);
  EXPECT_THAT(cramped.remarks,
              HasSubstr("if a set overflows its buffer of 2048 "
                        "entries, more are for the minimum"));
  EXPECT_EQ(cramped.counted, cramped.predicted + 1);
}

TEST(Reads, OfRadixRoundsAreNotCalledRare) {
  Reads reads(topK, {.threads = 128, .method = SelectMethod::Radix});
  EXPECT_THAT(reads.remarks, HasSubstr("1 on the likely path, and more if the "
                                       "window has over 128 entries"));
  EXPECT_GT(reads.counted, 1);
}
