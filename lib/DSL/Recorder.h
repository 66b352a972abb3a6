// The state behind the language's handles, while one program runs.

#ifndef TOPK_LIB_DSL_RECORDER_H
#define TOPK_LIB_DSL_RECORDER_H

#include "topk/DSL/Embedding.h"
#include "topk/Dialect/Topk/IR/Topk.h"
#include "topk/Dialect/Topk/Utils/Emitter.h"

namespace topk::dsl::detail {

using ir::Expr;
using ir::Exprs;

/// Mistakes are thrown. No frame of MLIR's is ever on the stack then, as the
/// program's functions are called from here and never through a builder.
class Recorder {
public:
  /// Records into `kernel`, for this thread, until it is destroyed.
  explicit Recorder(ir::KernelOp kernel);
  ~Recorder();

  /// This thread's recorder, set to emit for the given line.
  static Recorder &at(SourceLocation here);
  /// The same, for an operation that cannot be in a function of an entry.
  static Recorder &forRow(SourceLocation here, llvm::StringRef what);

  [[noreturn]] void fail(const llvm::Twine &message) const;

  /// Throws if what has been recorded so far goes past a limit.
  void checkLimits() const;

  /// This thread's recorder, or null.
  static Recorder *getCurrent();

  /// See `detail::followLines`.
  void followLines(std::function<Line()> given);

  /// Makes the handles of one value stand for another.
  void rebind(mlir::Value from, mlir::Value to);

  /// `literal` is what the value, or each score of the set, was written as.
  Handle handle(mlir::Value value, std::optional<Input> literal = {});
  /// See `detail::confine`.
  Handle confine(Handle handle);
  Handles handles(const Exprs &values);
  std::array<Handle, 3> threeResults(mlir::Operation *op);
  Expr get(Handle handle);
  Exprs get(const Handles &handles);

  /// The literal that a handle of this recording stands for, if any.
  const std::optional<Input> &findLiteral(Handle handle) const {
    return bindings[handle.id].literal;
  }
  /// The literal that the input is or stands for, if any.
  std::optional<Input> findLiteral(const Input &input);

  /// The input's own value, or a literal in the narrowest type that holds it.
  Expr get(const Input &input);
  /// The input as `type`, which must hold all of its values.
  Expr widen(const Input &input, mlir::Type type);
  /// The input as `type`, rounded or truncated if need be.
  Expr convert(const Input &input, mlir::Type type);

  Expr getI32(const Input &input) { return widen(input, e.getI32Type()); }

  /// A size, as an attribute if it is a literal, or else as an operand. A
  /// literal outside [1, most] is reported as breaking `rule`.
  std::pair<mlir::IntegerAttr, mlir::Value>
  getSize(const Input &size, int32_t most, const llvm::Twine &rule);

  static ir::End getEnd(Ties ties) {
    return ties == Ties::Low ? ir::End::Low : ir::End::High;
  }
  mlir::Type getType(ElementType type);
  static std::string describe(mlir::Type type);

  /// Calls a function of an entry, and returns to the line that supplied it.
  Input call(const EntryFunction &function, Handle score, Handle index);

  /// Fills the entry region of `op`, and returns what it yields.
  Exprs fillEntryRegion(mlir::Operation *op, mlir::Value set,
                        llvm::function_ref<Exprs(Handle, Handle)> body);
  /// The same, for a region that takes two values of any types.
  Exprs fillRegion(mlir::Operation *op, mlir::TypeRange types,
                   llvm::function_ref<Exprs(Handle, Handle)> body);

  ir::KernelOp kernel;
  ir::Emitter e;

private:
  /// What a handle stands for.
  struct Binding {
    mlir::Value value;
    /// The handle can be used only where this value can.
    mlir::Value scope;
    std::optional<Input> literal;
  };

  bool owns(Handle handle) const {
    return handle.recording == id && handle.id < bindings.size();
  }
  void moveTo(SourceLocation here);
  bool isVisible(mlir::Value value) const;
  Expr getLiteral(const Input &input, mlir::Type type);

  uint32_t id;
  Recorder *outer;
  std::vector<Binding> bindings;
  std::function<Line()> locate;
  mlir::Location line;
  int64_t calls = 0;
  bool inEntryFunction = false;
};

} // namespace topk::dsl::detail

#endif // TOPK_LIB_DSL_RECORDER_H
