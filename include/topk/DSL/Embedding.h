// What a front end in another language needs beside the language's own calls.
// Such a program has no declarations, so what it requires of its arguments is
// known only once it has used them.

#ifndef TOPK_DSL_EMBEDDING_H
#define TOPK_DSL_EMBEDDING_H

#include "topk/DSL/Detail.h"

#include <string>

namespace topk::dsl::detail {

struct Line {
  std::string file;
  unsigned number;
};

/// Has the recording ask for the line of each later call, and ignore its
/// SourceLocation. The line that `locate` gives now becomes the program's.
TOPK_EXPORT void followLines(std::function<Line()> locate);

struct Format {
  int width;
  bool isBFloat16;
};

/// Of a scalar, or of each score of a set.
TOPK_EXPORT Format formatOf(Handle value);

/// Replaces the layout that a matrix was declared with.
TOPK_EXPORT void setLayout(Handle matrix, const Layout &layout);

/// Removes a scalar argument of 32 bits. Its uses get the matrix's columns.
TOPK_EXPORT void replaceByColumns(Handle argument, Handle matrix);

} // namespace topk::dsl::detail

#endif // TOPK_DSL_EMBEDDING_H
