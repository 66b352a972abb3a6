// The calls of Set.h, Reductions.h, RunningTotal.h and Table.h.

#include "Calls.h"
#include "topk/DSL/Embedding.h"

using namespace topk;
using namespace topk::dsl;
using namespace topk::python;

/// The new scores' kind is known only once the function has run.
template <typename T>
static py::object map(Set<T> set, const Given &function) {
  Kind kind = T::kKind;
  auto record = [&](Handle score, Handle index) {
    Given result(function.get()(toPython(T(score)), toPython(Int(index))));
    kind = result.kind();
    if (!detail::isNumber(kind))
      report("bool_as_score");
    return result.toInput(kind);
  };
  Handle mapped = detail::map(set.handle(), record, {});
  return withNumberType(kind, [&]<typename U>(std::type_identity<U>) {
    return toPython(Set<U>(mapped));
  });
}

static void defineViews(Calls &calls) {
  calls.define("range", dsl::range);
  calls.defineOn<Set>("format_of_scores", [](auto set) -> py::object {
    auto [width, isBFloat16] = detail::formatOf(set.handle());
    return py::make_tuple(width, isBFloat16);
  });
  calls.defineOn<Set>("map", [](auto set, const Given &function) {
    return map(set, function);
  });
  calls.defineOn<Set>("filter", [](auto set, const Given &keep) {
    return set.filter(keep.toEntryFunction<Bool>());
  });
  calls.defineOn<Set>("slice", [](auto set, Int::Arg begin, Int::Arg end) {
    return set.slice(begin, end);
  });
  calls.defineOn<Set>(
      "compact", [](auto set, int expect) { return compact(set, expect); });
  calls.defineOn<Set>("segments", []<typename T>(Set<T> set, Int::Arg from,
                                                 Int::Arg to, Int::Arg size,
                                                 const Given &identity,
                                                 const Given &combine) {
    return segments(set, from, to, size, identity, [&](T a, T b) -> T {
      return Given(combine.get()(toPython(a), toPython(b)));
    });
  });
}

static void defineSelections(Calls &calls) {
  calls.defineOn<Set>("first", [](auto set, Int::Arg n, Ties from) {
    return first(set, n, from);
  });
  calls.defineOn<Set>("best",
                      [](auto set, Int::Arg n, const Given &key, Ties ties) {
                        return best(set, n, key.toEntryFunction<UInt>(), ties);
                      });
  calls.defineOn<Set>(
      "kth", [](auto set, Int::Arg n, const Given &key, Ties ties) {
        auto [score, index] = kth(set, n, key.toEntryFunction<UInt>(), ties);
        return toTuple(score, index);
      });
  calls.define("estimate", [](Set<Float> set, Int::Arg n) {
    auto [threshold, low, high] = estimate(set, n);
    return toTuple(threshold, low, high);
  });

  calls.defineOn<Set>("running_total", [](auto set, const Given &key,
                                          const Given &weight, Ties ties) {
    auto running = runningTotal(set, key.toEntryFunction<UInt>(),
                                weight.toEntryFunction<Int>(), ties);
    return toTuple(running, running.total);
  });
  calls.defineOn<RunningTotal>("prefix", [](auto running, Int::Arg target) {
    return running.prefix(target);
  });
  calls.defineOn<RunningTotal>("reach", [](auto running, Int::Arg target) {
    auto [entry, total] = running.reach(target);
    return toTuple(entry.score, entry.index, total);
  });
}

static void defineReductions(Calls &calls) {
  calls.defineOn<Set>("count", [](auto set) { return count(set); });
  calls.defineOn<Set>("minimum", [](auto set) { return minimum(set); });
  calls.defineOn<Set>("maximum", [](auto set) { return maximum(set); });
  calls.defineOn<Set>("sum", [](auto set) { return sum(set); });
  calls.define("mean", [](Set<Float> set) { return mean(set); });
  calls.define("log_sum_exp", [](Set<Float> set) { return logSumExp(set); });
  calls.define("sum_exp", [](Set<Float> set, Float::Arg scale) {
    auto [peak, total] = sumExp(set, scale);
    return toTuple(peak, total);
  });
  calls.define("part_of_sum_exp", partOfSumExp<Float>);
  calls.define("sum_exp_of_parts",
               [](Float parts, Float whole, Float::Arg scale) {
                 auto [peak, total] = sumExpOfParts(parts, whole, scale);
                 return toTuple(peak, total);
               });
}

static void defineTables(Calls &calls) {
  calls.defineOn<Set>("histogram", [](auto set, int bins, const Given &bin,
                                      const Given &weight) {
    auto binOf = bin.toEntryFunction<Int>();
    return weight.get().is_none()
               ? histogram(set, bins, binOf)
               : histogram(set, bins, binOf, weight.toEntryFunction<Int>());
  });
  calls.define("scan", [](Histogram bins) { return scan(bins); });
  calls.define("search", [](Sums sums, Int::Arg target) {
    auto [bin, before, inside] = search(sums, target);
    return toTuple(bin, before, inside);
  });

  calls.define("totals", [](Histogram bins) { return totals(bins); });
  calls.defineOn<Set>("tabulate",
                      [](auto set, int size) { return tabulate(set, size); });
  calls.defineOn<Set>("ranking", [](auto set, Int::Arg n, int size,
                                    const Given &key, Ties ties) {
    auto [scores, indices, count] =
        ranking(set, n, size, key.toEntryFunction<UInt>(), ties);
    return toTuple(scores, indices, count);
  });
  calls.defineOn<Table>("element",
                        [](auto table, Int::Arg index, const Given &otherwise) {
                          return table.at(index, otherwise);
                        });
  calls.defineOn<Table>(
      "find", [](auto table, const Given &value) { return table.find(value); });
}

void python::defineSetCalls(Calls &calls) {
  defineViews(calls);
  defineSelections(calls);
  defineReductions(calls);
  defineTables(calls);
}
