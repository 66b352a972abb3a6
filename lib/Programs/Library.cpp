// Finds a program for the runtime, by its name or in its saved text.

#include "Library.h"

#include "topk/Compiler/Compiler.h"
#include "topk/DSL/Kernel.h"
#include "topk/Support/Error.h"

using namespace topk;
using namespace topk::programs;

static Body *findBody(const std::string &name) {
  static const std::map<std::string, Body *> library = {
      {"accept", programs::accept}, {"group", group},
      {"kth", kthEntries},          {"merge", merge},
      {"quantile", quantile},       {"route", route},
      {"sample", sample},           {"sample_shard", sampleShard},
      {"select", selectEntries},    {"select_blocks", selectBlocks}};
  if (auto found = library.find(name); found != library.end())
    return found->second;
  std::string names;
  for (const auto &[known, body] : library)
    names += (names.empty() ? "" : ", ") + known;
  throw Error(ErrorKind::BadInput, "there is no program named '" + name +
                                       "'; the programs are " + names);
}

/// Recording it reads the options.
static dsl::Program findProgram(const std::string &name,
                                const Options &options) {
  return {name, [&options, body = findBody(name)] {
            body(options);
            options.refuseUnknown();
          }};
}

Signature topk::describeSource(const ProgramSource &source) {
  const auto *name = std::get_if<ProgramName>(&source);
  if (!name)
    return describeSaved(std::get<SavedProgram>(source));
  Options options(*name);
  Signature signature = describe(findProgram(name->program, options));
  signature.defaults = options.defaults();
  return signature;
}

Binary topk::compileSource(const ProgramSource &source,
                           const CompileOptions &options) {
  if (const auto *name = std::get_if<ProgramName>(&source))
    return compile(findProgram(name->program, Options(*name)), options);
  return compileSaved(std::get<SavedProgram>(source), options);
}
