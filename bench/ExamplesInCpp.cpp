// The programs of examples/python, as they are written in C++. It prints one as
// a saved program, for bench/examples.py to time beside the Python one.
//
//   topk-bench-examples route|sample|choose_survivors|keep_highest

#include "topk/DSL/DSL.h"

#include <cstdio>
#include <map>

using namespace topk;
using namespace topk::dsl;

static void route() {
  constexpr int kExperts = 128, kK = 8;
  Matrix<Float> logits("logits", ElementType::F32, {.columns = kExperts});
  auto p = argument<Float>("p", ElementType::F32);
  Matrix<Float> weights("weights", ElementType::F32, {.columns = kK});
  Matrix<Int> experts("experts", ElementType::I32, {.columns = kK});

  Ranking<Float> top =
      ranking(logits.load(row()).entries, kK, kK, highestFirst());
  auto weigh = [&](Int::Arg place) {
    return exp(top.scores.at(place) - top.scores.at(0));
  };
  std::vector<Float> totals{weigh(0)};
  for (int place = 1; place < kK; ++place)
    totals.push_back(totals.back() + weigh(place));
  Float total = totals.back();
  for (int place = kK - 2; place >= 0; --place)
    total = select(totals[place] >= p * totals.back(), totals[place], total);
  Int last = 0;
  for (const Float &each : totals)
    last += select(each < total, 1, 0);

  Set<Int> slots = range(kK);
  Set<Float> shares = slots.map([&](Entry<Int> e) {
    return select(e.index <= last, weigh(e.index) / total, 0);
  });
  Set<Int> chosen = slots.map([&](Entry<Int> e) {
    return select(e.index <= last, top.indices.at(e.index), -1);
  });
  weights.store(shares);
  experts.store(chosen);
}

static void sample() {
  Matrix<Float> logits("logits", ElementType::F32);
  auto n = argument<Float>("n", ElementType::F32);
  auto temperature = argument<Float>("temperature", ElementType::F32);
  auto seed = argument<Int>("seed", ElementType::I32);
  Matrix<Int> result("result", ElementType::I32, {.columns = 1});

  Set<Float> allowed = logits.load(row()).entries.filter(
      [](Entry<Float> e) { return isfinite(e.score); });
  Float peak = maximum(allowed), average = mean(allowed);
  Float square =
      mean(allowed.map([](Entry<Float> e) { return e.score * e.score; }));
  Float least = peak - n * sqrt(max(square - average * average, 0));
  Set<Float> kept =
      compact(allowed.filter([&](Entry<Float> e) { return e.score >= least; }));
  auto withNoise = [&](Entry<Float> e) {
    UInt bits = philox(asUInt(seed), asUInt(e.index), asUInt(row()));
    Float uniform = (toFloat(bits >> 41) + 0.5) * 0x1p-23;
    return e.score / temperature - log(-log(uniform));
  };
  result.write(0, kth(kept, 1, highestFirst(withNoise)).index);
}

static void chooseSurvivors() {
  Matrix<Float> attention("attention", ElementType::F32);
  Matrix<Int> lengths("lengths", ElementType::I32, {.columns = 1});
  auto sinks = argument<Int>("sinks", ElementType::I32);
  auto recent = argument<Int>("recent", ElementType::I32);
  Matrix<Int> indices("indices", ElementType::I32, {.columns = "k"});

  Window<Float> cache = attention.load(row(), 0, lengths.at(row(), 0, 0));
  auto worth = [&](Entry<Float> e) {
    return select(e.index < sinks || e.index >= cache.end - recent, INFINITY,
                  e.score);
  };
  Set<Float> kept = best(cache.entries, indices.columns(), highestFirst(worth));
  Sink<Float> list(kept,
                   {{indices, [](Entry<Float> e) { return e.index; }, -1}});
  list.sortBy([](Entry<Float> e) { return asUInt(e.index); });
  list.append(kept);
}

static void keepHighest() {
  Matrix<Float> x("x", ElementType::F32, {.columns = "x_columns"});
  auto count = argument<Int>("count", ElementType::I32);
  Matrix<Float> result("result", ElementType::F32, {.columns = "x_columns"});

  Set<Float> positive =
      x.load(row()).entries.filter([](Entry<Float> e) { return e.score > 0; });
  Set<Float> kept = best(positive, count, highestFirst());
  result.store(range(result.columns()).map([](Entry<Int>) { return 0.0; }));
  result.store(kept);
}

int main(int argc, char **argv) {
  const std::map<std::string, void (*)()> programs{
      {"route", route},
      {"sample", sample},
      {"choose_survivors", chooseSurvivors},
      {"keep_highest", keepHighest}};
  auto found = programs.find(argc == 2 ? argv[1] : "");
  if (found == programs.end()) {
    std::fputs("name one of the examples' functions\n", stderr);
    return 2;
  }
  return std::fputs(save({found->first, found->second}).c_str(), stdout) < 0;
}
