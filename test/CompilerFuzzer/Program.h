// A program of the language as plain data, which can be recorded, evaluated,
// printed and shrunk.

#ifndef TOPK_TEST_COMPILERFUZZER_PROGRAM_H
#define TOPK_TEST_COMPILERFUZZER_PROGRAM_H

#include "topk/DSL/Detail.h"

#include <functional>
#include <iosfwd>
#include <optional>
#include <vector>

namespace topk::fuzz {

using dsl::detail::Kind;

enum class Form { Scalar, Set, Sums, Running, Table, Matrix, Sink };

/// The type of a scalar, or of the scalars in something larger.
struct Type {
  Kind kind = Kind::Int;
  int bits = 32;
  /// Tells bfloat16 from float16.
  bool brain = false;
  Form form = Form::Scalar;
  /// For a matrix whose elements have another type in memory.
  std::optional<ElementType> stored;

  bool operator==(const Type &) const = default;
  bool isFloat() const { return kind == Kind::Float; }
  Type as(Form other) const { return {kind, bits, brain, other}; }
  Type scalar() const { return as(Form::Scalar); }
  /// For floats, and for integers of 32 or 64 bits.
  ElementType element() const;
  ElementType inMemory() const { return stored.value_or(element()); }
  /// The type in which it computes.
  Type promoted() const;
};

inline constexpr Type kBool{Kind::Bool, 1}, kI32{Kind::Int, 32},
    kI64{Kind::Int, 64}, kU32{Kind::UInt, 32}, kF32{Kind::Float, 32};

// An op takes the operands of the language's call, and its functions as
// regions. The others are described here. `a` and `b` are a node's attributes.
// clang-format off
#define TOPK_FUZZ_OPS(OP)                                                      \
  /* `a` says whether a matrix is strided. An output is at least `b` wide, and \
     an input has an element for about every 2^b columns. */                   \
  OP(Input) OP(Updated) OP(Output) OP(Trace) OP(Argument)                      \
  /* `a` holds a constant's bits. A literal takes the width of its use. */     \
  OP(Constant) OP(Literal) OP(Row) OP(Rows) OP(Columns) OP(Gather) OP(Element) \
  OP(Find)                                                                     \
  /* In the order of Unary, Binary and Comparison. */                          \
  OP(Negate) OP(Not) OP(Abs) OP(ToBits) OP(FromBits) OP(LeadingZeros)          \
  OP(Add) OP(Sub) OP(Mul) OP(Div) OP(Rem) OP(And) OP(Or) OP(Xor) OP(Shl)       \
  OP(Shr) OP(Min) OP(Max)                                                      \
  OP(Eq) OP(Ne) OP(Lt) OP(Le) OP(Gt) OP(Ge)                                    \
  OP(Floor) OP(Ceil) OP(Trunc) OP(Round) OP(Rint)                              \
  OP(Exp) OP(Exp2) OP(Expm1) OP(Log) OP(Log2) OP(Log10) OP(Log1p) OP(Sqrt)     \
  OP(Rsqrt) OP(Tanh) OP(Sigmoid) OP(Pow) OP(CopySign)                          \
  OP(IsNan) OP(IsInf) OP(IsFinite) OP(Clamp) OP(ToWeight) OP(Philox)           \
  OP(ScoreOf) OP(AtMost)                                                       \
  /* Whether the estimate keeps its error bound, since its bits are open. */   \
  OP(EstimateExp2)                                                             \
  /* toInt clamps to [a, b]. Elsewhere `a` is 1 for High ties or NaNs. */      \
  OP(Select) OP(Fma) OP(Convert) OP(Reinterpret) OP(ToInt) OP(Key) OP(Rank)    \
  /* Segments have `a` indices, or as many as a last operand says, and         \
     combine them with the binary op `b`. */                                   \
  OP(Load) OP(Range) OP(Segments)                                              \
  OP(Slice) OP(Map) OP(Filter) OP(First) OP(Prefix) OP(Best)                   \
  /* The highest scores, found by way of the estimate's answer number `b`. */  \
  OP(BestByEstimate)                                                           \
  /* `a` is the expected size, or the number of bins. */                       \
  OP(Compact) OP(CompactFew) OP(Histogram) OP(WeightedHistogram)               \
  /* `b` is a table's size. */                                                 \
  OP(Tabulate) OP(Ranking)                                                     \
  /* It takes several places, and gives a score and an index for each. */      \
  OP(Kth)                                                                      \
  OP(RunningTotal) OP(Reach) OP(Scan) OP(Totals) OP(Search) OP(Count)          \
  /* The sum of two counts: of the scores that beat an estimate, which are     \
     compacted if `a` is 1, and of the others. */                              \
  OP(CountByEstimate)                                                          \
  /* SumExp gives the total, or 0 where the language leaves that open. */      \
  OP(Sum) OP(Minimum) OP(Maximum) OP(Mean) OP(SumExp) OP(LogSumExp)            \
  /* A sink takes a set, then each output and its padding. The first output    \
     gets the index plus `a`, and each other has a region. An expansion's      \
     factor is `a`, or else a last operand. */                                 \
  OP(Sink) OP(Sort) OP(Expand) OP(Append) OP(Store) OP(Write)                  \
  /* It takes a set, a block's size, then each output and its padding. It has  \
     `a` bins and `b` heads, and a region for the bin and for each output. */  \
  OP(Group)                                                                    \
  OP(FollowSelections) OP(Note)                                                \
  /* With an `a` of 1, both of a branch's cases are usual, as in `either`. */  \
  OP(When) OP(Choose) OP(Loop)
// clang-format on

enum class Op {
#define TOPK_FUZZ_ENUMERATOR(name) name,
  TOPK_FUZZ_OPS(TOPK_FUZZ_ENUMERATOR)
#undef TOPK_FUZZ_ENUMERATOR
};
inline constexpr int kOps = static_cast<int>(Op::Loop) + 1;
/// The ops from Floor on that take floats and give one.
inline constexpr int kFunctions =
    static_cast<int>(Op::CopySign) - static_cast<int>(Op::Floor) + 1;

const char *nameOf(Op op);

constexpr bool isAmong(Op op, Op first, Op last) {
  return first <= op && op <= last;
}

struct Value {
  int id = 0;
  Type type;
};
using Values = std::vector<Value>;

struct Node;

struct Block {
  Values arguments;
  std::vector<Node> nodes;
  Values yields;
};

struct Node {
  Op op;
  Values operands;
  Values results;
  std::vector<Block> regions;
  int64_t a = 0, b = 0;
};

struct Program {
  Block body;
  /// Every value's id is lower.
  int values = 0;
};

/// The type to which the language widens some operands of one kind.
Type commonType(const Values &operands);

/// Visits each block before those within it.
void forEachBlock(Block &block, const std::function<void(Block &)> &visit);

/// Removes the nodes on which no output depends.
void removeDeadNodes(Program &program);

std::ostream &operator<<(std::ostream &stream, const Program &program);

} // namespace topk::fuzz

#endif // TOPK_TEST_COMPILERFUZZER_PROGRAM_H
