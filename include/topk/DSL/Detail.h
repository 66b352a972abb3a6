// The untyped calls behind the language's templates. Programs do not use them,
// but their binaries do, so an enumerator is only ever added at the end.

#ifndef TOPK_DSL_DETAIL_H
#define TOPK_DSL_DETAIL_H

#include "topk/Support/ElementType.h"
#include "topk/Support/Export.h"
#include "topk/Support/Ordering.h"

#include <array>
#include <cstdint>
#include <functional>
#include <source_location>
#include <string_view>
#include <variant>
#include <vector>

namespace topk::dsl {

/// The line of the program that made a call. Calls take it as a last, default
/// argument, so that an error can name that line.
using SourceLocation = std::source_location;

struct Layout;

namespace detail {

/// A value of the kernel that is being recorded.
struct Handle {
  uint32_t recording = 0;
  uint32_t id = 0;
};
using Handles = std::vector<Handle>;

enum class Kind { Bool, Int, UInt, Float };

/// A scalar, or a literal that takes the type that its use needs.
struct Input {
  std::variant<Handle, int64_t, double> value;
  Kind kind;
  SourceLocation here;
};

enum class Binary { Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl, Shr, Min, Max };
enum class Comparison { Eq, Ne, Lt, Le, Gt, Ge };
enum class Unary {
  Negate,
  Not,
  Abs,
  ToBits,
  FromBits,
  LeadingZeros,
  Reinterpret
};

/// A handle for a literal. It still takes the type that each use needs.
TOPK_EXPORT Handle literal(const Input &value);
/// The same value, but usable only in the branch, loop or function of an entry
/// that is being recorded.
TOPK_EXPORT Handle confine(Handle value);

/// A handle in a C++ variable. An assignment happens while the program is
/// recorded, whether or not the kernel takes the branch around it. Using the
/// variable after that branch is therefore reported as a mistake.
class Variable {
public:
  Variable(Handle handle) : handle(handle) {}
  Variable(const Variable &) = default;
  Variable &operator=(const Variable &other) {
    if (this != &other)
      handle = confine(other.handle);
    return *this;
  }
  operator Handle() const { return handle; }

private:
  Handle handle;
};

TOPK_EXPORT int width(Handle value, SourceLocation here);
TOPK_EXPORT Handle constantLike(Handle like, const Input &literal);
TOPK_EXPORT Handle convert(const Input &value, ElementType type);
TOPK_EXPORT Handle toFloat(const Input &value, ElementType type);
TOPK_EXPORT Handle resize(const Input &value, int width);
TOPK_EXPORT Handle unary(Unary op, const Input &a);
TOPK_EXPORT Handle binary(Binary op, const Input &a, const Input &b);
TOPK_EXPORT Handle compare(Comparison op, const Input &a, const Input &b);
TOPK_EXPORT Handle select(const Input &test, const Input &a, const Input &b);
TOPK_EXPORT Handle fma(const Input &a, const Input &b, const Input &c);
TOPK_EXPORT Handle reciprocal(const Input &value);
TOPK_EXPORT Handle estimateExp2(const Input &power);
TOPK_EXPORT Handle truncate(const Input &value, int32_t low, int32_t high);
TOPK_EXPORT Handle key(const Input &score, NanOrder nan);
TOPK_EXPORT Handle scoreOf(const Input &key, ElementType type);
TOPK_EXPORT Handle fromBits(const Input &bits, ElementType type);
TOPK_EXPORT Handle rank(const Input &key, const Input &index, Ties ties);

using Branch = std::function<Handles()>;
TOPK_EXPORT Handles branch(const Input &test, const Branch &then,
                           const Branch &otherwise, bool bothAreUsual = false);
TOPK_EXPORT Handles loop(const Handles &initial,
                         const std::function<Handle(const Handles &)> &test,
                         const std::function<Handles(const Handles &)> &body,
                         SourceLocation here);

using EntryFunction = std::function<Input(Handle score, Handle index)>;
TOPK_EXPORT Handle map(Handle set, const EntryFunction &function,
                       SourceLocation here);
TOPK_EXPORT Handle filter(Handle set, const EntryFunction &keep,
                          SourceLocation here);
TOPK_EXPORT Handle slice(Handle set, const Input &begin, const Input &end);
TOPK_EXPORT Handle compact(Handle set, int expect, SourceLocation here);
TOPK_EXPORT Handle first(Handle set, const Input &n, Ties from);
TOPK_EXPORT Handle best(Handle set, const Input &n, const EntryFunction &key,
                        Ties ties);
TOPK_EXPORT std::array<Handle, 2> kth(Handle set, const Input &n,
                                      const EntryFunction &key, Ties ties);
TOPK_EXPORT Handle count(Handle set, SourceLocation here);
TOPK_EXPORT Handle reduce(Binary op, Kind kind, Handle set,
                          SourceLocation here);
/// The scores have 64 bits, and the result `bits` significant ones.
TOPK_EXPORT Handle sumFloats(Handle set, const Input &divisor, int bits);
TOPK_EXPORT std::array<Handle, 2> runningTotal(Handle set,
                                               const EntryFunction &key,
                                               const EntryFunction &weight,
                                               Ties ties, SourceLocation here);
TOPK_EXPORT std::array<Handle, 3> reach(Handle running, const Input &target);
TOPK_EXPORT Handle prefix(Handle running, const Input &target);
TOPK_EXPORT std::array<Handle, 3> estimate(Handle set, const Input &n);
/// `weight` may be empty.
TOPK_EXPORT Handle histogram(Handle set, int bins, const EntryFunction &bin,
                             const EntryFunction &weight, SourceLocation here);
TOPK_EXPORT Handle range(const Input &n);
/// `combine` takes two scores.
TOPK_EXPORT Handle segments(Handle set, const Input &from, const Input &to,
                            const Input &size, const Input &identity,
                            const EntryFunction &combine);
TOPK_EXPORT Handle tabulate(Handle set, int size, SourceLocation here);
TOPK_EXPORT std::array<Handle, 3> ranking(Handle set, const Input &n, int size,
                                          const EntryFunction &key, Ties ties);
TOPK_EXPORT Handle element(Handle table, const Input &index,
                           const Input &otherwise);
TOPK_EXPORT Handle totals(Handle bins, SourceLocation here);
TOPK_EXPORT Handle find(Handle table, const Input &value);
TOPK_EXPORT Handle scan(Handle bins, SourceLocation here);
TOPK_EXPORT std::array<Handle, 3> search(Handle sums, const Input &target);

TOPK_EXPORT Handle matrixArgument(std::string_view name, Kind kind,
                                  ElementType type, const Layout &layout,
                                  SourceLocation here);
TOPK_EXPORT Handle scalarArgument(std::string_view name, Kind kind,
                                  ElementType type, SourceLocation here);
TOPK_EXPORT Handle row(SourceLocation here);
TOPK_EXPORT Handle rows(Handle matrix, SourceLocation here);
TOPK_EXPORT Handle columns(Handle matrix, SourceLocation here);
TOPK_EXPORT Handle gather(Handle matrix, const Input &row, const Input &column,
                          const Input &otherwise);
TOPK_EXPORT std::array<Handle, 3> load(Handle matrix, const Input &row,
                                       const Input &from, const Input &to);
TOPK_EXPORT void store(Handle matrix, Handle set, SourceLocation here);
TOPK_EXPORT void write(Handle matrix, const Input &column, const Input &value);
TOPK_EXPORT Handle trace(Handle matrix, SourceLocation here);
TOPK_EXPORT void note(Handle trace, int32_t label, SourceLocation here);
TOPK_EXPORT void notePaths(Handle trace, SourceLocation here);

struct Output {
  Handle matrix;
  Input padding;
  EntryFunction element;
};
TOPK_EXPORT Handle sink(Handle set, const std::vector<Output> &outputs,
                        SourceLocation here);
TOPK_EXPORT void sort(Handle sink, Handle set, const EntryFunction &key,
                      Ties ties, SourceLocation here);
TOPK_EXPORT void expand(Handle sink, const Input &factor, const Input &from,
                        const Input &to);
TOPK_EXPORT void append(Handle sink, Handle set, SourceLocation here);
TOPK_EXPORT std::array<Handle, 2>
group(Handle set, int bins, const EntryFunction &bin, const Input &blockSize,
      std::vector<Output> outputs, const std::vector<Output> &heads);

} // namespace detail
} // namespace topk::dsl

#endif // TOPK_DSL_DETAIL_H
