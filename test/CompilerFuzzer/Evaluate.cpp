// The meaning of the ops on sets, outputs and control flow, in plain C++.

#include "Evaluate.h"

#include "Elements.h"
#include "FloatReductions.h"
#include "Generate.h"
#include "topk/Reference/Elements.h"
#include "topk/Support/Error.h"

#include <algorithm>
#include <cmath>

using namespace topk;
using namespace topk::fuzz;

/// Generated loops are short, but shrinking can make one endless.
constexpr int kMaxTrips = 16;

namespace {
struct Entry {
  Word score;
  int32_t index;
};
/// In order of index.
using Entries = std::vector<Entry>;

/// What a value holds. Its form decides which members matter.
struct Datum {
  Word scalar = 0;
  Entries entries;
  bool isWindow = false;
  /// A histogram's totals, a table's elements, or the running total at each
  /// entry. The entries of a running total are in its order.
  std::vector<Word> cells;
};

class Evaluator {
public:
  Evaluator(const Program &program, const HostArguments &arguments, int32_t row,
            Executed &executed)
      : data(program.values), arguments(arguments), row(row),
        executed(executed) {}

  std::vector<Word> run(const Block &block,
                        const std::vector<Word> &with = {}) {
    bind(block.arguments, with);
    for (const Node &node : block.nodes) {
      executed.ops.set(static_cast<int>(node.op));
      if (isAmong(node.op, Op::Input, Op::Rank)) {
        at(node.results[0]).scalar = scalarOp(node);
        continue;
      }
      executed.rowOps.insert(&node);
      if (isAmong(node.op, Op::Load, Op::CompactFew))
        at(node.results[0]).entries = setOp(node);
      else if (isAmong(node.op, Op::Histogram, Op::LogSumExp))
        measure(node);
      else if (isAmong(node.op, Op::Sink, Op::Note))
        output(node);
      else
        control(node);
    }
    return scalars(block.yields);
  }

  Expectation expected;

private:
  Word scalarOp(const Node &node);
  Entries setOp(const Node &node);
  Entries load(const Node &node);
  Entries range(int64_t n, const std::function<Word(int32_t)> &score);
  Entries segments(const Node &node);
  void rank(const Node &node);
  void findPlaces(const Node &node);
  void accumulate(const Node &node);
  Entries prefix(const Node &node);
  void reach(const Node &node);
  void measure(const Node &node);
  std::vector<Word> histogram(const Node &node);
  void output(const Node &node);
  std::vector<Word> elementsOf(const SinkContents &sink, Entry entry);
  void expand(const Node &node);
  void group(const Node &node);
  void append(SinkContents &sink, const Datum &set);
  void control(const Node &node);

  Datum &at(Value value) { return data[value.id]; }
  int64_t integer(Value value) {
    return static_cast<int64_t>(toSigned(at(value).scalar, value.type));
  }
  std::vector<Word> scalars(const Values &values) {
    std::vector<Word> words;
    for (Value value : values)
      words.push_back(at(value).scalar);
    return words;
  }
  void bind(const Values &values, const std::vector<Word> &words) {
    for (size_t i = 0; i < values.size(); ++i)
      at(values[i]).scalar = words[i];
  }
  Word call(const Block &function, Entry entry) {
    return run(function, {entry.score, wrap(entry.index, kI32)})[0];
  }
  const MatrixRef &matrix(Value value) {
    return arguments.matrices.at(value.id);
  }
  /// A row outside the matrix has no columns.
  int64_t width(Value value, int64_t row) {
    return row >= 0 && row < matrix(value).rows ? matrix(value).columns : 0;
  }
  Word read(Value value, int64_t row, int64_t column) {
    return widen(
        reference::loadBits(matrix(value), value.type.inMemory(), row, column),
        value.type);
  }
  /// A size that is the node's attribute, or else its fourth operand.
  int64_t sizeOf(const Node &node) {
    return node.operands.size() < 4
               ? node.a
               : std::max<int64_t>(integer(node.operands[3]), 1);
  }

  std::vector<Datum> data;
  const HostArguments &arguments;
  int32_t row;
  Executed &executed;
};
} // namespace

[[noreturn]] static void undefined(const std::string &why) {
  throw Error(ErrorKind::BadInput, "the result is not defined: " + why);
}

Word Evaluator::scalarOp(const Node &node) {
  const Values &in = node.operands;
  Value result = node.results[0];
  switch (node.op) {
  case Op::Trace:
    expected.written[result.id][0] = 0;
    return 0;
  case Op::Updated:
    // Writes go to the expectation, so every read sees the launch's contents.
    for (int32_t column = 0; column < width(result, row); ++column)
      expected.written[result.id][column] = read(result, row, column);
    return 0;
  case Op::Input:
  case Op::Output:
    return 0;
  case Op::Argument:
    return arguments.scalars.at(result.id);
  case Op::Constant:
  case Op::Literal:
    return convert(static_cast<uint64_t>(node.a),
                   result.type.isFloat() ? result.type
                                         : Type{result.type.kind, 64},
                   result.type);
  case Op::Row:
    return row;
  case Op::Rows:
    return matrix(in[0]).rows;
  case Op::Columns:
    return matrix(in[0]).columns;
  case Op::Gather: {
    int64_t row = integer(in[1]), column = integer(in[2]);
    return column >= 0 && column < width(in[0], row) ? read(in[0], row, column)
                                                     : at(in[3]).scalar;
  }
  case Op::Element: {
    const std::vector<Word> &cells = at(in[0]).cells;
    auto index = static_cast<size_t>(integer(in[1]));
    return index < cells.size() ? cells[index] : at(in[2]).scalar;
  }
  case Op::Find: {
    const std::vector<Word> &cells = at(in[0]).cells;
    auto found = std::ranges::find(cells, at(in[1]).scalar);
    return wrap(found == cells.end() ? -1 : found - cells.begin(), kI32);
  }
  default:
    return compute(node, scalars(in));
  }
}

Entries Evaluator::load(const Node &node) {
  const Values &in = node.operands;
  int64_t row = integer(in[1]), columns = width(in[0], row);
  int64_t begin = std::clamp<int64_t>(integer(in[2]), 0, columns);
  int64_t end = std::clamp(integer(in[3]), begin, columns);
  at(node.results[0]).isWindow = true;
  at(node.results[1]).scalar = begin;
  at(node.results[2]).scalar = end;
  Entries entries;
  for (int64_t column = begin; column < end; ++column)
    entries.push_back({read(in[0], row, column), static_cast<int32_t>(column)});
  return entries;
}

Entries Evaluator::range(int64_t n, const std::function<Word(int32_t)> &score) {
  if (n > kMaxColumns)
    undefined("a set is too large");
  Entries entries;
  for (int32_t index = 0; index < n; ++index)
    entries.push_back({score(index), index});
  return entries;
}

Entries Evaluator::segments(const Node &node) {
  const Values &in = node.operands;
  auto op = static_cast<Op>(node.b);
  Type type = in[0].type.scalar();
  int64_t from = std::max<int64_t>(integer(in[1]), 0), to = integer(in[2]);
  int64_t size = sizeOf(node);
  Entries runs = range((to - from + size - 1) / size,
                       [&](int32_t) { return identityOf(op, type); });
  for (auto [score, index] : at(in[0]).entries)
    if (from <= index && index < to) {
      Word &total = runs[(index - from) / size].score;
      total = combine(op, total, score, type);
    }
  return runs;
}

/// The n entries of lowest key, lowest first.
static Entries sortLowest(const Entries &entries, int64_t n, bool highFirst,
                          const std::function<Word(Entry)> &key) {
  std::map<Place, Entry> ranked;
  for (Entry entry : entries)
    ranked[placeOf(key(entry), entry.index, highFirst)] = entry;
  Entries taken;
  for (auto [place, entry] : ranked)
    if (std::ssize(taken) < n)
      taken.push_back(entry);
  return taken;
}

static Entries lowest(const Entries &entries, int64_t n, bool highFirst,
                      const std::function<Word(Entry)> &key) {
  Entries taken = sortLowest(entries, n, highFirst, key);
  std::ranges::sort(taken, {}, &Entry::index);
  return taken;
}

static Entry noEntry(Type type) {
  return {type.isFloat() ? encode(NAN, type) : 0, -1};
}

void Evaluator::findPlaces(const Node &node) {
  Entries ranked =
      sortLowest(at(node.operands[0]).entries, INT64_MAX, node.a,
                 [&](Entry e) { return call(node.regions[0], e); });
  std::vector<Word> found;
  for (size_t i = 1; i < node.operands.size(); ++i) {
    int64_t n = integer(node.operands[i]);
    Entry entry = n >= 1 && n <= std::ssize(ranked)
                      ? ranked[n - 1]
                      : noEntry(node.results[0].type);
    found.insert(found.end(), {entry.score, wrap(entry.index, kI32)});
  }
  bind(node.results, found);
}

void Evaluator::accumulate(const Node &node) {
  Datum running;
  running.entries =
      sortLowest(at(node.operands[0]).entries, INT64_MAX, node.a,
                 [&](Entry e) { return call(node.regions[0], e); });
  Word total = 0;
  for (Entry entry : running.entries) {
    total +=
        std::max<__int128>(toSigned(call(node.regions[1], entry), kI32), 0);
    running.cells.push_back(total);
  }
  at(node.results[0]) = running;
  at(node.results[1]).scalar = total;
}

/// In the running total's order.
Entries Evaluator::prefix(const Node &node) {
  const Datum &running = at(node.operands[0]);
  Entries taken;
  for (int64_t total = 0; total < integer(node.operands[1]) &&
                          taken.size() < running.entries.size();) {
    total = static_cast<int64_t>(running.cells[taken.size()]);
    taken.push_back(running.entries[taken.size()]);
  }
  return taken;
}

void Evaluator::reach(const Node &node) {
  Entries taken = prefix(node);
  Word total = taken.empty() ? 0 : at(node.operands[0]).cells[taken.size() - 1];
  Entry last =
      taken.empty() || static_cast<int64_t>(total) < integer(node.operands[1])
          ? noEntry(node.results[0].type)
          : taken.back();
  bind(node.results, {last.score, wrap(last.index, kI32), total});
}

void Evaluator::rank(const Node &node) {
  Entries ranked = sortLowest(
      at(node.operands[0]).entries, std::min(integer(node.operands[1]), node.b),
      node.a, [&](Entry e) { return call(node.regions[0], e); });
  at(node.results[2]).scalar = ranked.size();
  ranked.resize(node.b);
  Datum scores, indices;
  for (auto [score, index] : ranked) {
    scores.cells.push_back(score);
    indices.cells.push_back(index);
  }
  at(node.results[0]) = scores;
  at(node.results[1]) = indices;
}

Entries Evaluator::setOp(const Node &node) {
  const Values &in = node.operands;
  Entries entries = at(in[0]).entries;
  auto function = [&](Entry e) { return call(node.regions[0], e); };
  switch (node.op) {
  case Op::Load:
    return load(node);
  case Op::Range:
    return range(integer(in[0]), [](int32_t index) { return index; });
  case Op::Segments:
    return segments(node);
  case Op::Slice:
    std::erase_if(entries, [&](Entry e) {
      return e.index < integer(in[1]) || e.index >= integer(in[2]);
    });
    return entries;
  case Op::Map:
    for (Entry &entry : entries)
      entry.score = function(entry);
    return entries;
  case Op::Filter:
    std::erase_if(entries, [&](Entry e) { return !function(e); });
    return entries;
  case Op::First:
    return lowest(entries, integer(in[1]), node.a, [](Entry) { return 0; });
  case Op::Prefix:
    entries = prefix(node);
    std::ranges::sort(entries, {}, &Entry::index);
    return entries;
  case Op::Best:
    return lowest(entries, integer(in[1]), node.a, function);
  case Op::BestByEstimate:
    return lowest(entries, integer(in[1]), node.a, [&](Entry e) {
      return wrap(~keyOf(e.score, in[0].type, false), in[0].type);
    });
  default:
    return entries;
  }
}

std::vector<Word> Evaluator::histogram(const Node &node) {
  std::vector<Word> totals(node.a);
  Word all = 0;
  for (Entry entry : at(node.operands[0]).entries) {
    Word bin = call(node.regions[0], entry);
    Word weight = node.regions.size() > 1 ? call(node.regions[1], entry) : 1;
    all += weight;
    if (all >> (node.results[0].type.bits - 1))
      undefined("a weight is negative, or the total overflows");
    if (bin < totals.size())
      totals[bin] += weight;
  }
  return totals;
}

static std::vector<Word> search(const std::vector<Word> &totals,
                                int64_t target) {
  Word before = 0;
  for (size_t bin = 0; bin < totals.size(); before += totals[bin++])
    if (static_cast<int64_t>(before + totals[bin]) >= target)
      return {bin, before, totals[bin]};
  return {totals.size(), before, 0};
}

static Word reduce(const Node &node, const Entries &entries, double scale) {
  Type type = node.operands[0].type.scalar();
  if (type.isFloat()) {
    std::vector<double> scores;
    for (Entry entry : entries)
      scores.push_back(decode(entry.score, type));
    return encode(reduceFloats(node.op, scores, type, scale),
                  node.results[0].type);
  }
  Op op = node.op == Op::Sum       ? Op::Add
          : node.op == Op::Minimum ? Op::Min
                                   : Op::Max;
  Word result = identityOf(op, type);
  for (Entry entry : entries)
    result = combine(op, result, entry.score, type);
  return result;
}

void Evaluator::measure(const Node &node) {
  const Datum &source = at(node.operands[0]);
  Datum &result = at(node.results[0]);
  double scale =
      node.op == Op::SumExp ? decode(at(node.operands[1]).scalar, kF32) : 1;
  if (!(scale >= 0x1p-126 && scale <= 0x1p126))
    undefined("a scale is out of range");
  if (isAmong(node.op, Op::Sum, Op::LogSumExp))
    return bind(node.results, {reduce(node, source.entries, scale)});
  switch (node.op) {
  case Op::Tabulate:
    result.cells.assign(node.b, 0);
    for (auto [score, index] : source.entries)
      if (index < node.b)
        result.cells[index] = score;
    return;
  case Op::Ranking:
    return rank(node);
  case Op::Kth:
    return findPlaces(node);
  case Op::RunningTotal:
    return accumulate(node);
  case Op::Reach:
    return reach(node);
  case Op::Scan:
  case Op::Totals:
    result.cells = source.cells;
    return;
  case Op::Search:
    return bind(node.results, search(source.cells, integer(node.operands[1])));
  case Op::Count:
  case Op::CountByEstimate:
    return bind(node.results, {source.entries.size()});
  default:
    result.cells = histogram(node);
  }
}

std::vector<Word> Evaluator::elementsOf(const SinkContents &sink, Entry entry) {
  const Node &declaration = *sink.declaration;
  std::vector<Word> elements{convert(wrap(entry.index + declaration.a, kI32),
                                     kI32,
                                     declaration.operands[1].type.scalar())};
  for (const Block &element : declaration.regions)
    elements.push_back(call(element, entry));
  return elements;
}

void Evaluator::expand(const Node &node) {
  SinkContents &sink = expected.sinks[node.operands[0].id];
  sink.factor = static_cast<int32_t>(sizeOf(node));
  const Values &declared = sink.declaration->operands;
  int64_t widest = 0;
  for (size_t i = 1; i < declared.size(); i += 2)
    widest = std::max<int64_t>(widest, matrix(declared[i]).columns);
  int64_t from = integer(node.operands[1]);
  int64_t to = std::min(integer(node.operands[2]), from + widest);
  for (int64_t index = from; index < to; ++index)
    sink.tail.push_back(
        elementsOf(sink, {.index = static_cast<int32_t>(index)}));
}

void Evaluator::append(SinkContents &sink, const Datum &set) {
  std::vector<Item> &batch = sink.batches.emplace_back();
  for (Entry entry : set.entries) {
    Item item;
    for (int32_t part = 0; part < sink.factor; ++part)
      item.elements.push_back(
          elementsOf(sink, {.score = entry.score,
                            .index = entry.index * sink.factor + part}));
    if (sink.order)
      item.rank = placeOf(call(sink.order->regions[0], entry), entry.index,
                          sink.order->a);
    else if (set.isWindow)
      item.rank = placeOf(0, entry.index, false);
    batch.push_back(item);
  }
}

void Evaluator::group(const Node &node) {
  const Values &in = node.operands;
  int64_t size = std::clamp<int64_t>(integer(in[1]), 1, 1 << 16);
  std::map<Word, Entries> bins;
  for (Entry entry : at(in[0]).entries)
    bins[call(node.regions[0], entry)].push_back(entry);
  std::vector<Word> starts{0};
  std::map<int64_t, Entry> slots;
  for (int64_t bin = 0, end = 0; bin < node.a; ++bin) {
    for (Entry entry : bins[bin])
      slots[end++] = entry;
    end = (end + size - 1) / size * size;
    starts.push_back(end);
  }
  for (size_t i = 1; i < node.regions.size(); ++i) {
    int64_t step = i + node.b < node.regions.size() ? 1 : size;
    for (int32_t column = 0; column < width(in[2 * i], row); ++column)
      expected.written[in[2 * i].id][column] =
          slots.contains(column * step)
              ? call(node.regions[i], slots[column * step])
              : at(in[2 * i + 1]).scalar;
  }
  at(node.results[0]).scalar = starts.back();
  at(node.results[1]).cells = starts;
}

void Evaluator::output(const Node &node) {
  const Values &in = node.operands;
  switch (node.op) {
  case Op::Sink: {
    SinkContents &sink = expected.sinks[node.results[0].id];
    sink.declaration = &node;
    for (size_t i = 2; i < in.size(); i += 2)
      sink.padding.push_back(at(in[i]).scalar);
    return;
  }
  case Op::Sort:
    expected.sinks[in[0].id].order = &node;
    return;
  case Op::Expand:
    return expand(node);
  case Op::Append:
    return append(expected.sinks[in[0].id], at(in[1]));
  case Op::Store:
    for (Entry entry : at(in[1]).entries)
      expected.written[in[0].id][entry.index] = entry.score;
    return;
  case Op::Write:
    expected.written[in[0].id][integer(in[1])] = at(in[2]).scalar;
    return;
  case Op::Group:
    return group(node);
  case Op::FollowSelections:
    expected.followsSelections = true;
    return;
  default:
    expected.written[in[0].id][0] = node.a;
  }
}

void Evaluator::control(const Node &node) {
  std::vector<Word> state = scalars(node.operands);
  if (node.op != Op::Loop)
    return bind(node.results, run(node.regions[state[0] ? 0 : 1]));
  for (int trips = 0; run(node.regions[0], state)[0]; ++trips) {
    if (trips == kMaxTrips)
      undefined("a loop does not end");
    state = run(node.regions[1], state);
  }
  bind(node.results, state);
}

Expectation fuzz::evaluate(const Program &program,
                           const HostArguments &arguments, int32_t row,
                           Executed &executed) {
  Evaluator evaluator(program, arguments, row, executed);
  evaluator.run(program.body);
  return evaluator.expected;
}
