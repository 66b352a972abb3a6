// Updates in place, totals, and sizes that only the kernel knows, in programs
// as a user writes them. Each runs on every kind of team, and with buffers that
// hold nothing, a few entries, or as many as the plan says.

#include "DeviceTest.h"

#include "DeviceBuffer.h"
#include "NamedArguments.h"
#include "topk/DSL/DSL.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <list>
#include <numeric>

using namespace topk;
using namespace topk::dsl;
using namespace topk::test;

namespace {

using Floats = std::vector<float>;
using Integers = std::vector<int32_t>;

constexpr int32_t kRows = 3, kK = 40;
constexpr ElementType kI32 = ElementType::I32;

struct Team {
  const char *name;
  Plan plan;
  int32_t columns;
};

constexpr Plan with(Plan plan, SelectMethod method, int blocks = 1,
                    bool hostile = false) {
  plan.schedule.method = method;
  plan.schedule.cluster = blocks > 1;
  plan.schedule.hostileEstimates = hostile;
  plan.clusterSize = blocks;
  return plan;
}

constexpr auto kTeams = std::to_array<Team>(
    {{"warp", with(kWarpPlan, SelectMethod::Rank), 203},
     {"network", kNetworkPlan, 203},
     {"grid", kGridPlan, 7001},
     {"block", kSmallPlan, 5003},
     {"histogram", with(kSmallPlan, SelectMethod::Histogram), 2001},
     {"cluster", with(kSmallPlan, SelectMethod::Guess, 3), 7001},
     {"misled_bracket", with(kSmallPlan, SelectMethod::Bracket, 2, true),
      3001}});

/// A matrix of `kRows` rows on the host, which a launch updates.
struct Array {
  Array(const char *name, Floats &floats)
      : name(name), type(TOPK_TYPE_F32),
        bytes(std::as_writable_bytes(std::span(floats))) {}
  Array(const char *name, Integers &integers)
      : name(name), type(TOPK_TYPE_I32),
        bytes(std::as_writable_bytes(std::span(integers))) {}

  const char *name;
  topk_type type;
  std::span<std::byte> bytes;
};

class OwnPrograms : public DeviceTest {
protected:
  const Team &team = kTeams[GetParam().variant];
  const int32_t columns = team.columns;

  using Launch = std::function<void(const std::vector<Array> &)>;

  /// Calls `check` with a way to launch `body`, once for each capacity.
  void forEachCapacity(const std::function<void()> &body,
                       const std::function<void(const Launch &)> &check) {
    if (team.plan.schedule.cluster && device->limits().maxClusterSize == 1)
      GTEST_SKIP() << "the device has no clusters";
    Dispatcher dispatcher(executor, SavedProgram{save({"own", body})},
                          planFor(*device, team.plan));
    for (int32_t capacity : {0, 5, INT32_MAX}) {
      SCOPED_TRACE("capacity " + std::to_string(capacity));
      check([&](const std::vector<Array> &arrays) {
        std::list<DeviceBuffer> buffers;
        std::vector<topk_argument> arguments;
        arguments.reserve(arrays.size());
        for (const Array &array : arrays)
          arguments.push_back(topk_matrix_argument(
              array.name, array.type,
              topk_dense(buffers.emplace_back(*device, array.bytes).data(),
                         kRows, std::ssize(array.bytes) / 4 / kRows)));
        Binding binding = bindByName(dispatcher.binder(), arguments);
        GuardedWorkspace workspace(*device);
        dispatcher.launch(binding, nullptr, capacity, workspace.provider());
        device->synchronize(nullptr);
        EXPECT_TRUE(isExact(workspace.findDamage()));
        for (const Array &array : arrays) {
          std::ranges::copy(buffers.front().download(), array.bytes.begin());
          buffers.pop_front();
        }
      });
    }
  }

  /// Whole numbers, whose sums are exact. The first row has few ties, and the
  /// last has little else.
  Floats draw() {
    Floats scores;
    for (int spread : {1 << 20, 300, 2})
      for (int32_t column = 0; column < columns; ++column)
        scores.push_back(static_cast<float>(
            std::uniform_int_distribution(-spread, spread)(random)));
    return scores;
  }

  /// The columns of a row's `kK` largest magnitudes, largest first.
  Integers findLargest(const Floats &scores, int32_t row) const {
    Integers order(columns);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](int32_t column) {
      return std::pair(-std::abs(scores[row * columns + column]), column);
    });
    order.resize(kK);
    return order;
  }
};

const auto kByMagnitude = highestFirst([](auto e) { return abs(e.score); });
const auto kToZero = [](auto) { return 0.0; };

TEST_P(OwnPrograms, TooFewEntriesAreNotMadeUpFromThoseAlreadyTaken) {
  auto body = [] {
    Matrix<Float> scores("scores", kF32);
    Matrix<Int> list("list", kI32, {.columns = "k"});
    Set<Float> low =
        scores.load(row()).entries.filter([](auto e) { return e.score < 5; });
    writeList(best(low, list.columns(), highestFirst()), list);
  };
  int32_t masked = columns * 3 / 4, kept = columns * 7 / 8, k = columns - 10;
  Floats scores;
  Integers expected(k, -1);
  for (int32_t at = 0; at < kRows * columns; ++at)
    scores.push_back(at % columns < masked ? -INFINITY
                     : at % columns < kept ? 1
                                           : 9);
  std::iota(expected.end() - kept, expected.end(), 0);
  forEachCapacity(body, [&](const Launch &launch) {
    Integers list(kRows * k);
    launch({{"scores", scores}, {"list", list}});
    list.resize(k);
    std::ranges::sort(list);
    EXPECT_EQ(list, expected);
  });
}

TEST_P(OwnPrograms, NeighbouringPlacesAreFoundTogether) {
  auto body = [] {
    Matrix<Float> scores("scores", kF32);
    Matrix<Int> places("places", kI32), found("found", kI32, {.columns = 2});
    Set<Float> all = scores.load(row()).entries;
    Int n = places.at(row(), 0, 0);
    Int first = kth(all, n, kByMagnitude, Ties::High).index;
    Int second = kth(all, n + 1, kByMagnitude, Ties::High).index;
    found.write(0, first);
    found.write(1, second);
  };
  Floats scores = draw();
  forEachCapacity(body, [&](const Launch &launch) {
    for (int32_t n : {-1, 0, columns / 2, columns, INT32_MAX}) {
      Integers places(kRows, n), found(2 * kRows), expected, order(columns);
      launch({{"scores", scores}, {"places", places}, {"found", found}});
      for (int32_t row = 0; row < kRows; ++row) {
        std::iota(order.begin(), order.end(), 0);
        std::ranges::sort(order, std::greater(), [&](int32_t column) {
          return std::pair(std::abs(scores[row * columns + column]), column);
        });
        for (int64_t place : {int64_t{n} - 1, int64_t{n}})
          expected.push_back(place >= 0 && place < columns ? order[place] : -1);
      }
      EXPECT_EQ(found, expected) << "n = " << n;
    }
  });
}

// A division by a run-time value is not pure, so the compiler cannot compute it
// ahead of a batch's branches as it does other arithmetic.
TEST_P(OwnPrograms, AFilterOfQuotientsSharesItsRead) {
  auto body = [] {
    Matrix<Float> scores("scores", kF32);
    Matrix<Int> counts("counts", kI32);
    Set<Float> quotients = scores.load(row()).entries.map(
        [&](auto e) { return toFloat(toInt(e.score) / counts.columns()); });
    Float bar = estimate(quotients, kK).threshold;
    Int many = count(quotients.filter([&](auto e) { return e.score <= bar; }));
    Int few = count(quotients.filter([&](auto e) { return e.score > bar; }));
    counts.write(0, many + few);
  };
  Floats scores = draw();
  forEachCapacity(body, [&](const Launch &launch) {
    Integers counts(kRows);
    launch({{"scores", scores}, {"counts", counts}});
    EXPECT_THAT(counts, testing::Each(columns));
  });
}

TEST_P(OwnPrograms, ABufferKeepsBothWordsOfAComputedDouble) {
  auto body = [] {
    Matrix<Float> scores("scores", kF32);
    Matrix<Int> words("words", kI32);
    Set<Float> thirds = compact(scores.load(row()).entries.map(
        [](auto e) { return toFloat(e.score, ElementType::F64) / 3; }));
    words.store(
        thirds.map([](auto e) { return asInt(resize(bitsOf(e.score), 32)); }));
  };
  // Few enough to fit a buffer.
  Floats scores(kRows * 5);
  std::iota(scores.begin(), scores.end(), 100.F);
  Integers expected(scores.size());
  std::ranges::transform(scores, expected.begin(), [](double score) {
    return static_cast<int32_t>(std::bit_cast<int64_t>(score / 3));
  });
  forEachCapacity(body, [&](const Launch &launch) {
    Integers words(scores.size());
    launch({{"scores", scores}, {"words", words}});
    EXPECT_EQ(words, expected);
  });
}

TEST_P(OwnPrograms, ASignExtendedByteIsConvertedAsUnsigned) {
  auto body = [] {
    Matrix<Int> words("words", kI32);
    Matrix<Float> numbers("numbers", kF32);
    numbers.store(words.load(row()).entries.map(
        [](Entry<Int> e) { return toFloat(asUInt((e.score << 16) >> 24)); }));
  };
  forEachCapacity(body, [&](const Launch &launch) {
    Integers words{0x0500, 0x8000, 0xFF00};
    Floats numbers(kRows);
    launch({{"words", words}, {"numbers", numbers}});
    EXPECT_THAT(numbers, testing::ElementsAre(5, 0x1p32F, 0x1p32F));
  });
}

TEST_P(OwnPrograms, TheLargestAreTakenOutInOneRead) {
  auto body = [] {
    Matrix<Float> gradient("gradient", kF32);
    Matrix<Int> indices("indices", kI32, {.columns = "k"});
    Matrix<Float> values("values", kF32, {.columns = "k"});
    Trace trace;
    Set<Float> top =
        best(gradient.load(row()).entries, indices.columns(), kByMagnitude);
    writeList(top, indices, values, 0);
    gradient.store(top.map(kToZero));
  };
  int32_t reads = 0;
  forEachCapacity(body, [&](const Launch &launch) {
    const Floats before = draw();
    Floats gradient = before, expected = before, values(kRows * kK);
    Integers indices(kRows * kK), trace(kRows * kTraceColumns);
    launch({{"gradient", gradient},
            {"indices", indices},
            {"values", values},
            {"trace", trace}});
    for (int32_t row = 0; row < kRows; ++row) {
      Integers listed(&indices[row * kK], &indices[row * kK] + kK);
      ASSERT_THAT(listed,
                  testing::UnorderedElementsAreArray(findLargest(before, row)));
      for (int32_t slot = 0; slot < kK; ++slot)
        EXPECT_EQ(values[row * kK + slot],
                  std::exchange(expected[row * columns + listed[slot]], 0));
    }
    EXPECT_EQ(gradient, expected);
    reads = trace[kTraceColumns - 1];
  });
  if (team.plan.schedule.method == SelectMethod::Guess && !IsSkipped())
    EXPECT_EQ(reads, 1);
}

// The writes come first in the program, and everything after them reads the
// row: a sorted sink, `at` in its function, a scalar `at` and a count.
TEST_P(OwnPrograms, EveryReadSeesTheMatricesAsTheyWereAtTheLaunch) {
  auto body = [] {
    Matrix<Float> residual("residual", kF32), gradient("gradient", kF32);
    Matrix<Int> indices("indices", kI32, {.columns = "k"});
    Matrix<Float> mirrored("mirrored", kF32, {.columns = "k"});
    Matrix<Int> zeros("zeros", kI32, {.columns = 1});
    Set<Float> old = residual.load(row()).entries;
    Set<Float> total = old.map(
        [&](auto e) { return e.score + gradient.at(row(), e.index, 0); });
    Set<Float> top = best(total, indices.columns(), kByMagnitude);
    residual.store(total);
    residual.store(top.map(kToZero));
    gradient.store(gradient.load(row(), 1).entries.map(kToZero));
    gradient.write(0, residual.at(row(), 1, 0));

    auto opposite = [&](auto e) {
      return residual.at(row(), residual.columns() - 1 - e.index, 0);
    };
    Sink<Float> out(total, {{indices, [](auto e) { return e.index; }, -1},
                            {mirrored, opposite, 0}});
    out.sortBy(kByMagnitude);
    out.append(top);
    zeros.write(0, count(old.filter([](auto e) { return e.score == 0; })));
  };
  forEachCapacity(body, [&](const Launch &launch) {
    const Floats old = draw();
    Floats residual = old, gradient = draw(), mirrored(kRows * kK);
    Floats total(old.size()), cleared(old.size());
    std::ranges::transform(old, gradient, total.begin(), std::plus());
    Integers indices(kRows * kK), zeros(kRows);
    launch({{"residual", residual},
            {"gradient", gradient},
            {"indices", indices},
            {"mirrored", mirrored},
            {"zeros", zeros}});
    for (int32_t row = 0; row < kRows; ++row) {
      int32_t start = row * columns, slot = row * kK;
      for (int32_t column : findLargest(total, row)) {
        EXPECT_EQ(indices[slot], column);
        EXPECT_EQ(mirrored[slot++], old[start + columns - 1 - column]);
        total[start + column] = 0;
      }
      cleared[start] = old[start + 1];
      EXPECT_EQ(zeros[row], std::count(&old[start], &old[start] + columns, 0));
    }
    EXPECT_EQ(residual, total);
    EXPECT_EQ(gradient, cleared);
  });
}

// A sweep computes each segment with a group of lanes. The sort, if it has no
// room on the chip, computes it again with one thread.
TEST_P(OwnPrograms, SegmentsAndExpansionsTakeTheirSizeFromTheRow) {
  constexpr int32_t kWidth = 150;
  auto body = [] {
    Matrix<Float> scores("scores", kF32);
    Matrix<Int> sizes("sizes", kI32), tokens("tokens", kI32);
    Matrix<Float> maxima("maxima", kF32);
    Int size = sizes.at(row(), 0, 0);
    Set<Float> blocks =
        segments(scores.load(row()).entries, 0, scores.columns(), size,
                 -INFINITY, [](Float a, Float b) { return max(a, b); });
    maxima.store(blocks);
    Sink<Float> out(blocks, {{tokens, [](auto e) { return e.index; }, -1}});
    out.expand(size);
    out.sortBy(highestFirst());
    out.append(best(blocks, tokens.columns() / max(size, 1), highestFirst()));
  };
  forEachCapacity(body, [&](const Launch &launch) {
    for (Integers sizes : std::vector<Integers>{
             {-3, 7, 9}, {16, 33, 65}, {129, 300, INT32_MAX}}) {
      Floats scores = draw(), maxima(scores.size(), NAN);
      Integers tokens(kRows * kWidth);
      launch({{"scores", scores},
              {"sizes", sizes},
              {"tokens", tokens},
              {"maxima", maxima}});
      for (int32_t row = 0; row < kRows; ++row) {
        int32_t size = std::max(sizes[row], 1);
        SCOPED_TRACE("size " + std::to_string(size));
        Floats peaks((columns - 1) / size + 1, -INFINITY);
        for (int32_t column = 0; column < columns; ++column)
          peaks[column / size] =
              std::max(peaks[column / size], scores[row * columns + column]);
        const float *written = &maxima[row * columns];
        EXPECT_EQ(Floats(written, written + peaks.size()), peaks);
        EXPECT_TRUE(size == 1 || std::isnan(written[peaks.size()]));

        Integers order(peaks.size()), expected(kWidth, -1);
        std::iota(order.begin(), order.end(), 0);
        std::ranges::sort(order, {},
                          [&](int i) { return std::pair(-peaks[i], i); });
        for (int32_t slot = 0; slot < kWidth / size * size; ++slot)
          expected[slot] = order.at(slot / size) * size + slot % size;
        EXPECT_EQ(
            Integers(&tokens[row * kWidth], &tokens[row * kWidth] + kWidth),
            expected);
      }
    }
  });
}

TEST_P(OwnPrograms, AnOptionalMatrixThatIsLeftOutIsEmpty) {
  auto body = [] {
    Matrix<Float> scores("scores", kF32);
    Matrix<Float> scale("scale", kF32, {.columns = 1, .optional = true});
    Matrix<Int> indices("indices", kI32, {.columns = "k"});
    Matrix<Float> values("values", kF32, {.columns = "k", .optional = true});
    Matrix<Float> copy("copy", kF32, {.optional = true});
    Matrix<Float> factor("factor", kF32, {.columns = 1});
    Set<Float> all = scores.load(row()).entries;
    writeList(best(all, indices.columns(), kByMagnitude), indices, values, 0);
    copy.store(all);
    factor.write(0, scale.at(row(), 0, 7));
  };
  forEachCapacity(body, [&](const Launch &launch) {
    Floats scores = draw(), factor(kRows);
    Integers indices(kRows * kK);
    launch({{"scores", scores}, {"indices", indices}, {"factor", factor}});
    EXPECT_EQ(factor, Floats(kRows, 7));
    for (int32_t row = 0; row < kRows; ++row)
      EXPECT_THAT(Integers(&indices[row * kK], &indices[row * kK] + kK),
                  testing::UnorderedElementsAreArray(findLargest(scores, row)));
  });
}

/// Some weights are 0, and some negative.
auto weightOf(auto index) { return index % 7 * 10 - 10; }

/// The compiler predicts a target that rises with an earlier total, and mostly
/// fails to predict one that is scrambled.
auto scramble(auto total, auto whole) { return total * 7919 % (whole + 2); }

/// What the program below reports of a row, and marks in `prefix`.
Integers searchSorted(std::span<const float> scores, int32_t percent,
                      std::span<int32_t> prefix) {
  Integers order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](int32_t i) { return std::pair(-scores[i], -i); });
  int32_t whole = 0;
  for (int32_t index : order)
    whole += std::max(weightOf(index), 0);
  Integers found{whole};
  // Reports an entry and its total, and returns the length of the prefix.
  auto reach = [&](int64_t target) {
    int32_t total = 0, length = 0;
    while (total < target && length < std::ssize(order))
      total += std::max(weightOf(order[length++]), 0);
    bool exists = length > 0 && total >= target;
    found.insert(found.end(), {exists ? order[length - 1] : -1, total});
    return length;
  };
  for (int32_t index : std::span(order).first(reach(whole * percent / 100)))
    prefix[index] = 1;
  int64_t first = found.back();
  reach(first / 3);
  reach(scramble(first, whole));
  return found;
}

TEST_P(OwnPrograms, SearchesByWeightAgreeWithASort) {
  constexpr int32_t kFound = 7;
  auto body = [] {
    Matrix<Float> scores("scores", kF32);
    Matrix<Int> ends("ends", kI32), percents("percents", kI32);
    Matrix<Int> found("found", kI32), prefix("prefix", kI32);
    RunningTotal<Float> running = runningTotal(
        scores.load(row(), 0, ends.at(row(), 0, 0)).entries, highestFirst(),
        [](auto e) { return weightOf(e.index); }, Ties::High);
    Int target = running.total * percents.at(row(), 0, 0) / 100;
    Set<Float> taken = running.prefix(target);
    Reached<Float> first = running.reach(target);
    int column = 0;
    for (auto [entry, total] :
         {first, running.reach(first.total / 3),
          running.reach(scramble(first.total, running.total))}) {
      found.write(++column, entry.index);
      found.write(++column, int32(total));
    }
    found.write(0, int32(running.total));
    prefix.store(taken.map([](auto) { return 1; }));
  };
  // The second launch has an empty set, and one that weighs nothing.
  const std::pair<Integers, Integers> launches[] = {
      {{columns, columns, columns}, {90, 7, 50}},
      {{0, 2, columns}, {50, 50, 101}}};
  forEachCapacity(body, [&](const Launch &launch) {
    for (auto [ends, percents] : launches) {
      Floats scores = draw();
      Integers found(kRows * kFound), prefix(scores.size());
      launch({{"scores", scores},
              {"ends", ends},
              {"percents", percents},
              {"found", found},
              {"prefix", prefix}});
      Integers expected(scores.size());
      for (int32_t row = 0; row < kRows; ++row)
        EXPECT_THAT(
            std::span(found).subspan(row * kFound, kFound),
            testing::ElementsAreArray(searchSorted(
                std::span(scores).subspan(row * columns, ends[row]),
                percents[row], std::span(expected).subspan(row * columns))));
      EXPECT_EQ(prefix, expected);
    }
  });
}

TEST_P(OwnPrograms, ASumThatCancelsIsComputedAgain) {
  auto body = [] {
    Matrix<Float> scores("scores", kF32), sums("sums", kF32);
    Trace trace;
    sums.write(0, sum(scores.load(row()).entries));
  };
  forEachCapacity(body, [&](const Launch &launch) {
    Floats scores = draw(), sums(kRows);
    Integers trace(kRows * kTraceColumns);
    // In the second row, a double that holds either of these loses the rest.
    scores[columns + 1] = 0x1p70;
    scores[2 * columns - 2] = -0x1p70;
    launch({{"scores", scores}, {"sums", sums}, {"trace", trace}});
    scores[columns + 1] = scores[2 * columns - 2] = 0;
    for (int32_t row = 0; row < kRows; ++row) {
      const float *first = &scores[row * columns];
      double exact = std::accumulate(first, first + columns, 0.0);
      // A sum that is halfway between two floats rounds away from zero.
      EXPECT_EQ(sums[row], static_cast<float>(exact * (1 + 0x1p-40)));
    }
    auto readsOf = [&](int row) {
      return trace[(row + 1) * kTraceColumns - 1];
    };
    EXPECT_EQ(readsOf(0), 1);
    EXPECT_EQ(readsOf(1), 3);
  });
}

TOPK_RUN_ON(OwnPrograms, nativeDevices(), namesOf(kTeams));

} // namespace
