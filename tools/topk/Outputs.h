// The files that `topk select` writes.

#ifndef TOPK_TOOLS_OUTPUTS_H
#define TOPK_TOOLS_OUTPUTS_H

#include "ArrayWriters.h"
#include "Commands.h"
#include "Result.h"

#include <list>

namespace topk::command {

class Outputs {
public:
  /// Refuses, before any input is read, paths that cannot or must not be
  /// written.
  explicit Outputs(const SelectRequest &request);

  /// Refuses, before the selection is run, results that the disk cannot hold.
  void requireSpace(const formats::Scores &scores, int64_t k) const;

  bool takeStandardOutput() const;

  /// Writes every requested file, or none.
  void save(const formats::Scores &scores, const Result &result);

private:
  struct Output {
    explicit Output(const std::string &path);

    OutputFile file;
    const OutputFormat &format;
    bool hasIndices = false;
    bool hasValues = false;
  };

  /// A list, since an OutputFile cannot be moved.
  std::list<Output> outputs;
};

} // namespace topk::command

#endif // TOPK_TOOLS_OUTPUTS_H
